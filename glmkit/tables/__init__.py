"""Contingency tables, and summaries of data."""
