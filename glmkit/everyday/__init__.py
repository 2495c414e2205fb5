"""Everyday R beside the models: optimising, smoothing, and looking at a data frame."""
