"""The families of contrasts among some means, as sparse rows of multipliers."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from glmkit.base import checks
from glmkit.base.errors import GlmkitError, listing, quoted
from glmkit.base.types import Array
from glmkit.formulas.values import parsed_number
from glmkit.printing.numbers import label_of
from glmkit.rbase.arguments import numeric


class Method(NamedTuple):
    title: str
    adjustment: str  # the default one


_PAIRS = Method("pairwise differences", "tukey")
_AGAINST_CONTROL = Method("differences from control", "dunnett")
METHODS = {
    **dict.fromkeys(("pairwise", "revpairwise", "tukey"), _PAIRS),
    **dict.fromkeys(("trt.vs.ctrl", "trt.vs.ctrl1", "trt.vs.ctrlk", "dunnett"), _AGAINST_CONTROL),
    "poly": Method("polynomial contrasts", "none"),
    "eff": Method("differences from grand mean", "fdr"),
    "consec": Method("changes between consecutive levels", "mvt"),
}
_DEGREES = ("linear", "quadratic", "cubic", "quartic", "degree 5", "degree 6")
MOST_CONTRASTS = 2_000_000
_MOST_EFFECTS = 3000  # each of which involves every mean


def method_of_contrast(given: Any) -> Any:
    """A name among the METHODS, or a dict of the user's own multipliers."""
    if isinstance(given, Mapping):
        return given
    if not isinstance(given, str):
        raise GlmkitError(
            f'A method of contrasts is a name such as "pairwise", or a dict such as '
            f'{{"a vs b": [1, -1, 0]}}, not {given!r}.'
        )
    return checks.choice("method", given.replace("_", "."), list(METHODS))


def takes_control(method: Any) -> bool:
    return isinstance(method, str) and METHODS[method] is _AGAINST_CONTROL


def _level_names(labels: pd.DataFrame, names_numbers: bool) -> list[str]:
    """Numbers follow their variable's name, and a level with an arithmetic sign is bracketed."""
    columns = []
    for name, column in labels.items():
        texts = list(map(label_of, column))
        are_numbers = not np.isnan(list(map(parsed_number, texts))).any()
        prefix = str(name) if are_numbers and names_numbers else ""
        columns.append([prefix + text for text in texts])
    joined = map(" ".join, zip(*columns, strict=True))
    return [f"({text})" if set(text) & set("+-*/") else text for text in joined]


def _whole_polynomials(size: int) -> Iterator[list[int]]:
    """The textbook's orthogonal polynomials, by their recurrence in exact fractions."""
    x = [Fraction(2 * k + 1 - size, 2) for k in range(size)]
    before, current = [Fraction(1)] * size, x
    for n in range(1, size):
        whole = [int(value * math.lcm(*(v.denominator for v in current))) for value in current]
        yield [value // math.gcd(*whole) for value in whole]
        ratio = Fraction(n * n * (size * size - n * n), 4 * (4 * n * n - 1))
        before, current = (
            current,
            [a * b - ratio * c for a, b, c in zip(x, current, before, strict=True)],
        )


def _control_place(ref: Any, levels: list[str]) -> int:
    """A level is named by text. A whole number is a position from 0."""
    if not pd.api.types.is_integer(ref):
        if label_of(ref) in levels:
            return levels.index(label_of(ref))
    elif str(ref) in levels and levels.index(str(ref)) != ref:
        raise GlmkitError(
            f"ref={ref} could be the level {str(ref)!r} or a position. Give the level as text."
        )
    elif 0 <= ref < len(levels):
        return int(ref)
    raise GlmkitError(
        f"'ref' must be one of the levels {quoted(levels, 12)}, or a position from 0, not {ref!r}."
    )


def _against_controls(labels: pd.DataFrame, names: list[str], ref: Any) -> tuple[list[str], Any]:
    """Each other level less the control, or less the mean of several."""
    levels = [" ".join(map(label_of, row)) for row in labels.itertuples(index=False)]
    controls = list(dict.fromkeys(_control_place(x, levels) for x in checks.one_or_more(ref)))
    others = [i for i in range(len(names)) if i not in controls]
    if not controls or not others:
        raise GlmkitError(f"'ref' must be some of the levels, but not all of them: it is {ref!r}.")
    control = ",".join(names[j] for j in controls)
    control = f"avg({control})" if len(controls) > 1 else control
    unit = sparse.eye_array(len(names), format="csr")
    shares = sparse.csr_array(np.full((len(others), len(controls)), 1 / len(controls)))
    return [f"{names[i]} - {control}" for i in others], unit[others] - shares @ unit[controls]


def _pairs(method: str, count: int) -> tuple[Array, Array]:
    """The positions of the means that are added, and of those that are taken away."""
    if method == "consec":
        return np.arange(1, count), np.arange(count - 1)
    if (pairs := math.comb(count, 2)) > MOST_CONTRASTS:
        raise GlmkitError(
            f"{count:,} means make {pairs:,} pairs, and the most is {MOST_CONTRASTS:,}. Compare "
            'within groups by by=, or with one level by "trt.vs.ctrl".'
        )
    first, second = (
        np.tril_indices(count, -1) if method == "revpairwise" else np.triu_indices(count, 1)
    )
    return first, second


def _own_multipliers(method: Mapping[Any, Any], names: list[str]) -> tuple[list[str], Any]:
    rows = [numeric(values, str(name)) for name, values in method.items()]
    if not rows or any(len(values) != len(names) for values in rows):
        raise GlmkitError(
            f"Each contrast needs {len(names)} coefficients, one for each of {listing(names)}."
        )
    return list(map(str, method)), sparse.csr_array(np.array(rows))


def multipliers(
    method: Any, labels: pd.DataFrame, ref: Any, names_numbers: bool
) -> tuple[list[str], Any]:
    """The contrasts' labels, and a sparse matrix of contrasts by means."""
    names, count = _level_names(labels, names_numbers), len(labels)
    if isinstance(method, Mapping):
        return _own_multipliers(method, names)
    if count < 2:
        raise GlmkitError("There is only one mean in each group, so nothing to contrast.")
    if method == "poly":
        return _own_multipliers(dict(zip(_DEGREES, _whole_polynomials(count), strict=False)), names)
    if method == "eff":
        if count > _MOST_EFFECTS:
            raise GlmkitError(
                f'"eff" is for at most {_MOST_EFFECTS:,} means, not {count:,}. Group them by by=.'
            )
        return [f"{name} effect" for name in names], sparse.csr_array(np.eye(count) - 1 / count)
    if takes_control(method):
        default = " ".join(map(label_of, labels.iloc[-1 if method == "trt.vs.ctrlk" else 0]))
        return _against_controls(labels, names, default if ref is None else ref)
    first, second = _pairs(method, count)
    unit = sparse.eye_array(count, format="csr")
    differences = [f"{names[i]} - {names[j]}" for i, j in zip(first, second, strict=True)]
    return differences, unit[first] - unit[second]
