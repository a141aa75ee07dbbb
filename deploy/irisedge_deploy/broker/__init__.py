"""Accounts for a Mosquitto broker. The files in acl/ say what each role may do."""
