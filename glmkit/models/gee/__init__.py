"""Generalised estimating equations, as in geepack."""

from glmkit.models.gee import reports, stored  # noqa: F401  (they register their methods)
