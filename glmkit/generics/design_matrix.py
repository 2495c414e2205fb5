"""model_matrix(): the design of a model, or of a formula."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.memory import RowsInMemory
from glmkit.data.partitions import on_new_partitions
from glmkit.data.results import RowResult, in_r_manner
from glmkit.data.rows import ModelRows
from glmkit.data.source import Source
from glmkit.engine.block import Block
from glmkit.formulas.design import Design
from glmkit.formulas.libraries import is_lazy
from glmkit.formulas.terms import Formula
from glmkit.model.formula_model import FromFormula, codings_of
from glmkit.model.model import Model, require
from glmkit.printing.arrays import AnnotatedMatrix, Matrix


def _design_rows(block: Block) -> Array:
    return block.matrix().T


@public
def model_matrix(
    model: Model | str | Formula,
    data: Any = None,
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
