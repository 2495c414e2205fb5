"""Generalised linear models by maximum likelihood."""

from glmkit.models.glm import reports, stored  # noqa: F401  (they register their methods)
