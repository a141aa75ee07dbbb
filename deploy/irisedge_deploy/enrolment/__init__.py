"""Adding kiosks to a fleet, and removing them."""
