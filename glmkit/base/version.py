"""The version, and the stamp that keeps a pickle from opening in another."""

from __future__ import annotations

from typing import Any, TypeVar

from glmkit.base.errors import GlmkitError

T = TypeVar("T")

VERSION = "0.4.0"

# Pickles name the two functions below, so they must keep their names and their module.


def require_version(version: str) -> None:
    if version != VERSION:
        raise GlmkitError(
            f"This pickle was made by glmkit {version}, and this is {VERSION}. A pickle opens only "
            "in the version that made it. Open it there, and keep the model by write_model(), "
            "whose files open in every later version."
        )


def restore(stamp: None, kind: type[T], fields: dict[str, Any]) -> T:
    restored = object.__new__(kind)
    vars(restored).update(fields)
    return restored


class _Stamp:
    def __reduce__(self) -> tuple[Any, ...]:
        return require_version, (VERSION,)


def stamped(kind: type, fields: dict[str, Any]) -> tuple[Any, ...]:
    """A `__reduce__` value whose version is checked before any of its classes is looked up."""
    return restore, (_Stamp(), kind, fields)
