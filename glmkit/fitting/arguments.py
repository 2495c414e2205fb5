"""From the arguments of glm(), glm_nb() or lm() to the specification of a fit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.caller import Caller, Home
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.families.catalog import gaussian, poisson, with_shape
from glmkit.families.family import Family
from glmkit.fitting.settings import CONTROL_ARGUMENTS, as_control, na_action_name
from glmkit.fitting.spelling import EXPRESSIONS
from glmkit.formulas.parse import parse
from glmkit.formulas.syntax import Name, Node
from glmkit.formulas.table import Table, in_pandas_terms, is_lazy, snapshot
from glmkit.model.specification import Argument, Estimator, ModelCall, Specification, frozen
from glmkit.printing.options import settings

_SHARED = "weights subset na_action start etastart mustart"
# Each function's arguments, in the order of R's Call: line.
ARGUMENTS = {
    "glm": [
        *f"formula family data {_SHARED} offset control method contrasts".split(),
        *CONTROL_ARGUMENTS,
        "env",
    ],
    "glm.nb": [
        *f"formula data {_SHARED} control method contrasts offset".split(),
        *(*CONTROL_ARGUMENTS, "init_theta", "link", "env"),
    ],
    "lm": ["formula", "data", "subset", "weights", "na_action", "contrasts", "offset", "env"],
}


def _call(function: str, arguments: Mapping[str, Argument]) -> ModelCall:
    order = ARGUMENTS[function]
    # R leaves the arguments that it passes on to glm.control in the order given.
    names = sorted(
        arguments, key=lambda name: order.index("epsilon" if name in CONTROL_ARGUMENTS else name)
    )
    codes = {name.replace("_", "."): arguments[name].code for name in names}
    if function == "glm.nb":
        link = codes.pop("link", None) or Name("log")
        codes |= {"init.theta": codes.get("init.theta") or Name("NA"), "link": link}
    return ModelCall(function, {name: code for name, code in codes.items() if code})


def _estimator(function: str, given: Mapping[str, Any]) -> tuple[Estimator, Family]:
    methods = ["glm.fit", "firth"] if function == "glm" else ["glm.fit"]
    method = checks.choice("method", str(given.get("method", "glm.fit")).replace("_", "."), methods)
    if function == "lm":
        return "lm", gaussian()
    if function == "glm.nb":
        counts, theta = poisson(given.get("link", "log")), given.get("init_theta")
        return "negbin", counts if theta is None else with_shape(
            checks.number("init_theta", theta, 0), counts.link_function
        )
    family = given.get("family") or gaussian()
    if method == "firth" and (family.family, family.link) != ("binomial", "logit"):
        raise GlmkitError(
            'method="firth" is for family=binomial with the logit link, not '
            f"{family.family} with {family.link}."
        )
    return "firth" if method == "firth" else "ml", family


def _data(given: Any) -> tuple[Any, dict[str, Any]]:
    """A snapshot of the table, and the matrices that a dict held beside its columns."""
    if given is None or is_lazy(given):
        if given is not None and given.ndim != 2:
            raise GlmkitError(
                "'data' must be a table, not a Dask Series. Select columns with df[[...]]."
            )
        return None if given is None else given.copy(), {}
    if not isinstance(given, Mapping):
        return Table(snapshot(given)), {}
    matrices = {str(k): frozen(v) for k, v in given.items() if getattr(v, "ndim", 1) == 2}
    columns = {k: v for k, v in given.items() if str(k) not in matrices}
    return Table(snapshot(columns)) if columns or not matrices else None, matrices


def _subset_vector(value: Any, data: Any) -> Any:
    """Row labels and positions from 0 as R's positions from 1. A mask stays as it is."""
    if isinstance(value, pd.Index) and isinstance(data, Table) and value.dtype != bool:
        if len(strays := value[~value.isin(data.frame.index)]):
            raise GlmkitError(
                f"subset has the label {strays.tolist()[0]!r}, which no row of the data has."
            )
        return data.frame.index.isin(value)
    array = np.asarray(in_pandas_terms(value))
    if array.dtype.kind not in "iuf" or array.ndim > 1:
        return value
    if array.size > 2 and np.isin(array, (0, 1)).all():
        raise GlmkitError(
            "subset holds zeros and ones, which would be read as positions. Use .astype(bool)."
        )
    places = np.atleast_1d(array).astype(float)
    if (places < 0).any() or (places % 1 != 0).any():
        raise GlmkitError(
            "Positions in subset are whole numbers from 0. To leave rows out, write R's "
            '"-c(1, 5)", '
            "which counts from 1."
        )
    return places + 1


def _per_row(
    given: Mapping[str, Any], data: Any, outside: dict[str, Any]
) -> tuple[dict[str, Node], Any]:
    """Each per-row argument as an expression. A vector becomes a variable, or a Dask column."""
    nodes: dict[str, Node] = {}
    for name in (name for name in EXPRESSIONS if name in given):
        value, hidden = given[name], f"({name})"
        nodes[hidden] = parse(value) if isinstance(value, str) else Name(hidden)
        if isinstance(value, str):
            continue
        if is_lazy(data) and not np.isscalar(value):
            raise GlmkitError(
                f'With Dask data, make the {name} a column and give its name, as in {name}="w".'
            )
        outside[hidden] = frozen(_subset_vector(value, data) if name == "subset" else value)
    return nodes, nodes.pop("(subset)", None)


def _start(given: Any) -> Array | None:
    try:
        start = None if given is None else np.array(given, dtype=float).ravel()
    except (TypeError, ValueError):
        start = np.array([np.nan])
    if start is not None and not np.isfinite(start).all():
        raise GlmkitError(
            f"'start' must be finite numbers, one for each coefficient, not {given!r}."
        )
    return start


def _mapping(given: Mapping[str, Any], name: str, example: str) -> dict[str, Any]:
    if not isinstance(value := given.get(name, {}), Mapping):
        raise GlmkitError(f"'{name}' must be a dict such as {example}, not {value!r}.")
    return dict(value)


def specification(
    function: str,
    arguments: Mapping[str, Argument],
    caller: Caller,
    known: Mapping[str, tuple[Any, Home | None]] | None = None,
) -> Specification:
    """`known` holds the variables that an earlier fit took from outside its data."""
    given = {name: argument.value for name, argument in arguments.items()}
    if given["formula"].response is None:
        raise GlmkitError(
            f"The formula {given['formula']} has no response. Write it before the ~, as in y ~ x."
        )
    estimator, family = _estimator(function, given)
    control = given.get("control", {})
    loose = {name: given[name] for name in CONTROL_ARGUMENTS if name in given}
    control = as_control({**control, **loose} if isinstance(control, Mapping) else control)
    _mapping(given, "env", '{"f": f}')
    data, matrices = _data(given.get("data"))
    outside = {name: frozen(value) for name, (value, _) in (known or {}).items()} | matrices
    extras, subset = _per_row(given, data, outside)
    codings = _mapping(given, "contrasts", '{"group": "contr.sum"}')
    spec = Specification(
        estimator,
        _call(function, arguments),
        given["formula"],
        family,
        data,
        outside,
        extras,
        subset,
        na_action_name(given.get("na_action", "na.omit")),
        {name: coding if callable(coding) else frozen(coding) for name, coding in codings.items()},
        settings.contrasts,
        _start(given.get("start")),
        replace(control, rank_tolerance=1e-7) if function == "lm" else control,
        arguments,
        {name: home for name, (_, home) in (known or {}).items() if home},
    )
    return spec.knowing(
        [spec.formula.node, *extras.values(), *([subset] if subset else [])], caller
    )
