"""Trains the two networks that find the eye. It needs PyTorch, which nothing else does."""
