"""Baseline-category logits, as in nnet."""

from glmkit.models.multinom import reports  # noqa: F401  (it registers the prints)
