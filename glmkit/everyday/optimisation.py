"""optim(): SciPy's optimisers, under R's arguments."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import unwarned
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Numbers
from glmkit.printing.arrays import Matrix, RList, Vector
from glmkit.printing.unnamed import unnamed_axis
from glmkit.rbase.arguments import numeric

_METHODS = ("Nelder-Mead", "BFGS", "CG", "L-BFGS-B")
_IDLE_SETTINGS = (
    *("trace", "ndeps", "abstol", "reltol", "alpha", "beta", "gamma", "REPORT", "type", "lmm"),
    *("factr", "pgtol", "tmax", "temp", "warn.1d.NelderMead"),
)
_MOST_ROUNDS, _STEPS_TO_A_ROUND = 25, 2000
_NO_GAIN = 1e-13  # of the objective, relative to itself
_RUN_OFF = 1e100  # a parameter this large has not converged, whatever the objective says
_WALL = 1e6  # how much worse than the start, in its own size, a point of no value is made to look
_TOLERANCES = {
    "Nelder-Mead": {"xatol": 1e-9, "fatol": np.inf, "adaptive": True},
    "BFGS": {"gtol": 1e-9},
    "CG": {"gtol": 1e-9},
    "L-BFGS-B": {"ftol": 1e-15, "gtol": 1e-9},
}

# The steps of the Hessian are those over which the objective bends by this share of its size.
_BEND, _LEAST_SIZE, _MOST_RESCALINGS = 1e-6, 1e-2, 12


class _Objective:
    """The user's function as one to minimise, of par / parscale. It keeps the best point seen."""

    def __init__(
        self, fn: Callable[[Array], Any], gr: Any, fnscale: float, parscale: Array
    ) -> None:
        self.fn, self.gr, self.fnscale, self.parscale = fn, gr, fnscale, parscale
        self.counts = {"function": 0, "gradient": 0}
        self.best, self.least, self.wall = parscale * np.nan, np.inf, np.inf

    def own_value(self, par: Array) -> float:
        value = np.asarray(self.fn(par), dtype=float)
        if value.size != 1:
            raise GlmkitError(f"'fn' must give one number, and it gave {value.size}. Add them up.")
        return float(value.item())

    def __call__(self, z: Array) -> float:
        self.counts["function"] += 1
        value = self.own_value(z * self.parscale) / self.fnscale if np.isfinite(z).all() else np.nan
        if not np.isfinite(value):
            return self.wall  # an infinite value would stop SciPy's line searches
        if value < self.least:
            self.best, self.least = z.copy(), value
        return value

    def gradient(self, z: Array) -> Array:
        self.counts["gradient"] += 1
        slopes = np.ravel(np.asarray(self.gr(z * self.parscale), dtype=float))
        if len(slopes) != len(z):
            raise GlmkitError(f"'gr' must give {len(z)} numbers, and it gave {len(slopes)}.")
        return np.where(np.isfinite(slopes), slopes, 0) * self.parscale / self.fnscale


def _search(objective: _Objective, method: str, bounds: Array, steps: float) -> bool:
    """Restart until a whole round gains nothing. Returns whether that was within the steps."""
    from scipy.optimize import minimize

    limits = bounds.T if np.isfinite(bounds).any() else None
    if limits is not None and method != "Nelder-Mead":
        method = "L-BFGS-B"
    for _ in range(_MOST_ROUNDS):
        enough = objective.least - _NO_GAIN * (abs(objective.least) + _NO_GAIN)
        # A line search can stall at a kink or a wall, where the simplex goes on.
        for name in dict.fromkeys([method, "Nelder-Mead"]):
            jac = (
                None if name == "Nelder-Mead" else objective.gradient if objective.gr else "3-point"
            )
            options = {"maxiter": min(steps, _STEPS_TO_A_ROUND), **_TOLERANCES[name]}
            found = minimize(
                objective, objective.best, (), name, jac, bounds=limits, options=options
            )
            steps -= found.get("nit", 0) if name == method else 0
            if steps <= 0:
                return False
            if found.success and name != "Nelder-Mead" and objective.least < enough:
                break
        if objective.least >= enough:
            return bool((np.abs(objective.best) < _RUN_OFF).all())
    return False


def _hessian_steps(f: Callable[[Array], float], par: Array, bounds: Array) -> Array:
    """A step for each parameter that suits its own units."""
    here = f(par)
    wanted = _BEND * max(abs(here), _LEAST_SIZE)
    steps = 1e-4 * np.where(par == 0, 1, np.abs(par))
    for j, unit in enumerate(np.eye(len(par))):
        for _ in range(_MOST_RESCALINGS):
            steps[j] = min(steps[j], np.ptp(bounds[:, j]) / 4)
            centre = _inside(par, steps * unit, bounds)
            bend = abs(f(centre + steps * unit) - 2 * f(centre) + f(centre - steps * unit))
            change = (
                np.clip(np.sqrt(np.divide(wanted, bend)), 0.01, 100) if np.isfinite(bend) else 0.01
            )
            if 0.5 < change < 2:
                break
            steps[j] *= change
    return np.minimum(steps, np.ptp(bounds, axis=0) / 4)


def _inside(par: Array, steps: Array, bounds: Array) -> Array:
    return par.clip(bounds[0] + steps, bounds[1] - steps)


def _hessian(f: Callable[[Array], float], par: Array, bounds: Array) -> Array:
    """Central differences at two sizes of step, combined to cancel their error (Richardson)."""
    steps = _hessian_steps(f, par, bounds)
    centre = _inside(par, steps, bounds)

    def second(a: Array, b: Array) -> float:
        change = f(centre + a + b) - f(centre + a - b) - f(centre - a + b) + f(centre - a - b)
        return float(change / (4 * a.sum() * b.sum()))

    hessian = np.empty((len(par), len(par)))
    moves = np.diag(steps / 2)
    for j, k in itertools.combinations_with_replacement(range(len(par)), 2):
        coarse, fine = second(moves[j], moves[k]), second(moves[j] / 2, moves[k] / 2)
        hessian[j, k] = hessian[k, j] = (4 * fine - coarse) / 3
    return hessian


def _recycled(given: Any, name: str, count: int) -> Array:
    values = numeric(list(given.values()) if isinstance(given, Mapping) else given, name)
    if len(values) not in (1, count) or np.isnan(values).any():
        raise GlmkitError(f"'{name}' needs one number, or one for each of the {count} parameters.")
    return np.broadcast_to(values, count)


def _settings(control: Any, count: int) -> tuple[float, Array, float]:
    """fnscale, parscale and maxit."""
    given = checks.mapping("control", control, '{"fnscale": -1}')
    for name in given:
        checks.choice("control", name, ["fnscale", "parscale", "maxit", *_IDLE_SETTINGS])
    fnscale = checks.number("fnscale", given.get("fnscale", 1))
    parscale = np.abs(_recycled(given.get("parscale", 1), "parscale", count))
    if not fnscale or not parscale.all():
        raise GlmkitError("'fnscale' and 'parscale' cannot be 0. To maximise give fnscale -1.")
    steps = checks.whole("maxit", given["maxit"]) if "maxit" in given else np.inf
    return fnscale, parscale, steps


def optim(
    par: Numbers | Mapping[str, float],
    fn: Callable[..., Any],
    gr: Callable[..., Any] | None = None,
    method: str = "Nelder-Mead",
    lower: Numbers = -np.inf,
    upper: Numbers = np.inf,
    control: Mapping[str, Any] | None = None,
    hessian: bool = False,
    **extra: Any,
) -> RList:
    """Minimise a function of some parameters.

    Parameters
    ----------
    par : list, array or dict
        The start. With a dict or a named vector, `fn` gets a named vector.
    fn, gr : function
        The objective, and optionally its gradient.
    method : {"Nelder-Mead", "BFGS", "CG", "L-BFGS-B", "Brent"}
    lower, upper : number or list
        Bounds, which hold under every method.
    control : dict, optional
        "fnscale" (-1 maximises), "parscale" and "maxit". R's other settings do nothing.
    hessian : bool
        Whether to give the second derivatives of `fn` too.
    **extra
        Passed to `fn` and `gr`.

    Returns
    -------
    dict
        With the fields `par`, `value`, `counts`, `convergence`, `message` and any `hessian`.
        `convergence` is 0 at an optimum, and else 1.

    Examples
    --------
    >>> optim([0, 0], lambda p: (p[0] - 1) ** 2 + (p[1] + 2) ** 2).par.round(4).tolist()
    [1.0, -2.0]
    """
    method = checks.choice("method", method, (*_METHODS, "Brent"))
    method = "Nelder-Mead" if method == "Brent" else method  # bounds hold under it too
    if not callable(fn) or not (gr is None or callable(gr)):
        raise GlmkitError("'fn', and any 'gr', must be functions of the parameters.")
    names = list(par.keys()) if isinstance(par, Mapping | Vector) else None
    start = _recycled(par, "par", max(len(names) if names else np.asarray(par).size, 1))
    bounds = np.array(
        [_recycled(lower, "lower", len(start)), _recycled(upper, "upper", len(start))]
    )
    if (bounds[0] > bounds[1]).any():
        raise GlmkitError(f"'lower' is {lower!r}, which is above 'upper', {upper!r}.")
    fnscale, parscale, steps = _settings(control, len(start))

    def named(values: Array) -> Any:
        return Vector(values.copy(), names) if names else values.copy()

    def of(function: Any) -> Any:
        return function and (lambda values: function(named(values), **extra))

    objective = _Objective(of(fn), of(gr), fnscale, parscale)
    with unwarned(), np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        if np.isinf(objective(start.clip(*bounds) / parscale)):
            raise GlmkitError(f"'fn' is not finite at the start, {start.tolist()}. Choose another.")
        objective.wall = objective.least + _WALL * (1 + abs(objective.least))
        converged = steps > 0 and _search(objective, method, bounds / parscale, steps)
        best = (objective.best * parscale).clip(*bounds)
        counts = Vector(objective.counts).replace(0, np.nan)
        result = RList(par=named(best), value=objective.own_value(best), counts=counts)
        result.update(convergence=0 if converged else 1, message=None)
        if hessian:
            axes = [names or unnamed_axis(len(best), axis) for axis in (0, 1)]
            result["hessian"] = Matrix(_hessian(objective.own_value, best, bounds), *axes)
    return result
