"""A file's lines, split into fields."""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from glmkit.base.errors import GlmkitError

_NO_SEPARATOR = "\x1f"  # a control character, so that pandas leaves each line whole
_END = "\x1e"  # a last line, which only an unclosed quote can swallow


class Record(NamedTuple):
    line: int  # from 1
    fields: list[str]


def lines_of(file: Any, text: str | None, encoding: str) -> list[str]:
    if (file is None) == (text is None):
        raise GlmkitError("Give either a 'file' or some 'text' to read.")
    if text is not None:
        whole = text if isinstance(text, str) else "\n".join(text)
        return re.split(r"\r\n|\r|\n", whole.removeprefix("\ufeff"))
    # An open text file decodes itself.
    codec = getattr(file, "encoding", None) or encoding.upper().removesuffix("-BOM") or "UTF-8"
    try:
        lines = pd.read_csv(
            file,
            sep=_NO_SEPARATOR,
            names=["line"],
            index_col=False,
            dtype=object,
            encoding=codec,
            quoting=csv.QUOTE_NONE,
            na_filter=False,
            skip_blank_lines=False,
        )
    except (UnicodeError, LookupError) as error:
        raise GlmkitError(
            f"The file is not text in the encoding {codec!r} ({error}). Name its encoding, as in "
            'fileEncoding="latin1", "cp1252" or "UTF-16". For a workbook use pd.read_excel.'
        ) from None
    return lines["line"].tolist()


@dataclass(frozen=True)
class Dialect:
    """How fields are written. An empty `sep` is any run of white space.

    The `second_quote` counts only around a whole field, so that an apostrophe stays text.
    """

    sep: str
    quote: str
    comment_char: str
    strip_white: bool
    second_quote: str = ""

    def __post_init__(self) -> None:
        for name in ("sep", "quote", "comment_char"):
            mark = getattr(self, name)
            if not isinstance(mark, str) or len(mark) > 1:
                cure = ' For any run of white space give sep="".' if name == "sep" else ""
                raise GlmkitError(f"'{name}' must be one character or \"\", not {mark!r}.{cure}")

    @property
    def _quoted(self) -> str:
        """The pattern of a quoted field."""
        mark, sep = re.escape(self.quote), re.escape(self.sep)
        inside = f"[^{mark}]|{mark}{mark}" if self.sep else rf"\\{mark}|[^{mark}]|{mark}{mark}"
        return rf"(?<![^\s{sep}]){mark}(?:{inside})*+{mark}" if self.quote else "(?!)"

    def _outside_quotes(self, pattern: str, replacement: str, text: str) -> str:
        return re.sub(f"(?m)({self._quoted})|{pattern}", lambda m: m[1] or replacement, text)

    def _with_one_quote(self, text: str) -> str:
        mark, sep = re.escape(self.second_quote), re.escape(self.sep)
        edge = rf"[^\n{sep}]" if self.sep else r"\S"
        field = rf"(?<!{edge}){mark}((?:\\{mark}|{mark}{mark}|[^{mark}\n])*+){mark}(?!{edge})"

        def requoted(found: re.Match[str]) -> str:
            if found[1]:
                return found[1]
            inside = re.sub(rf"[\\{mark}]{mark}", self.second_quote, found[2])
            return self.quote + inside.replace(self.quote, self.quote * 2) + self.quote

        return re.sub(f"({self._quoted})|{field}", requoted, text)

    def _regular(self, text: str) -> str:
        """The text without comments or idle spaces, as the csv module can split it."""
        quote, sep = self.quote, re.escape(self.sep)
        if self.second_quote and self.second_quote in text:
            text = self._with_one_quote(text)
        if self.comment_char and self.comment_char in text:
            text = self._outside_quotes(re.escape(self.comment_char) + ".*", "", text)
        if not self.sep:
            text = self._outside_quotes(r"^[ \t]+|[ \t]+$", "", text)
            text = self._outside_quotes(r"[ \t]+", "\t", text)
            return text.replace("\\" + quote, quote * 2) if quote else text
        if self.strip_white:
            blank = rf"[^\S\n{sep}]+"
            return self._outside_quotes(rf"(?<![^\n{sep}]){blank}|{blank}(?![^\n{sep}])", "", text)
        if quote and self.sep != " " and f"{self.sep} " in text:  # spaces may lead a quoted field
            pattern = rf"(?<![^\n{sep}])( *)({self._quoted})"
            return re.sub(pattern, lambda m: quote + m[1] + m[2][1:], text)
        return text

    def records(self, lines: list[str], skipped: int) -> Iterator[Record]:
        """The lines that are not blank, as fields."""
        text = self._regular("\n".join(lines))
        csv.field_size_limit(max(csv.field_size_limit(), len(text) + len(_END) + 1))
        regular = text.split("\n")
        reader = csv.reader(
            itertools.chain((line + "\n" for line in regular), [_END]),
            delimiter=self.sep or "\t",
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
        )
        line = skipped + 1
        for fields in reader:
            if fields == [_END]:
                return
            if fields and fields[-1].endswith(_END):
                break
            if len(fields) > 1 or (fields and regular[line - skipped - 1].strip()):
                yield Record(line, fields)
            line = skipped + reader.line_num + 1
        raise GlmkitError(
            f"EOF within quoted string: a {self.quote} in line {line} is never closed. Mend the "
            'line, or give quote="" if the file quotes nothing.'
        )
