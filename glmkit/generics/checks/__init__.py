"""Residuals, influence and simulation."""
