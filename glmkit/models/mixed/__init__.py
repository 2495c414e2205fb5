"""Mixed models, as in lme4."""

from glmkit.models.mixed import methods, reports, stored, tables  # noqa: F401  (they register their methods)
