"""Topics, message types, and delivery to the broker."""
