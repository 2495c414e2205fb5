"""refit() and the parametric bootstrap (Davison and Hinkley 1997, chapter 5)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import special

from glmkit.base import checks
from glmkit.base.caller import Caller
from glmkit.base.calls import method_of, public, unwarned, warn
from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.types import Array
from glmkit.data.memory import RowsInMemory
from glmkit.draws.stream import drawing
from glmkit.formulas.columns import as_value
from glmkit.formulas.libraries import in_pandas_terms
from glmkit.formulas.syntax import Name
from glmkit.formulas.values import Columns, Factor, Value, numbers
from glmkit.generics.checks.simulation import (
    in_own_form,
    refuse_repeated_rows,
    refuse_weighted_trials,
    set_names,
)
from glmkit.generics.comparison.intervals import confint
from glmkit.model.call import ModelCall, spelled
from glmkit.model.model import Model
from glmkit.model.parameters import positions_among
from glmkit.models.grouped.extractors import grouped
from glmkit.models.grouped.model import Grouped
from glmkit.printing import grid
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.numbers import format_numbers, percent_labels
from glmkit.printing.reports import Report
from glmkit.rbase.arguments import numeric
from glmkit.rbase.frames import numbered

M = TypeVar("M", bound=Grouped)

_USUAL_SETS = 500
INTERVALS = ("perc", "basic", "norm")


def _for_rows_used(rows: RowsInMemory, given: Any) -> pd.DataFrame:
    """A new response may also have rows for those of the data that the fit left out."""
    table, frame = pd.DataFrame(in_pandas_terms(given)), rows.frame
    has_labels = isinstance(given, pd.Series | pd.DataFrame) and table.index.is_unique
    if has_labels and frame.index.is_unique and frame.index.isin(table.index).all():
        return table.loc[frame.index]
    if len(table) == len(frame.labels) != rows.count:
        return table.iloc[frame.positions]
    if len(table) != rows.count:
        raise GlmkitError(f"'newresp' has {len(table):,} rows, and the fit has {rows.count:,}.")
    return table


def _as_response(model: Grouped, given: Any) -> Value:
    """In the form of the model's own, and missing in the rows of the data that it does not use."""
    rows, own = model.in_memory("refit()"), model.design.variables[0]
    table = _for_rows_used(rows, given)
    width = len(own.levels) if own.kind == "nmatrix" else 1
    if table.shape[1] != width:
        raise GlmkitError(
            f"'newresp' has {table.shape[1]} column(s), and the model's response has {width}. "
            'Give one set of responses, such as simulate(m)["sim_1"].'
        )
    table = table.set_axis(np.arange(len(rows.frame.labels))[rows.frame.positions])
    table = table.reindex(range(len(rows.frame.labels)))
    columns = [as_value(column, "newresp") for _, column in table.items()]
    if width > 1:
        return Columns(tuple(map(numbers, columns)), own.levels)
    if own.kind != "factor" or not isinstance(columns[0], Factor):
        return columns[0]
    if strays := set(table.iloc[:, 0].dropna().astype(str)) - set(own.levels):
        raise GlmkitError(
            f"'newresp' has {quoted(strays)}, and the levels are {quoted(own.levels)}."
        )
    return columns[0].with_levels(own.levels)


@public
def refit(model: M, newresp: Any) -> M:
    """The same mixed model, fitted to other responses.

    Parameters
    ----------
    model : a mixed model
    newresp : vector or table
        One set from `simulate`, or its frame.

    Examples
    --------
    >>> m = lmer("Reaction ~ Days + (Days | Subject)", datasets.load("sleepstudy"))
    >>> round(REMLcrit(refit(m, simulate(m, seed=4))), 1)
    1739.0
    """
    spec = grouped(model, "refit()").spec
    assert spec.source.formula.response is not None
    evaluated = {
        **spec.source.evaluated,
        spec.source.formula.response: _as_response(model, newresp),
    }
    source = replace(spec.source, evaluated=evaluated, learned=model.rows.info.learned)
    return spec.fitter.fit(replace(spec, source=source))


@dataclass(frozen=True, repr=False, eq=False)
class Bootstrap(Report):
    """`t0` is the statistic of the fit, and `t` has a row for each simulated set."""

    t0: Vector
    t: Matrix
    call: ModelCall | None = None

    @property
    def R(self) -> int:
        return len(self.t)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.t)

    def _text(self) -> str:
        t0, t = self.t0.to_numpy(), self.to_frame()
        columns = [t0, t.mean().to_numpy() - t0, t.std().to_numpy()]
        rows = [f"t{j + 1}*" for j in range(len(t0))]
        cells = [format_numbers(column) for column in columns]
        table = grid.matrix(rows, ["original", " bias  ", " std. error"], cells)
        return (
            f"\nPARAMETRIC BOOTSTRAP\n\n\nCall:\n{self.call}\n\n\nBootstrap Statistics :\n{table}"
        )


def _statistic(function: Callable[[Any], Any], model: Grouped) -> Vector:
    found = function(model)
    if isinstance(found, dict | pd.Series):
        return Vector(pd.Series(found), dtype=float)
    return Vector(numeric(np.ravel(found, order="F"), "the value of FUN"))


def bootstrapped(
    model: Grouped, function: Callable[[Any], Any], nsim: int, seed: int | None, use_u: bool
) -> Bootstrap:
    refuse_repeated_rows(model, "The bootstrap")
    refuse_weighted_trials(model, "The bootstrap")
    t0 = _statistic(function, model)
    names = set_names(nsim)
    with drawing(seed) as stream:
        draws = model.sets_for_groups(
            len(names), stream, "The bootstrap", None if use_u else np.nan
        )
    t = np.full((len(names), len(t0)), np.nan)
    failures = []
    for j, draw in enumerate(draws.T):
        try:
            with unwarned():  # a singular fit, or an infinite estimate, is a result like any other
                again = refit(model, in_own_form(model, np.nan_to_num(draw[:, None]), names[:1]))
                if not again.converged:
                    raise GlmkitError("The fit did not converge.")
                found = _statistic(function, again)
        except GlmkitError as error:
            failures.append(error)
            continue
        if len(found) != len(t0):
            raise GlmkitError(
                f"FUN gave {len(t0)} value(s) for the fit, and {len(found)} for a refit."
            )
        t[j] = found
    if failures:
        warn(f"some bootstrap runs failed ({len(failures)}/{len(t)}), and are NA: {failures[0]}")
    return Bootstrap(t0, Matrix(t, numbered(len(t)), t0.index))


@public
def bootMer(
    x: Model,
    FUN: Callable[[Any], Any],
    nsim: int = 1,
    seed: int | None = None,
    use_u: bool = False,
    type: str = "parametric",
) -> Bootstrap:
    """The parametric bootstrap of a mixed model: simulate responses, and fit each set again.

    Parameters
    ----------
    x : a mixed model
    FUN : function
        From a fit to a number or a vector.
    nsim, seed, use_u
        As in `simulate`. With `use_u` the groups keep their effects.
    type : {"parametric"}

    Returns
    -------
    Bootstrap
        With `t0` and `t`. ``confint(b, level=, type=)`` gives "perc", "basic" or "norm" intervals.

    Examples
    --------
    >>> m = lmer("Reaction ~ Days + (1 | Subject)", datasets.load("sleepstudy"))
    >>> bootMer(m, fixef, nsim=5, seed=1).t.shape
    (5, 2)
    """
    checks.choice("type", type, ["parametric"])
    if not callable(FUN):
        raise GlmkitError(f"'FUN' must be a function of a fit, such as fixef, not {FUN!r}.")
    caller = Caller()
    given = {"FUN": FUN, "nsim": nsim, "seed": seed, "use.u": use_u or None}
    shown = {
        name: spelled(name, value, caller) for name, value in given.items() if value is not None
    }
    call = ModelCall("bootMer", {"x": Name(caller.name_of(x) or "model"), **shown})
    return replace(bootstrapped(grouped(x, "bootMer()"), FUN, nsim, seed, use_u), call=call)


def _percentiles(t: Array, areas: Array) -> Array:
    """The order statistics at (R + 1) alpha, interpolated on the normal scale."""
    ranks = np.arange(1, len(t) + 1) / (len(t) + 1)
    if areas[0] <= ranks[0]:
        warn("extreme order statistics used as endpoints. Give a larger nsim")
    ordered, scores = np.sort(t), special.ndtri(ranks)
    found = np.interp(special.ndtri(areas), scores, ordered)
    # Beside an infinite estimate there is nothing to interpolate.
    outer = np.array([np.floor(areas[0] * (len(t) + 1)), np.ceil(areas[1] * (len(t) + 1))])
    return np.where(np.isnan(found), ordered[outer.clip(1, len(t)).astype(int) - 1], found)


def _interval(t0: float, t: Array, areas: Array, kind: str) -> Array:
    t = t[~np.isnan(t)]
    if len(t) < 2 or not np.isfinite(t0):  # draws from a limit say nothing of the way back
        return np.full(2, np.nan)
    if kind == "norm":
        return 2 * t0 - t.mean() + special.ndtri(areas) * t.std(ddof=1)
    ends = _percentiles(t, areas)
    return ends if kind == "perc" else 2 * t0 - ends[::-1]


@method_of(confint, Bootstrap)
def intervals(
    model: Bootstrap, parm: Any = None, level: float = 0.95, type: str = "perc"
) -> Matrix:
    kind, areas = checks.choice("type", type, INTERVALS), checks.tail_areas(level)
    chosen = positions_among(list(model.t0.index), parm)
    t0, t = model.t0.to_numpy(), model.t.to_numpy()
    ends = [_interval(t0[j], t[:, j], np.array(areas), kind) for j in chosen]
    names = None if isinstance(model.t0.index, pd.RangeIndex) else model.t0.index[chosen]
    return Matrix(ends, names, percent_labels(areas))


def refuse_unless_boot(method: str, **given: Any) -> None:
    if method != "boot" and (names := [name for name, x in given.items() if x is not None]):
        raise GlmkitError(f'{quoted(names)} is for method="boot", and the method is "{method}".')


def bootstrap_ends(
    model: Grouped,
    estimates: Callable[[Any], Any],
    level: float,
    nsim: int | None,
    kind: str | None,
    seed: int | None,
) -> list[list[float]]:
    """For confint(method="boot")."""
    checks.tail_areas(level)
    kind = checks.choice("boot_type", kind or "perc", INTERVALS)
    sets = bootstrapped(model, estimates, _USUAL_SETS if nsim is None else nsim, seed, use_u=False)
    return intervals(sets, level=level, type=kind).to_numpy().tolist()
