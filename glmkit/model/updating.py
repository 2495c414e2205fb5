"""update(): the same call with some arguments changed."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, TypeVar, overload

from glmkit.base.calls import generic
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import full_names
from glmkit.data.arguments import snapshot_of
from glmkit.data.edits import Relation, in_order_of, relation
from glmkit.data.partitions import PartitionedRows
from glmkit.data.source import Source
from glmkit.formulas.deparse import deparse
from glmkit.formulas.libraries import is_lazy
from glmkit.formulas.parse import parse
from glmkit.formulas.syntax import Name, names_in
from glmkit.formulas.table import DataTable
from glmkit.formulas.terms import Formula, as_formula, updated
from glmkit.formulas.user_functions import Trial
from glmkit.model.call import PER_ROW_ARGUMENTS
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import require
from glmkit.model.specification import Origin

M = TypeVar("M", bound=FromFormula)


def _which_rows(model: FromFormula) -> GlmkitError:
    name = deparse(model.spec.spellings["data"])
    return GlmkitError(
        f"update() cannot tell which rows are meant: {name} no longer holds the rows and values "
        f"of the fit. Pass data={name} for the table as it is now, or data=m.data for the model's "
        "own."
    )


def _rebound(origin: Origin) -> Any:
    """Another table that the fit's variable has come to hold, or None."""
    now = origin.variable.current() if origin.variable else None
    if now is origin.table or is_lazy(now) != is_lazy(origin.table):
        return None
    try:
        return snapshot_of(now)
    except GlmkitError:  # the variable has been put to another kind of use
        return None


def _table_in_memory(model: FromFormula, origin: Origin, names: set[str]) -> DataTable:
    own = model.spec.source.table
    now = DataTable.snapshot(origin.table)
    edited = in_order_of(own, now)
    if edited is None:  # the very table has had its rows changed, or relabelled
        kin, edited = relation(own, now, names)
        if kin is not Relation.SAME_ROWS:
            raise _which_rows(model)
    rebound = _rebound(origin)
    if rebound is None:
        return edited
    kin, rebound = relation(edited, rebound, names)
    if kin is Relation.SAME_ROWS and names.intersection(edited.names) <= set(rebound.names):
        return rebound
    if kin is Relation.IN_DOUBT or names.intersection(rebound.names) - set(edited.names):
        raise _which_rows(model)
    return edited


def _table_in_partitions(
    rows: PartitionedRows, model: FromFormula, origin: Origin, names: set[str]
) -> Any:
    rows.verify()
    rebound = _rebound(origin)
    if rebound is None:
        return snapshot_of(origin.table)
    shared = names.intersection(rows.source.columns or ())
    readable = shared <= set(map(str, rebound.columns))
    try:
        same = readable and rows.fingerprint(shared) == rows.fingerprint(shared, rebound)
    except GlmkitError:
        same = False
    if not same:
        raise _which_rows(model)
    return rebound


def _table_as_now(model: FromFormula, changes: dict[str, Any]) -> Any:
    """The fit's table with the user's edits, and never other rows."""
    source, origin = model.spec.source, model.spec.origin
    if origin is None:
        model.rows.verify()
        if source.left_out and "subset" in changes:
            raise GlmkitError(
                "A pickled model holds only the rows that were fitted, so its subset cannot be "
                "changed on them. Pass data= as well."
            )
        return source.table
    texts = [changes[name] for name in PER_ROW_ARGUMENTS if isinstance(changes.get(name), str)]
    formulas = [x for name, x in changes.items() if name.endswith("formula") and x is not None]
    nodes = [*(as_formula(x).node for x in formulas), *map(parse, texts)]
    names = {*model.rows.info.request.names, *(name for node in nodes for name in names_in(node))}
    if isinstance(model.rows, PartitionedRows):
        return _table_in_partitions(model.rows, model, origin, names)
    return _table_in_memory(model, origin, names)


def _require_vectors(source: Source, changes: dict[str, Any]) -> None:
    """Refuse where an argument was a vector that a pickle or a model file has not kept."""
    used = [*source.extras.values(), source.subset]
    for name in PER_ROW_ARGUMENTS:
        if Name(f"({name})") in used and f"({name})" not in source.outside and name not in changes:
            raise GlmkitError(
                f"'{name}' was given as a vector, which a stored model does not keep. Pass "
                f"{name}= again."
            )


@overload
def update(model: M, /, formula: Any = None, **changes: Any) -> M: ...


@overload
def update(model: str | Formula, /, formula: Any) -> Formula: ...


@generic
def update(model: Any, /, formula: Any = None, **changes: Any) -> Any:
    """Fit again with a changed formula or other arguments.

    It sees the fit's table as it is now, so a column may be added or relevelled first. It moves to
    other rows only if given `data`. A value that the fit took from your variables stays the fit's.

    Parameters
    ----------
    model : Model or formula
        Of a formula, the changed formula comes back.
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
    if isinstance(model, str | Formula):
        return updated(as_formula(model), as_formula(formula or "~ .")).simplified()
    spec = require(model, FromFormula, "update()").spec
    changes = full_names("update", changes, spec.fitter.arguments)
    changes = {**model.resumed(), **changes, "formula": spec.source.formula}
    if formula is not None:
        changes["formula"] = model.edited(as_formula(formula))
    source = spec.source
    if "data" not in changes:
        source = replace(source, table=_table_as_now(model, changes))
        if not source.left_out:  # transforms learn afresh, but a function's results still stand
            learned = model.rows.info.learned
            source = replace(
                source, learned={k: v for k, v in learned.items() if isinstance(v, Trial)}
            )
    else:
        _require_vectors(source, changes)
    fit = spec.fitter.fit(replace(spec, source=source).changed(changes))
    return model.robust.for_refit(fit, "data" in changes) if model.robust else fit
