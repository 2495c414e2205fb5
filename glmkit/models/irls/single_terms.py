"""The tests in the tables of drop1(), add1() and step()."""

from __future__ import annotations

import numpy as np

from glmkit.base.calls import warn
from glmkit.base.types import Array
from glmkit.model.submodels import Changes
from glmkit.models.irls.model import IrlsModel
from glmkit.rbase.tails import chi_squared_p, f_p


def misfit(model: IrlsModel, changes: Changes, scale: float) -> Array:
    """-2 log likelihood, up to a constant."""
    dispersion = scale or model.dispersion()
    if not model.family.is_normal:
        return changes.deviances / dispersion
    n = changes.rows
    return changes.deviances / scale - n if scale else n * np.log(changes.deviances / n)


def _f_columns(model: IrlsModel, changes: Changes) -> dict[str, Array]:
    adds, df = changes.direction > 0, changes.df
    if model.family.fixed_dispersion:
        name = f"quasi{model.family.family}"
        warn(f"F test assumes {name if adds else repr(name)} family")
    lost = model.rows.count - changes.rows
    residual_df = model.df_residual - lost - (df if adds else 0)
    error = (changes.deviances if adds else changes.deviances[0]) / residual_df
    f = np.where(df > 0, np.maximum(changes.gain(changes.deviances), 0) / df / error, np.nan)
    return {"F value": f, "Pr(>F)": f_p(f, df, residual_df)}


def test_columns(model: IrlsModel, changes: Changes, test: str, scale: float) -> dict[str, Array]:
    if test == "none":
        return {}
    if test == "F":
        return _f_columns(model, changes)
    dispersion = scale or model.dispersion()
    if changes.scores is None:
        name = "LRT" if dispersion == 1 else "scaled dev."
        statistic = np.maximum(changes.gain(misfit(model, changes, scale)), 0)
    else:
        name = "Rao score" if dispersion == 1 else "scaled Rao sc."
        statistic = changes.scores / dispersion
    return {name: statistic, "Pr(>Chi)": chi_squared_p(statistic, changes.df)}
