"""Functions, and several series at once."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.caller import Caller
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import passes_on
from glmkit.base.types import Array, Numbers
from glmkit.everyday.expressions import evaluated
from glmkit.formulas.columns import as_value
from glmkit.formulas.values import numbers
from glmkit.graphics.annotation import legend as add_legend
from glmkit.graphics.charts import Drawn
from glmkit.plots import current, marks
from glmkit.plots.plotted import named, places_of, require_one_length, shown_levels
from glmkit.plots.style import STYLE, Style
from glmkit.rbase.arguments import numeric

_MOST_POINTS = 1_000_000


def _span(style: Style) -> tuple[Any, bool]:
    """Where a curve runs unless it is told, and whether its axis is logarithmic."""
    if not style.get("add"):
        return style.get("xlim", (0, 1)), "x" in style.get("log", "")
    ax = style.get("ax") or current.last_panel()
    ends, widened = getattr(ax, "span_of_curves", (None, None))
    usual = ends if widened == ax.get_xlim() else ax.get_xlim()
    return style.get("xlim", usual), ax.get_xscale() == "log"


def _heights(expr: Any, x: Array) -> Array:
    if isinstance(expr, str):
        is_function = expr.replace(".", "_").isidentifier() and expr != "x"
        return numbers(evaluated(f"{expr}(x)" if is_function else expr, None, {"x": x}))
    if not callable(expr):
        raise GlmkitError(
            f"'expr' must be a function, or R's text in x, not a {type(expr).__name__}."
        )
    is_for_one = getattr(expr, "__module__", "") == "math"
    return numeric(list(map(expr, x)) if is_for_one else expr(x.copy()), "expr")


@public
@passes_on(STYLE)
def curve(
    expr: str | Callable[[Array], Any],
    from_: float | None = None,
    to: float | None = None,
    n: int = 101,
    **style: Any,
) -> Drawn:
    """Draw a function.

    Parameters
    ----------
    expr : function or str
        Of an array; or R's text in `x`, as `with_` reads it.
    from_, to : float, optional
        By default `xlim`, or 0 to 1, or with ``add=True`` the range of the plot.
    n : int
        The number of points, evenly spaced as drawn.
    **style
        R's graphical arguments, such as `add`, `col` and `lty`.

    Returns
    -------
    dict
        With the fields `x` and `y`.

    Examples
    --------
    >>> curve("x^2", 0, 2, n=3).y.tolist()
    [0.0, 1.0, 4.0]
    """
    name = (
        expr
        if isinstance(expr, str)
        else getattr(expr, "__name__", "f").replace("<lambda>", "f") + "(x)"
    )
    looks = Style.of(style, type="l", xlab="x", ylab=name)
    (low, high), is_log = _span(looks)
    least = 0 if is_log else -np.inf
    low = checks.number("from_", low if from_ is None else from_, least)
    high = checks.number("to", high if to is None else to, least)
    count = int(checks.number("n", n, 1, _MOST_POINTS, closed=True))
    x = np.geomspace(low, high, count) if is_log else np.linspace(low, high, count)
    y = _heights(expr, x)
    if len(y) != len(x):
        raise GlmkitError(f"'expr' gave {len(y)} values for {len(x)} of x. Use np.vectorize(f).")
    with marks.framed(looks, x, y) as ax:
        marks.series(ax, x, y, looks)
    return current.unprinted(Drawn(x=x, y=y))


def _columns(given: Any, name: str) -> Array:
    table = pd.DataFrame(given)
    return np.column_stack([places_of(as_value(column, name)) for _, column in table.items()])


def _several(x: Any, y: Any, given: Mapping[str, Any], kind: str) -> Any:
    up = _columns(x if y is None else y, "y")
    across = np.arange(1.0, len(up) + 1)[:, None] if y is None else _columns(x, "x")
    if len(across) != len(up):
        raise GlmkitError(
            f"'x' and 'y' must have the same number of rows: {len(across)}, {len(up)}."
        )
    kinds = list("".join(checks.one_or_more(given.get("type", kind))))
    usual = {
        "col": range(1, 7),
        "lty": range(1, 6),
        "pch": list("1234567890abcdefghijklmnopqrstuvwxyz"),
    }
    names = {
        "xlab": "" if y is None else getattr(x, "name", None),
        "ylab": Caller().name_of(x if y is None else y),
    }
    styles = [Style.of({**given, "type": own}, **usual, **names) for own in kinds]
    with marks.framed(styles[0], across, up) as ax:
        for j in range(max(across.shape[1], up.shape[1])):
            own = styles[j % len(styles)].of_series(j)
            marks.series(ax, across[:, j % across.shape[1]], up[:, j % up.shape[1]], own)
    return ax


@public
@passes_on(STYLE)
def matplot(x: Any, y: Any = None, **style: Any) -> Any:
    """Draw each column of a matrix, in a colour, line and symbol of its own.

    Parameters
    ----------
    x, y : vector or matrix
    **style
        R's graphical arguments. `type`, `col`, `lty` and `pch` are recycled over the columns.

    Returns
    -------
    Axes

    Examples
    --------
    >>> len(matplot([1, 2], cbind([1, 2], [3, 5]), type="l").lines)
    2
    """
    return _several(x, y, style, "p")


@public
@passes_on(STYLE)
def matlines(x: Any, y: Any = None, **style: Any) -> None:
    """Add a line for each column of a matrix.

    Parameters
    ----------
    x, y, **style
        As in `matplot`.

    Examples
    --------
    >>> ax = plot([1, 2], [0, 5])
    >>> matlines([1, 2], cbind([1, 2], [3, 5]), lty=2)
    """
    _several(x, y, {**style, "add": True}, "l")


@public
@passes_on((*STYLE, "fixed", "leg_bty", "xtick"))
def interaction_plot(
    x_factor: Any,
    trace_factor: Any,
    response: Numbers,
    fun: Callable[[Array], float] = np.mean,
    legend: bool = True,
    trace_label: Any = None,
    **style: Any,
) -> Any:
    """Draw the mean in each cell of two factors, with a line for each level of the second.

    Parameters
    ----------
    x_factor, trace_factor, response : vectors
    fun : function
        The summary of a cell.
    legend : bool
    trace_label : text, optional
        The legend's title.
    **style
        As in `matplot`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> d = datasets.load("warpbreaks")
    >>> interaction_plot(d["tension"], d["wool"], d["breaks"]).get_ylabel()
    'mean of breaks'
    """
    x, trace, y = named(x_factor, "x"), named(trace_factor, "trace"), named(response, "y")
    require_one_length(x, trace, y)
    across, traces, values = shown_levels(x), shown_levels(trace), numbers(y.value)
    cells = np.full((len(across.levels), len(traces.levels)), np.nan)
    for row, column in np.ndindex(cells.shape):
        if len(own := values[(across.codes == row) & (traces.codes == column)]):
            cells[row, column] = fun(own)
    places, count = np.arange(1, len(cells) + 1), len(traces.levels)
    room = 0.3 * (len(cells) - 1) if legend else 0
    usual = {"col": 1, "lty": range(count, 0, -1), "xlim": [1, len(cells) + room], "xlab": x.name}
    given = usual | {"ylab": f"{getattr(fun, '__name__', 'summary')} of {y.name}"} | style
    ax = _several(places, cells, given, "l")
    marks.name_ticks(ax, "x", places, across.levels, Style.of({**style, "type": None}))
    if legend:
        looks: dict[str, Any] = {k: given[k] for k in ("col", "lty", "lwd", "pch") if k in given}
        heading = trace.name if trace_label is None else trace_label
        add_legend("topright", list(traces.levels), title=heading, bty="n", ax=ax, **looks)
    return ax
