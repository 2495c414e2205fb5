"""The objects in a file that R saved: the package rdata parses them, and this reads its tree."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.printing.numbers import format_numbers

_KINDS = {
    "CLO": "a function",
    "BUILTIN": "a function",
    "LANG": "a formula or a call",
    "VEC": "a list",
}
_LATIN1, _UTF8 = 1 << 2, 1 << 3  # the marks on a string
_NA_PAYLOAD = 1954  # the low word of R's NA, by which it differs from NaN
_LONGEST_SEQUENCE = 100_000_000  # R saves 1:n in a few bytes, whatever n is
_UNCOMPRESSED = (b"X\n", b"B\n", b"RDX", b"RDB")
_END_OF_LIST = b"\x00\x00\x00\xfe"
_ZSTD = b"\x28\xb5\x2f\xfd"


@dataclass(frozen=True, eq=False)
class Saved:
    """One object. R's short forms (ALTREP) are written out here, as rdata gets some wrong."""

    node: Any
    encoding: str  # of text that has no mark

    def _inner(self, node: Any) -> Saved:
        is_reference = node.info.type.name == "REF"
        return Saved(node.referenced_object if is_reference else node, self.encoding)

    @cached_property
    def _short_form(self) -> str:
        if self.node.info.type.name != "ALTREP":
            return ""
        return str(self._inner(self._inner(self.node.value[0].value[0]).node.value).text())

    @property
    def _is_wrapper(self) -> bool:
        return self._short_form.startswith("wrap_")

    @property
    def _state(self) -> Saved:
        return self._inner(self.node.value[1])

    @property
    def _wrapped(self) -> Saved:
        return self._inner(self._state.node.value[0])

    @property
    def kind(self) -> str:
        if self._is_wrapper:
            return self._wrapped.kind
        return self._short_form or str(self.node.info.type.name)

    @property
    def is_null(self) -> bool:
        return self.kind in ("NIL", "NILVALUE")

    def text(self) -> str | float:
        """Of one string. R reads Latin-1 as Windows-1252, and shows a byte of no text as \\xe9."""
        if self.node.value is None:
            return np.nan
        marks = self.node.info.gp
        encoding = "UTF-8" if marks & _UTF8 else "cp1252" if marks & _LATIN1 else self.encoding
        return str(self.node.value.decode(encoding, "backslashreplace"))

    def pairs(self) -> Iterator[tuple[str, Saved]]:
        """The names and items of a pairlist, such as a workspace or an object's attributes."""
        rest = self
        while rest.kind == "LIST":
            item, tail = rest.node.value
            yield str(self._inner(self._inner(rest.node.tag).node.value).text()), self._inner(item)
            rest = self._inner(tail)

    def items(self) -> list[Saved]:
        """Of a list, or of a vector of strings."""
        if self._is_wrapper:
            return self._wrapped.items()
        return [self._inner(item) for item in self.node.value]

    @cached_property
    def attributes(self) -> dict[str, Saved]:
        listed = self.node.value[2] if self._short_form else self.node.attributes
        return {} if listed is None else dict(self._inner(listed).pairs())

    def attribute(self, key: str) -> list[Any]:
        """The values of an attribute, which are none if it is absent."""
        found = self.attributes.get(key)
        return [] if found is None else found.cells(f"The attribute {key!r}").tolist()

    def doubles(self) -> Array:
        """With the very bits that were saved, and NaN for a missing integer."""
        if self._is_wrapper:
            return self._wrapped.doubles()
        if not self._short_form:
            return np.ma.masked_array(self.node.value, dtype=float).filled(np.nan)
        length, start, step = self._state.doubles()
        if length > _LONGEST_SEQUENCE:
            raise GlmkitError(f"The file holds a sequence of {length:,.0f} numbers: too many.")
        return np.asarray(start + step * np.arange(int(length)))

    def _numbers_as_text(self) -> Array:
        """as.character(x) is saved as x, with the option scipen of the time."""
        source, scipen = map(self._inner, self._state.node.value)
        numbers = source.doubles()
        if source.kind in ("INT", "compact_intseq"):
            return np.array([np.nan if np.isnan(x) else f"{x:.0f}" for x in numbers], dtype=object)
        penalty = int(scipen.doubles()[0])
        texts = np.array([format_numbers([x], 15, scipen=penalty)[0] for x in numbers], object)
        texts[np.isnan(numbers)] = "NaN"
        texts[np.isnan(numbers) & (numbers.view(np.uint64) % 2**32 == _NA_PAYLOAD)] = np.nan
        return texts

    def cells(self, name: str) -> Any:
        """The values of a vector, whatever its class."""
        if self._is_wrapper:
            return self._wrapped.cells(name)
        kind = self.kind
        if kind == "STR":
            return np.array([item.text() for item in self.items()], dtype=object)
        if kind == "deferred_string":
            return self._numbers_as_text()
        if kind not in ("LGL", "INT", "REAL", "compact_intseq", "compact_realseq"):
            what = _KINDS.get(kind, f"an object of type {kind}")
            raise GlmkitError(f"{name} is {what}, which cannot be read. In R, save the data alone.")
        numbers = self.doubles()
        gaps = np.isnan(numbers)
        numbers = np.where(gaps, np.nan, numbers)  # R's NA is a signalling NaN
        if kind == "LGL":
            return pd.array(numbers, dtype="boolean") if gaps.any() else numbers.astype(bool)
        is_whole = kind in ("INT", "compact_intseq") and not gaps.any()
        return numbers.astype(np.int64) if is_whole else numbers


def _content(file: Any) -> bytes:
    if isinstance(file, str) and file.startswith(("http://", "https://")):
        from urllib.request import urlopen  # slow to import

        with urlopen(file) as response:
            return bytes(response.read())
    if isinstance(file, str | os.PathLike):
        return Path(file).expanduser().read_bytes()
    if not hasattr(file, "read") or hasattr(file, "encoding"):
        given = type(file).__name__
        raise GlmkitError(f"'file' must be a path, a URL or a file of bytes, not a {given}.")
    return bytes(file.read())


def _parsed(content: bytes) -> Any:
    from rdata.parser import parse_data

    with warnings.catch_warnings(action="ignore"):  # about the file's suffix
        return parse_data(content, expand_altrep=False)


def _is_cut_short(content: bytes) -> bool:
    """rdata lets the last vector end early. If it is whole, one more byte is left over."""
    if not content.startswith(_UNCOMPRESSED) or content.endswith(_END_OF_LIST):
        return False  # compression has checks of its own
    try:
        _parsed(content + b"\0")
    except AssertionError:
        return False
    return __debug__  # without assertions, rdata does not look for what is left over


@contextmanager
def opened(file: Any) -> Iterator[Saved]:
    """The file's object. Whatever goes wrong in reading it is put down to the file."""
    try:
        import rdata  # noqa: F401
    except ImportError:
        raise GlmkitError(
            'Reading R\'s files needs an extra: pip install "glmkit[rdata]".'
        ) from None
    content = _content(file)
    if content.startswith(_ZSTD):
        raise GlmkitError('The file is compressed by zstd. In R, save it with compress = "xz".')
    try:
        parsed = _parsed(content)
        if _is_cut_short(content):
            raise EOFError("it is cut short")
        yield Saved(parsed.object, parsed.extra.encoding or "UTF-8")
    except GlmkitError:
        raise
    except Exception as error:  # a damaged file can make the parser fail in any way
        raise GlmkitError(
            "The file is damaged, is not data saved by R, or holds a fitted model or a function "
            f"({type(error).__name__}: {error}). Use another copy or, in R, save the data alone."
        ) from None
