"""R's options()."""

from __future__ import annotations

import dis
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from types import FrameType, MappingProxyType
from typing import Any

from glmkit.base import checks
from glmkit.base.calls import caller, public
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import full_names

CODINGS = ("contr.treatment", "contr.SAS", "contr.sum", "contr.helmert", "contr.poly")
_RANGES = {"digits": (1, 22), "width": (10, 10000), "scipen": (-9, 9999)}


@dataclass
class _Settings:
    digits: int = 7
    show_signif_stars: bool = True
    scipen: int = 0
    width: int = 80
    contrasts: tuple[str, str] = ("contr.treatment", "contr.poly")


_PROCESS = _Settings()
_in_blocks: ContextVar[Mapping[str, Any]] = ContextVar("options", default=MappingProxyType({}))


class _InForce(_Settings):
    """The settings of the process, under those of this thread's open `with` blocks."""

    def __init__(self) -> None:
        pass

    def __getattribute__(self, name: str) -> Any:
        return _in_blocks.get().get(name, getattr(_PROCESS, name))


settings = _InForce()


def _set(values: Mapping[str, Any]) -> None:
    """Change each setting where it is now kept: in a block, or for the whole process."""
    in_blocks = _in_blocks.get()
    _in_blocks.set({name: values.get(name, value) for name, value in in_blocks.items()})
    vars(_PROCESS).update({name: v for name, v in values.items() if name not in in_blocks})


def _opens_block(frame: FrameType) -> bool:
    """Whether the call that a frame is making is the head of a `with` statement."""
    later = (step for step in dis.get_instructions(frame.f_code) if step.offset > frame.f_lasti)
    names = [step.opname for step in islice(later, 2)]
    return names[:1] == ["BEFORE_WITH"] or names == ["COPY", "LOAD_SPECIAL"]  # from Python 3.14


class PreviousOptions(dict[str, Any]):
    """The values that options() replaced. As a context, it holds the new ones for one thread."""

    def __init__(self, changes: Mapping[str, Any], for_block: bool) -> None:
        super().__init__({name: getattr(settings, name) for name in changes})
        self._changes = changes
        self._applied = not for_block  # other threads must not see a block's, even for a moment
        if self._applied:
            _set(changes)

    def __enter__(self) -> PreviousOptions:
        if self._applied:
            _set(self)
            self._applied = False
        self._outer = _in_blocks.get()
        _in_blocks.set({**self._outer, **self._changes})
        return self

    def __exit__(self, *exception: object) -> None:
        others = {k: v for k, v in _in_blocks.get().items() if k not in self._changes}
        _in_blocks.set({**self._outer, **others})

    def __repr__(self) -> str:
        # R returns these invisibly: a cell that ends in options(...) should show nothing.
        return ""


class _CurrentOptions(PreviousOptions):
    """Every setting, shown as a dict."""

    def __init__(self) -> None:
        super().__init__({name: getattr(settings, name) for name in vars(_PROCESS)}, True)

    __repr__ = dict.__repr__


def _checked(name: str, value: Any) -> Any:
    if name in _RANGES:
        return int(checks.number(name, value, *_RANGES[name], closed=True))
    if name == "show_signif_stars":
        return bool(value)
    pair = list(value.values()) if isinstance(value, Mapping) else value
    if isinstance(pair, str) or not isinstance(pair, Sequence) or len(pair) != 2:
        raise GlmkitError(
            "'contrasts' takes two names, for unordered and for ordered factors, such as "
            f'["contr.sum", "contr.poly"], not {value!r}.'
        )
    names = (str(getattr(item, "__name__", item)).replace("_", ".") for item in pair)
    return tuple(checks.choice("contrasts", name, CODINGS) for name in names)


@public
def options(previous: Mapping[str, Any] | None = None, /, **changes: Any) -> PreviousOptions:
    """Set how results print and how factors are coded, for good or for a `with` block.

    A plain call sets them for the whole process, and a `with` block for its own thread alone.

    Parameters
    ----------
    previous : dict, optional
        What an earlier call returned, to put those values back.
    **changes
        Any of `digits` (7), `show_signif_stars` (True), `scipen` (0), `width` (80) and
        `contrasts` (``["contr.treatment", "contr.poly"]``).

    Returns
    -------
    dict
        The values that were replaced; with no arguments, all the current values.

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> with options(digits=3):
    ...     print(coef(m))
    (Intercept)        Temp
         15.043      -0.232
    """
    wanted = {**(previous or {}), **changes}
    if not wanted:
        return _CurrentOptions()
    wanted = full_names("options", wanted, vars(_PROCESS))
    checked = {name: _checked(name, value) for name, value in wanted.items()}
    return PreviousOptions(checked, _opens_block(caller()))


def fewer_digits(by: int) -> int:
    """The digits of a printed report: some fewer than the option, and at least three."""
    return max(3, settings.digits - by)
