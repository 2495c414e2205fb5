"""lme4's functions that read one thing off a mixed model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of, public
from glmkit.base.errors import GlmkitError, quoted
from glmkit.generics.extractors import coef
from glmkit.model.model import Model, require
from glmkit.models.grouped.effects import RandomTerm
from glmkit.models.grouped.model import Grouped
from glmkit.models.grouped.variances import COMPONENTS
from glmkit.printing.arrays import RFrame, RList, Vector
from glmkit.rbase.frames import numbered
from glmkit.tables.margins import as_data_frame


def grouped(model: object, purpose: str) -> Grouped:
    return require(model, Grouped, purpose)


class ByGroup(RList):
    """A frame for each grouping factor, under its name or as an attribute."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"There is no grouping factor {name!r}, only {quoted(self)}.")
        return self[name]

    def _closing(self) -> str:
        return ""

    def to_frame(self) -> pd.DataFrame:
        """A row for each group of each factor."""
        frames = {name: pd.DataFrame(frame) for name, frame in self.items()}
        return pd.concat(frames, names=["grpvar", "grp"]).reset_index()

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


@method_of(as_data_frame, RandomEffects)
def _as_frame(x: RandomEffects) -> RFrame:
    return RFrame(x.to_frame())


def _by_factor(terms: Sequence[RandomTerm], field: str) -> dict[str, RFrame]:
    frames: dict[str, list[pd.DataFrame]] = {}
    for term in terms:
        own = pd.DataFrame(getattr(term, field).copy(), term.grouping.labels, list(term.columns))
        frames.setdefault(term.grouping.name, []).append(own)
    return {name: RFrame(pd.concat(own, axis=1)) for name, own in frames.items()}


def effects_of(model: Grouped, with_deviations: bool, equation: int) -> RandomEffects:
    effects = RandomEffects(_by_factor(model.terms_of(equation), "modes"))
    if with_deviations:
        effects.deviations = _by_factor(model.terms_of(equation), "deviations")
    return effects


class GroupCoefficients(ByGroup):
    def _closing(self) -> str:
        return 'attr(,"class")\n[1] "coef.mer"'


def _coefficients_of_groups(model: Grouped, equation: int) -> GroupCoefficients:
    """A random slope with no fixed part comes first."""
    random, fixed = effects_of(model, False, equation), model.coefficients_of(equation)
    unmatched = dict.fromkeys(
        name for frame in random.values() for name in frame if name not in fixed.index
    )
    common = pd.Series(dict.fromkeys(unmatched, 0.0) | dict(fixed))
    found = GroupCoefficients()
    for name, frame in random.items():
        own = frame.T.groupby(level=0).sum().T  # two terms may have a column alike
        found[name] = RFrame(own.reindex(columns=common.index, fill_value=0.0) + common)
    return found


@method_of(coef, Grouped)
def _coef(model: Grouped) -> Any:
    return model.by_part(partial(_coefficients_of_groups, model))


@public
def fixef(model: Model) -> Any:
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
    return grouped(model, "fixef()").fixed_effects


@public
def ranef(model: Model, condVar: bool = True) -> Any:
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
    fit = grouped(model, "ranef()")
    return fit.by_part(partial(effects_of, fit, condVar))


@public
def VarCorr(model: Model, comp: Any = "Std.Dev.", digits: int | None = None) -> Any:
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
    return grouped(model, "VarCorr()").variances(*shown, digits=digits)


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
    return grouped(model, "ngrps()").group_counts()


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
    model = grouped(model, "REMLcrit()")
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
    return grouped(model, "isSingular()").is_singular(checks.number("tol", tol, 0, closed=True))
