"""Additive models, as in mgcv."""

from glmkit.models.gam import curves, reports  # noqa: F401  (they register the prints and plots)
