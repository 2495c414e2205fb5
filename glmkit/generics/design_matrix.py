"""The terms, the model frame and the design, of a model or of a formula."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Data, ForEachRow
from glmkit.data.arguments import with_per_row, with_table
from glmkit.data.memory import RowsInMemory, in_memory
from glmkit.data.partitions import on_new_partitions
from glmkit.data.reading import read_rows
from glmkit.data.results import RowResult, in_r_manner
from glmkit.data.rows import ModelRows
from glmkit.data.source import Source
from glmkit.engine.block import Block
from glmkit.formulas.design import Design
from glmkit.formulas.libraries import is_lazy
from glmkit.formulas.table import DataTable
from glmkit.formulas.terms import Formula, as_formula, expand
from glmkit.model.formula_model import FromFormula, codings_of
from glmkit.model.model import Model, require
from glmkit.model.settings import NaAction, na_action_name
from glmkit.printing.arrays import AnnotatedMatrix, Matrix, Strings


@dataclass(frozen=True, repr=False, eq=False)
class FormulaTerms(Formula):
    """A formula with its terms and, if it is a model's, with that fit's levels and knots."""

    term_labels: list[str]
    intercept: bool
    fit: FromFormula | None = None


def _fit_behind(given: Any) -> Any:
    return given.fit if isinstance(given, FormulaTerms) and given.fit is not None else given


@public
def terms(model: Model | str | Formula, data: Data | None = None) -> FormulaTerms:
    """The terms of a model or of a formula. They go wherever a formula does.

    Parameters
    ----------
    model : Model or formula
        A model's terms carry its levels and knots to `model_matrix` and `model_frame`.
    data : table, optional
        For the columns that a dot in a formula stands for.

    Examples
    --------
    >>> terms("y ~ a * b").term_labels
    [1] "a"   "b"   "a:b"
    """
    fit = require(model, FromFormula, "terms()") if not isinstance(model, str | Formula) else None
    columns = None if data is None else DataTable.of(data).names
    found = expand(as_formula(model), columns) if fit is None else fit.terms
    formula = found.formula
    return FormulaTerms(
        formula.response, formula.right, Strings(found.labels), found.intercept, fit
    )


@public
def model_frame(
    model: Model | str | Formula,
    data: Data | None = None,
    subset: ForEachRow | None = None,
    na_action: NaAction | str | None = None,
    env: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """The variables as evaluated, on the rows that were used.

    Parameters
    ----------
    model : Model or formula
    data, subset, na_action, env
        As in `glm`.

    Examples
    --------
    >>> list(model_frame(lm("log(Volume) ~ Girth", data=datasets.load("trees"))))
    ['log(Volume)', 'Girth']
    """
    model = _fit_behind(model)
    if isinstance(model, str | Formula):
        source = Source.of(model, data, keeps_empty_levels=True, env=env or {})
    else:
        fit = require(model, FromFormula, "model_frame()")
        if data is None and subset is None and na_action is None:
            return fit.model
        source = fit.spec.source if data is None else with_table(fit.spec.source, data)
        source = replace(source, learned=fit.rows.info.learned)
    if subset is not None:
        source = with_per_row(source, "subset", subset)
    source = replace(source, na_action=na_action_name(na_action or source.na_action))
    return in_memory(
        read_rows(source.knowing(source.request().expressions), None), "The model frame"
    ).model_frame()


def _design_rows(block: Block) -> Array:
    return block.matrix().T


@public
def model_matrix(
    model: Model | str | Formula,
    data: Data | None = None,
    contrasts_arg: Mapping[str, Any] | None = None,
    env: Mapping[str, Any] | None = None,
) -> Matrix:
    """The design matrix of a model, or of a formula.

    Parameters
    ----------
    model : Model or str
    data : table, optional
        For a model, new rows, which get the fit's own levels, knots and means.
    contrasts_arg : dict, optional
        For a formula: as `contrasts` in `glm`.
    env : dict, optional
        For a formula: as in `glm`.

    Returns
    -------
    DataFrame
        R's "assign" and "contrasts" are in its `attrs`.

    Examples
    --------
    >>> model_matrix("~ AZT + Race", datasets.load("azt")).iloc[:2]
      (Intercept) AZTNo RaceBlack
    1           1     0         0
    2           1     1         0
    """
    rows: ModelRows
    model = _fit_behind(model)
    if isinstance(model, Model):
        rows = require(model, FromFormula, "model_matrix()").rows
        if contrasts_arg is not None:
            raise GlmkitError(
                "A model's design has the model's own contrasts. For others, use "
                "update(m, contrasts=...) first."
            )
    else:
        details = {"contrasts": contrasts_arg or {}, "env": env or {}}
        rows = RowsInMemory(Source.of(model, data, keeps_empty_levels=True, **details))
    design = rows.info.design
    result = RowResult(_design_rows, design.names, fill=None)
    if data is None or not isinstance(model, Model):
        matrix = rows.per_row(result)
    elif is_lazy(data):
        matrix = on_new_partitions(rows.info, result, data)
    else:
        matrix = in_r_manner(result.on_new_rows(rows.info, data))
    return _annotated(matrix, design) if isinstance(matrix, Matrix) else matrix


def _annotated(matrix: Matrix, design: Design) -> AnnotatedMatrix:
    annotated = AnnotatedMatrix(matrix)
    annotated.attrs["assign"] = design.assign.tolist()
    codings = {k: v if isinstance(v, str) else "matrix" for k, v in codings_of(design).items()}
    if codings:
        annotated.attrs["contrasts"] = codings
    return annotated
