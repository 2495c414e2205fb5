"""marginaleffects' `hypothesis=`: functions of a table's rows, with their gradients."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas.parse import parse
from glmkit.formulas.syntax import names_in
from glmkit.generics.wald.functions import derivative, evaluated
from glmkit.printing.numbers import label_of

Row = tuple[dict[str, Any], Array]  # its labels; its value followed by its gradient

_PAIRINGS = ("pairwise", "reference", "sequential")


def index_pairs(kind: str, count: int) -> list[tuple[int, int]]:
    """Each earlier place, with the later one that is compared with it."""
    pairs = itertools.combinations(range(count), 2)
    return [
        (i, j) for i, j in pairs if kind == "pairwise" or i == (0 if kind == "reference" else j - 1)
    ]


def _differences(rows: Sequence[Row], kind: str) -> list[Row]:
    if len(rows) < 2:
        raise GlmkitError(f'hypothesis="~ {kind}" compares rows, and there is only one.')
    varying = [name for name in rows[0][0] if len({labels[name] for labels, _ in rows}) > 1]
    names = [" ".join(label_of(labels[name]) for name in varying) for labels, _ in rows]
    return [
        ({"hypothesis": f"({names[j]}) - ({names[i]})"}, rows[j][1] - rows[i][1])
        for i, j in index_pairs(kind, len(rows))
    ]


def _arithmetic(rows: Sequence[Row], text: str, errors: Array) -> Row:
    """The left side less the right, by the chain rule."""
    if set("<>!~") & set(text):
        raise GlmkitError(f'hypothesis={text!r} is no equation. Write one such as "b2 / b1 = 1".')
    left, _, right = text.replace("==", "=").partition("=")
    node = parse(f"({left}) - ({right or 0})")
    places = {f"b{j + 1}": j for j in range(len(rows))}
    if strays := [name for name in names_in(node) if name not in places]:
        raise GlmkitError(
            f"'hypothesis' has {strays[0]!r}, and the rows are b1 to b{len(rows)}. Give arithmetic "
            'such as "b2 / b1 = 1", or "~ pairwise", "~ reference" or "~ sequential".'
        )
    at = {name: float(rows[j][1][0]) for name, j in places.items()}
    gradient = np.zeros(len(rows[0][1]) - 1)
    for name in set(names_in(node)):
        gradient += derivative(node, at, name, errors[places[name]]) * rows[places[name]][1][1:]
    return {"hypothesis": text.replace(" ", "")}, np.append(evaluated(node, at), gradient)


def hypothesised(rows: Sequence[Row], hypothesis: Any, errors: Array) -> list[Row]:
    """`errors` are those of the rows, which set the step of a derivative."""
    text = str(hypothesis).strip()
    if text.startswith("~") or text in _PAIRINGS:
        return _differences(rows, checks.choice("hypothesis", text.lstrip("~ "), _PAIRINGS))
    if not isinstance(hypothesis, str):
        raise GlmkitError(f"'hypothesis' must be text such as \"b2 - b1 = 0\", not {hypothesis!r}.")
    return [_arithmetic(rows, text, errors)]
