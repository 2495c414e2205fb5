"""The evaluator. It can call what its table lists, NumPy's ufuncs and the user's `env`: no more."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError, listing, quoted, suggestion
from glmkit.formulas import bases, contrasts, factors, functions, limits, operators, values
from glmkit.formulas.collation import collated
from glmkit.formulas.deparse import backticked, deparse
from glmkit.formulas.learning import Learner
from glmkit.formulas.syntax import Call, Member, Name, Node, Number, Operation, Sum, Text, Verbatim
from glmkit.formulas.table import Table, as_value, snapshot
from glmkit.formulas.values import Columns, Factor, Logical, Value
from glmkit.printing.options import CODINGS

_TRUE, _FALSE, _NA = (Logical(np.array([value])) for value in (1.0, 0.0, np.nan))
_CONSTANTS: dict[str, Any] = {
    "TRUE": _TRUE,
    "FALSE": _FALSE,
    "Inf": np.array([np.inf]),
    "NULL": None,
}
_DEFAULTS: dict[str, Value] = {"T": _TRUE, "F": _FALSE, "pi": np.array([np.pi])}
_SUBSTITUTES = {
    **dict.fromkeys(("s", "te", "lo", "rcs"), " For a smooth term use ns(x, df = 4)."),
    "unclass": " Use as.numeric() for a factor's codes.",
    "Q": " Put backticks around a name that has spaces.",
    "center": " Use scale(x, scale = FALSE).",
}


def _contrast_matrix(title: str, n: Value, base: Value | None = None) -> contrasts.Coding:
    levels = values.labels(n)
    if len(n) == 1 and not isinstance(n, Factor):
        levels = [str(j + 1) for j in range(int(min(values.scalar(n, "n"), limits.COLUMNS)))]
    return contrasts.named_coding(title, tuple(levels), _base(base))


def _base(base: Value | None) -> float | str:
    if isinstance(base, Factor):
        return values.labels(base)[0]
    return 1 if base is None else values.scalar(base, "base")


def _with_contrasts(
    learn: Learner,
    object: Value,
    contr: Any = None,
    how_many: Value | None = None,
    *,
    base: Value | None = None,
) -> Factor:
    """R's C(). The coding is made once the levels in use are known."""
    factor = factors.FUNCTIONS["as.factor"](learn, object)
    if contr is None and base is None and how_many is None:
        return factor
    if isinstance(contr, Factor):
        contr = values.labels(contr)[0]
    elif isinstance(contr, Columns):
        named = contr.names != Columns.numbered(contr.columns).names
        contr = contrasts.Coding(values.to_pandas(contr), contr.names if named else None)
    contr = ("poly" if factor.ordered else "treatment") if contr is None else contr
    count = None if how_many is None else max(1, int(values.scalar(how_many, "how.many")))
    return replace(factor, contrasts=partial(_chosen_coding, contr, count, base))


def _chosen_coding(
    contr: Any, count: int | None, base: Value | None, levels: tuple[str, ...]
) -> contrasts.Coding:
    if base is not None and isinstance(contr, str):
        names = levels if isinstance(base, Factor) else tuple(map(str, range(1, len(levels) + 1)))
        made = contrasts.named_coding(contrasts.coding_title(contr), names, _base(base))
    else:
        made = contrasts.completed(contrasts.coding_of(contr, levels, "C()"))
    return made.first(count) if count else made


_TABLE: dict[str, Callable[..., Any]] = {
    **functions.FUNCTIONS,
    **factors.FUNCTIONS,
    **bases.FUNCTIONS,
    **{title: partial(_contrast_matrix, title) for title in CODINGS},
    "C": _with_contrasts,
}


@cache
def _parameters(name: str) -> tuple[bool, list[inspect.Parameter]]:
    """Whether a function learns, and the parameters that R code can reach."""
    parameters = list(inspect.signature(_TABLE[name]).parameters.values())
    learns = parameters[0].name == "learn"
    return learns, parameters[learns:]


def _matched(
    name: str, names: tuple[str, ...], given: list[Any]
) -> tuple[list[Any], dict[str, Any]]:
    """R's matching of arguments: by name, whole or begun, and then by position."""
    parameters = _parameters(name)[1]
    known = [p.name for p in parameters if p.kind is not p.VAR_POSITIONAL]
    loose, named = [], {}
    for label, value in zip(names, given, strict=True):
        key = label.replace(".", "_")
        begun = [key] if key in known else [option for option in known if option.startswith(key)]
        if not label or name == "c":
            loose.append(value)
        elif len(begun) == 1 and begun[0] not in named:
            named[begun[0]] = value
        else:
            spelled = [option.replace("_", ".") for option in known]
            raise GlmkitError(f"unused argument {label!r}. {name}() takes {listing(spelled, 9)}.")
    positional = []
    for p in parameters:
        if p.kind is p.VAR_POSITIONAL:
            positional, loose = positional + [value for value in loose if value is not None], []
        elif p.kind is p.POSITIONAL_OR_KEYWORD:
            value = named.pop(p.name) if p.name in named else loose.pop(0) if loose else None
            if value is None and p.default is p.empty:
                raise GlmkitError(f'argument "{p.name}" is missing, with no default.')
            positional.append(p.default if value is None else value)
    if loose:
        raise GlmkitError(f"too many arguments. {name}() takes {listing(known, 9)}.")
    return positional, named


@dataclass
class Scope:
    """Where names are looked up: the table's columns, then the variables from outside it."""

    table: Table | None
    outside: Mapping[str, Any]
    state: dict[Hashable, Any]
    partial: bool = False
    fitted_columns: frozenset[str] | None = None  # set when replaying a fit on new data
    fitted_rows: int = -1
    warnings: list[str] = field(default_factory=list)

    def variable(self, node: Node) -> Value:
        """Evaluate a whole variable. An error inside it is given the variable's name."""
        try:
            value = self.value(node)
        except GlmkitError as error:
            if isinstance(node, Name):
                raise
            raise GlmkitError(f"In {deparse(node)[:200]}: {error}") from error.__cause__
        if not isinstance(value, np.ndarray | Logical | Factor | Columns):
            raise GlmkitError(f"{deparse(node)} is not a variable: it has no value for each row.")
        if isinstance(value, Factor) and value.text and self.partial and self._on_rows(node):
            return self._aligned(("text", node), value)
        return value

    def value(self, node: Node) -> Any:
        match node:
            case Name(name):
                return self._lookup(name)
            case Number(number):
                return np.array([number])
            case Text(word):
                return values.text(np.zeros(1, dtype=int), [word])
            case Verbatim(word):
                return _CONSTANTS.get(word, _NA)
            case Member(table, column):
                return self._member(table, column)
            case Sum(operands, signs):
                result = self._operand(operands[0])
                for sign, operand in zip(signs, operands[1:], strict=True):
                    result = operators.infix(sign, result, self._operand(operand))
                return result
            case Operation(operator, (operand,)):
                return operators.prefix(operator, self._operand(operand))
            case Operation(operator, (left, right)):
                if operator == "%in%" and self.partial and self._on_rows(right):
                    raise GlmkitError("over partitions, %in% needs a fixed set on its right.")
                return operators.infix(operator, self._operand(left), self._operand(right))
            case Call():
                return self._call(node)

    def _operand(self, node: Node) -> Value:
        value = self.value(node)
        if not isinstance(value, np.ndarray | Logical | Factor | Columns):
            raise GlmkitError(f"{deparse(node)} has no values to work on.")
        return value

    def _learner(self, key: Hashable, on_rows: bool = True) -> Learner:
        replaying = self.fitted_columns is not None
        return Learner(self.state, key, self.warnings, self.partial and on_rows, replaying)

    def _on_rows(self, node: Node) -> bool:
        """Whether an expression has a value for each row of the table."""
        if isinstance(node, Call) and node.function.split("::")[-1] in functions.SUMMARIES:
            return False
        if isinstance(node, Name):
            return self.table is not None and node.name in self.table.names
        return any(map(self._on_rows, getattr(node, "operands", ())))

    def _aligned(self, key: Hashable, factor: Factor) -> Factor:
        """Give labels the levels that they have in the fit's data as a whole."""
        learn = self._learner(key)
        if learn.replaying and (key, "levels") not in self.state:
            return factor
        seen = learn("levels", lambda: {(factor.text, factor.ordered, factor.levels): 1})
        text, ordered, levels = next(iter(seen))
        if len(seen) > 1:
            levels = _united([levels for _, _, levels in seen], text)
        aligned = factor.extending(levels)
        same = (aligned.text, aligned.ordered) == (text, ordered)
        return aligned if same else replace(aligned, text=text, ordered=ordered)

    def _lookup(self, name: str) -> Value:
        columns = self.table.names if self.table else []
        if self.table and name in columns and name not in self._fixed_names:
            value = self.table.column(name)
            return self._aligned(("column", name), value) if isinstance(value, Factor) else value
        if name in (self.fitted_columns or ()):
            raise GlmkitError(
                f"object {name!r} not found: newdata has no such column."
                + (suggestion(name, columns) or f" It has {quoted(columns)}.")
                + " Every column that the model uses must be there."
            )
        if name in self.outside:
            return self._from_outside(self.outside[name], name)
        if name in _DEFAULTS:
            return _DEFAULTS[name]
        have = f"The data has {quoted(columns, 12)}." if columns else "No data= was given."
        if len(columns) == 1 and any(mark in columns[0] for mark in ";\t"):
            have += " Was the file read with the right sep=?"
        spaced = next((c for c in columns if c.startswith(name) and backticked(c) != c), "")
        ticks = f" Write {backticked(spaced)} with its backticks." if spaced else ""
        raise GlmkitError(f"object {name!r} not found.{suggestion(name, columns)}{ticks} {have}")

    @property
    def _fixed_names(self) -> list[str]:
        """Constants that the fit took from outside, which no column of new data may shadow."""
        if self.fitted_columns is None:
            return []
        names = [*_DEFAULTS, *(name for name, v in self.outside.items() if np.isscalar(v))]
        return [name for name in names if name not in self.fitted_columns]

    def _from_outside(self, given: Any, name: str) -> Value:
        if isinstance(given, pd.Series | pd.DataFrame) and self.table and self.fitted_rows < 0:
            given = _by_label(given, self.table.frame.index, name)
        value = as_value(given, name)
        if len(value) == self.fitted_rows > 1:
            cure = f"Put a column named {name!r} in newdata."
            if not name.isidentifier() and backticked(name) != name:
                cure = "Refit with data=, naming its columns in the formula and in offset=."
            raise GlmkitError(f"{name} holds the fit's own rows, not those of newdata. {cure}")
        return self._aligned(("column", name), value) if self._is_loose_factor(value) else value

    def _is_loose_factor(self, value: Any) -> bool:
        return isinstance(value, Factor) and not self.partial and self.fitted_columns is None

    def _member(self, name: str, column: str) -> Value:
        if name not in self.outside or not isinstance(self.outside[name], Mapping | pd.DataFrame):
            raise GlmkitError(f"object {name!r} not found, or it is not a table.")
        table = Table(snapshot(self.outside[name]))
        if column not in table.names:
            raise GlmkitError(f"{name} has no column {column!r}.{suggestion(column, table.names)}")
        table.column(column)
        return self._from_outside(
            table.frame.iloc[:, table.names.index(column)], f"{name}${column}"
        )

    def _call(self, node: Call) -> Any:
        name = node.function.split("::")[-1]
        if callable(self.outside.get(node.function)):
            return self._foreign(node, self.outside[node.function])
        if name == "cbind":
            pairs = zip(node.names, node.operands, strict=True)
            headings = [label or (x.name if isinstance(x, Name) else "") for label, x in pairs]
            return functions.bound_columns([self._operand(x) for x in node.operands], headings)
        if name not in _TABLE:
            return self._numpy(node)
        if (node, "result") in self.state:
            return self.state[node, "result"]
        arguments = [self._argument(name, x, place) for place, x in enumerate(node.operands)]
        positional, named = _matched(name, node.names, arguments)
        if _parameters(name)[0]:
            on_rows = self.partial and any(map(self._on_rows, node.operands))
            positional.insert(0, self._learner(node, on_rows))
        result = _TABLE[name](*positional, **named)
        if name in functions.SUMMARIES:
            self.state[node, "result"] = result
        return result

    def _argument(self, function: str, node: Node, place: int) -> Any:
        if function == "C" and place:  # C(f, sum) names a coding, and C(f, contr.sum(3)) makes one
            if isinstance(node, Name) and f"contr.{node.name.removeprefix('contr.')}" in CODINGS:
                return node.name
            return self.value(node)
        return None if node == Verbatim("NULL") else self._operand(node)

    def _numpy(self, node: Call) -> Value:
        module, _, name = node.function.partition(".")
        ufunc = vars(np).get(name) if module in ("np", "numpy") else None
        if not isinstance(ufunc, np.ufunc) or ufunc.nout != 1 or ufunc.signature:
            hint = _SUBSTITUTES.get(node.function) or suggestion(node.function, [*_TABLE, "cbind"])
            raise GlmkitError(
                f'could not find function "{node.function}".{hint} A formula can call only the '
                "functions that the manual lists, NumPy's ufuncs, and those passed in env=."
            )
        if any(node.names) or len(node.operands) != ufunc.nin:
            raise GlmkitError(f"{node.function}() takes {ufunc.nin} unnamed argument(s).")
        operands = map(self._operand, node.operands)
        try:
            result = functions.noting_nans(self._learner(node), ufunc, *operands)
        except TypeError:
            raise GlmkitError(f"{node.function}() does not work on real numbers.") from None
        return as_value(result, node.function) if isinstance(result, np.ndarray) else result

    def _foreign(self, node: Call, function: Callable[..., Any]) -> Value:
        def plain(operand: Node) -> Any:
            array = values.to_pandas(self._operand(operand))
            return array.tolist()[0] if len(array) == 1 and not self._on_rows(operand) else array

        pairs = [(name, plain(x)) for name, x in zip(node.names, node.operands, strict=True)]
        try:
            result = function(*(v for k, v in pairs if not k), **{k: v for k, v in pairs if k})
        except Exception as error:
            raise GlmkitError(f"{node.function}() raised {error!r}.") from error
        return as_value(result, node.function)


def _united(level_sets: list[tuple[str, ...]], text: bool) -> tuple[str, ...]:
    """The levels of all partitions: sorted if each partition's are, else in order of appearance."""
    union = list(dict.fromkeys(level for levels in level_sets for level in levels))
    if text:
        return tuple(collated(union))
    keys: list[Any] = [values.parsed_number, str]
    for key in keys[int(np.isnan([values.parsed_number(level) for level in union]).any()) :]:
        if all(list(levels) == sorted(levels, key=key) for levels in level_sets):
            return tuple(sorted(union, key=key))
    return tuple(union)


def _by_label(given: Any, index: pd.Index, name: str) -> Any:
    """Line a Series up with the data's rows. One of another length is left for later checks."""
    unlabelled = len(given) > 0 and str(given.index[0]).strip() == "[1,]"  # from cbind() of arrays
    if unlabelled or given.index.equals(index):
        return given
    if given.index.is_unique and index.isin(given.index).all():
        if index.is_unique or len(given) != len(index):
            return given.reindex(index)
    elif len(given) != len(index):
        return given
    strays = index[~index.isin(given.index)]
    fault = f"it has no row {strays[:1].tolist()[0]!r}" if len(strays) else "labels repeat"
    raise GlmkitError(
        f"{name} cannot be lined up with the data by row label: {fault}. "
        "If its values are in the data's order, pass .to_numpy()."
    )
