"""Baseline-category logits, as in nnet."""

from glmkit.models.multinom import reports, stored  # noqa: F401  (they register their methods)
