"""Values laid out in order, repeated, or drawn at random."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Names
from glmkit.draws import places
from glmkit.draws.stream import drawing
from glmkit.formulas import sequences
from glmkit.formulas.libraries import in_pandas_terms
from glmkit.printing.arrays import is_data_frame
from glmkit.rbase.arguments import numeric

# Beyond these R changes its method: to Walker's aliases, and to a hash table.
_MOST_WEIGHTED, _NEGLIGIBLE_SHARE = 200, 0.1
_MOST_SHUFFLED = 10**7


def _numbers(**arguments: Any) -> list[Array | None]:
    return [None if value is None else numeric(value, name) for name, value in arguments.items()]


def elements_of(x: Any) -> Any:
    """An array of the values without their labels, or a Categorical for a factor."""
    x = in_pandas_terms(x)
    if is_data_frame(x) or isinstance(x, set | frozenset | dict):
        raise GlmkitError(
            f"'x' must be values in an order, not a {type(x).__name__}. For a table's rows give "
            "d.index, and for a set give sorted(x)."
        )
    if np.ndim(x) > 1:
        return np.asarray(x).ravel(order="F")
    column = pd.Series(x if pd.api.types.is_list_like(x) else [x])
    return column.array if column.dtype == "category" else column.to_numpy()


@public
def seq(
    from_: Any = None,
    to: Any = None,
    by: Names | None = None,
    length_out: Any = None,
    along_with: Any = None,
) -> Array:
    """Make a regular sequence, which includes its end. R's ``1:n`` is ``seq(1, n)``.

    Parameters
    ----------
    from_, to : number
        Both default to 1. A single number alone is the end.
    by : number, optional
        The step.
    length_out : int, optional
        The number of values.
    along_with : list, array or Series, optional
        Its length is the number of values.

    Examples
    --------
    >>> seq(0, 1, by=0.25).tolist()
    [0.0, 0.25, 0.5, 0.75, 1.0]
    """
    if along_with is not None:
        length_out = len(along_with)
    return sequences.seq(*_numbers(from_=from_, to=to, by=by, length_out=length_out))


@public
def rep(x: Any, times: Any = None, length_out: Any = None, each: Any = None) -> Any:
    """Repeat values.

    Parameters
    ----------
    x : one value, list, array or Series
    times : int or list of int, optional
        How often to repeat the whole, or how often each value.
    length_out : int, optional
        Repeat up to this length.
    each : int, optional
        How often to repeat each value first.

    Returns
    -------
    array or Categorical

    Examples
    --------
    >>> rep(["a", "b"], each=2).tolist()
    ['a', 'a', 'b', 'b']
    """
    values = elements_of(x)
    counts = _numbers(times=times, length_out=length_out, each=each)
    return values[sequences.repeated_places(len(values), *counts)]


def _chances(prob: Any, n: int, needed: int) -> Array:
    weights = numeric(prob, "prob")
    if len(weights) != n:
        raise GlmkitError(f"incorrect number of probabilities: {len(weights)} for {n} values.")
    if (faulty := ~np.isfinite(weights) | (weights < 0)).any():
        raise GlmkitError(
            f"'prob' must be finite and not negative, but has {weights[faulty][0]:g}."
        )
    if np.count_nonzero(weights) < needed:
        raise GlmkitError(
            f"too few positive probabilities: 'prob' has {np.count_nonzero(weights)}, and "
            f"{needed} are needed."
        )
    return weights / np.cumsum(weights)[-1]


def _chosen_places(n: int, size: int, replace: bool, prob: Any) -> Array:
    if size > n and not (replace and n):
        raise GlmkitError(
            f"cannot take a sample larger than the population when 'replace = FALSE': size is "
            f"{size}, of {n}. Add replace=True."
        )
    with drawing() as stream:
        if prob is None:
            chosen = places.equally_likely(stream, n, size, replace)
            unlike_r = not replace and n > _MOST_SHUFFLED and size <= n / 2
        else:
            chances = _chances(prob, n, 1 if replace else max(size, 1))
            chosen = places.weighted(stream, chances, size, replace)
            unlike_r = replace and int(np.sum(n * chances > _NEGLIGIBLE_SHARE)) > _MOST_WEIGHTED
    if unlike_r:
        warn("R samples from so many values by another method: these draws may not be R's.")
    return np.array(chosen, dtype=np.int64)


@public
def sample(x: Any, size: Any = None, replace: bool = False, prob: Any = None) -> Any:
    """Draw a sample, or shuffle.

    Parameters
    ----------
    x : int, list, range, array, Series or Index
        The population. A single number means 1 to `x`. For a table's rows give ``d.index``.
    size : int, optional
        By default, as many as there are.
    replace : bool
    prob : list, array or Series, optional
        A weight for each value.

    Returns
    -------
    array or Categorical
        It has no labels, so a shuffled column stays shuffled when it is put back.

    Examples
    --------
    >>> set_seed(1)
    >>> sample(392, 5).tolist()
    [324, 167, 129, 299, 270]
    """
    values = None if isinstance(x, Real) and not x < 1 and np.isfinite(float(x)) else elements_of(x)
    n = int(x) if values is None else len(values)
    count = sequences.how_many(numeric(n if size is None else size, "size"), "size")
    chosen = _chosen_places(n, count, bool(replace), prob)
    return chosen + 1 if values is None else values[chosen]
