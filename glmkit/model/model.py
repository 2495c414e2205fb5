"""What every model has, and the one way in which a function refuses a model that lacks more."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.base.version import stamped
from glmkit.model.caveats import NOT_CONVERGED, ON_BOUNDARY, KeptCovariance, infinite_estimates
from glmkit.model.parameters import Parameters
from glmkit.printing.arrays import Vector

C = TypeVar("C", bound="Model")


@dataclass(frozen=True)
class Conventions:
    """Defaults and wording in which R's methods differ from one class of model to another."""

    residuals: str = "deviance"  # the default type
    plotted_residuals: str = "pearson"
    further_standardised: tuple[str, ...] = ()  # more types for rstandard()
    wald_test: str = "Chisq"  # of linearHypothesis()
    nested_test: str = "F"  # of waldtest()
    cluster_type: str = "HC0"  # of vcovCL()
    lists_aliased: bool = True  # in vcov() and coeftest()
    objective: str = "Deviance"  # as in "Analysis of Deviance Table"
    fit_label: str = "Predicted values"
    residual_label: str = "Pearson Residuals"
    standardised_label: str = "Std. Pearson resid."
    r_rank_tolerance: float | None = None  # where R's is coarser than that of the fit
    steps_show_edf: bool = False  # whether step() lists each candidate's df, and not the change
    marginal_test: str = "LR"  # of Anova()
    centres_terms: bool = True  # in predict(type="terms")
    prints_scale: bool = True  # beside the standard errors of predictions
    outliers_by_t: bool = False  # in outlierTest(), though the dispersion is known
    means_note: str = ""  # emmeans' line under a table of means
    half_normal: bool = True  # the Q-Q panel of plot()


class Model(ABC):
    """A fitted model of any kind. It holds results, and never changes.

    A kind of model is a dataclass that inherits from this class and from each capability that it
    has. With `parameters` and `covariance` alone it gets `coef`, `vcov`, `tidy` and the Wald tests.

    Examples
    --------
    >>> import glmkit as gk
    >>> def slope(model: gk.Model) -> float:
    ...     return float(gk.coef(model).iloc[1])
    >>> round(slope(gk.lm("Volume ~ Girth", gk.datasets.load("trees"))), 2)
    5.07
    """

    supplies: ClassVar[str] = "a fitted model"  # what a capability is called in a refusal
    title: ClassVar[str] = "this kind of model"
    advice: ClassVar[str] = ""  # what to use instead, after a refusal
    conventions: ClassVar[Conventions] = Conventions()

    parameters: Parameters
    nobs: int
    robust: KeptCovariance | None = None

    @classmethod
    def is_held_by(cls, model: object) -> bool:
        """Whether a model has this capability."""
        return isinstance(model, cls)

    def as_fitted(self) -> Self:
        """With the fit's own covariance, as before any robcov()."""
        return replace(cast(Any, self), robust=None) if self.robust else self

    def fit_notes(self) -> list[str]:
        """What is amiss with the fit, under any covariance. A kind adds its own."""
        limits = self.parameters.limits | self.infinite  # which may add a theta
        found = [f"{infinite_estimates(limits)}."] if limits else []
        if getattr(self, "boundary", False):
            found.append(ON_BOUNDARY)
        return found if getattr(self, "converged", True) else [*found, NOT_CONVERGED]

    def covariance_notes(self) -> list[str]:
        """Where its covariance comes from, or why that may be wrong."""
        return self.robust.notes if self.robust else []

    @property
    def notes(self) -> list[str]:
        """The caveats that tables, ratios and plots carry. An ordinary fit has none."""
        return [*self.fit_notes(), *self.covariance_notes()]

    def counts(self) -> dict[str, float]:
        """What the foot of a table says of the data and the fit."""
        return {"nobs": self.nobs}

    @abstractmethod
    def covariance(self) -> Array:
        """Of all the parameters. Entries for those that are not finite may hold anything."""

    def covariance_root(self) -> Array:
        """F, where F F' is the covariance. A fit that has it keeps twice the digits."""
        variances, axes = np.linalg.eigh(np.nan_to_num(self.covariance()))
        return axes * np.sqrt(np.maximum(variances, 0))

    def limits_of(self, combinations: Array) -> Array:
        """Where combinations of infinite estimates go: inf, -inf, or NaN if that is open."""
        infinite = self.parameters.infinite
        used = combinations[:, list(infinite)]
        return np.where(used != 0, used * list(infinite.values()), 0).sum(axis=1)

    def interval_columns(self, chosen: Any) -> list[int]:
        """The parameters that confint() is asked for. None is those that it gives by default."""
        return self.parameters.positions(chosen)

    def standard_errors(self) -> Array:
        errors = np.sqrt(np.diagonal(self.covariance()))
        return np.where(np.isfinite(self.parameters.estimates), errors, np.nan)

    @property
    def wald_df(self) -> float:
        """For the t statistics of `summary` and `tidy`. If it is infinite they are z's."""
        return np.inf

    @property
    def exact_df(self) -> float:
        """The same for `coeftest` and `confint`, which take t only where it is exact."""
        return np.inf

    @property
    def df_residual(self) -> int:
        """The residual degrees of freedom."""
        return self.nobs - self.rank

    @property
    def rank(self) -> int:
        """The number of coefficients that are not aliased."""
        return len(self.parameters) - len(self.parameters.aliased)

    @property
    def coefficients(self) -> Vector:
        """The estimates: NA where aliased, and infinite under separation."""
        return Vector(self.parameters.estimates, index=list(self.parameters.names))

    @property
    def infinite(self) -> dict[str, float]:
        """The coefficients that are infinite, each with `inf` or `-inf`."""
        names, signs = self.parameters.names, self.parameters.infinite
        return {names[j]: sign for j, sign in signs.items() if not np.isnan(sign)}

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self) or name not in getattr(self, "__dataclass_fields__", ()):
            raise AttributeError(
                f"A fitted model never changes, so {name!r} cannot be set. Use update()."
            )
        vars(self)[name] = value

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def pickled_fields(self) -> dict[str, Any]:
        """The kind's own fields, and nothing that was cached from them."""
        declared = getattr(self, "__dataclass_fields__", ())
        return {name: value for name, value in vars(self).items() if name in declared}

    def __reduce__(self) -> tuple[Any, ...]:
        return stamped(type(self), self.pickled_fields())


def refusal(model: object, needed: str, purpose: str) -> GlmkitError:
    """Every refusal of a kind of model is worded here."""
    if not isinstance(model, Model):
        return GlmkitError(
            f"A fitted model is needed for {purpose}, such as one from glm() or lm(), "
            f"not a {type(model).__name__}."
        )
    words = f"{purpose} needs {needed}, which {model.title} does not have. {model.advice}"
    return GlmkitError(words.rstrip())


def require_own_covariance(purpose: str, *models: object) -> None:
    if any(isinstance(model, Model) and model.robust for model in models):
        raise GlmkitError(
            f"{purpose} rests on the likelihood, which a model from robcov() does not trust. Use "
            "waldtest() or Anova(), or give the model as it was before robcov()."
        )


def require(model: object, capability: type[C], purpose: str) -> C:
    """The model, if it has a capability."""
    if capability.is_held_by(model):
        return cast(C, model)
    raise refusal(model, capability.supplies, purpose)
