"""The error and warning classes, and help with wording a message."""

from __future__ import annotations

import contextlib
import difflib
import functools
import os
import traceback
from collections.abc import Iterable

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
OUR_FILES = _PACKAGE, functools.__file__, contextlib.__file__


class GlmkitError(ValueError):
    """Bad input. The message names the variable, the value and the cure.

    Examples
    --------
    >>> glm("TD ~ temp", family=binomial, data=datasets.load("challenger"))
    Traceback (most recent call last):
    glmkit.base.errors.GlmkitError: object 'temp' not found. Did you mean 'Temp'? ...
    """

    def _render_traceback_(self) -> list[str]:
        """IPython's way to show an error: here the user's lines and the message, without ours."""
        frames = traceback.extract_tb(self.__traceback__)
        while frames and frames[0].name == "run_code":  # the notebook's own call of the cell
            del frames[0]
        theirs = [frame for frame in frames if not frame.filename.startswith(OUR_FILES)]
        lines = [line.rstrip("\n") for line in traceback.format_list(theirs)]
        return ["Traceback (most recent call last):", *lines, f"{type(self).__name__}: {self}"]


class GlmkitWarning(UserWarning):
    """A warning from glmkit, in R's words where R has them.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=GlmkitWarning):
    ...     m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"), maxit=1)
    """


class SeparationWarning(GlmkitWarning):
    """Some maximum likelihood estimates are infinite.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=SeparationWarning):
    ...     m = glm("y ~ x", family=poisson, data={"y": [3, 5, 0, 0], "x": [0, 0, 1, 1]})
    >>> m.infinite
    {'x': -inf}
    """


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known name, or nothing where none is near."""
    folded = {name.strip().casefold(): name for name in known}
    key = word.strip().casefold()[:200]
    near = difflib.get_close_matches(key, folded, n=1)
    near = near or [name for name in folded if len(key) > 1 and name.startswith(key)]
    return f" Did you mean {folded[near[0]]!r}?" if near else ""


def listing(items: Iterable[object], most: int = 6) -> str:
    """Join items with commas, cutting a long list short."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def quoted(items: Iterable[object], most: int = 6) -> str:
    """A listing of names, each in quotes so that stray spaces show."""
    return listing((repr(str(item)) for item in items), most)
