"""Negative binomial models whose shape is estimated, as in MASS."""

from glmkit.models.negbin import reports, stored  # noqa: F401  (they register their methods)
