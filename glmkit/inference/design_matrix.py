"""model_matrix(): the design of a model, or of a formula."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.engine.block import Block
from glmkit.families.catalog import gaussian
from glmkit.formulas.table import Table, snapshot
from glmkit.formulas.terms import Formula, as_formula
from glmkit.model.model import Model, codings_of
from glmkit.model.recipe import RowResult
from glmkit.model.sample import MemorySample, Sample
from glmkit.model.specification import Argument, ModelCall, Specification
from glmkit.printing.arrays import AnnotatedMatrix, Matrix
from glmkit.printing.options import settings


def _design_rows(block: Block) -> Any:
    return block.matrix().T


def _sample_of(given: object, data: Any, codings: Mapping[str, Any], env: Any) -> Sample:
    table = None if data is None else Table(snapshot(data))
    formula, call = as_formula(given), ModelCall("model.matrix", {})
    spec = Specification("lm", call, formula, gaussian(), table, {}, contrasts=codings)
    spec = replace(
        spec, default_contrasts=settings.contrasts, arguments={"env": Argument(env or {}, None)}
    )
    return MemorySample(spec.knowing([formula.node]), design_only=True)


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
        For a formula.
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
    if not isinstance(model, Model):
        sample = _sample_of(model, data, contrasts_arg or {}, env)
    elif data is None and contrasts_arg is None:
        sample = model.sample
    else:
        raise GlmkitError(
            "With a model, model_matrix() takes no data. Pass formula(m) and the data."
        )
    design = sample.recipe.design
    matrix = sample.per_row(RowResult(_design_rows, design.names))
    if isinstance(matrix, Matrix):
        matrix = AnnotatedMatrix(matrix)
        matrix.attrs["assign"] = design.assign.tolist()
        if codings := codings_of(design):
            matrix.attrs["contrasts"] = {
                k: v if isinstance(v, str) else "matrix" for k, v in codings.items()
            }
    return matrix
