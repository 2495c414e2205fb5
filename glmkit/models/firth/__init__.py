"""Logistic regression by Firth's penalised likelihood."""

from glmkit.models.firth import reports  # noqa: F401  (it registers the prints)
