"""Running a statement's Python, and leaving no trace of it outside the lesson's own variables."""

from __future__ import annotations

import ast
import copy
import io
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any

import numpy as np
import pandas as pd

from glmkit import exports, graphics
from glmkit.draws.stream import drawing, restore_stream
from glmkit.plots import current
from glmkit.porting.code import CHECK, Left, as_assumed, finished

SECONDS = 60  # for one statement

# What a ported lesson may import, by the name that shows it to be needed.
IMPORTS = {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "special": "from scipy import special",
    "stats": "from scipy import stats",
}


def fresh_namespace() -> dict[str, Any]:
    namespace: dict[str, Any] = {"__name__": "__main__", CHECK: as_assumed}
    exec("\n".join(IMPORTS.values()), namespace)
    return namespace | {
        name: getattr(module, name) for module in (exports, graphics) for name in module.__all__
    }


class TooSlow(BaseException):
    """No `except Exception` in a library may swallow it."""


@contextmanager
def time_limit() -> Iterator[None]:
    """Only the main thread can be interrupted, and only where there are alarms."""
    if threading.current_thread() is not threading.main_thread() or not hasattr(
        signal, "setitimer"
    ):
        yield
        return

    def stop(*_: Any) -> None:
        raise TooSlow

    before = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, SECONDS)
    try:
        yield
    except TooSlow:
        raise Left(f"it ran for over {SECONDS} seconds") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


class Saved:
    """The options, the random stream and the current plot, to be put back."""

    def __init__(self) -> None:
        self.options = exports.options()
        self.device = {
            name: copy.copy(value) if isinstance(value, list | dict) else value
            for name, value in vars(current.device).items()
        }
        with drawing() as stream:
            self.stream = copy.deepcopy(stream)

    def restore(self) -> None:
        exports.options(self.options)
        vars(current.device).update(self.device)
        restore_stream(copy.deepcopy(self.stream))


@contextmanager
def apart() -> Iterator[None]:
    """For a whole lesson. It starts with no plot, and closes those that it makes."""
    saved, figures = Saved(), current.open_figures()
    theme = sys.modules["plotnine"].theme_get() if "plotnine" in sys.modules else None
    current.reset()
    current.device.figures = figures
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            np.errstate(all="ignore"),
            redirect_stderr(io.StringIO()),
        ):
            yield
    finally:
        close_figures(figures)
        saved.restore()
        if "plotnine" in sys.modules:
            sys.modules["plotnine"].theme_set(theme or sys.modules["plotnine"].theme_gray())


def close_figures(kept: list[Any]) -> None:
    for figure in current.open_figures():
        if figure not in kept:
            current.pyplot().close(figure)


@contextmanager
def printed() -> Iterator[io.StringIO]:
    """Every digit and row, for the check against R."""
    with ExitStack() as stack:
        limits = ("display.max_rows", 2000, "display.max_columns", 200, "display.precision", 10)
        stack.enter_context(pd.option_context(*limits))
        stack.enter_context(np.printoptions(threshold=5000))
        yield stack.enter_context(redirect_stdout(io.StringIO()))


def run(
    statements: list[ast.stmt], namespace: dict[str, Any], checks: list[Any], shows: bool
) -> None:
    """As a notebook does, which `shows` the last value."""
    module = finished(ast.Module(statements, []), checks)
    last = module.body.pop().value if shows and isinstance(module.body[-1], ast.Expr) else None
    exec(compile(module, "<lesson>", "exec"), namespace)
    value = eval(compile(ast.Expression(last), "<lesson>", "eval"), namespace) if last else None
    namespace["_"] = value
    if type(value).__name__ == "ggplot":
        value.draw()  # type: ignore[union-attr]
    elif value is not None:
        print(value if isinstance(value, str) else repr(value))
