"""What becomes of an argument that R documents and glmkit lacks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

from glmkit.base.errors import GlmkitError


@dataclass(frozen=True)
class Lacking:
    reason: str | None  # None where the argument changes no result, so that any value will do
    harmless: tuple[Any, ...] = ()  # values that ask for what is done anyway
    null_asks: bool = False  # whether None is a request, and not R's default

    def _is_harmless(self, value: Any) -> bool:
        if value is None:
            return not self.null_asks
        value = getattr(value, "name", value)  # as of na_omit
        return isinstance(value, bool | int | float | str) and value in self.harmless

    def admit(self, function: str, name: str, value: Any) -> None:
        if self.reason and not self._is_harmless(value):
            raise GlmkitError(f"{function}() does not take '{name}': {self.reason}")


IDLE = Lacking(None)
Table: TypeAlias = list[
    tuple[str, str, Lacking]
]  # functions, their arguments, and the fate of those


def only_default(reason: str, *harmless: Any) -> Lacking:
    """For a switch that is off by default, or whose default is one of some values."""
    return Lacking(reason, harmless or (False,))
