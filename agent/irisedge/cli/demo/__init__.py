"""A broker, the real agent and a subscriber in one process."""
