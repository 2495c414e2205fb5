"""Conditional logistic regression, as in survival."""

from glmkit.models.clogit import reports, stored  # noqa: F401  (they register their methods)
