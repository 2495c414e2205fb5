"""What every kind of model with random terms shares."""

from glmkit.models.grouped import simulation  # noqa: F401  (it registers its method)
