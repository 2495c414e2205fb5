"""Random effects, extra zeros and a model of the dispersion, as in glmmTMB."""

from glmkit.models.tmb import intervals, methods, reports, stored  # noqa: F401  (they register)
