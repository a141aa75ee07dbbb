"""The running agent: its loop, its state, and what it reports about itself."""
