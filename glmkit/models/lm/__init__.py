"""Linear models, with the reports of R's lm()."""

from glmkit.models.lm import summary, tables  # noqa: F401  (they register the prints)
