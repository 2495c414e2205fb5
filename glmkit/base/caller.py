"""The user's variables: finding one by name, and finding the name of one."""

from __future__ import annotations

import dis
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from types import CodeType
from typing import Any

from glmkit.base.calls import caller
from glmkit.base.errors import GlmkitError
from glmkit.base.scopes import Enclosing, enclosing, stack

_READS = re.compile("LOAD_(FAST|NAME|GLOBAL|DEREF)")


@lru_cache(maxsize=256)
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
class Variable:
    """A variable that held an argument. It is a guess: fit for a label, and never for an answer."""

    name: str
    owner: CodeType | dict[str, Any]  # the function whose local it is, or a module's globals
    site: tuple[CodeType, int]  # the call that was given its value

    def current(self) -> Any:
        """What a variable of this name and place holds now, or None."""
        if self.name not in _names_in_call(*self.site):
            return None  # it merely held the same object, as a loop's variable may
        if isinstance(self.owner, dict):
            return self.owner.get(self.name)
        frames = (frame for frame in stack(sys._getframe()) if frame.f_code is self.owner)
        return next((frame.f_locals.get(self.name) for frame in frames), None)


class Caller:
    """The scopes seen from the user's line."""

    def __init__(self) -> None:
        self._frame = caller()

    @cached_property
    def _enclosing(self) -> Enclosing:
        return enclosing(self._frame)

    @cached_property
    def _scopes(self) -> list[tuple[Mapping[str, Any], CodeType | dict[str, Any]]]:
        module = self._frame.f_globals
        local = [(frame.f_locals, frame.f_code) for frame in self._enclosing.running]
        return [*(scope for scope in local if scope[0] is not module), (module, module)]

    def find(self, name: str) -> Any:
        """The value that Python would give a name at the user's line, or None."""
        for variables, owner in self._scopes:
            if isinstance(owner, dict) and self._enclosing.hides(name):
                self._refuse_hidden(name, known=name in variables)
            if name in variables:
                return variables[name]
        return None

    def _refuse_hidden(self, name: str, known: bool) -> None:
        if known or self._enclosing.finished is not None:
            raise GlmkitError(
                f"object {name!r} is out of reach: the formula stands in an inner function, and "
                f"the function around it, which decides what {name} means, is not running here. "
                f'Pass it as env={{"{name}": {name}}}.'
            )

    def variable_of(self, value: object) -> Variable | None:
        """The variable that holds this very object. Of several, the one that the call names."""
        owners: dict[str, Any] = {}
        for variables, owner in reversed(self._scopes):
            owners = {name: outer for name, outer in owners.items() if name not in variables}
            holding = [name for name, held in list(variables.items()) if held is value]
            owners = dict.fromkeys(filter(_is_own_name, holding), owner) | owners
        if not owners:
            return None
        site = self._frame.f_code, self._frame.f_lasti
        named = _names_in_call(*site) if len(owners) > 1 else []
        name = next(name for name in (*named, *owners) if name in owners)
        return Variable(name, owners[name], site)

    def name_in_call(self, value: object) -> str:
        """As `name_of`, but only a variable that the call itself names."""
        variable = self.variable_of(value)
        is_named = variable is not None and variable.name in _names_in_call(*variable.site)
        return variable.name if variable and is_named else ""

    def name_of(self, value: object, default: str = "") -> str:
        variable = self.variable_of(value)
        return variable.name if variable else default


def _is_own_name(name: object) -> bool:
    """A notebook's _, __ and _7 only hold earlier results."""
    if not isinstance(name, str) or not name.isidentifier():
        return False
    return not (name.startswith("_") and (name.strip("_").isdigit() or not name.strip("_")))
