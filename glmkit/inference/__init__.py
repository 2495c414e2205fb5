"""Summaries, tests, intervals, predictions and model choice: plain functions of a model."""
