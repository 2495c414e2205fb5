"""Plots. matplotlib is imported when the first is drawn."""
