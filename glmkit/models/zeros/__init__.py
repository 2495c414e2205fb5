"""Counts with many zeros, as in pscl."""

from glmkit.models.zeros import reports  # noqa: F401  (it registers the prints)
