"""The steps of install.py. They run before irisedge is installed, and so use only the standard library."""
