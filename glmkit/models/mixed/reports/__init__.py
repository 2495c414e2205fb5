"""The generics that a mixed model answers in its own way."""

from glmkit.models.mixed.reports import methods, summary, tables  # noqa: F401  (they register their methods)
