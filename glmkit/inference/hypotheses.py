"""Tests of linear restrictions on the coefficients, and likelihood-ratio tests of whole models."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.base.types import Array
from glmkit.formulas.terms import as_formula, updated
from glmkit.inference import scopes
from glmkit.inference.anova import model_list
from glmkit.inference.likelihood import logLik
from glmkit.inference.marginal_tests import require_finite, standardised
from glmkit.inference.robust import supplied_covariance
from glmkit.inference.tails import chi_squared_p, f_p
from glmkit.model.model import Model, as_model
from glmkit.model.rows_compared import require_same_rows
from glmkit.printing.numbers import as_character
from glmkit.printing.reports import Table

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def _restriction(text: str, names: list[str]) -> Array:
    """An equation such as "2*a = b + 1" as its coefficients, followed by its right-hand side."""
    spellings = {name.replace(" ", ""): j for j, name in enumerate(names)}
    anyone = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    term = re.compile(rf"([-+]?)(?:({_NUMBER})\*?)??({anyone})?(?:\*({_NUMBER}))?(?=[-+=]|$)")
    rest, row, side = "".join(text.split()), np.zeros(len(names) + 1), 1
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


def _restrictions(model: Model, hypothesis: Any, rhs: Any) -> tuple[Array, Array]:
    items = [hypothesis] if isinstance(hypothesis, str) else hypothesis
    try:
        if all(isinstance(item, str) for item in items):
            rows = np.array([_restriction(text, model.names) for text in items])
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
    if matrix.ndim != 2 or matrix.shape[1] != len(model.names) or not np.isfinite(matrix).all():
        raise GlmkitError(
            'The hypothesis must be equations such as "a = b", or a matrix with a column for each '
            f"of the {len(model.names)} coefficients and a value of rhs for each row."
        )
    if np.linalg.matrix_rank(matrix) < len(matrix):
        raise GlmkitError(
            "The restrictions are not independent. Leave out those that others imply."
        )
    return matrix, values


def _equation(row: Array, value: float, names: list[str]) -> str:
    text = ""
    for j in np.flatnonzero(row):
        sign = ("- " if not text else " - ") if row[j] < 0 else "  + " if text else ""
        text += sign + ("" if abs(row[j]) == 1 else f"{as_character(abs(row[j]))} ") + names[j]
    return f"{text} = {'- ' if value < 0 else ''}{as_character(abs(value))}"


@public
def linearHypothesis(
    model: Model, hypothesis_matrix: Any, rhs: Any = None, test: str | None = None, vcov: Any = None
) -> Table:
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

    Examples
    --------
    >>> m = glm("y ~ color + spine + width + weight", family=binomial, data=datasets.load("crabs"))
    >>> round(float(linearHypothesis(m, ["width = 0", "weight = 0"])["Chisq"].iloc[1]), 3)
    18.775
    """
    test = checks.choice(
        "test", test or ("F" if as_model(model).is_linear else "Chisq"), ["Chisq", "F"]
    )
    matrix, values = _restrictions(model, hypothesis_matrix, rhs)
    used = np.flatnonzero(matrix.any(axis=0))
    require_finite(model, "A Wald test", used)
    if np.isnan(estimates := model.reported()[used]).any():
        raise GlmkitError(
            "there are aliased coefficients in the hypothesis. Drop them from the model."
        )
    part, covariance = matrix[:, used], supplied_covariance(model, vcov)[np.ix_(used, used)]
    z, correlation = standardised(part @ estimates - values, part @ covariance @ part.T)
    wald, q, rest = z @ np.linalg.solve(correlation, z), len(matrix), model.df_residual
    table: dict[str, Any] = {"Res.Df": [rest + q, rest], "Df": [np.nan, q]}
    if model.is_linear and vcov is None:
        squares = wald * model.dispersion()
        sums = {"Res.Df": table["Res.Df"], "RSS": [model.deviance + squares, model.deviance]}
        table = sums | {"Df": table["Df"], "Sum of Sq": [np.nan, squares]}
    if test == "F":
        table |= {"F": [np.nan, wald / q], "Pr(>F)": [np.nan, f_p(wald / q, q, rest)]}
    else:
        table |= {"Chisq": [np.nan, wald], "Pr(>Chisq)": [np.nan, chi_squared_p(wald, q)]}
    equations = "\n".join(
        _equation(row, value, model.names) for row, value in zip(matrix, values, strict=True)
    )
    texts = [hypothesis_matrix] if isinstance(hypothesis_matrix, str) else list(hypothesis_matrix)
    if (
        rhs is None
        and isinstance(texts[0], str)
        and any(set(model.names[j]) & set("+-*/") for j in used)
    ):
        equations = "\n".join(
            texts
        )  # with signs inside the names, the user's own spelling is clearer
    heading = f"\nLinear hypothesis test:\n{equations}\n\nModel 1: restricted model\nModel 2: {model.terms.formula}\n"
    heading += "" if vcov is None else "\nNote: Coefficient covariance matrix supplied.\n"
    return Table(heading, ["1", "2"], table)


def _next_model(last: Model, given: Any) -> Model:
    if isinstance(given, Model):
        return given
    if scopes.is_formula(given):
        formula = updated(last.terms.formula, as_formula(given)).simplified()
    else:
        wanted = scopes.in_given_order(last, given)
        scopes.positions(last.terms, wanted, "terms specified that are not in the model")
        formula = scopes.changed(last.terms, "-", [node for _, node, _ in wanted])
    return last.refit(formula, same_rows=True)


@public
def lrtest(model: Model, *others: Any) -> Table:
    """lmtest's likelihood-ratio tests of each model against the one before.

    Parameters
    ----------
    model : Model
        On its own, it is tested against ``. ~ 1``, which as in R has no `offset()` term.
    *others : Model, str or list of str
        A model, a formula that updates the one before, or the terms to drop from it.

    Examples
    --------
    >>> m = glm("y ~ width + color", family=binomial, data=datasets.load("crabs"))
    >>> round(float(lrtest(m, "color")["Chisq"].iloc[1]), 4)
    6.9956
    """
    models = [as_model(model)]
    for given in others or [". ~ 1"]:
        models.append(_next_model(models[-1], given))
    require_same_rows(models)
    likelihoods = [logLik(item) for item in models]
    if np.isnan(likelihoods).any():
        raise GlmkitError('A quasi family has no likelihood to test. Use anova(..., test="F").')
    sizes = [value.df for value in likelihoods]
    df, statistic = (
        np.append(np.nan, np.diff(sizes)),
        np.append(np.nan, 2 * abs(np.diff(likelihoods))),
    )
    p_values = np.where(df == 0, statistic == 0, chi_squared_p(statistic, abs(df)))
    table = {
        "#Df": sizes,
        "LogLik": likelihoods,
        "Df": df,
        "Chisq": statistic,
        "Pr(>Chisq)": p_values,
    }
    rows = [str(j + 1) for j in range(len(models))]
    return Table(f"Likelihood ratio test\n\n{model_list(models)}", rows, table)
