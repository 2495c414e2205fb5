"""lme4's functions that read one thing off a mixed model."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, quoted
from glmkit.generics.design_matrix import model_matrix
from glmkit.model.model import Model, refusal
from glmkit.models.mixed.model import Mixed
from glmkit.models.mixed.variances import COMPONENTS, Variances
from glmkit.printing.arrays import RFrame, RList, Vector
from glmkit.rbase.frames import numbered


def mixed(model: object, purpose: str) -> Mixed:
    if not isinstance(model, Mixed):
        raise refusal(model, "random effects", purpose)
    return model


class ByGroup(RList):
    """A frame for each grouping factor, under its name or as an attribute."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"There is no grouping factor {name!r}, only {quoted(self)}.")
        return self[name]

    def _closing(self) -> str:
        return ""

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{self._closing()}".rstrip("\n")


class RandomEffects(ByGroup):
    deviations: Mapping[str, pd.DataFrame] = MappingProxyType({})

    def _closing(self) -> str:
        names = " ".join(f'"{name}"' for name in self.deviations)
        return f"with conditional variances for {names}" if names else ""

    def to_frame(self) -> pd.DataFrame:
        """A row for each effect: by factor, then by term, then by group."""
        parts = []
        for name, frame in self.items():
            part = {
                "grpvar": name,
                "term": frame.columns.repeat(len(frame)),
                "grp": np.tile(frame.index, frame.shape[1]),
            }
            part["condval"] = frame.to_numpy().ravel("F")
            if name in self.deviations:
                part["condsd"] = self.deviations[name].to_numpy().ravel("F")
            parts.append(pd.DataFrame(part))
        table = pd.concat(parts)
        return table.set_axis(numbered(len(table)))


def _by_factor(model: Mixed, field: str) -> dict[str, RFrame]:
    frames: dict[str, list[pd.DataFrame]] = {}
    for term in model.random:
        own = pd.DataFrame(getattr(term, field).copy(), term.grouping.labels, list(term.columns))
        frames.setdefault(term.grouping.name, []).append(own)
    return {name: RFrame(pd.concat(own, axis=1)) for name, own in frames.items()}


@public
def fixef(model: Model) -> Vector:
    """The fixed effects of a mixed model.

    Parameters
    ----------
    model : Mixed

    Examples
    --------
    >>> m = lmer("Reaction ~ Days + (1 | Subject)", datasets.load("sleepstudy"))
    >>> fixef(m).round(2).tolist()
    [251.41, 10.47]
    """
    return mixed(model, "fixef()").coefficients


@public
def ranef(model: Model, condVar: bool = True) -> RandomEffects:
    """The conditional modes of the random effects: a frame for each grouping factor.

    Parameters
    ----------
    model : Mixed
    condVar : bool
        Whether `to_frame()` and `dotplot` get their conditional standard deviations.

    Examples
    --------
    >>> m = lmer("Reaction ~ Days + (1 | Subject)", datasets.load("sleepstudy"))
    >>> ranef(m).Subject.shape
    (18, 1)
    """
    model = mixed(model, "ranef()")
    effects = RandomEffects(_by_factor(model, "modes"))
    if condVar:
        effects.deviations = _by_factor(model, "deviations")
    return effects


@public
def VarCorr(model: Model, comp: Any = "Std.Dev.", digits: int | None = None) -> Variances:
    """The variances and correlations of the random effects.

    Parameters
    ----------
    model : Mixed
    comp : str or list of {"Variance", "Std.Dev."}
        The columns of the print.
    digits : int, optional

    Returns
    -------
    Variances
        `v["g"]` is a covariance matrix. It has `stddev`, `correlation`, `sc` and `to_frame()`.

    Examples
    --------
    >>> m = lmer("Reaction ~ Days + (1 | Subject)", datasets.load("sleepstudy"))
    >>> VarCorr(m)
     Groups   Name        Std.Dev.
     Subject  (Intercept) 37.124
     Residual             30.991
    """
    wanted = [checks.choice("comp", x, COMPONENTS) for x in checks.one_or_more(comp)]
    shown = (name for name in COMPONENTS if name in wanted)
    digits = None if digits is None else checks.whole("digits", digits, 1)
    return mixed(model, "VarCorr()").variances(*shown, digits=digits)


@public
def ngrps(model: Model) -> Vector:
    """The number of levels of each grouping factor.

    Parameters
    ----------
    model : Mixed

    Examples
    --------
    >>> m = lmer("Reaction ~ Days + (1 | Subject)", datasets.load("sleepstudy"))
    >>> ngrps(m).tolist()
    [18]
    """
    return mixed(model, "ngrps()").group_counts


@public
def REMLcrit(model: Model) -> float:
    """The REML criterion of a fit of `lmer`: -2 times its restricted log likelihood.

    Parameters
    ----------
    model : Mixed

    Examples
    --------
    >>> m = lmer("Reaction ~ Days + (1 | Subject)", datasets.load("sleepstudy"))
    >>> round(REMLcrit(m), 1)
    1786.5
    """
    model = mixed(model, "REMLcrit()")
    if not model.is_restricted:
        raise GlmkitError(
            "This model was not fitted by REML. Use logLik(m) or, for an lmer, update(m, "
            "REML=True)."
        )
    return model.criterion


@public
def isSingular(model: Model, tol: float = 1e-4) -> bool:
    """Whether a variance is zero, or a covariance matrix of less than full rank.

    Parameters
    ----------
    model : Mixed
    tol : float
        The least standard deviation, relative to sigma, that a random term may add to a row.

    Examples
    --------
    >>> m = lmer("Reaction ~ Days + (1 | Subject)", datasets.load("sleepstudy"))
    >>> isSingular(m)
    False
    """
    return mixed(model, "isSingular()").is_singular(checks.number("tol", tol, 0, closed=True))


def _theta(model: Mixed) -> Vector:
    names, values = [], []
    for term in model.random:
        for column, row in itertools.combinations_with_replacement(range(len(term.columns)), 2):
            own = dict.fromkeys([term.columns[row], term.columns[column]])
            names.append(".".join([term.grouping.name, *own]))
            values.append(term.factor[row, column])
    return Vector(values, names)


@public
def getME(model: Model, name: str) -> Any:
    """One of a mixed model's components.

    Parameters
    ----------
    model : Mixed
    name : {"theta", "beta", "b", "X", "glmer.nb.theta"}
        `theta` has the lower Cholesky factor of each term, by columns and relative to sigma.

    Examples
    --------
    >>> m = lmer("Reaction ~ Days + (1 | Subject)", datasets.load("sleepstudy"))
    >>> getME(m, "theta").round(3).tolist()
    [1.198]
    """
    fit = mixed(model, "getME()")
    parts: dict[str, Callable[[], Any]] = {
        "theta": lambda: _theta(fit),
        "beta": fit.coefficients.to_numpy().copy,
        "b": lambda: np.concatenate([term.modes.ravel() for term in fit.random]),
        "X": lambda: model_matrix(fit).iloc[:, fit.parameters.kept],
        "glmer.nb.theta": lambda: np.nan if fit.shape is None else fit.shape,
    }
    return parts[checks.choice("name", name, list(parts))]()
