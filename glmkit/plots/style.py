"""R's graphical arguments: checked before anything is drawn, and then put on a panel."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas.columns import as_value
from glmkit.formulas.values import numbers
from glmkit.plots import current
from glmkit.plots.colours import as_codes, colours_of
from glmkit.plots.mathematics import label_text
from glmkit.rbase.arguments import numeric

_MARKS = ("type", "col", "bg", "border", "pch", "lty", "lwd", "cex")
_FRAME = ("main", "sub", "xlab", "ylab", "xlim", "ylim", "log", "las", "ann", "asp")
_AXES = ("xaxt", "yaxt", "xaxs", "yaxs", "axes")
_PARTS = ("main", "sub", "lab", "axis")
IDLE = (
    *("bty", "frame_plot", "mar", "mai", "oma", "omi", "mgp", "xpd", "pty", "tck", "tcl", "font"),
    *("inset", "ask", "no_readonly", "lend"),
    *(f"{look}_{part}" for look in ("cex", "col", "font") for part in _PARTS),
    "cex_names",
)
STYLE = (*_MARKS, *_FRAME, *_AXES, *IDLE, "add", "ax")

_TYPES = ("p", "l", "b", "o", "h", "s", "S", "n")
_MARGIN = 0.04

# Each as the lengths of its dashes and gaps, in R's own notation.
_LINES = {"blank": "", "solid": "-", "dashed": "44", "dotted": "13", "dotdash": "1343"}
_LINES |= {"longdash": "73", "twodash": "2262"}

# matplotlib's nearest marker for each pch from 0 to 25.
_ASTERISK = (8, 2, 0)
_MARKERS = (*"so^+xDvX", _ASTERISK, *"dh*P8p", *"so^doo", *"osD^v")
SOLID, FILLED_BY_BG = range(15, 21), range(21, 26)


def marker_of(pch: Any) -> Any:
    """A number's symbol, or the outline of a character."""
    if not isinstance(pch, str):
        return _MARKERS[pch]
    from matplotlib.textpath import TextPath
    from matplotlib.transforms import Affine2D

    outline = TextPath((0, 0), pch.replace("$", r"\$"), usetex=False)
    x, y, width, height = outline.get_extents().bounds
    return outline.transformed(Affine2D().translate(-x - width / 2, -y - height / 2))


def _symbol(pch: Any) -> Any:
    """A number from 0 to 25, one character, or None for nothing."""
    if isinstance(pch, str):
        return pch[:1].strip() or None
    if pd.isna(pch):
        return None
    if 32 < pch < 127:
        return chr(int(pch))
    if not 0 <= pch < len(_MARKERS):
        raise GlmkitError(f"'pch' must be a number from 0 to 25, or a character, not {pch!r}.")
    return int(pch)


def _dashes(lty: Any) -> Any:
    """matplotlib's style of line, or None for none."""
    if isinstance(lty, str):
        is_pattern = re.fullmatch("(?:[1-9A-F]{2}){1,4}", lty)
        pattern = lty if is_pattern else _LINES[checks.choice("lty", lty, list(_LINES))]
    else:
        number = 0 if pd.isna(lty) else int(checks.number("lty", float(lty), 0, closed=True))
        pattern = list(_LINES.values())[number and (number - 1) % 6 + 1]
    if pattern in ("", "-"):
        return pattern or None
    return 0, tuple(int(length, 16) for length in pattern)


def _sizes(given: Any, name: str) -> Array:
    sizes = np.nan_to_num(numeric(given, name))
    if (sizes < 0).any():
        raise GlmkitError(f"'{name}' cannot be negative, as {sizes.min():g} is.")
    return sizes


def _limits(given: Any, name: str) -> Array:
    ends = numbers(as_value(given, name))
    if len(ends) != 2 or not np.isfinite(ends).all():
        raise GlmkitError(f"'{name}' must be two finite numbers, not {given!r}.")
    return ends


def _one_of(*choices: str) -> Callable[[Any, str], str]:
    return lambda given, name: checks.choice(name, str(given), choices)


_READERS: dict[str, Callable[[Any, str], Any]] = {
    **dict.fromkeys(("col", "bg", "border"), colours_of),
    **dict.fromkeys(("lwd", "cex"), _sizes),
    **dict.fromkeys(("xlim", "ylim"), _limits),
    **dict.fromkeys(("main", "sub", "xlab", "ylab"), lambda given, _: label_text(given)),
    **dict.fromkeys(("xaxt", "yaxt"), _one_of("s", "n", "l", "t")),
    **dict.fromkeys(("xaxs", "yaxs"), _one_of("r", "i")),
    "pch": lambda given, _: list(map(_symbol, as_codes(given))),
    "lty": lambda given, _: list(map(_dashes, as_codes(given))),
    "type": _one_of(*_TYPES),
    "log": lambda given, name: given and checks.choice(name, given, ("x", "y", "xy", "yx")),
    "las": _one_of("0", "1", "2", "3"),
    "asp": lambda given, name: checks.number(name, given, 0),
}


class Style(dict[str, Any]):
    """The arguments of one call, over the settings of par(), in matplotlib's terms."""

    @classmethod
    def of(cls, given: Mapping[str, Any], **usual: Any) -> Style:
        """`usual` has the function's own defaults."""
        settings = {k: v for k, v in current.device.settings.items() if k != "bg"}  # of the page
        layers = (usual, settings, given)
        chosen = {k: v for layer in layers for k, v in layer.items() if v is not None}
        style = cls({k: _READERS[k](v, k) if k in _READERS else v for k, v in chosen.items()})
        if empty := [name for name in _MARKS if name in style and not len(style[name])]:
            raise GlmkitError(f"'{empty[0]}' is empty. Give one value or more.")
        return style

    def each(self, name: str, count: int) -> Any:
        """A value for each of some marks, recycled."""
        values = self[name] if name in self else _READERS[name](_USUAL[name], name)
        if isinstance(values, list):
            return list(itertools.islice(itertools.cycle(values), count))
        return values[np.arange(count) % len(values)]

    def of_series(self, j: int) -> Style:
        """For the jth of several lines, which take the values in turn."""
        own = {k: self.each(k, j + 1)[j:] for k in _MARKS[1:] if k in self}
        return Style(self | own)

    def line(self, j: int = 0) -> dict[str, Any]:
        """matplotlib's keywords for the jth line."""
        colour, dashes, width = (self.each(name, j + 1)[j] for name in ("col", "lty", "lwd"))
        return {"color": colour, "linestyle": dashes or "none", "linewidth": width}

    def limits(self, axis: str, values: Any) -> Array:
        """The range to be drawn, before it is widened."""
        values = np.asarray(values, dtype=float).ravel()
        is_log = axis in self.get("log", "")
        known = values[np.isfinite(values) & (values > 0 if is_log else True)]
        ends = self.get(f"{axis}lim", np.array([known.min(), known.max()]) if len(known) else None)
        if ends is None or (is_log and (ends <= 0).any()):
            kind = "positive" if is_log else "finite"
            cause = "the data have none" if ends is None else f"they are {ends.tolist()}"
            raise GlmkitError(f"need {kind} '{axis}lim' values, and {cause}. Give such limits.")
        return ends

    def _put_limits(self, ax: Any, axis: str, ends: Array) -> None:
        is_log = getattr(ax, f"get_{axis}scale")() == "log"
        low, high = np.log10(ends) if is_log else ends
        if low == high:  # as in R
            low, high = (low - 0.4 * abs(low), high + 0.4 * abs(high)) if low else (-1, 1)
        margin = 0 if self.get(f"{axis}axs") == "i" else _MARGIN * (high - low)
        widened = np.array([low - margin, high + margin])
        ax.set(**{f"{axis}lim": 10**widened if is_log else widened})
        if axis == "x":
            ax.span_of_curves = ends, ax.get_xlim()

    def put_titles(self, ax: Any) -> None:
        if "main" in self:
            ax.set_title(self["main"], usetex=False)
        if "xlab" in self or "sub" in self:
            lines = [self.get("xlab", ax.get_xlabel()), self.get("sub")]
            ax.set_xlabel("\n".join(filter(None, lines)), usetex=False)
        if "ylab" in self:
            ax.set_ylabel(self["ylab"], usetex=False)

    def put_on(self, ax: Any, **ranges: Array) -> None:
        """The titles, scales and axes of a new panel. `ranges` has any limits of x and y."""
        if self.get("ann", True):
            self.put_titles(ax)
        for axis in "xy":
            if axis in self.get("log", ""):
                _make_logarithmic(ax, axis)
            if (ends := ranges.get(axis, self.get(f"{axis}lim"))) is not None:
                self._put_limits(ax, axis, ends)
            if self.get(f"{axis}axt") == "n" or not self.get("axes", True):
                getattr(ax, f"set_{axis}ticks")([])
                getattr(ax, f"set_{axis}ticks")([], minor=True)
        if self.get("las") in ("2", "3"):
            ax.tick_params("x", labelrotation=90)
        if not self.get("frame_plot", self.get("axes", True)):
            ax.spines[:].set_visible(False)
        if "asp" in self:
            ax.set_aspect(self["asp"])


_USUAL = {"col": 1, "bg": np.nan, "border": 1, "pch": 1, "lty": 1, "lwd": 1, "cex": 1}


def _make_logarithmic(ax: Any, axis: str) -> None:
    from matplotlib.ticker import LogFormatter

    ax.set(**{f"{axis}scale": "log"})
    ticks = getattr(ax, f"{axis}axis")
    ticks.set_major_formatter("{x:g}")
    ticks.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
