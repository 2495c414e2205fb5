"""`glmkit port`, and the notebook's %%port."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from glmkit.base.errors import GlmkitError
from glmkit.porting.documents import chunks_of, read_lesson
from glmkit.porting.names import BRINGS
from glmkit.porting.notebook import cells_of
from glmkit.porting.result import Port, ported, refuse_output


def port_file(path: Path, check: bool | None) -> Port:
    return ported(
        chunks_of(read_lesson(path), path.suffix), path.name, path.resolve().parent, check
    )


def _output_for(lesson: Path, given: Path | None, several: bool) -> Path:
    is_file = given is not None and given.suffix in (".py", ".ipynb")
    if given is not None and given.suffix.lower() in (".r", ".rmd", ".qmd", ".md", ".html"):
        raise GlmkitError(f"The output must be a .ipynb or .py file, or a folder, not {given}.")
    if is_file and several:
        raise GlmkitError(f"Several lessons need a folder for their output, not {given}.")
    if given is not None and is_file:
        return given
    stem = f"{lesson.stem}-python" if lesson.suffix == ".ipynb" and given is None else lesson.stem
    return (given or lesson.parent) / f"{stem}.ipynb"


def main(arguments: Sequence[str] | None = None) -> int:
    """0 if nothing is left and nothing differs, 1 if something is, and 2 after an error."""
    parser = argparse.ArgumentParser(prog="glmkit")
    command = parser.add_subparsers(required=True).add_parser(
        "port", help="port R lessons to Python"
    )
    command.add_argument("lessons", nargs="+", type=Path, help=".R, .Rmd, .qmd or .ipynb files")
    command.add_argument("-o", "--output", type=Path, help="a .ipynb or .py file, or a folder")
    command.add_argument("--no-check", action="store_true", help="do not compare with R")
    command.add_argument("--force", action="store_true", help="replace an existing output")
    given = parser.parse_args(arguments)
    status, several = 0, len(given.lessons) > 1
    for lesson in tqdm(
        given.lessons, unit="lesson", leave=False, disable=None if several else True
    ):
        try:
            output = _output_for(lesson, given.output, several)
            if output.resolve() == lesson.resolve():
                raise GlmkitError(f"{output} is the lesson itself. Choose another name.")
            refuse_output(output, given.force)
            result = port_file(lesson, False if given.no_check else None)
            result.write(output, given.force)
        except (GlmkitError, OSError) as error:
            tqdm.write(f"{lesson}: {error}", file=sys.stderr)
            status = 2
        else:
            tqdm.write(f"{result!r}\nWrote {output}")
            status = max(status, int(bool(result.left or result.differing or result.errors)))
    return status


def _has_run(line: str, variables: dict[str, Any]) -> bool:
    """Whether a notebook has all that one of our import lines would bring."""
    brought: dict[str, Any] = {}
    exec(line, brought)
    return all(name in variables for name in brought if name[0] != "_")


def port_cell(shell: Any, text: str) -> None:
    """The cell's text becomes its Python."""
    own = {
        name: value
        for name, value in shell.user_ns.items()
        if name not in shell.user_ns_hidden
        and name[0] != "_"
        and not callable(value)
        and not isinstance(value, type(sys))
    }
    chunks = chunks_of(text, ".R")
    result = ported(chunks, "The cell", Path.cwd(), False, own, BRINGS["tidyverse"].split()[::-1])
    lines = result.imports.splitlines()
    imports = [x for x in lines if "import " in x and not _has_run(x, shell.user_ns)]
    cells = cells_of(chunks, "\n".join(imports))
    shell.set_next_input("\n\n".join(cell.text for cell in cells if cell.text), replace=True)
    print(repr(result))
