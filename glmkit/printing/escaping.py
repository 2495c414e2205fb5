"""Users' text, made safe for LaTeX and Markdown."""

from __future__ import annotations

import html
import re
from collections.abc import Callable
from typing import Any

import pandas as pd

_LATEX = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "`": r"\textasciigrave{}",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
}


def one_line(text: str) -> str:
    return " ".join(text.split())


def latex_text(text: str) -> str:
    return one_line(text).translate(str.maketrans(_LATEX))


def markdown_text(text: str) -> str:
    return html.escape(re.sub(r"([\\`*_|$~\[\]])", r"\\\1", one_line(text)), quote=False)


def escaped(frame: pd.DataFrame, escape: Callable[[str], str]) -> pd.DataFrame:
    """A frame with its labels, the names of its axes and its cells of text escaped."""

    def safe(item: Any) -> Any:
        return escape(item) if isinstance(item, str) else item

    frame = frame.copy()
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            frame.isetitem(j, frame.iloc[:, j].astype(object).map(safe))
    rows, columns = ([safe(name) for name in axis.names] for axis in frame.axes)
    return frame.rename(index=safe, columns=safe).rename_axis(index=rows, columns=columns)
