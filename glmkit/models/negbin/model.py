"""A negative binomial model."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from glmkit.model.capabilities import Profiles
from glmkit.model.model import Conventions
from glmkit.model.submodels import Profile
from glmkit.models.irls.likelihood import MaximumLikelihood
from glmkit.models.irls.printed import glm_text
from glmkit.models.irls.profile import IrlsProfile

INFINITE_THETA = (
    "No finite estimate exists for theta (+Inf): no overdispersion is left, so the counts are "
    "Poisson. The theta shown is where R's search stops. Fit glm() with family=poisson."
)


@dataclass(eq=False, repr=False, kw_only=True)
class NegBin(MaximumLikelihood, Profiles):
    """The result of `glm_nb`: a glm's fields, with `theta`, `SE_theta` and `twologlik`.

    Examples
    --------
    >>> round(glm_nb("Days ~ Eth", datasets.load("quine")).theta, 2)
    1.16
    """

    FIELDS = (*MaximumLikelihood.FIELDS, "theta", "SE_theta", "twologlik")
    title = "a negative binomial fit"
    conventions = Conventions(lists_aliased=False, outliers_by_t=True)
    holds_nuisance = True

    theta: float
    SE_theta: float
    twologlik: float
    theta_warning: str
    theta_is_infinite: bool

    def counts(self) -> dict[str, float]:
        return super().counts() | {"theta": np.inf if self.theta_is_infinite else self.theta}

    @property
    def infinite(self) -> dict[str, float]:
        """The estimates that are infinite, each with `inf` or `-inf`."""
        return super().infinite | ({"Log(theta)": np.inf} if self.theta_is_infinite else {})

    def __repr__(self) -> str:
        return glm_text(self)

    def profile(self) -> Profile:
        return IrlsProfile(self.refitter())

    def resumed(self) -> dict[str, Any]:
        return {"init_theta": as_mass_shows(self.theta)}

    def selection_criterion(self, k: float, scale: float = 0) -> tuple[float, float]:
        """As in MASS, theta is not counted."""
        edf = self.rows.count - self.df_residual
        return edf, k * edf - self.twologlik

    @property
    def deviance_scale(self) -> Hashable:
        return NegBin  # whatever theta is, since anova() compares the likelihoods


def as_mass_shows(theta: float) -> float:
    return float(f"{theta:.10g}")
