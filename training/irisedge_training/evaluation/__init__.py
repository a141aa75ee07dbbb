"""Validation that cannot flatter: everything is fitted inside the training fold, and counted by subject."""
