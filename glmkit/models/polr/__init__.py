"""Cumulative link models, as in MASS."""

from glmkit.models.polr import reports  # noqa: F401  (it registers the prints)
