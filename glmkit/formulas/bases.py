"""Centring, polynomials and splines. We learn their state; formulaic and SciPy evaluate them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from formulaic import transforms

from glmkit.base.errors import GlmkitError
from glmkit.base.merging import Span
from glmkit.base.types import Array
from glmkit.formulas import limits
from glmkit.formulas.functions import learned_mean
from glmkit.formulas.learning import Learner
from glmkit.formulas.values import Columns, Logical, Value, flag, numbers, scalar


def _count(value: Value, name: str) -> int:
    count = scalar(value, name)
    if not 1 <= count <= limits.BASIS_COLUMNS:
        raise GlmkitError(f"'{name}' must be between 1 and {limits.BASIS_COLUMNS}, not {count:g}.")
    return int(count)


def _finite(x: Value) -> Array:
    values = numbers(x)
    if np.isinf(values).any():
        raise GlmkitError("its argument has infinite values. Mend them, or make them NA.")
    return values


def _scale(
    learn: Learner, x: Value, center: Value | None = None, scale: Value | None = None
) -> Value:
    if not isinstance(x, Columns):
        return _standardised(learn, _finite(x), center, scale)
    columns = (
        _standardised(learn.part(j), _finite(v), center, scale) for j, v in enumerate(x.columns)
    )
    return Columns(tuple(columns), x.names)


def _standardised(
    learn: Learner, values: Array, center: Value | None, scale: Value | None
) -> Array:
    known = values[~np.isnan(values)]
    middle, spread = 0.0, 1.0
    if center is not None and not isinstance(center, Logical):
        middle = scalar(center, "center")
    elif flag(center, "center", True):
        middle, _ = learned_mean(learn, known)
    if scale is not None and not isinstance(scale, Logical):
        spread = scalar(scale, "scale")
    elif flag(scale, "scale", True):
        squares, count = learn("squares", lambda: (np.sum((known - middle) ** 2), len(known)))
        spread = np.sqrt(squares / max(1, count - 1))
    return np.asarray(transforms.scale(values, _state={"center": middle, "scale": spread}))


def _next_moments(x: Array, alpha: dict[int, float], norms: dict[int, float]) -> Array:
    """Sums that fix the next step of the three-term recurrence for orthogonal polynomials."""
    degree, squares = len(alpha), np.ones(len(x))
    if degree:
        state = {"alpha": alpha, "norms2": norms | {degree: 1.0}}
        squares = np.asarray(transforms.poly(x, degree, _state=state))[:, -1] ** 2
    return np.array([squares.sum(), x @ squares])


def _poly(
    learn: Learner, x: Value, *others: Value, degree: Value | None = None, raw: Value | None = None
) -> Value:
    """A second unnamed argument is the degree if it is one number, and else another variable."""
    if degree is None and len(others) == 1 and len(others[0]) == 1:
        degree, others = others[0], ()
    top = 1 if degree is None else _count(degree, "degree")
    plain = flag(raw, "raw", False)
    variables = [c for v in (x, *others) for c in (v.columns if isinstance(v, Columns) else [v])]
    bases = [_powers(learn.part(j), _finite(v), top, plain) for j, v in enumerate(variables)]
    if len(bases) == 1:
        return Columns.numbered(bases[0])
    if (top + 1) ** len(bases) > limits.COLUMNS or len({len(v) for v in (x, *others)}) > 1:
        raise GlmkitError("it needs a few variables of one length, and a low degree.")
    degrees = [d[::-1] for d in product(range(top + 1), repeat=len(bases)) if 0 < sum(d) <= top]
    columns = (
        np.prod([b[k - 1] for b, k in zip(bases, d, strict=True) if k], axis=0) for d in degrees
    )
    return Columns(tuple(columns), tuple(".".join(map(str, d)) for d in degrees))


def _require_points(learn: Learner, values: Array, top: int) -> None:
    distinct = learn("distinct", lambda: dict.fromkeys(np.unique(values)[: top + 1].tolist(), 1))
    if len(distinct) <= top:
        raise GlmkitError(
            f"'degree' must be less than number of unique points, which is {len(distinct)}."
        )


def _powers(learn: Learner, values: Array, top: int, raw: bool) -> Array:
    """A row for each degree from 1."""
    if raw:
        return np.asarray(transforms.poly(values, top, raw=True)).T
    if not learn.replaying and np.isnan(values).any():
        raise GlmkitError(
            "missing values are not allowed in 'poly'. Drop those rows first, or add raw = TRUE."
        )
    if not learn.replaying:
        _require_points(learn, values, top)
    centred = values - learned_mean(learn, values)[0]
    alpha: dict[int, float] = {}
    norms: dict[int, float] = {}
    for k in range(top + 1):
        norms[k], moment = learn(k, partial(_next_moments, centred, alpha, norms))
        alpha[k] = moment / norms[k]
    basis = transforms.poly(centred, top, _state={"alpha": alpha, "norms2": norms})
    return np.asarray(basis).T


def _boundary(learn: Learner, x: Array, given: Value | None) -> Array:
    ends = (
        learn("range", lambda: Span.of(x[~np.isnan(x)])).ends if given is None else numbers(given)
    )
    if len(ends) != 2 or not 0 < abs(ends[1] - ends[0]) < np.inf or np.isnan(ends).any():
        raise GlmkitError("a spline needs two different boundary knots. Is the variable constant?")
    return np.sort(ends) if given is not None or ends[0] < ends[1] else ends


def _inner_knots(learn: Learner, x: Array, ends: Array, given: Value | None, count: int) -> Array:
    """The given knots, or `count` of them at quantiles."""
    if given is not None:
        knots = np.sort(numbers(given))
        if not ((knots > ends[0]) & (knots < ends[1])).all():
            raise GlmkitError(f"the knots must lie between {ends[0]:g} and {ends[1]:g}.")
        return knots
    if count <= 0:
        return np.zeros(0)

    def at_quantiles() -> Array:
        inside = x[(x >= ends[0]) & (x <= ends[1])]
        found = np.quantile(inside if len(inside) else ends, np.arange(1, count + 1) / (count + 1))
        inner = found[(found > ends[0]) & (found < ends[1])]
        if not len(inner):
            raise GlmkitError("all interior knots match a boundary knot. Give the knots.")
        if len(inner) < count:
            learn.warnings.append("shoving 'interior' knots matching boundary knots to inside")
        shoved = ends + (inner[[0, -1]] - ends) / 8
        return np.where(found == ends[0], shoved[0], np.where(found == ends[1], shoved[1], found))

    return learn.whole("knots", at_quantiles)


def _bs(
    learn: Learner,
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    degree: Value | None = None,
    intercept: Value | None = None,
    Boundary_knots: Value | None = None,
) -> Value:
    values = _finite(x)
    order = 3 if degree is None else _count(degree, "degree")
    whole = flag(intercept, "intercept", False)
    ends = _boundary(learn, values, Boundary_knots)
    count = 0 if df is None else _count(df, "df") - order - whole
    if count < 0:
        learn.warnings.append(f"'df' was too small; have used {order + whole}")
    inner = _inner_knots(learn, values, ends, knots, count)
    if ((values < ends[0]) | (values > ends[1])).any():
        learn.warnings.append(
            "some 'x' values beyond boundary knots may cause ill-conditioned bases"
        )
    padded = np.pad([ends[0], *inner, ends[1]], order, mode="edge").tolist()
    state = {"lower_bound": ends[0], "upper_bound": ends[1], "knots": padded}
    basis = transforms.basis_spline(
        values, degree=order, include_intercept=whole, extrapolation="extend", _state=state
    )
    return Columns.numbered(
        [np.where(np.isfinite(values), column, np.nan) for column in basis.values()]
    )


def natural_spline(x: Array, inner: Array, ends: Array, intercept: bool = False) -> Array:
    """Cubic B-splines with no curvature at the ends, continued as straight lines: a row each."""
    from scipy.interpolate import BSpline

    knots = np.pad([ends[0], *inner, ends[1]], 3, mode="edge")
    splines = BSpline(knots, np.eye(len(knots) - 4)[:, int(not intercept) :], 3)
    straight = np.linalg.qr(splines(ends, nu=2).T, mode="complete")[0][:, 2:]
    natural = BSpline(knots, splines.c @ straight, 3)
    inside = np.clip(x, *ends)
    return (natural(inside) + (x - inside)[:, None] * natural(inside, nu=1)).T


def _ns(
    learn: Learner,
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    intercept: Value | None = None,
    Boundary_knots: Value | None = None,
) -> Value:
    values, whole = _finite(x), flag(intercept, "intercept", False)
    ends = _boundary(learn, values, Boundary_knots)
    count = 0 if df is None else _count(df, "df") - 1 - whole
    inner = _inner_knots(learn, values, ends, knots, count)
    return Columns.numbered(natural_spline(values, inner, ends, whole))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "scale": _scale,
    "poly": _poly,
    "polym": _poly,
    "bs": _bs,
    "ns": _ns,
}
