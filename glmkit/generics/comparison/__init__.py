"""Inference from refitting: tests of terms, profiles and selection."""
