"""Cumulative link models, as in MASS."""

from glmkit.models.polr import reports, stored  # noqa: F401  (they register their methods)
