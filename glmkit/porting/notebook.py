"""A ported lesson as cells, and so as a notebook or a script."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from glmkit.base.errors import GlmkitError
from glmkit.porting.documents import Chunk
from glmkit.porting.lesson import Statement
from glmkit.porting.trial import SECONDS
from glmkit.porting.writing import as_comments, one_line


class Cell(NamedTuple):
    kind: str  # "code", "markdown" or "raw"
    text: str
    is_run: bool = True


def _own_comments(text: str) -> list[str]:
    lines = (one_line(line.strip()) for line in text.splitlines())
    return [line for line in lines if not line or line.startswith("#")]


def text_of(statement: Statement) -> str:
    """Its Python under its comments or, if it is left, its R under the reason."""
    lines = [x for x in _own_comments(statement.above) if not x.lstrip("# ").startswith("python:")]
    if statement.python is None:
        return "\n".join(
            [
                *lines,
                as_comments(f"TODO (line {statement.line}): {statement.reason}\n{statement.r}"),
            ]
        )
    if statement.difference:
        lines.append(
            as_comments(f"TODO (line {statement.line}), differs from R: {statement.difference}")
        )
    if statement.notes and statement.python:
        lines.append(
            as_comments(f"Left out, for looks alone: {', '.join(dict.fromkeys(statement.notes))}")
        )
    lines += [x for x in statement.inside if x not in statement.python]
    beside = "".join(_own_comments(statement.beside))
    is_short = "\n" not in statement.python and statement.python
    lines += (
        [f"{statement.python}  {beside}".rstrip()]
        if is_short
        else filter(None, [beside, statement.python])
    )
    return "\n".join(lines)


def _code_cells(chunk: Chunk) -> Iterator[Cell]:
    """A cell ends with each value that is shown, and a plot shares one with its additions."""
    parts: list[str] = []
    statements = chunk.statements
    for statement, following in zip_longest(statements, statements[1:]):
        is_apart = chunk.is_run and not statement.is_run  # as when it writes a file
        if is_apart and any(parts):
            yield Cell("code", "\n".join(filter(None, parts)))
            parts = []
        parts.append(("\n" if parts and statement.above else "") + text_of(statement))
        ends_plot = (statement.draws or statement.adds) and not (
            following and (following.adds or following.shares_figure)
        )
        if is_apart or (statement.python and statement.shows) or ends_plot:
            yield Cell("code", "\n".join(filter(None, parts)), statement.is_run)
            parts = []
    if text := "\n".join(filter(None, [*parts, *_own_comments(chunk.closing)])).strip("\n"):
        yield Cell("code", text, chunk.is_run)


def _printing(chunk: Chunk) -> Chunk:
    """A script shows only what it prints."""
    statements = [replace(x, python=x.in_script) for x in chunk.statements]
    return replace(chunk, statements=statements)


def cells_of(chunks: Sequence[Chunk], imports: str, for_script: bool = False) -> list[Cell]:
    cells, prose = list[Cell](), ""
    needed: list[str] = []  # by later cells, as when the prose is first to name a data set
    for chunk in [*chunks, Chunk("raw", "")]:
        if chunk.kind in ("markdown", "inline"):
            prose += chunk.text
            needed += filter(None, (x.in_prose for x in chunk.statements))
            continue
        cells += [Cell("markdown", prose.strip("\n"))] if prose.strip() else []
        cells += [Cell("code", "\n".join(needed))] if needed else []
        needed.clear()
        prose = ""
        if chunk.kind == "r":
            cells += _code_cells(_printing(chunk) if for_script else chunk)
        elif chunk.text.strip():
            cells.append(
                Cell("raw" if chunk.kind == "raw" else "code", chunk.text.strip("\n"), chunk.is_run)
            )
    first = next((j for j, cell in enumerate(cells) if cell.kind == "code"), len(cells))
    return [*cells[:first], Cell("code", imports), *cells[first:]]


def script_of(cells: Sequence[Cell]) -> str:
    """What is not to be run becomes comments, but for the lines that write files."""
    is_code = [cell.kind == "code" and (cell.is_run or ".to_csv(" in cell.text) for cell in cells]
    return (
        "\n\n".join(
            cell.text if code else as_comments(cell.text)
            for cell, code in zip(cells, is_code, strict=True)
        )
        + "\n"
    )


def notebook_of(cells: Sequence[Cell], folder: Path) -> tuple[str, list[str]]:
    """It is run afresh in a kernel, from the lesson's folder. Any errors come with it."""
    try:
        import nbformat
        from nbclient import NotebookClient
    except ImportError:
        raise GlmkitError('A notebook needs an extra: pip install "glmkit[port]".') from None
    makers = {
        "code": nbformat.v4.new_code_cell,
        "markdown": nbformat.v4.new_markdown_cell,
        "raw": nbformat.v4.new_raw_cell,
    }
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    book = nbformat.v4.new_notebook(metadata={"kernelspec": kernel})
    for cell in cells:
        tags = {} if cell.is_run else {"tags": ["skip-execution"]}
        book.cells.append(makers[cell.kind](cell.text, metadata=tags))
    client = NotebookClient(
        book,
        timeout=2 * SECONDS,
        allow_errors=True,
        record_timing=False,
        resources={"metadata": {"path": str(folder)}},
    )
    client.km = client.create_kernel_manager()
    client.km.transport = "ipc" if os.name == "posix" else "tcp"
    client.execute(env={name: value for name, value in os.environ.items() if name != "MPLBACKEND"})
    errors = [
        f"cell {j}: {output.ename}: {output.evalue}"
        for j, cell in enumerate(book.cells, 1)
        for output in cell.get("outputs", ())
        if output.output_type == "error"
    ]
    return str(nbformat.writes(book)), errors
