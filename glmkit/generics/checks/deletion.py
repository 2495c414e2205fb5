"""Deletion diagnostics, as boot and as Pregibon give them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmkit.base.calls import public
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.generics.checks.influence import Influence, each_row
from glmkit.model.capabilities import HasFamily, Leverage
from glmkit.model.model import Model, require
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.numbers import format_number
from glmkit.printing.reports import Report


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


def diagnostic_scale(model: HasFamily) -> float:
    """The dispersion as boot takes it."""
    distribution = model.family.distribution
    estimated = distribution and not distribution.discrete and not distribution.shuns_pearson
    return model.dispersion() if estimated else 1.0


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
    model = require(model, Leverage, "glm_diag()")
    influence = Influence.of(model, "glm_diag()")
    model.in_memory("glm_diag()")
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
def deletion_diagnostics(model: Model) -> Matrix:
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
    influence = Influence.of(model, "deletion_diagnostics()")

    def measures(block: Block) -> Array:
        hat = influence.hat(block)
        pearson = influence.standardised(block, 1, pearson=True) ** 2
        deviance = influence.residuals.deviance(block) ** 2 + hat * pearson
        return np.column_stack([hat, hat * pearson / (1 - hat), pearson, deviance])

    return each_row(model, measures, ["hat", "c", "delta_pearson", "delta_deviance"])
