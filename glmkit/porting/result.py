"""A whole lesson, from its file to its tally."""

from __future__ import annotations

import ast
import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.porting import checking, r_process, trial
from glmkit.porting.documents import Chunk
from glmkit.porting.lesson import Porter, Statement, statements_of
from glmkit.porting.notebook import Cell, cells_of, notebook_of, script_of
from glmkit.porting.writing import imports_of
from glmkit.printing.numbers import format_number

_MOST_SHOWN = 70  # letters of a statement
_SHOW_PLOTS = Cell("code", "import matplotlib.pyplot as plt\n\nplt.show()")


@dataclass(repr=False)
class Port:
    """The result of `port`."""

    name: str
    statements: list[Statement]
    imports: str
    _chunks: list[Chunk]
    _folder: Path
    _files: list[str]
    _checked: str
    errors: Sequence[str] = ()  # of the notebook, once it has been written

    @property
    def left(self) -> list[Statement]:
        return [x for x in self.statements if x.python is None]

    @property
    def differing(self) -> list[Statement]:
        return [x for x in self.statements if x.difference]

    def __repr__(self) -> str:
        count = len(self.statements)
        lines = [
            f"{self.name}: {count - len(self.left)} of {count} statements ported; {self._checked}."
        ]
        held = Counter(x.waits_for for x in self.left)
        causes = sorted((x for x in self.left if x.waits_for is None), key=lambda x: -held[x.line])
        lines += ["Left to do by hand:"] if causes else []
        for each in causes:
            waiting = f" ({held[each.line]} more wait for it)" if held[each.line] else ""
            lines += [
                f"  line {each.line}: {each.r.splitlines()[0][:_MOST_SHOWN]}",
                f"    {each.reason}{waiting}",
            ]
        lines += ["Differ from R:"] if self.differing else []
        lines += [
            f"  line {x.line}: {x.difference.partition('. R shows')[0]}" for x in self.differing
        ]
        lines += [f"The notebook fails in {error}" for error in self.errors]
        return "\n".join(lines)

    def write(self, path: str | Path, force: bool = False) -> None:
        """Write a notebook, which is run first; or a script, if the name ends in ".py".

        The data that the lesson reads are copied beside it. A file is replaced only with `force`.
        """
        path = Path(path)
        refuse_output(path, force)
        cells = cells_of(self._chunks, self.imports, for_script=path.suffix == ".py")
        if path.suffix == ".py":
            cells += [_SHOW_PLOTS] if any(x.draws for x in self.statements) else []
            text = script_of(cells)
        else:
            text, self.errors = notebook_of(cells, self._folder)
        path.parent.mkdir(parents=True, exist_ok=True)
        checking.copy_files(self._files, self._folder, path.parent)
        path.write_text(text, encoding="utf-8")


def refuse_output(path: Path, force: bool) -> None:
    if path.suffix not in (".py", ".ipynb"):
        raise GlmkitError(f"The output must end in .ipynb or .py, and it is {path}.")
    if path.exists() and not force:
        raise GlmkitError(f"{path} exists. Choose another name, or replace it by force.")


def _in_prose(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if isinstance(value, str):
        return value
    return "NA" if pd.isna(value) else format_number(round(float(value), 7))


def _inline_text(porter: Porter, chunk: Chunk) -> str:
    """As knitr writes a value into prose."""
    statement = chunk.statements[-1] if chunk.statements else None
    if statement is None or statement.python is None or not statement.shows:
        return f"**TODO** `{chunk.text}`" if statement and statement.python is None else ""
    value = porter.namespace["_"]
    values = (
        [value] if isinstance(value, str) else np.ravel(np.asarray(value, dtype=object)).tolist()
    )
    return ", ".join(map(_in_prose, values))


def _reserve_names(porter: Porter, chunk: Chunk) -> None:
    """A chunk of Python is the teacher's own, so no variable of R's may take its names."""
    with contextlib.suppress(SyntaxError):
        names = {
            x.id
            for x in ast.walk(ast.parse(chunk.text))
            if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store)
        }
        porter.t.spellings.taken |= names


def ported(
    chunks: list[Chunk],
    name: str,
    folder: Path,
    check: bool | None,
    variables: dict[str, Any] | None = None,
    packages: Sequence[str] = (),
) -> Port:
    if check and not r_process.is_at_hand():
        raise GlmkitError("check=True needs R, and Rscript was not found.")
    for chunk in (x for x in chunks if x.kind in ("r", "inline")):
        chunk.statements = list(statements_of(chunk))
        for statement in chunk.statements:
            statement.is_run = chunk.is_run
    statements = [x for chunk in chunks for x in chunk.statements]
    with contextlib.chdir(folder):
        with trial.apart():
            porter = Porter(statements, variables)
            porter.t.packages = list(packages)
            for chunk in (x for x in chunks if x.kind == "python"):
                _reserve_names(porter, chunk)
            for chunk in chunks:
                for statement in chunk.statements:
                    porter.port(statement)
                if chunk.kind == "inline":
                    chunk.text = _inline_text(porter, chunk)
            for statement in statements:
                porter.write(statement)
        files = sorted(porter.t.files)
        if check is False or not r_process.is_at_hand():
            checked = "not checked against R" + ("" if check is False else ", which was not found")
        else:
            compared = checking.check(statements, files)
            differing = sum(bool(x.difference) for x in statements)
            checked = f"{compared} checked against R, of which {differing} differ"
    imports = imports_of((x.python or "" for x in statements), porter.t.from_plotnine)
    return Port(name, statements, imports, chunks, folder, files, checked)
