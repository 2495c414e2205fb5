"""Python's scopes as seen from a running line, with the enclosing functions that it never read.

A closure captures only the variables that its code mentions, and a formula is just text. So the
variables of the functions around it must be found in their frames, while those are running.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any


@dataclass(frozen=True)
class Enclosing:
    """The scopes around a line, innermost first, but for the module's."""

    running: list[FrameType]
    finished: list[CodeType] | None  # those further out, which have no frame; None if unknown

    def hides(self, name: str) -> bool:
        """Whether a function that is out of reach has, or may have, a variable of this name."""
        if self.finished is None:
            return True
        return any(name in (*code.co_varnames, *code.co_cellvars) for code in self.finished)


def stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _is_function(code: CodeType) -> bool:
    return bool(code.co_flags & inspect.CO_OPTIMIZED)


def _path(outer: CodeType, inner: CodeType) -> list[CodeType] | None:
    """The functions that lie around `inner`, innermost first, out to `outer`."""
    for constant in outer.co_consts:
        if isinstance(constant, CodeType):
            path = [] if constant is inner else _path(constant, inner)
            if path is not None:
                return [*path, outer] if _is_function(outer) else path
    return None


def _outermost_by_name(frame: FrameType) -> CodeType | None:
    first, *attributes = frame.f_code.co_qualname.partition(".<locals>")[0].split(".")
    found: Any = frame.f_globals.get(first)
    for attribute in attributes:
        found = inspect.getattr_static(found, attribute, None)
    found = getattr(found, "fget", found)
    return getattr(inspect.unwrap(found), "__code__", None)


def _functions_around(frame: FrameType) -> list[CodeType] | None:
    """From the source's nesting. It is read off the outermost function, or off its module."""
    if not frame.f_code.co_flags & inspect.CO_NESTED:
        return []
    every_thread = (each for top in sys._current_frames().values() for each in stack(top))
    for outer in [_outermost_by_name(frame), *(each.f_code for each in every_thread)]:
        if outer and not outer.co_flags & inspect.CO_NESTED:
            path = _path(outer, frame.f_code)
            if path is not None:
                return path
    return None


def _was_passed(code: CodeType, frame: FrameType) -> bool:
    """Whether a call was handed this closure, which some other call must then have made."""
    parameters = frame.f_code.co_varnames[: frame.f_code.co_argcount]
    values = (frame.f_locals.get(name) for name in parameters)
    return any(inspect.isfunction(value) and value.__code__ is code for value in values)


def enclosing(frame: FrameType) -> Enclosing:
    running, around = [frame], _functions_around(frame)
    while around:
        callers = [each for each in stack(running[-1].f_back) if each.f_code is around[0]]
        if not callers or _was_passed(running[-1].f_code, callers[0]):
            break
        running.append(callers[0])
        around = around[1:]
    return Enclosing(running, around)
