"""Negative binomial models whose shape is estimated, as in MASS."""

from glmkit.models.negbin import reports  # noqa: F401  (it registers the prints)
