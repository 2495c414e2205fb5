"""A glm, fitted by maximum likelihood."""

from __future__ import annotations

from glmkit.base.calls import warn
from glmkit.model.capabilities import Profiles
from glmkit.model.submodels import Profile
from glmkit.models.irls.likelihood import MaximumLikelihood
from glmkit.models.irls.printed import glm_text
from glmkit.models.irls.profile import IrlsProfile


class Glm(MaximumLikelihood, Profiles):
    """The result of `glm`. It prints as in R, has R's fields, and never changes.

    Examples
    --------
    >>> glm("TD ~ Temp", binomial, datasets.load("challenger")).df_residual
    21
    """

    title = "a glm"

    def __repr__(self) -> str:
        return glm_text(self)

    def dispersion(self) -> float:
        if self.estimated_dispersion is not None and self.nobs < self.rows.count:
            warn("observations with zero weight not used for calculating dispersion")
        return super().dispersion()

    def profile(self) -> Profile:
        return IrlsProfile(self.refitter())
