"""Sandwich covariances."""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import EPSILON, Array
from glmkit.diagnostics.influence import Influence, hatvalues
from glmkit.engine.block import Block
from glmkit.engine.conditioning import normal_equations
from glmkit.formulas.table import is_lazy
from glmkit.model.groups import crossed_codes, group_codes
from glmkit.model.model import Model, as_model
from glmkit.printing.arrays import Matrix

_TYPES = ("HC3", "const", "HC", "HC0", "HC1", "HC2", "HC4", "HC4m", "HC5")
_FULL_LEVERAGE = 1 - EPSILON**0.5


def _sandwich(model: Model, meat: Array) -> Matrix:
    """From a meat in the basis where the bread is the identity."""
    factor, kept = model.solution.raw_factor, model.solution.problem.columns
    return Matrix(model.blanked(factor @ meat @ factor.T), model.names, model.names).iloc[
        kept, kept
    ]


def _inflation(kind: str, h: Array, n: int, k: int, largest: float) -> Any:
    """What each squared residual is multiplied by."""
    relative = n * h / k
    powers = {
        "HC2": 1,
        "HC3": 2,
        "HC4": np.minimum(4, relative),
        "HC4m": np.minimum(1, relative) + np.minimum(1.5, relative),
        "HC5": np.minimum(relative, max(4, 0.7 * n * largest / k)) / 2,
    }
    return np.where(h < 1, 1 - h, np.nan) ** -powers[kind]


def _warn_of_exact_fits(model: Model, kind: str) -> None:
    """A row that the model fits exactly has a residual of zero, which hides its noise."""
    hat = hatvalues(model)
    exact = hat[hat > _FULL_LEVERAGE]
    labels = list(map(str, (exact.compute() if is_lazy(exact) else exact).index[:11]))
    trouble = (
        "become (close to) singular if hat values are (close to) 1"
        if kind in ("HC0", "HC1")
        else "are numerically unstable for hat values close to 1 (and undefined if exactly 1)"
    )
    rows = ", ".join(labels[:10] + ["..."] * (len(labels) > 10))
    warn(f"{kind} covariances {trouble} as for observation(s) {rows}")


@public
def vcovHC(model: Model, type: str = "HC3") -> Matrix:
    """sandwich's covariance, which does not trust the variance function.

    Parameters
    ----------
    model : Model
        A row of grouped data is one unit, whatever its number of trials.
    type : {"HC3", "const", "HC", "HC0", "HC1", "HC2", "HC4", "HC4m", "HC5"}

    Examples
    --------
    >>> m = glm("satellites ~ width", family=poisson, data=datasets.load("crabs"))
    >>> vcovHC(m, type="HC1")
                (Intercept)         width
    (Intercept)  0.71445830 -0.0258081441
    width       -0.02580814  0.0009401006
    """
    influence, kind = Influence(model, "vcovHC()"), checks.choice("type", type, _TYPES)
    fit, n, k = model.solution, model.estimate.survey.counted, model.rank
    largest = 0.0  # "const" makes no use of leverage, so it is spared this pass
    if kind != "const":
        largest = max(model.sample.rows.total(lambda block: [influence.hat(block).max()]))
    if largest > _FULL_LEVERAGE:
        _warn_of_exact_fits(model, "HC0" if kind == "HC" else kind)

    def weigh(block: Block) -> tuple[Any, Array, Array]:
        w = fit.working_weights(block)
        squares = np.where(w > 0, w * fit.working_residuals(block), 0) ** 2
        if kind == "const":
            return squares.sum(), 0 * w, 1.0 * (w > 0)
        if kind not in ("HC", "HC0", "HC1"):
            squares = squares * _inflation(kind, influence.hat(block), n, k, largest)
        return None, 0 * w, squares

    equations = model.sample.rows.run(normal_equations(fit.problem.on(fit.problem.columns), weigh))
    total, gram = equations.summary, equations.gram
    if np.isnan(gram).any():
        warn(
            f"{kind} covariances are numerically unstable for hat values close to 1. Use "
            "HC0 or HC1."
        )
    scale = {"HC1": n, "const": total}.get(kind, n - k) / (n - k or np.nan)
    basis = fit.factor[fit.problem.columns]
    return _sandwich(model, scale * basis.T @ gram @ basis)


def _cluster_meat(rows: Array, u: Array, w: Array, groups: Array, kind: str, adjust: bool) -> Array:
    count = int(groups.max()) + 1
    if count < 2:
        raise GlmkitError("'cluster' has only one value. Clustered standard errors need several.")
    scale = count / (count - 1) if adjust else 1.0
    if kind in ("HC2", "HC3"):
        u, scale = u.copy(), scale * (count - 1) / count
        for members in np.split(np.argsort(groups), np.cumsum(np.bincount(groups))[:-1]):
            root = np.sqrt(w[members])
            axes, sizes, _ = np.linalg.svd(rows[members] * root[:, None], full_matrices=False)
            gain = (
                np.where(sizes < 1 - 1e-10, 1 - sizes**2, np.nan) ** (-0.5 if kind == "HC2" else -1)
                - 1
            )
            u[members] += axes @ (gain * (axes.T @ (root * u[members]))) / root
    sums = np.array([np.bincount(groups, u * column) for column in rows.T]).reshape(-1, count)
    return scale * sums @ sums.T


@public
def vcovCL(
    model: Model, cluster: Any = None, type: str | None = None, cadjust: bool = True
) -> Matrix:
    """sandwich's covariance for rows that are correlated within clusters.

    Parameters
    ----------
    model : Model
    cluster : str, vector or DataFrame, optional
        A formula such as ``"~ school"``, or each row's cluster. Several variables give multiway
        clustering. By default each row is its own cluster.
    type : {"HC0", "HC1", "HC2", "HC3"}, optional
        By default "HC1" for `lm` and "HC0" otherwise.
    cadjust : bool
        Whether to multiply by G / (G - 1) for G clusters.

    Examples
    --------
    >>> housing = datasets.load("housing1")
    >>> m = glm("cbind(High, NotHigh) ~ Infl + Cont", family=binomial, data=housing)
    >>> round(float(vcovCL(m, cluster="~ Type").iloc[0, 0] ** 0.5), 5)
    0.33338
    """
    as_model(model).refuse_firth("vcovCL()")
    kind = checks.choice(
        "type", type or ("HC1" if model.is_linear else "HC0"), ["HC0", "HC1", "HC2", "HC3", "HC"]
    )
    sample, fit = model.sample.in_memory("vcovCL()"), model.solution
    counted = sample.block.prior > 0
    ways = [np.arange(len(counted))] if cluster is None else group_codes(model, cluster, "cluster")
    w = sample.rows.gather(fit.working_weights)[counted]
    u = w * sample.rows.gather(fit.working_residuals)[counted]
    rows = sample.rows.gather(lambda block: block.matrix(fit.problem.centred).T @ fit.factor)[
        counted
    ]
    meat = np.zeros((model.rank, model.rank))
    for size in range(1, len(ways) + 1):
        for crossed in combinations(ways, size):
            groups = crossed_codes([codes[counted] for codes in crossed])
            meat -= (-1) ** size * _cluster_meat(rows, u, w, groups, kind, cadjust)
    return _sandwich(
        model, meat * ((len(u) - 1) / (model.df_residual or np.nan) if kind == "HC1" else 1)
    )
