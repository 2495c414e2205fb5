"""Proportions strictly between 0 and 1, as in betareg."""

from glmkit.models.betareg import reports, stored  # noqa: F401  (they register their methods)
