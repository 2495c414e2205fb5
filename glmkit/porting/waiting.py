"""What the statements that were left would have changed, and so what must wait for them."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from glmkit.formulas.syntax import Call, Name, Node, Operation, Text, walk
from glmkit.porting.code import Code, Left
from glmkit.porting.names import root_of

DRAWS = {
    *("runif", "rnorm", "rlnorm", "rexp", "rgamma", "rchisq", "rt", "rbeta", "rbinom", "rpois"),
    *("rnbinom", "rnegbin", "mvrnorm", "sample", "simulate", "jitter", "qresid", "cv.glm"),
    *("cv_glm", "qres.binom", "sample_n", "sample_frac", "slice_sample"),
}
NEVER = {"system", "system2", "shell", "unlink", "file.remove", "setwd", "install.packages"}
NEVER |= {"download.file"}
_WRITERS = re.compile(r"(?:^|::)(?:write|save|cat$|download)")
# After one of these nothing can be relied on, since it may have changed any name or any fit.
CHANGES_ALL = {"source", "load", "attach", "assign", "eval", "list2env", "RNGkind", "sys.source"}


def _column_of(target: Node) -> str | None:
    """y, in d$y, d[["y"]], d$y[i] or levels(d$y). None if more than one column may change."""
    match target:
        case Operation("$", (Name(), Name(column))):
            return column
        case Call("[[", (Name(), Text(column))) | Call("[", (Name(), *_, Text(column))):
            return column
        case Call(operands=(Call() | Operation() as inner, *_)):
            return _column_of(inner)
    return None


def draws_in(code: Code) -> bool:
    """Whether it may draw random numbers, as any of the lesson's own functions may."""
    return any(getattr(x, "id", "") in DRAWS or hasattr(x, "tried") for x in ast.walk(code.node))


@dataclass
class Waiting:
    """Each entry is the line that is waited for."""

    variables: dict[str, int] = field(default_factory=dict)
    functions: dict[str, int] = field(default_factory=dict)
    columns: dict[str, dict[str, int]] = field(default_factory=dict)
    files: dict[str, int] = field(default_factory=dict)
    everything: int | None = None
    fits: int | None = None  # after a change of the contrasts
    stream: int | None = None
    plot: int | None = None
    is_seeded: bool = False

    @staticmethod
    def _on(line: int | None, what: str) -> None:
        if line is not None:
            raise Left(f"waits for line {line}, which {what}", line)

    def check_all(self) -> None:
        self._on(self.everything, "may change anything")

    def check_fits(self) -> None:
        self._on(self.fits, "sets R's options")

    def check_stream(self) -> None:
        self._on(self.stream if self.is_seeded else None, "may have drawn random numbers")

    def check_file(self, path: str) -> None:
        if line := self.files.get(os.path.normpath(path)):
            raise Left(f"line {line} writes {path}, and porting writes no file")

    def check_plot(self) -> None:
        self._on(self.plot, "draws the plot")

    def check_function(self, name: str) -> None:
        self._on(self.functions.get(name), f"defines {name}()")

    def check_variable(self, name: str, in_part: bool = False) -> None:
        self._on(self.variables.get(name), f"sets {name}")
        if not in_part:
            self.check_columns(name, list(self.columns.get(name, ())))

    def check_columns(self, name: str, used: Collection[str]) -> None:
        for column, line in self.columns.get(name, {}).items():
            if column in used:
                self._on(line, f"sets {name}${column}")

    def without_columns_of(self, name: str) -> Waiting:
        """For one who sets a column of a frame, and reads no other."""
        return replace(self, columns={k: x for k, x in self.columns.items() if k != name})

    def renew(self, name: str) -> None:
        """It has a new value, which owes nothing to a line that was left."""
        for table in (self.variables, self.functions, self.columns):
            table.pop(name, None)

    def hold_files(self, node: Node, line: int) -> None:
        """Those that a statement writes, whether or not it is ported."""
        for call in (x for x in walk(node) if isinstance(x, Call) and _WRITERS.search(x.function)):
            paths = (x.value for x in call.operands if isinstance(x, Text))
            self.files |= dict.fromkeys(map(os.path.normpath, paths), line)

    def hold(self, targets: Iterable[Node], line: int) -> None:
        for target in targets:
            column = _column_of(target)
            if column is None:
                self.variables[root_of(target)] = line
            else:
                self.columns.setdefault(root_of(target), {})[column] = line
