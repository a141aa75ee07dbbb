"""The classifiers that a recipe can name."""
