"""The user's variables: finding one by name, and finding the name of one."""

from __future__ import annotations

import dis
import re
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from types import CodeType, FrameType
from typing import Any

from glmkit.base.calls import caller

_READS = re.compile("LOAD_(FAST|NAME|GLOBAL|DEREF)")
_COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")


def _identity(frame: FrameType) -> tuple[int, ...]:
    """What tells one running call from another, without keeping its variables alive."""
    parent = frame.f_back
    return id(frame), id(frame.f_code), id(parent), parent.f_lasti if parent else 0


def _names_in_call(code: CodeType, offset: int) -> list[str]:
    """The variables read within the source text of the call at this offset, last first."""
    *before, call = (step for step in dis.get_instructions(code) if step.offset <= offset)

    def start(step: dis.Instruction) -> tuple[int, int]:
        return (
            (step.positions.lineno or 0, step.positions.col_offset or 0)
            if step.positions
            else (0, 0)
        )

    # A method call split over lines is placed at the method's name; its arguments still follow it.
    reads = (s.argval for s in before if _READS.search(s.opname) and start(s) >= start(call))
    return [name for read in reads for name in (read if isinstance(read, tuple) else [read])][::-1]


@dataclass(frozen=True)
class Home:
    """Where a variable lives, so that update() can see what it holds now."""

    name: str
    namespace: dict[str, Any] | None  # a module's or a notebook's globals
    function: tuple[int, ...] = ()  # else the call whose local it is
    site: tuple[CodeType, int] | None = None  # the call that was passed its value, if one was

    def current(self, default: Any) -> Any:
        if self.site and self.name not in _names_in_call(*self.site):
            return default  # it merely held the same object, as a loop's variable may
        if self.namespace is not None:
            return self.namespace.get(self.name, default)
        frame: FrameType | None = sys._getframe()
        while frame and _identity(frame) != self.function:
            frame = frame.f_back
        return frame.f_locals.get(self.name, default) if frame else default

    def __reduce__(self) -> tuple[Any, ...]:
        return Home, (self.name, None)  # a pickle does not carry the caller's variables


class Caller:
    """The scopes seen from the user's line."""

    def __init__(self) -> None:
        self._frame = caller()

    @cached_property
    def _scopes(self) -> list[tuple[Any, FrameType | None]]:
        frames = [self._frame]
        while frames[-1].f_code.co_name in _COMPREHENSIONS and frames[-1].f_back:
            frames.append(frames[-1].f_back)
        module = self._frame.f_globals
        local = [(frame.f_locals, frame) for frame in frames]
        return [*(scope for scope in local if scope[0] is not module), (module, None)]

    def find(self, name: str) -> tuple[Any, Home] | None:
        for variables, frame in self._scopes:
            if name in variables:
                home = Home(name, None, _identity(frame)) if frame else Home(name, variables)
                return variables[name], home
        return None

    def _holding(self, value: object, names: Any) -> list[Home]:
        found = (self.find(name) for name in names if name.isidentifier() and not _is_cache(name))
        return [pair[1] for pair in found if pair and pair[0] is value]

    def home_of(self, value: object) -> Home | None:
        """The variable that holds this very object. Of several, the one that the call names."""
        names = [
            k for variables, _ in self._scopes for k, v in list(variables.items()) if v is value
        ]
        homes = self._holding(value, dict.fromkeys(name for name in names if isinstance(name, str)))
        site = self._frame.f_code, self._frame.f_lasti
        if len(homes) > 1:
            homes = self._holding(value, _names_in_call(*site)) or homes
        return replace(homes[0], site=site) if homes else None


def _is_cache(name: str) -> bool:
    """A notebook's _, __ and _7 hold earlier results."""
    return name.startswith("_") and (name.strip("_").isdigit() or not name.strip("_"))
