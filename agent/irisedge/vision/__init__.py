"""From a frame to an aligned crop. Training calls this same code."""
