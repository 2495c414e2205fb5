"""MASS's loglm(): a hierarchical Poisson model, read as a table."""
