"""Residuals, leverage, influence and simulation."""
