"""What surrounds a call by the user: its warnings, its progress bar and its arguments."""

from __future__ import annotations

import contextlib
import functools
import sys
import warnings
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from types import FrameType
from typing import Any, ParamSpec, TypeVar

import numpy as np

from glmkit.base.errors import OUR_FILES, GlmkitWarning, SeparationWarning
from glmkit.base.keywords import Signature, subject_of
from glmkit.base.progress import Progress

P = ParamSpec("P")
T = TypeVar("T")


class _Activity:
    """One outermost call, however many fits it makes."""

    def __init__(self, name: str) -> None:
        self.seen: set[Hashable] = set()
        self.progress = Progress(name)


_activity: ContextVar[_Activity | None] = ContextVar("activity", default=None)
_silenced = ContextVar("silenced", default=False)


def caller() -> FrameType:
    """The frame of the user's line."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(OUR_FILES):
        frame = frame.f_back
    return frame


def first_time(key: Hashable) -> bool:
    """Whether the user's present call has not yet met this key."""
    activity = _activity.get()
    if activity is None:
        return True
    is_new = key not in activity.seen
    activity.seen.add(key)
    return is_new


def _hide_progress() -> None:
    if activity := _activity.get():
        activity.progress.hide()


def warn(message: str, category: type[Warning] = GlmkitWarning) -> None:
    """Warn at the user's line, once for each call however many refits say the same."""
    if _silenced.get() or not first_time(category if category is SeparationWarning else message):
        return
    _hide_progress()
    frame = caller()
    module = frame.f_globals.get("__name__", "<string>")
    # With no registry of past warnings, the second troubled fit in a loop is reported too.
    warnings.warn_explicit(message, category, frame.f_code.co_filename, frame.f_lineno, module)


@contextlib.contextmanager
def unwarned() -> Iterator[None]:
    """Drop our warnings in this thread. `warnings.catch_warnings` would reach every thread."""
    token = _silenced.set(True)
    try:
        yield
    finally:
        _silenced.reset(token)


def say(text: str) -> None:
    """Print a line of a trace, clear of the progress line."""
    _hide_progress()
    print(text)


def progress(done: int, total: int) -> None:
    """Report a place in the current pass over the data. It shows once work is slow."""
    if activity := _activity.get():
        activity.progress.advance(done, total)


def public(function: Callable[P, T]) -> Callable[P, T]:
    """Mark a function that users call.

    It gets R's matching of arguments, one set of warnings and one progress bar. NumPy's own
    warnings are silenced, since infinities and NaNs are dealt with where they arise.
    """
    signature = functools.cache(lambda: Signature(function))  # when first needed, to import fast

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> T:
        if kwargs:
            args, kwargs = signature().matched(args, kwargs)
        if _activity.get() is not None:
            return function(*args, **kwargs)
        activity = _Activity(function.__name__)
        token = _activity.set(activity)
        try:
            with np.errstate(all="ignore"):
                return function(*args, **kwargs)
        finally:
            activity.progress.hide()
            _activity.reset(token)

    wrapper.__dict__["__test__"] = False  # or pytest would collect test() and its like
    return wrapper


def generic(function: Callable[P, T]) -> Callable[P, T]:
    """As `public`, for a function that results other than models may answer in their own way."""
    methods = functools.singledispatch(public(function))

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> T:
        subject = subject_of(function.__code__.co_varnames[0], args, kwargs)
        return methods.dispatch(type(subject))(*args, **kwargs)

    wrapper.__dict__.update(__test__=False, register=methods.register, registry=methods.registry)
    return wrapper


def method_of(function: Any, *types: type) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Have a generic function call this one, which has arguments of its own, for some types."""

    def registered(method: Callable[P, T]) -> Callable[P, T]:
        method.__name__ = function.__name__  # for its messages
        for kind in types:
            function.register(kind, public(method))
        return method

    return registered


def shared_method(function: Any, kind: type, method: Callable[..., Any], *first: Any) -> None:
    """As `method_of`, for a method that several kinds share but for its first arguments."""
    method_of(function, kind)(functools.partial(method, *first))


def message(text: str) -> None:
    """R's message(): a line on stderr that is no warning, once for each call."""
    if not _silenced.get() and first_time(text):
        _hide_progress()
        print(text, file=sys.stderr)
