"""Inference from the estimates and a covariance alone."""
