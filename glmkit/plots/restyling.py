"""R's graphical arguments on the plots of models, which have styles of their own."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any, TypeVar, cast

import numpy as np

from glmkit.base.keywords import subject_of
from glmkit.plots import current, marks
from glmkit.plots.style import STYLE, Style

F = TypeVar("F", bound=Callable[..., Any])


def _restyle(ax: Any, style: Style, earlier: Collection[Any] = ()) -> None:
    """The points and the curves that a model's plot has drawn in its own style."""
    from matplotlib.collections import PathCollection

    clouds = [x for x in ax.collections if isinstance(x, PathCollection) and x not in earlier]
    if style.keys() & {"col", "pch", "cex", "bg"}:
        for cloud in clouds:
            x, y = np.array(cloud.get_offsets()).T
            cloud.remove()
            marks.points(ax, x, y, style)
    curves = [line for line in ax.lines if line.get_linestyle() == "-" and line not in earlier]
    for j, line in enumerate(curves):
        asked = {"col": "color", "lty": "linestyle", "lwd": "linewidth"}
        own = [
            key for name, key in asked.items() if name in style and not (name == "col" and clouds)
        ]
        line.set(**{key: style.line(j)[key] for key in own})


def _own_arguments(function: Any, first: Any) -> set[str]:
    if hasattr(function, "registry"):
        kind = next(x for x in type(first).__mro__ if x in function.registry)
        function = function.registry[kind]
    return {*inspect.signature(function).parameters, *getattr(function, "passed_on", ())}


def styled(function: F) -> F:
    """Let a plot of a model take R's graphical arguments, which are put on it once it is drawn."""

    @functools.wraps(function)
    def wrapper(*args: Any, **named: Any) -> Any:
        own = _own_arguments(function, subject_of("x", args, named))
        if own.issuperset(STYLE):
            return function(*args, **named)
        style = Style.of({k: named.pop(k) for k in STYLE if k in named and k not in own})
        if style.get("add"):
            with current.adding(named.pop("ax", None)) as panel:
                earlier = set(panel.get_children())
                result, panels = function(*args, **named, ax=panel), []
                _restyle(panel, style, earlier)
        else:
            before = current.device.panels
            result = function(*args, **named)
            panels = [] if current.device.panels is before else current.device.panels
        for panel in panels:
            _restyle(panel, style)
            style.put_on(panel)
        return result

    return cast(F, wrapper)
