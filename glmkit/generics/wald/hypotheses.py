"""car's tests of linear restrictions on the coefficients."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.base.types import Array, Covariance
from glmkit.generics.wald.chosen import (
    in_force,
    naming_covariance,
    supplied_covariance,
    white_adjusted,
)
from glmkit.generics.wald.statistic import wald_statistic
from glmkit.model.capabilities import PredictsResponses
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import Model, require
from glmkit.printing.numbers import as_character
from glmkit.printing.reports import AnovaTable
from glmkit.rbase.tails import chi_squared_p, f_p

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def _restriction(text: str, names: Sequence[str]) -> Array:
    """An equation such as "2*a = b + 1" as its coefficients, followed by its right-hand side."""
    spellings = {name.replace(" ", ""): j for j, name in enumerate(names)}
    anyone = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    term = re.compile(rf"([-+]?)(?:({_NUMBER})\*?)??({anyone})?(?:\*({_NUMBER}))?(?=[-+=]|$)")
    rest = "".join(text.split())
    row = np.zeros(len(names) + 1)
    side = 1
    while rest:
        if rest[0] == "=" and side > 0:
            rest, side = rest.removeprefix("=").removeprefix("="), -1
        if not (found := term.match(rest)) or not (found[2] or found[3]):
            word = re.split(r"[-+=]", rest.lstrip("+-"))[0]
            raise GlmkitError(
                f'The hypothesis "{text}" is not well formed: contains bad coefficient/variable '
                f"names, at {word!r}.{suggestion(word, names)} The model has {quoted(names, 12)}."
            )
        value = side * float(found[1] + (found[2] or "1")) * float(found[4] or 1)
        row[spellings[found[3]] if found[3] else -1] += value if found[3] else -value
        rest = rest[found.end() :]
    return row


def restrictions_of(model: Model, hypothesis: Any, rhs: Any) -> tuple[Array, Array]:
    hypothesis = hypothesis.to_numpy() if isinstance(hypothesis, pd.DataFrame) else hypothesis
    items = [hypothesis] if isinstance(hypothesis, str) else hypothesis
    try:
        if all(isinstance(item, str) for item in items):
            rows = np.array([_restriction(text, model.parameters.names) for text in items])
            matrix, values = rows[:, :-1], rows[:, -1]
        else:
            matrix = np.array(hypothesis, dtype=float, ndmin=2)
            values = np.zeros(len(matrix))
        values = (
            values if rhs is None else np.broadcast_to(np.asarray(rhs, dtype=float), len(matrix))
        )
    except (TypeError, ValueError, IndexError) as error:
        if isinstance(error, GlmkitError):
            raise
        matrix = np.zeros((0, 0))
    if (
        matrix.ndim != 2
        or matrix.shape[1] != len(model.parameters.names)
        or not np.isfinite(matrix).all()
    ):
        raise GlmkitError(
            'The hypothesis must be equations such as "a = b", or a matrix with a column for each '
            f"of the {len(model.parameters.names)} coefficients and a value of rhs for each row."
        )
    return matrix, values


def equation_of(row: Array, value: float, names: Sequence[str]) -> str:
    text = ""
    for j in np.flatnonzero(row).tolist():
        sign = ("- " if not text else " - ") if row[j] < 0 else "  + " if text else ""
        text += sign + ("" if abs(row[j]) == 1 else f"{as_character(abs(row[j]))} ") + names[j]
    return f"{text} = {'- ' if value < 0 else ''}{as_character(abs(value))}"


@public
def linearHypothesis(
    model: Model,
    hypothesis_matrix: Any,
    rhs: Any = None,
    test: str | None = None,
    vcov: Covariance | None = None,
    white_adjust: bool | str = False,
) -> AnovaTable:
    """car's Wald test of linear restrictions on the coefficients.

    Parameters
    ----------
    model : Model
    hypothesis_matrix : str, list of str or matrix
        Equations in the coefficients' names, such as ``"2*a = b"``, or a row for each restriction.
    rhs : float or list, optional
        The right-hand sides for a matrix, by default zero.
    test : {"Chisq", "F"}, optional
        By default "Chisq", and for `lm` "F".
    vcov : matrix or function, optional
        Another covariance, such as `vcovHC`.
    white_adjust : bool or {"hc0", "hc1", "hc2", "hc3", "hc4"}
        Use that type of `vcovHC`. True means "hc3".

    Examples
    --------
    >>> m = glm("y ~ color + spine + width + weight", family=binomial, data=datasets.load("crabs"))
    >>> round(float(linearHypothesis(m, ["width = 0", "weight = 0"])["Chisq"].iloc[1]), 3)
    18.775
    """
    default = require(model, Model, "linearHypothesis()").conventions.wald_test
    test = checks.choice("test", test or default, ["Chisq", "F"])
    vcov = white_adjusted(vcov, white_adjust)
    matrix, values = restrictions_of(model, hypothesis_matrix, rhs)
    if np.linalg.matrix_rank(matrix) < len(matrix):
        raise GlmkitError(
            "The restrictions are not independent. Leave out those that others imply."
        )
    vcov = in_force(model, vcov)
    covariance = None if vcov is None else supplied_covariance(model, vcov)
    wald = wald_statistic(model, matrix, values, covariance)
    q = len(matrix)

    equations = _equations(model, hypothesis_matrix if rhs is None else None, matrix, values)
    full = model.stated_formula if isinstance(model, FromFormula) else "full model"
    lines = ["", "Linear hypothesis test:", *equations, ""]
    lines += ["Model 1: restricted model", f"Model 2: {full}", ""]
    table = _restriction_columns(model, wald if vcov is None else None, q)
    if vcov is not None:
        lines += ["Note: Coefficient covariance matrix supplied.", ""]
    if test == "F":
        table |= {"F": [np.nan, wald / q], "Pr(>F)": [np.nan, f_p(wald / q, q, model.df_residual)]}
    else:
        table |= {"Chisq": [np.nan, wald], "Pr(>Chisq)": [np.nan, chi_squared_p(wald, q)]}
    return naming_covariance(AnovaTable("\n".join(lines), ["1", "2"], table), model, vcov)


def _equations(model: Model, given: Any, matrix: Array, values: Array) -> list[str]:
    """With signs inside the coefficients' names, the user's own spelling is the clearer."""
    texts = [given] if isinstance(given, str) else given
    signed = any(
        set(model.parameters.names[j]) & set("+-*/") for j in np.flatnonzero(matrix.any(axis=0))
    )
    if signed and texts is not None and all(isinstance(text, str) for text in texts):
        return list(texts)
    return [
        equation_of(row, value, model.parameters.names)
        for row, value in zip(matrix, values, strict=True)
    ]


def _restriction_columns(model: Model, wald: float | None, q: int) -> dict[str, Any]:
    """The columns before the test. Sums of squares need `wald` under the model's own covariance."""
    df = [model.df_residual + q, model.df_residual]
    if wald is None or not isinstance(model, PredictsResponses):
        return {"Res.Df": df, "Df": [np.nan, q]}
    squares = wald * model.dispersion()
    sums = [model.deviance + squares, model.deviance]
    return {"Res.Df": df, "RSS": sums, "Df": [np.nan, q], "Sum of Sq": [np.nan, squares]}
