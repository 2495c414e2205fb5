"""Quantile residuals and deletion diagnostics."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmkit.base.calls import public
from glmkit.base.types import Array
from glmkit.diagnostics.influence import Influence, each_row
from glmkit.diagnostics.residuals import deviance_residuals
from glmkit.diagnostics.simulation import distribution_of, generator
from glmkit.engine.block import Block
from glmkit.families.distributions import InverseGaussian
from glmkit.model.model import Model
from glmkit.printing.arrays import Vector
from glmkit.printing.numbers import format_number
from glmkit.printing.reports import Report


class QuantileResiduals(Vector):
    """Residuals that plot() draws against normal quantiles."""


@public
def qresid(model: Model, seed: int | np.random.Generator | None = None) -> Vector:
    """Dunn and Smyth's quantile residuals, which are standard normal if the model is right.

    `qres_binom` is the same function.

    Parameters
    ----------
    model : Model
        Any family but the quasi ones.
    seed : int or Generator, optional
        For counts the residual is random, within the step of the distribution function.

    Examples
    --------
    >>> m = glm("y ~ width", family=binomial, data=datasets.load("crabs"))
    >>> bool(0.8 < qresid(m, seed=1).std() < 1.2)
    True
    """
    distribution, rng = distribution_of(model, "qresid()"), generator(seed)
    sample = model.sample.in_memory("qresid()")
    block, mu = sample.block, sample.rows.gather(model.solution.mean)
    dispersion = 1.0 if distribution.discrete else model.pearson_dispersion
    if isinstance(distribution, InverseGaussian):  # statmod's choice
        dispersion = model.deviance / (model.df_residual or np.nan)
    below, above = distribution.tails(block.y, mu, block.prior, dispersion)
    if distribution.discrete:
        mass, share = np.maximum(1 - below - above, 0), rng.uniform(size=len(mu))
        below, above = below + share * mass, above + (1 - share) * mass
    size = -special.ndtri(np.maximum(np.minimum(below, above), 1e-300))
    return QuantileResiduals(
        model.labelled(np.where(block.prior > 0, np.sign(below - above) * size, np.nan))
    )


qres_binom = qresid


@dataclass(frozen=True, repr=False, eq=False)
class Diagnostics(Report):
    res: Vector
    rd: Vector
    rp: Vector
    cook: Vector
    h: Vector
    sd: float

    def to_frame(self) -> pd.DataFrame:
        names = ("res", "rd", "rp", "cook", "h")
        return pd.DataFrame({name: getattr(self, name).to_numpy() for name in names}, self.h.index)

    def _text(self) -> str:
        parts = [f"${name}\n{getattr(self, name)!r}\n" for name in self.to_frame()]
        return "\n".join([*parts, f"$sd\n[1] {format_number(self.sd)}\n"])


def diagnostic_scale(model: Model) -> float:
    """The dispersion as boot takes it."""
    return model.pearson_dispersion if model.family.family in ("gaussian", "Gamma") else 1.0


@public
def glm_diag(model: Model) -> Diagnostics:
    """boot's glm.diag.

    Parameters
    ----------
    model : Model

    Returns
    -------
    Diagnostics
        Jackknife residuals `res`, standardised deviance and Pearson residuals `rd` and `rp`,
        `cook`, leverages `h`, and the scale `sd`. As in boot, the scale is estimated for the
        gaussian and Gamma families, and is otherwise 1.

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> round(float(glm_diag(m).cook.max()), 4)
    0.4265
    """
    influence = Influence(model, "glm_diag()")
    model.sample.in_memory("glm_diag()")
    scale = diagnostic_scale(model)
    return Diagnostics(
        each_row(model, lambda block: influence.jackknife(block) / np.sqrt(scale)),
        each_row(model, lambda block: influence.standardised(block, scale)),
        each_row(model, lambda block: influence.standardised(block, scale, pearson=True)),
        each_row(model, lambda block: influence.cook(block, scale)),
        each_row(model, influence.hat, fill=0),
        float(np.sqrt(scale)),
    )


@public
def deletion_diagnostics(model: Model) -> Any:
    """Pregibon's one-step estimates of what deleting each row would change.

    Parameters
    ----------
    model : Model

    Returns
    -------
    DataFrame
        The leverage `hat`, the displacement `c` of the coefficients, and the falls
        `delta_pearson` and `delta_deviance` in the two statistics. None is divided by a dispersion.

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> round(deletion_diagnostics(m).loc[[21]], 2)
        hat    c delta_pearson delta_deviance
    21 0.07 0.85         11.48           5.71
    """
    influence = Influence(model, "deletion_diagnostics()")

    def measures(block: Block) -> Array:
        hat, pearson = influence.hat(block), influence.standardised(block, 1, pearson=True) ** 2
        deviance = deviance_residuals(influence.fit, block) ** 2 + hat * pearson
        return np.column_stack([hat, hat * pearson / (1 - hat), pearson, deviance])

    return each_row(model, measures, ["hat", "c", "delta_pearson", "delta_deviance"])
