"""Cells of text arranged as R's named vectors and matrices, wrapped at the page width."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from glmkit.printing.options import settings

_INDENT = 2  # of row labels under their name


def text_width(text: str) -> int:
    """The columns that text takes in a terminal."""
    if text.isascii():
        return len(text)
    spacing = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)


def pad(text: str, width: int, right: bool) -> str:
    padding = " " * (width - text_width(text))
    return padding + text if right else text + padding


def _aligned(texts: Sequence[str], right: bool) -> tuple[list[str], int]:
    """A column's texts at one width, and that width."""
    if "".join(texts).isascii():  # as nearly all are, and then much quicker
        width = max(map(len, texts))
        return [text.rjust(width) if right else text.ljust(width) for text in texts], width
    width = max(map(text_width, texts))
    return [pad(text, width, right) for text in texts], width


def _escaped(label: str) -> str:
    """Spell out control characters, which would break the columns."""
    if label.isprintable():
        return label
    return "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in label)


def named_vector(names: Sequence[str], cells: Sequence[str], gap: int = 1) -> str:
    """Names above values, all in one column width."""
    names = [_escaped(name) for name in names]
    width = max(map(text_width, [*names, *cells]))
    per_line = max(1, settings.width // (width + gap))
    return "\n".join(
        "".join(pad(text, width, True) + " " * gap for text in row[start : start + per_line])
        for start in range(0, len(cells), per_line)
        for row in (names, cells)
    )


def matrix(
    rows: Sequence[str],
    headings: Sequence[str],
    columns: Sequence[Sequence[str]],
    right: bool = True,
    names: Sequence[str] | None = None,
) -> str:
    """Labelled columns of cells, in as many panels as the page width demands.

    `names` are those of the rows and of the columns as a whole, as a table has.
    """
    labels = ["", *map(_escaped, rows)]
    if names is not None:
        indent = max(_INDENT, text_width(names[0]) - max(map(text_width, labels)))
        labels = [_escaped(names[0]), *(" " * indent + label for label in labels[1:])]
    stub, margin = _aligned(labels, right=False)
    panels, used = [[stub]], margin
    for heading, cells in zip(headings, columns, strict=True):
        texts, width = _aligned([_escaped(heading), *cells], right)
        if len(panels[-1]) > 1 and used + width + 1 >= settings.width:
            panels.append([stub])
            used = margin
        panels[-1].append(texts)
        used += width + 1
    above = [] if names is None else [" " * margin + _escaped(names[1])]
    lines = ([*above, *map(" ".join, zip(*panel, strict=True))] for panel in panels)
    return "\n".join(line for panel in lines for line in panel)


def plain_vector(cells: Sequence[str]) -> str:
    """Values without names, each line led by the position of its first."""
    margin = len(f"[{len(cells)}]")
    per_line = max(1, (settings.width - margin) // (max(map(text_width, cells), default=0) + 1))
    return "\n".join(
        " ".join([f"[{start + 1}]".rjust(margin), *cells[start : start + per_line]])
        for start in range(0, len(cells), per_line)
    )


def in_quotes(text: str) -> str:
    """A string as R prints one."""
    return '"' + _escaped(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


POSITION_MARK = re.compile(r" *\[(\d+,|,\d+)\]")


def row_positions(count: int) -> list[str]:
    """R's labels for the rows of a matrix that has none."""
    return [f"[{i + 1},]".rjust(len(f"[{count},]")) for i in range(count)]


def column_positions(count: int) -> list[str]:
    return [f"[,{j + 1}]" for j in range(count)]
