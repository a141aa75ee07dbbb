"""Messages are stored before they are sent, and removed only when the broker has taken them."""
