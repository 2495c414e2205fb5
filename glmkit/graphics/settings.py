"""par() and dev_off()."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import passes_on
from glmkit.plots import current
from glmkit.plots.style import IDLE, Style
from glmkit.rbase.arguments import numeric

_GRIDS = ("mfrow", "mfcol")
_DEFAULTS = {"col": "black", "pch": 1, "lty": "solid", "lwd": 1, "cex": 1, "las": 0, "ann": True}
_DEFAULTS |= {"xaxs": "r", "yaxs": "r", "xaxt": "s", "yaxt": "s", "bg": "transparent"}
_NAMES = (*_GRIDS, *_DEFAULTS, *IDLE)
_MOST_ACROSS = 10


class Settings(current.Unprinted, dict[str, Any]):
    """Those that par() replaced. None is the default."""


def _limits_now() -> list[float]:
    """On a logarithmic axis, as powers of ten."""
    ax = current.last_panel()
    axes = ((ax.get_xlim(), ax.get_xscale()), (ax.get_ylim(), ax.get_yscale()))
    return [float(np.log10(end) if scale == "log" else end) for ends, scale in axes for end in ends]


def _value_of(name: str) -> Any:
    name = checks.choice("par", name.replace(".", "_"), ["usr", *_NAMES])
    if name == "usr":
        return np.array(_limits_now())
    if name in _GRIDS:
        return np.array(current.grid_shape())
    return current.device.settings.get(name, _DEFAULTS.get(name))


def _grid_of(given: Any, name: str) -> tuple[int, ...]:
    shape = numeric(given, name)
    if len(shape) != 2 or not np.isin(shape, range(1, _MOST_ACROSS + 1)).all():
        raise GlmkitError(
            f"'{name}' must be rows and columns, from 1 to {_MOST_ACROSS}, not {given!r}."
        )
    return tuple(map(int, shape))


@public
@passes_on(_NAMES)
def par(old: str | Mapping[str, Any] | None = None, /, **settings: Any) -> Any:
    """Set the grid of panels, or the defaults of the graphical arguments; or read one.

    In a notebook they last to the end of the first cell that draws, and in a script until changed.

    Parameters
    ----------
    old : str or dict, optional
        A name to read, such as "usr" for the limits; or an earlier result, to restore.
    **settings
        `mfrow` or `mfcol`, as rows and columns; `col`, `pch`, `lty`, `lwd`, `cex`, `las` and so on.

    Returns
    -------
    dict
        The settings that were replaced or, if there are none, all of them.

    Examples
    --------
    >>> old = par(mfrow=[1, 2])
    >>> par("mfrow").tolist()
    [1, 2]
    >>> _ = par(old)
    """
    if isinstance(old, str):
        return _value_of(old)
    given = {**checks.mapping("old", old, '{"mfrow": [1, 1]}'), **settings}
    given = {checks.choice("par", name.replace(".", "_"), _NAMES): x for name, x in given.items()}
    given.pop("no_readonly", None)
    Style.of(given)  # to check them
    grids = {name: _grid_of(given[name], name) for name in _GRIDS if given.get(name) is not None}
    now = current.device.settings
    if given.keys() & set(_GRIDS):  # each of which replaces both
        given |= dict.fromkeys(_GRIDS) | grids
        current.device.grid = None
    replaced = Settings({name: now.get(name) for name in given or _NAMES})
    current.device.settings = {k: v for k, v in (now | given).items() if v is not None}
    return current.unprinted(replaced)


@public
def dev_off() -> None:
    """Forget the current plot and every setting of `par`.

    Examples
    --------
    >>> dev_off()
    """
    current.reset()
