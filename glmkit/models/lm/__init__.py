"""Linear models, with the reports of R's lm()."""

from glmkit.models.lm import reports, stored  # noqa: F401  (they register their methods)
