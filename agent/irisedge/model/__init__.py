"""The model file: its card, its graph, and predictions made with it."""
