"""update(): the same call with some arguments changed."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, TypeVar

from glmkit.base.caller import Caller
from glmkit.base.calls import public, reject_keywords
from glmkit.fitting.arguments import ARGUMENTS, specification
from glmkit.fitting.spelling import argument
from glmkit.formulas.table import is_data, is_lazy
from glmkit.formulas.terms import as_formula, updated
from glmkit.model.model import Model, as_model
from glmkit.model.specification import Argument, Specification

M = TypeVar("M", bound=Model)


def _as_now(value: Any, home: Any) -> Any:
    """What the fit's own variable holds now, unless it has been put to another kind of use."""
    current = home.current(value) if home else value
    tabular = [hasattr(item, "columns") or isinstance(item, dict) for item in (current, value)]
    return current if (is_data(current) or is_lazy(current)) and tabular[0] == tabular[1] else value


def _outside_now(spec: Specification) -> dict[str, tuple[Any, Any]]:
    return {name: (_as_now(spec.outside[name], home), home) for name, home in spec.homes.items()}


@public
def update(model: M, formula: Any = None, **changes: Any) -> M:
    """Fit again with a changed formula or other arguments.

    As in R, it sees the data as it is now, so a column may be added or relevelled first.

    Parameters
    ----------
    model : Model
    formula : str, optional
        A dot stands for that side of the old formula, as in ``". ~ . - x"``.
    **changes
        Any argument of the function that fitted the model. None removes one.

    Examples
    --------
    >>> m = glm("y ~ width + color", family=binomial, data=datasets.load("crabs"))
    >>> formula(update(m, ". ~ . - color + weight"))
    y ~ width + weight
    """
    spec, caller = as_model(model).spec, Caller()
    function, formula = spec.call.function, changes.pop("formula_", formula)
    reject_keywords("update", changes, ARGUMENTS[function])
    arguments: dict[str, Argument] = {
        name: replace(old, value=_as_now(old.value, old.home)) if old.home else old
        for name, old in spec.arguments.items()
    }
    changes["formula"] = spec.formula
    if formula is not None:
        changes["formula"] = updated(model.terms.formula, as_formula(formula)).simplified()
    if shape := model.estimate.shape:
        changes.setdefault("init_theta", float(f"{shape.theta:.10g}"))
    arguments |= {
        name: argument(name, value, caller) for name, value in changes.items() if value is not None
    }
    arguments = {
        name: kept for name, kept in arguments.items() if changes.get(name, kept) is not None
    }
    known = {
        name: pair
        for name, pair in _outside_now(spec).items()
        if name not in (changes.get("env") or ())
    }
    return type(model)(specification(function, arguments, caller, known))
