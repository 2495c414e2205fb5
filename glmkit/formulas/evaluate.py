"""The evaluator. It can call what its table lists, NumPy's ufuncs and the user's `env`: no more."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.base.substitutes import misspelling
from glmkit.formulas import functions, operators, values
from glmkit.formulas.alignment import by_label, united_levels
from glmkit.formulas.callables import TABLE, matched, parameters_of
from glmkit.formulas.columns import as_value
from glmkit.formulas.deparse import backticked, deparse
from glmkit.formulas.learning import Learner
from glmkit.formulas.subscripts import picked
from glmkit.formulas.syntax import (
    NO_SUBSCRIPT,
    Call,
    Member,
    Name,
    Node,
    Number,
    Operation,
    Sum,
    Text,
    Verbatim,
    is_subscript,
)
from glmkit.formulas.table import DataTable
from glmkit.formulas.user_functions import Trial, UserCall, refuse_across_rows
from glmkit.formulas.value_labels import labels_of_column, with_labels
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
    "s": " A smooth is a term of its own in gam(). For a fixed curve here, use ns(x, df = 4).",
    **dict.fromkeys(("te", "ti", "t2"), " For a surface, use s(x, z) in gam(), on like scales."),
    **dict.fromkeys(("lo", "rcs"), " For a curve use ns(x, df = 4), or s(x) in gam()."),
    **{name: f" Use np.{name}(x)." for name in ("tan", "tanh", "sign", "trunc", "expm1")},
    **{f"a{name}": f" Use np.arc{name}(x)." for name in ("sin", "cos", "tan", "sinh", "tanh")},
    **dict.fromkeys(("lag", "rank", "diff", "cumsum", "ave"), " Make it a column first."),
    "strata": " Matched sets are for clogit().",
    "logit": " Use qlogis(x).",
    "var": " Use sd(x)^2.",
    "ln": " Use log(x).",
    "unclass": " Use as.numeric() for a factor's codes.",
    "Q": " Put backticks around a name that has spaces.",
    "center": " Use scale(x, scale = FALSE).",
}


@dataclass
class Scope:
    """Where names are looked up: the table's columns, then the variables from outside it."""

    table: DataTable | None
    outside: Mapping[str, Any]
    state: dict[Hashable, Any]
    partial: bool = False
    fitted_columns: frozenset[str] | None = None  # set when replaying a fit on new data
    fitted_rows: int = -1
    warnings: list[str] = field(default_factory=list)
    evaluated: Mapping[Node, Value] = field(default_factory=dict)  # variables that are ready made

    def variable(self, node: Node) -> Value:
        """Evaluate a whole variable. An error inside it is given the variable's name."""
        if self.evaluated and node in self.evaluated:
            return self.evaluated[node]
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
            case Member():
                return self._member(node)
            case Sum(operands, signs):
                result = self._operand(operands[0])
                for sign, operand in zip(signs, operands[1:], strict=True):
                    result = operators.infix(sign, result, self._operand(operand))
                return result
            case Operation(operator, (operand,)):
                return operators.prefix(operator, self._operand(operand))
            case Operation("%in%", (left, right)):
                return self._membership(self._operand(left), right)
            case Operation(operator, (left, right)):
                return operators.infix(operator, self._operand(left), self._operand(right))
            case Call():
                return self._call(node)

    def _membership(self, left: Value, right: Node) -> Value:
        if self.partial and self._on_rows(right):
            raise GlmkitError("over partitions, %in% needs a fixed set on its right.")
        match right:
            case Operation("(", (inner,)) | Call("c", (inner,)):
                return self._membership(left, inner)
            case Operation(":", (start, end)):
                return operators.in_sequence(left, self._operand(start), self._operand(end))
        return operators.infix("%in%", left, self._operand(right))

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
            levels = united_levels([levels for _, _, levels in seen], text)
        if text and not levels:  # a model file keeps none of a text column's values
            return values.text(factor.codes, factor.levels)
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
        elif any(column.startswith("Unnamed: ") for column in columns[1:]):
            have += " If the file has lines above its header, read it with skiprows=."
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
            given = by_label(given, self.table.frame.index, name)
        value = as_value(given, name)
        if len(value) == self.fitted_rows > 1:
            cure = f"Put a column named {name!r} in newdata."
            if not name.isidentifier() and backticked(name) != name:
                cure = "Refit with data=, naming its columns in the formula, offset= and weights=."
            raise GlmkitError(f"{name} holds the fit's own rows, not those of newdata. {cure}")
        if isinstance(value, Factor) and not self.partial and self.fitted_columns is None:
            return self._aligned(("column", name), value)  # newdata may bring it as a column
        return value

    def _member(self, node: Member) -> Value:
        if node.spelling and self.table and node.table in self.table.matrices:
            column = self.value(
                Text(node.column) if isinstance(node.column, str) else Number(node.column)
            )
            return picked(self._lookup(node.table), [None, column])
        if node.name not in self.outside:
            raise GlmkitError(f"object {node.table!r} not found, or it is not a table.")
        return self._from_outside(self.outside[node.name], node.name)

    def _call(self, node: Call) -> Any:
        name = node.function.split("::")[-1]
        if callable(self.outside.get(node.function)):
            return self._users_function(node, self.outside[node.function])
        if is_subscript(node):
            return self._subscripted(node)
        if name == "cbind":
            pairs = zip(node.names, node.operands, strict=True)
            headings = [label or (x.name if isinstance(x, Name) else "") for label, x in pairs]
            return functions.bound_columns([self._operand(x) for x in node.operands], headings)
        if name == "as_factor" and len(node.operands) == 1:
            return self._labelled(node)
        if name not in TABLE:
            return self._numpy(node)
        if (node, "result") in self.state:
            return self.state[node, "result"]
        arguments = [self._argument(name, x, place) for place, x in enumerate(node.operands)]
        positional, named = matched(name, node.names, arguments)
        if parameters_of(name)[0]:
            on_rows = self.partial and any(map(self._on_rows, node.operands))
            positional.insert(0, self._learner(node, on_rows))
        result = TABLE[name](*positional, **named)
        if name in functions.SUMMARIES:
            self.state[node, "result"] = result
        return result

    def _labelled(self, node: Call) -> Value:
        """haven's as_factor(). The labels are learned at the fit, since new rows have none."""
        (operand,) = node.operands
        value, learn = self._operand(operand), self._learner(node)
        if self.partial:
            raise GlmkitError("over partitions as_factor() has no labels. Make it a column first.")
        if (node, "labels") not in self.state and not learn.replaying:
            labels: dict[Any, str] = {}
            if self.table and isinstance(operand, Name) and operand.name in self.table.names:
                labels = labels_of_column(self.table.series(operand.name), self.warnings.append)
            if isinstance(value, Factor) and value.text and not labels:
                in_order = [value.levels[code] for code in pd.unique(value.codes) if code >= 0]
                self.state[node, "order"] = in_order
            self.state[node, "labels"] = labels
        if labels := self.state.get((node, "labels"), {}):
            return with_labels(pd.Series(values.to_pandas(value)), labels)
        if (node, "order") in self.state:
            return replace(values.as_factor(value).extending(self.state[node, "order"]), text=False)
        return TABLE["as.factor"](learn, value)

    def _subscripted(self, node: Call) -> Value:
        """Rows that were picked from the fit's data mean nothing among other rows."""
        if (node, "result") in self.state:
            return self.state[node, "result"]
        target, *given = node.operands
        replaying = self.fitted_columns is not None
        refusal = GlmkitError(
            f"{deparse(node)} picks rows of the whole data, so it has no value for "
            f"{'newdata' if replaying else 'one partition'}. Fit with plain names and subset=."
        )
        if (replaying or self.partial) and self._on_rows(target):
            raise refusal
        subscripts = [None if x == NO_SUBSCRIPT else self._operand(x) for x in given]
        result = picked(self._operand(target), subscripts)
        by_row = any(map(self._on_rows, given))
        if replaying and not by_row and len(result) == self.fitted_rows > 1:
            raise refusal
        if len(result) == 1 and not (replaying or self.partial or by_row):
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
            hint = _SUBSTITUTES.get(node.function) or misspelling(node.function, [*TABLE, "cbind"])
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

    def _users_function(self, node: Call, function: Callable[..., Any]) -> Value:
        if (node, "result") in self.state:
            return self.state[node, "result"]
        replaying = self.fitted_columns is not None
        trial = self.state.get((node, "trial"))
        if replaying and trial and not trial.works_row_by_row():
            raise refuse_across_rows(node.function, "other rows")
        call = self._user_call(node, function)
        if not replaying and trial and trial.call and call.repeats(trial.call):
            return trial.result  # a refit gets what the fit got, though the function has changed
        try:
            result = call.result()
        except GlmkitError as error:
            if not self.partial:
                raise
            advice = "It is given one partition at a time, even an empty one."
            raise GlmkitError(
                f"{error} {advice} Make its result a column first."
            ) from error.__cause__
        if self.partial and call.rows and not Trial(call, result).works_row_by_row():
            raise refuse_across_rows(node.function, "one partition at a time")
        if not replaying and not self.partial:
            if len(result) == call.rows:
                self.state[node, "trial"] = Trial(call, result)
            else:  # a summary, such as a mean or some breaks
                self.state[node, "result"] = result
        return result

    def _user_call(self, node: Call, function: Callable[..., Any]) -> UserCall:
        given = map(self._operand, node.operands)
        arguments = tuple(value[np.arange(len(value))] for value in given)  # copies, to be kept
        rows = len(self.table.frame) if self.table else max(map(len, arguments), default=0)
        per_row = tuple(
            len(value) == rows and (rows > 1 or self._on_rows(operand))
            for value, operand in zip(arguments, node.operands, strict=True)
        )
        return UserCall(node.function, function, node.names, arguments, per_row)
