"""What surrounds a call by the user: its warnings, its progress bar and its keyword check."""

from __future__ import annotations

import functools
import inspect
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from types import FrameType
from typing import Any, ParamSpec, TypeVar

import numpy as np

from glmkit.base.errors import GlmkitError, GlmkitWarning, SeparationWarning, listing, suggestion

P = ParamSpec("P")
T = TypeVar("T")

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
PROGRESS_DELAY = 2.0


class _Activity:
    """One outermost call, however many fits it makes."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.started = time.monotonic()
        self.warned: set[object] = set()
        self.bar: Any = None

    def hide_bar(self) -> None:
        if self.bar is not None:
            self.bar.close()
            self.bar = None


_activity: ContextVar[_Activity | None] = ContextVar("activity", default=None)


def _outside() -> tuple[FrameType, int]:
    frame, depth = sys._getframe(1), 1
    while frame.f_back and frame.f_code.co_filename.startswith((_PACKAGE, functools.__file__)):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def caller() -> FrameType:
    """The frame of the user's line."""
    return _outside()[0]


def warn(message: str, category: type[Warning] = GlmkitWarning) -> None:
    """Warn at the user's line, once for each call however many refits say the same."""
    if activity := _activity.get():
        key = category if category is SeparationWarning else message
        if key in activity.warned:
            return
        activity.warned.add(key)
        activity.hide_bar()
    warnings.warn(message, category, stacklevel=_outside()[1])


def say(text: str) -> None:
    """Print a line of a trace, clear of the progress bar."""
    if activity := _activity.get():
        activity.hide_bar()
    print(text)


def progress(done: int, total: int) -> None:
    """Report a place in the current pass over the data. A bar appears once work is slow."""
    activity = _activity.get()
    if activity is None or time.monotonic() - activity.started < PROGRESS_DELAY:
        return
    if activity.bar is None:
        from tqdm import tqdm

        layout = "{desc}: {percentage:3.0f}% of this pass|{bar}| {elapsed}"
        activity.bar = tqdm(desc=activity.name, total=total, leave=False, bar_format=layout)
    activity.bar.total, activity.bar.n, activity.bar.last_print_n = total, done, 0
    activity.bar.miniters = 0
    activity.bar.update(0)


def reject_keywords(function: str, given: Iterable[str], known: Iterable[str]) -> None:
    """Refuse the first keyword that is not known, offering the nearest that is."""
    known = list(known)
    for keyword in given:
        if keyword not in known:
            hint = suggestion(keyword, known) or f" It takes {listing(known, 20)}."
            raise GlmkitError(f"{function}() has no argument {keyword!r}.{hint}")


def public(function: Callable[P, T]) -> Callable[P, T]:
    """Mark a function that users call.

    It gets hints for wrong keywords, one set of warnings and one progress bar. NumPy's own
    warnings are silenced, since infinities and NaNs are dealt with where they arise.
    """
    parameters = inspect.signature(function).parameters
    open_ended = any(p.kind is p.VAR_KEYWORD for p in parameters.values())

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        if kwargs and not open_ended:
            reject_keywords(function.__name__, kwargs, parameters)
        if _activity.get() is not None:
            return function(*args, **kwargs)
        activity = _Activity(function.__name__)
        token = _activity.set(activity)
        try:
            with np.errstate(all="ignore"):
                return function(*args, **kwargs)
        finally:
            activity.hide_bar()
            _activity.reset(token)

    return wrapper
