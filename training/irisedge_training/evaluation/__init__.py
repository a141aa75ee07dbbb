"""Validation. Everything is fitted inside the training fold, and counted by subject."""
