"""Counts with many zeros, as in pscl."""

from glmkit.models.zeros import reports, stored  # noqa: F401  (they register their methods)
