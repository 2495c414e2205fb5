"""The small objects that a fit's arguments take: its control, and what to do with gaps."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import full_names
from glmkit.engine.problem import Control
from glmkit.formulas.libraries import in_pandas_terms

CONTROL_ARGUMENTS = ("epsilon", "maxit", "trace")


@dataclass(frozen=True, repr=False)
class NaAction:
    """What a fit does with incomplete rows. Called on a table or a vector, it does that to it.

    Examples
    --------
    >>> len(na_omit(datasets.load("airquality")))
    111
    """

    name: str

    def __repr__(self) -> str:
        return self.name.replace(".", "_")

    def __call__(self, object: Any) -> Any:
        values = in_pandas_terms(object)
        is_pandas = isinstance(values, pd.DataFrame | pd.Series | pd.Categorical)
        values = values if is_pandas else np.asarray(pd.DataFrame(values).squeeze(axis=1))
        missing = np.asarray(pd.isna(values))
        gaps = missing.any(axis=1) if missing.ndim > 1 else missing
        if self.name == "na.fail" and np.any(gaps):
            raise GlmkitError(f"missing values in object: {np.sum(gaps):,} row(s) are incomplete.")
        return values[np.logical_not(gaps)].copy()


na_omit = NaAction("na.omit")
"""Leave incomplete rows out. This is the default."""

na_exclude = NaAction("na.exclude")
"""Leave incomplete rows out, and pad residuals and fitted values with NA in their places."""

na_fail = NaAction("na.fail")
"""Refuse incomplete rows."""


def na_action_name(given: Any) -> str:
    name = given.name if isinstance(given, NaAction) else str(given).replace("_", ".")
    return checks.choice("na_action", name, ["na.omit", "na.exclude", "na.fail"])


class ControlList(dict[str, Any]):
    """The settings that were given to glm_control() or its like."""

    function = "glm.control"

    @classmethod
    def of(cls, function: str, given: Mapping[str, Any]) -> ControlList:
        """Those of another package, which only the call shows."""
        control = cls({name.replace("_", "."): value for name, value in given.items()})
        control.function = function
        return control


@public
def glm_control(
    epsilon: float | None = None, maxit: int | None = None, trace: bool | None = None
) -> ControlList:
    """Set when the iteration stops. A limit that you set is obeyed, even short of the maximum.

    Parameters
    ----------
    epsilon : float, optional
        The relative change in deviance that counts as convergence; R's default is 1e-8.
    maxit : int, optional
        The most iterations; R's default is 25.
    trace : bool, optional
        Whether to print the deviance at each iteration.

    Examples
    --------
    >>> crabs = datasets.load("crabs")
    >>> glm("y ~ width", family=binomial, data=crabs, control=glm_control(epsilon=0.01)).iter
    2
    """
    given = zip(CONTROL_ARGUMENTS, (epsilon, maxit, trace), strict=True)
    settings = ControlList({name: value for name, value in given if value is not None})
    as_control(settings)
    return settings


def as_control(settings: Any) -> Control:
    if not isinstance(settings, Mapping):
        raise GlmkitError(
            f"'control' must come from glm_control(), or be a dict, not {settings!r}."
        )
    settings = full_names("glm_control", settings, CONTROL_ARGUMENTS)
    return Control(
        checks.number("epsilon", settings.get("epsilon", 1e-8), 0),
        checks.whole("maxit", settings.get("maxit", 25), 1),
        bool(settings.get("trace")),
        epsilon_given="epsilon" in settings,
        maxit_given="maxit" in settings,
    )


def control_of(settings: Mapping[str, Any]) -> Control:
    """From a fit's `control`, and from the loose arguments that stand for its parts."""
    control = settings.get("control", {})
    loose = {name: settings[name] for name in CONTROL_ARGUMENTS if name in settings}
    return as_control({**control, **loose} if isinstance(control, Mapping) else control)


class Default:
    """A default that can be told from the same value given by the user, which the call shows."""

    def __init__(self, shown: str) -> None:
        self.shown = shown

    def __repr__(self) -> str:
        return self.shown


NA_OMIT: Any = Default("na_omit")
FALSE: Any = Default("False")
GLM_FIT: Any = Default("'glm.fit'")


def fitting_method(settings: Mapping[str, Any], *others: str) -> str:
    given = str(settings.get("method", "glm.fit")).replace("_", ".")
    return checks.choice("method", given, ["glm.fit", *others])
