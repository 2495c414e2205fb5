"""What a formula's transforms learned from the data, as far as new rows need it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from glmkit.base.merging import Span
from glmkit.formulas.alignment import united_levels
from glmkit.formulas.syntax import Node
from glmkit.formulas.user_functions import Trial
from glmkit.storage.entries import Entry
from glmkit.storage.expressions import read_expression, written_expression
from glmkit.storage.vectors import read_vector, written_vector

State: TypeAlias = dict[Hashable, Any]


class _Fact(NamedTuple):
    """One kind of thing that is learned."""

    key: str  # in the file
    write: Callable[[Any], Any]
    read: Callable[[Entry], Any]


def _total_and_count(entry: Entry) -> tuple[float, int]:
    total, count = entry.items(2)
    return np.float64(total.number()), count.whole()


def _value_labels(entry: Entry) -> dict[Any, str]:
    pairs = (pair.items(2) for pair in entry.items())
    return {
        c.text() if isinstance(c.value, str) else c.number(): label.text() for c, label in pairs
    }


def _as_it_is(value: Any) -> Any:
    return value


# Under the names by which the transforms ask for them.
_FACTS = {
    "mean": _Fact("sum_and_count", _as_it_is, _total_and_count),
    "squares": _Fact("squares_and_count", _as_it_is, _total_and_count),
    "range": _Fact("range", lambda span: span.ends, lambda entry: Span(*entry.numbers(2))),
    "knots": _Fact("knots", _as_it_is, Entry.finite),
    "order": _Fact("levels", _as_it_is, lambda entry: list(entry.labels())),
    "labels": _Fact("value_labels", lambda labels: list(map(list, labels.items())), _value_labels),
    "result": _Fact("result", written_vector, read_vector),
    "trial": _Fact(
        "row_by_row", Trial.works_row_by_row, lambda entry: Trial(None, None, entry.flag())
    ),
}
_MOMENTS = "moments"  # of poly(), which asks for them by degree


def _place(key: Any) -> tuple[Any, list[int]]:
    """The expression that learned, and the argument or column of it that did."""
    if isinstance(key, tuple):
        node, part = _place(key[0])
        return node, [*part, key[1]]
    return key, []


def still_evaluated(node: Node, state: State) -> Iterator[Node]:
    """The parts of an expression, without those inside a summary whose result is known."""
    yield node
    if (node, "result") not in state:
        for operand in getattr(node, "operands", ()):
            yield from still_evaluated(operand, state)


def written_transforms(state: Mapping[Any, Any], needed: set[Node]) -> list[dict[str, Any]]:
    found: dict[Hashable, dict[str, Any]] = {}
    for (key, what), value in state.items():
        node, part = _place(key)
        if node not in needed or (what != "result" and (node, "result") in state):
            continue
        if isinstance(what, int) or what in _FACTS:
            record = found.setdefault(key, {"of": written_expression(node), "part": part})
            if isinstance(what, int):
                record.setdefault(_MOMENTS, []).append(value)
            else:
                record[_FACTS[what].key] = _FACTS[what].write(value)
    return list(found.values())


def read_transforms(entry: Entry) -> State:
    state: State = {}
    for record in entry.items():
        key: Hashable = read_expression(record["of"])
        for place in record["part"].items():
            key = (key, place.whole())
        for what, fact in _FACTS.items():
            if fact.key in record:
                state[key, what] = fact.read(record[fact.key])
        if _MOMENTS in record:
            state |= {(key, k): row for k, row in enumerate(record[_MOMENTS].matrix(columns=2))}
    return state


def written_column_levels(state: State, names: Iterable[str]) -> list[dict[str, Any]]:
    """For the columns of labels that some function reads. Text needs none of its values."""
    found = []
    for name in names:
        if seen := state.get((("column", name), "levels")):
            is_text, ordered, _ = next(iter(seen))
            levels = () if is_text else united_levels([own for _, _, own in seen], is_text)
            found.append({"name": name, "text": is_text, "ordered": ordered, "levels": levels})
    return found


def read_column_levels(entry: Entry) -> State:
    return {
        (("column", x["name"].text()), "levels"): {
            (x["text"].flag(), x["ordered"].flag(), x["levels"].labels()): 1
        }
        for x in entry.items()
    }
