"""Additive models, as in mgcv."""

from glmkit.models.gam import curves, reports, stored  # noqa: F401  (they register their methods)
