"""Predictions, and functions of them."""
