"""R-squared and the intraclass correlation (Nakagawa, Johnson and Schielzeth 2017, Interface 14).

On the scale of the link a row's variance has three parts: f of the fixed effects, v of the groups,
and e of its own. Each measure is a share of them.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from glmkit.base.calls import public, unwarned
from glmkit.base.errors import GlmkitError
from glmkit.formulas.syntax import Name, Number, Sum
from glmkit.formulas.terms import Formula
from glmkit.model.model import Model
from glmkit.models.grouped.extractors import grouped
from glmkit.models.grouped.model import Grouped
from glmkit.printing.reports import Report

# The variance of the latent variable whose distribution function is the inverse link.
_LATENT_VARIANCES = {"logit": np.pi**2 / 3, "probit": 1.0, "cloglog": np.pi**2 / 6}


def no_latent_variance(what: str) -> GlmkitError:
    return GlmkitError(
        f"R-squared and the ICC are not defined for {what}. They are for a normal response, the "
        "binomial's logit, probit and cloglog links, and counts under the log link. Report "
        "VarCorr(m)."
    )


def latent_variance_of_trials(model: Grouped) -> float:
    link = model.mean_link.name
    if link not in _LATENT_VARIANCES:
        raise no_latent_variance(f"the {link} link")
    block = model.in_memory("R-squared").block
    return _LATENT_VARIANCES[link] / block.counted(block.prior).mean()


def _added_variances(model: Grouped) -> tuple[float, float]:
    """The mean of z' Sigma z for the groups' terms, and for those with an effect for each row."""
    block = model.in_memory("R-squared").block
    of_groups = of_rows = 0.0
    for term in model.random:
        z = block.counted(term.design(block).matrix().T)
        added = float(np.sum(z @ model.covariance_of(term) * z, axis=1).mean())
        if len(term.grouping) < model.nobs:
            of_groups += added
        else:
            of_rows += added
    return of_groups, of_rows


def _typical_count(model: Grouped) -> float:
    """lambda: the mean count by a fit with no fixed predictors, at the mean of any offset."""
    dropped = [model.terms.node(j) for j in range(len(model.terms.terms))]
    constant = Sum((Name("."), *dropped, Number(1)), (*"-" * len(dropped), "+"))
    with unwarned():
        null = model.refit(model.edited(Formula(None, constant)), same_rows=True)
    block = null.typical().in_memory("R-squared").block
    level = block.counted(null.linear_equations(block)[0]).mean()
    return float(np.exp(level + _added_variances(null)[0] / 2))


class _Parts(NamedTuple):
    f: float
    v: float
    e: float

    @classmethod
    def of(cls, given: Model, purpose: str) -> _Parts:
        model = grouped(given, purpose)
        if not model.random:
            raise GlmkitError(f"{purpose} needs a random term, and this model has none.")
        model.parameters.require_finite(purpose, range(len(model.design.names)))
        block = model.in_memory(purpose).block
        fixed = block.times(model.parameters.values[: len(model.design.names)], centred=False)
        e = model.latent_variance(partial(_typical_count, model))
        v, of_rows = _added_variances(model)
        return cls(float(np.var(block.counted(fixed), ddof=1)), v, e + of_rows)


@dataclass(frozen=True, repr=False, eq=False)
class _Shares(Report):
    _title: ClassVar[str]
    _labels: ClassVar[tuple[str, ...]]

    def __getitem__(self, key: str | int) -> float:
        return list(vars(self).values())[key] if isinstance(key, int) else getattr(self, key)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([vars(self)])

    def _text(self) -> str:
        pairs = zip(self._labels, vars(self).values(), strict=True)
        return "\n".join([f"# {self._title}\n", *(f"{name:>16}: {x:.3f}" for name, x in pairs)])


@dataclass(frozen=True, repr=False, eq=False)
class MixedR2(_Shares):
    _title = "R2 for Mixed Models"
    _labels = ("Conditional R2", "Marginal R2")

    R2_conditional: float
    R2_marginal: float


@dataclass(frozen=True, repr=False, eq=False)
class Intraclass(_Shares):
    _title = "Intraclass Correlation Coefficient"
    _labels = ("Adjusted ICC", "Unadjusted ICC")

    ICC_adjusted: float
    ICC_unadjusted: float


@public
def r2_nakagawa(model: Model) -> MixedR2:
    """The shares of variance that a mixed model explains, with its groups and without them.

    Parameters
    ----------
    model : a mixed model

    Returns
    -------
    Report
        With `R2_conditional`, (f + v) / (f + v + e), and `R2_marginal`, f / (f + v + e).

    Examples
    --------
    >>> m = lmer("Reaction ~ Days + (Days | Subject)", datasets.load("sleepstudy"))
    >>> round(r2_nakagawa(m).R2_marginal, 3)
    0.279
    """
    f, v, e = _Parts.of(model, "r2_nakagawa()")
    return MixedR2((f + v) / (f + v + e), f / (f + v + e))


@public
def icc(model: Model) -> Intraclass:
    """The intraclass correlation: the share of variance that lies between the groups.

    Parameters
    ----------
    model : a mixed model

    Returns
    -------
    Report
        With `ICC_adjusted`, v / (v + e), and `ICC_unadjusted`, v / (f + v + e).

    Examples
    --------
    >>> m = lmer("Reaction ~ Days + (Days | Subject)", datasets.load("sleepstudy"))
    >>> round(icc(m).ICC_adjusted, 3)
    0.722
    """
    f, v, e = _Parts.of(model, "icc()")
    return Intraclass(v / (v + e), v / (f + v + e))
