"""Mixed models, as in lme4."""

from glmkit.models.mixed import reports, stored  # noqa: F401  (they register their methods)
