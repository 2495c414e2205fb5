"""A lesson's file as prose and chunks of code."""

from __future__ import annotations

import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from glmkit.base.errors import GlmkitError

INLINE = re.compile(r"(?<!`)`(?:r|\{r\}) +([^`]+)`(?!`)")
_FENCE = re.compile(
    r"(?P<indent>[ \t>]*)(?P<ticks>`{3,})\s*(?:\{(?P<language>\w+)(?P<options>.*)\})?"
)
_NOT_RUN = re.compile(
    r"\beval\s*=\s*F(?:ALSE)?\b|^\s*#\|\s*eval:\s*(?:false|FALSE|no)", re.MULTILINE
)
_OPTION_LINE = re.compile(r"^[ \t]*#\|.*$", re.MULTILINE)
_QUARTO_BOX = re.compile(r"^:::.*$", re.MULTILINE)
_HEADER = re.compile(r"\A---\s*\n(.*?)\n(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)


@dataclass
class Chunk:
    kind: str  # "r", "python", "markdown", "raw", or "inline" for R's value in the prose
    text: str
    line: int = 1
    is_run: bool = True
    statements: list[Any] = field(default_factory=list)
    closing: str = ""  # the comments after the last statement


def _title(header: str) -> str:
    found = dict(re.findall(r"(?m)^(title|subtitle|author):\s*['\"]?(.*?)['\"]?\s*$", header))
    marks = {"title": "# ", "subtitle": "## ", "author": ""}
    return "\n\n".join(mark + found[key] for key, mark in marks.items() if found.get(key))


def _prose(text: str, line: int) -> Iterator[Chunk]:
    """With its inline values as chunks of their own, but not those in a block that is quoted."""
    for j, part in enumerate(re.split(r"(?ms)(^[ \t]*```.*?^[ \t]*```+[ \t]*$)", text)):
        for k, piece in enumerate([part] if j % 2 else INLINE.split(part)):
            words = piece if j % 2 else _QUARTO_BOX.sub("", piece)
            yield Chunk("inline" if k % 2 else "markdown", words, line)
            line += piece.count("\n")


def _of_markdown(text: str) -> Iterator[Chunk]:
    lines, start = text.split("\n"), 0
    if header := _HEADER.match(text):
        start = header[0].count("\n") + 1
        yield from _prose(_title(header[1]) + "\n", 1)
    place = start
    while place < len(lines):
        fence = _FENCE.match(lines[place])
        place += 1
        if not fence:
            continue
        closing = re.compile(rf"[ \t>]*{fence['ticks']}`*\s*")
        end = next((j for j in range(place, len(lines)) if closing.fullmatch(lines[j])), len(lines))
        language = (fence["language"] or "").lower()
        if language in ("r", "python"):
            yield from _prose("\n".join(lines[start : place - 1]), start + 1)
            code = textwrap.dedent("\n".join(lines[place:end]))
            is_run = not _NOT_RUN.search(
                f"{fence['options']}\n" + "\n".join(_OPTION_LINE.findall(code))
            )
            yield Chunk(language, _OPTION_LINE.sub("", code), place + 1, is_run)
            start = end + 1
        place = end + 1
    yield from _prose("\n".join(lines[start:]), start + 1)


def _of_notebook(text: str) -> Iterator[Chunk]:
    """Lines are counted through the cells."""
    try:
        book = json.loads(text)
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in book["cells"]]
        language = book.get("metadata", {}).get("kernelspec", {}).get("language", "R")
    except (ValueError, KeyError, TypeError) as error:
        raise GlmkitError(f"The file is no Jupyter notebook: {error!r}.") from None
    if language.lower() != "r":
        raise GlmkitError(f"The notebook's language is {language}, and only R is ported.")
    line = 1
    for kind, source in cells:
        yield Chunk(
            "r" if kind == "code" else kind, source + "\n\n" if kind == "markdown" else source, line
        )
        line += source.count("\n") + 1


def chunks_of(text: str, suffix: str) -> list[Chunk]:
    text, suffix = text.replace("\r\n", "\n"), suffix.lower()
    if suffix in (".rmd", ".qmd"):
        return list(_of_markdown(text))
    if suffix == ".ipynb":
        return list(_of_notebook(text))
    if suffix != ".r":
        raise GlmkitError(
            f"A lesson is an .R, .Rmd, .qmd or .ipynb file, not {suffix or 'one with no suffix'}."
        )
    return [Chunk("r", text)]


def read_lesson(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise GlmkitError(f"There is no file {path}.") from None
    except UnicodeDecodeError as error:
        raise GlmkitError(
            f"{path} is not text in UTF-8 ({error.reason}). Save it in that encoding."
        ) from None
