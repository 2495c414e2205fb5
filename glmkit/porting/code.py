"""A piece of Python together with its value, from which the translator chooses each idiom."""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glmkit.printing.arrays import is_data_frame
from glmkit.printing.labelled import LabelledArray
from glmkit.printing.unnamed import is_unnamed

CHECK = "_as_assumed"  # in the code that is tried, and never in the code that is written


class Left(Exception):
    """Why a statement is not ported. `waits_for` is the line of an earlier one that was not."""

    def __init__(self, reason: str, waits_for: int | None = None) -> None:
        super().__init__(reason)
        self.waits_for = waits_for


class NeedsStatement(Left):
    """Inside a lambda or a comprehension, where Python has room for none."""


def form_of(value: Any) -> str:
    """What an R value has become in Python."""
    if isinstance(value, pd.DataFrame):
        return "frame" if is_data_frame(value) else "matrix"
    if isinstance(value, np.ndarray) and value.ndim:
        return ("array", "grid", "cube")[min(value.ndim, 3) - 1]
    forms: dict[str, Any] = {
        "null": type(None),
        "scalar": (str, int, float, np.generic, np.ndarray, type(pd.NA), pd.Timestamp),
        "series": pd.Series,
        "extension": (pd.api.extensions.ExtensionArray, pd.Index),
        "table": LabelledArray,
        "list": (list, range),
        "dict": Mapping,
    }
    return next((form for form, kinds in forms.items() if isinstance(value, kinds)), "other")


def type_of(value: Any) -> str:
    """Of the elements: "number", "logical", "text", "factor", or "" if there is no one type."""
    form = form_of(value)
    if form in ("null", "dict", "other", "frame") or (form != "scalar" and not len(value)):
        return ""
    if form in ("matrix", "table"):
        value = np.asarray(value)
    if str(getattr(value, "dtype", "")) == "category":
        return "factor"
    kind = getattr(getattr(value, "dtype", None), "kind", "O")
    if kind == "O":
        items = [value] if form == "scalar" else value if form == "list" else np.ravel(value)
        kind = pd.api.types.infer_dtype(items)
    types = {"logical": "b boolean", "text": "U string"}
    types["number"] = "i u f integer floating mixed-integer-float empty"
    return next((name for name, kinds in types.items() if kind in kinds.split()), "")


def _is_like(first: Any) -> Callable[[Any], bool]:
    form, kind = form_of(first), type_of(first)
    return lambda value: form_of(value) == form and (not kind or type_of(value) in (kind, ""))


def _has_gaps(value: Any) -> bool:
    return bool(
        np.asarray(pd.isna(np.asarray(value) if form_of(value) == "table" else value)).any()
    )


class Code:
    """Its value is found only if a rule asks for it.

    In a loop or a function the value is one of many. Whatever a rule learns from it there is noted
    on the node, and checked in every pass and call when the statement is tried.
    """

    def __init__(self, node: Any, compute: Callable[[], Any], varies: bool = False) -> None:
        self.node, self._compute, self.varies = node, compute, varies
        self.groups: tuple[str, ...] = ()  # dplyr's, of a frame
        self.rows: str | None = None  # the frame whose rows a column has, as its Python
        self.is_effect = False  # whether it is run to draw or print, and shows no value

    @cached_property
    def sample(self) -> Any:
        """The value, for a rule that writes the same whatever it is."""
        return self._compute()

    @cached_property
    def value(self) -> Any:
        self._note(_is_like(self.sample))
        return self.sample

    def _note(self, holds: Callable[[Any], bool]) -> None:
        if self.varies and not isinstance(self.node, ast.Constant):
            self.node.assumed = [*getattr(self.node, "assumed", ()), holds]

    def assume_no_gaps(self) -> None:
        """Wherever it is really used, which may not be on this value."""
        self._note(lambda value: not _has_gaps(value))

    def always(self, holds: Callable[[Any], Any]) -> bool:
        """Whether something is true of the value, which must then stay so."""
        if is_true := bool(holds(self.sample)):
            self._note(holds)
        return is_true

    @property
    def form(self) -> str:
        return form_of(self.value)

    @property
    def type(self) -> str:
        return type_of(self.value)

    @property
    def is_scalar(self) -> bool:
        return self.form == "scalar"

    @property
    def is_pandas(self) -> bool:
        return self.form in ("series", "matrix", "frame")

    @property
    def is_2d(self) -> bool:
        return self.form in ("matrix", "grid", "frame")

    @property
    def is_whole(self) -> bool:
        """Whether it is held as integers."""
        return self.always(lambda value: np.asarray(value).dtype.kind in "iu")

    @property
    def is_nullable(self) -> bool:
        return str(getattr(self.value, "dtype", "")) == "boolean"

    @property
    def has_gaps(self) -> bool:
        return not self.always(lambda value: not _has_gaps(value))

    @property
    def has_names(self) -> bool:
        """Whether it is a vector with names, and not one with the numbers of its rows."""
        if self.form != "series":
            return False
        index = self.value.index
        return index.inferred_type in ("string", "categorical") and not is_unnamed(index)

    @property
    def literal(self) -> Any:
        """The value where it is written out, and else None."""
        try:
            return ast.literal_eval(self.node)
        except (ValueError, TypeError):
            return None

    @property
    def text(self) -> str:
        return ast.unparse(self.node)

    def like(self, other: Code) -> Code:
        """With the other's groups and rows."""
        self.groups, self.rows = other.groups, other.rows
        return self


def literal_node(value: Any) -> ast.expr:
    """R's strings and names reach Python only through here, or as checked identifiers."""
    if isinstance(value, list | tuple):
        kind = ast.List if isinstance(value, list) else ast.Tuple
        return kind([literal_node(item) for item in value], ast.Load())
    if isinstance(value, dict):
        return ast.Dict(list(map(literal_node, value)), list(map(literal_node, value.values())))
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, int | float) and value < 0:
        return ast.UnaryOp(ast.USub(), literal_node(-value))
    if isinstance(value, float) and not np.isfinite(value):
        return ast.Attribute(ast.Name("np", ast.Load()), "inf" if value > 0 else "nan", ast.Load())
    return ast.Constant(str(value) if isinstance(value, str) else value)


def as_assumed(value: Any, *checks: Callable[[Any], bool]) -> Any:
    if not all(holds(value) for holds in checks):
        raise Left("a value is not of the same kind in every pass or call, or is sometimes NA")
    return value


class _Finished(ast.NodeTransformer):
    """The statements as they are written or, with a list for the `checks`, as they are tried."""

    def __init__(self, checks: list[Any] | None) -> None:
        self.checks = checks

    def visit(self, node: Any) -> Any:
        is_tried = self.checks is not None
        if hasattr(node, "definitions"):  # of a function, which are known only once it is called
            return [self.visit(each) for each in node.definitions(is_tried)] or ast.Pass()
        if getattr(node, "is_hidden", False) and not is_tried:
            return None
        fresh = copy.copy(node.tried if is_tried and hasattr(node, "tried") else node)
        for name, field in ast.iter_fields(fresh):
            if isinstance(field, list):
                setattr(fresh, name, list(field))
        self.generic_visit(fresh)
        is_read = not isinstance(getattr(node, "ctx", None), ast.Store)
        if self.checks is None or not is_read or not hasattr(node, "assumed"):
            return fresh
        self.checks.append(node.assumed)
        place = ast.parse(f"{CHECK}(0, *_checks[{len(self.checks) - 1}])", mode="eval").body
        place.args[0] = fresh  # type: ignore[attr-defined]
        return place


def finished(tree: Any, checks: list[Any] | None = None) -> Any:
    return ast.fix_missing_locations(_Finished(checks).visit(tree))
