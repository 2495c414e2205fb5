"""joint_tests(): a Wald test of each term, on its marginal means."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Covariance, Names
from glmkit.generics.means.layout import grouped_text, groups_of
from glmkit.generics.means.reference import Reference, one_mode
from glmkit.generics.wald.chosen import naming_covariance
from glmkit.generics.wald.statistic import wald_statistic
from glmkit.model.model import Model
from glmkit.model.quantity import OfPredictor
from glmkit.printing.reports import TableReport
from glmkit.rbase.frames import numbered
from glmkit.rbase.tails import f_p

_NEGLIGIBLE = 1e-9
_DIFFERENCING = 1e-7  # the error of a gradient that was found by differences


@dataclass(frozen=True, repr=False, eq=False)
class JointTests(TableReport):
    _table: pd.DataFrame
    _by: Sequence[str]

    def to_frame(self) -> pd.DataFrame:
        return self._table.copy()

    def _text(self) -> str:
        return grouped_text(self._table, self._by, labels=1 + len(self._by))


def _interaction_contrasts(labels: pd.DataFrame, gradients: Array, along: Sequence[str]) -> Array:
    """The means' gradients, centred along each of some variables in turn."""
    contrasts = gradients.copy()
    for name in along:
        for rows in groups_of(labels, [other for other in labels if other != name]):
            contrasts[rows] -= contrasts[rows].mean(axis=0)
    return contrasts


def _contrasts_of(
    reference: Reference, term: Sequence[str], by: Sequence[str]
) -> tuple[pd.DataFrame, Array]:
    """The labels of a term's means, and their contrasts: each a value and then its gradient.

    Outcomes that the term lacks are averaged.
    """
    outcomes = [name for name in reference.outcomes if name not in (*term, *by)]
    means = reference.means([*term, *by, *outcomes])
    parents = {parent for name in term for parent in reference.grid.nesting.get(name, ())}
    along = [name for name in term if name not in parents]
    rows_of_means = np.column_stack([means._values, means._gradients])
    contrasts = _interaction_contrasts(means._labels, rows_of_means, along)
    for rows in groups_of(means._labels, [*term, *by]) if outcomes else ():
        contrasts[rows] = contrasts[rows].mean(axis=0)
    rounding = _NEGLIGIBLE if isinstance(reference.quantity, OfPredictor) else _DIFFERENCING
    contrasts[np.abs(contrasts) < rounding * np.abs(rows_of_means).max(axis=0)] = 0
    return means._labels, contrasts


def _test(reference: Reference, rows: Array, label: str) -> dict[str, float]:
    model, values, contrasts = reference.model, rows[:, 0], rows[:, 1:]
    if model.parameters.aliasing and model.parameters.aliasing.move(contrasts).any():
        raise GlmkitError(
            f"{label} has no joint test, since empty cells or aliased columns leave it open. "
            "Use Anova()."
        )
    contrasts[:, list(model.parameters.aliased)] = 0
    used = contrasts.any(axis=0)
    sizes = np.where(used, np.abs(contrasts).max(axis=0), 1)
    mixing, spread, axes = np.linalg.svd(contrasts / sizes, full_matrices=False)
    is_independent = spread > _DIFFERENCING
    basis = axes[is_independent] * sizes * used
    null: Any = 0.0
    if not reference.quantity.is_linear:  # where the tangent g'beta is, when the contrast is zero
        null = basis @ model.parameters.values - (values @ mixing / spread)[is_independent]
    df1, df2 = len(basis), reference.freedom.of_all(basis) if len(basis) else np.nan
    df2 = round(df2, 2)
    f = np.divide(wald_statistic(model, basis, null, reference.covariance), df1)
    found = {"df1": df1, "df2": df2, "F.ratio": round(f, 3)}
    if np.isinf(df2):
        found["Chisq"] = df1 * round(f, 3)
    return found | {"p.value": float(f_p(f, df1, df2))}


def _widen_numbers(reference: Reference, names: Sequence[str]) -> None:
    """A number that is only at its mean gets two values, so that it has a difference to test."""
    levels = reference.grid.levels
    for name in names:
        if reference.predictors.is_number(name) and len(levels[name]) == 1:
            mean = levels[name][0]
            unit = pd.Timedelta(days=1) if isinstance(mean, pd.Timestamp) else 1
            levels[name] = pd.Series([mean - unit, mean + unit])


def _terms_to_test(reference: Reference, tested: list[str], by: list[str]) -> list[tuple[str, ...]]:
    """Every part of a term of the model, unless it lacks a factor that another is nested in."""
    parts = {
        part
        for whole in map(reference.grid.with_parents, reference.grid.terms)
        for size in range(1, len(whole) + 1)
        for part in itertools.combinations([name for name in tested if name in whole], size)
    }
    closed = [part for part in parts if {*reference.grid.with_parents(part)} <= {*part, *by}]
    crossed = [name for name in reference.outcomes if name not in by]
    closed += [(*part, name) for part in closed for name in crossed]
    tested = [*tested, *crossed]
    return sorted(closed, key=lambda part: (len(part), list(map(tested.index, part))))


@public
def joint_tests(
    model: Model,
    by: Names | None = None,
    vcov: Covariance | None = None,
    mode: str | None = None,
    at: Mapping[str, Any] | None = None,
    weights: str = "equal",
    lmer_df: str | None = None,
    component: str | None = None,
) -> JointTests:
    """Wald tests of each term, on equally weighted means. A number is at its mean -1 and +1.

    Parameters
    ----------
    model : Model
    by : str or list of str, optional
        Test within each level of these.
    vcov : matrix, function or str, optional
        Another covariance, as in `coeftest`.
    mode : str, optional
        As in `emmeans`. Where it has several outcomes, each term is also crossed with them.
    at, weights, lmer_df, component : optional
        As in `emmeans`.

    Examples
    --------
    >>> joint_tests(lm("breaks ~ wool", datasets.load("warpbreaks")))
     model term df1 df2 F.ratio p.value
     wool         1  52   2.668  0.1084
    """
    reference = Reference(
        model, "joint_tests()", at, weights, vcov, one_mode(mode, component), lmer_df
    )
    groups = reference.known(by, "by")
    tested = [name for name in reference.predictors.covariates if name not in groups]
    _widen_numbers(reference, tested)
    found: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
    for term in _terms_to_test(reference, tested, groups):
        labels, contrasts = _contrasts_of(reference, term, groups)
        label = ":".join(term)
        for rows in groups_of(labels, groups):
            group = dict(labels.iloc[rows[0]][groups])
            test = {"model term": label, **group, **_test(reference, contrasts[rows], label)}
            found.setdefault(tuple(group.values()), []).append(test)
    if not found:
        raise GlmkitError("The model has no term to test.")
    table = pd.DataFrame(list(itertools.chain(*found.values()))).query("df1 > 0")
    return naming_covariance(JointTests(table.set_axis(numbered(len(table))), groups), model, vcov)
