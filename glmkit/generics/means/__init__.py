"""Estimated marginal means (Searle, Speed and Milliken 1980; Lenth 2016, JSS 69)."""
