"""The matrices of R's package Epi."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import message, public
from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.types import Array
from glmkit.generics.wald.delta import delta_method
from glmkit.model.model import Model, require
from glmkit.printing.arrays import Matrix
from glmkit.printing.labelled import labels_of
from glmkit.rbase.tails import quantile, two_sided_p


def _places(model: Model, subset: Any) -> list[int]:
    """Each pattern's matches in turn. Numbers are positions from 0."""
    names, patterns = model.parameters.names, checks.one_or_more(subset)
    if not all(isinstance(pattern, str) for pattern in patterns) or subset is None:
        return model.parameters.positions(subset)
    places = []
    for pattern in patterns:
        try:
            found = [j for j, name in enumerate(names) if re.search(pattern, name)]
        except re.error as error:
            raise GlmkitError(f"subset={pattern!r} is no regular expression: {error}.") from None
        if not found:
            raise GlmkitError(
                f"The regular expression subset={pattern!r} matches none of {quoted(names, 12)}."
            )
        places += found
    return places


def _combinations(model: Model, subset: Any, ctr_mat: Any) -> tuple[Array, Any]:
    places = _places(model, subset)
    rows = np.eye(len(model.parameters))[places]
    if ctr_mat is None:
        return rows, model.parameters.names_of(places)
    matrix = np.atleast_2d(np.asarray(ctr_mat, dtype=float))
    if matrix.shape[1:] != (len(places),):
        raise GlmkitError(
            f"'ctr_mat' has {matrix.shape[1]} columns, and 'subset' picks {len(places)} "
            "coefficients."
        )
    return matrix @ rows, labels_of(ctr_mat.index) if hasattr(ctr_mat, "columns") else None


@public
def ci_lin(
    model: Model, ctr_mat: Any = None, subset: Any = None, alpha: float = 0.05, Exp: bool = False
) -> Matrix:
    """Coefficients, or combinations of them, with z tests and Wald intervals.

    Parameters
    ----------
    model : Model
    ctr_mat : matrix, optional
        A row for each combination, and a column for each coefficient in `subset`.
    subset : str or list of str, optional
        Regular expressions that pick coefficients by name.
    alpha : float
        One less the level.
    Exp : bool
        Whether to exponentiate the estimate and its interval.

    Examples
    --------
    >>> m = glm("low ~ smoke", binomial, datasets.load("birthwt"))
    >>> list(ci_lin(m, subset="smoke"))
    ['Estimate', 'StdErr', 'z', 'P', '2.5%', '97.5%']
    """
    rows, names = _combinations(require(model, Model, "ci_lin()"), subset, ctr_mat)
    estimates, errors = delta_method(model, rows @ model.parameters.values, rows, None, True)
    is_aliased = rows[:, model.parameters.aliased].any(axis=1)
    estimates, errors = np.where(is_aliased, np.nan, [estimates, errors])
    z = estimates / errors
    columns = {"Estimate": estimates, "StdErr": errors, "z": z, "P": two_sided_p(z)}
    tails = checks.tail_areas(1 - checks.number("alpha", alpha, 0, 1))
    ends = {f"{100 * p:.1f}%": estimates + quantile(p) * errors for p in tails}
    if Exp:
        ends = {name: np.exp(x) for name, x in {"exp(Est.)": estimates, **ends}.items()}
    for note in model.notes:  # the print is R's
        message(f"Note: {note}")
    return Matrix(columns | ends, names)


@public
def ci_exp(
    model: Model, ctr_mat: Any = None, subset: Any = None, alpha: float = 0.05, pval: bool = False
) -> Matrix:
    """Exponentiated coefficients, or combinations of them, with Wald intervals.

    Parameters
    ----------
    model, ctr_mat, subset, alpha
        As in `ci_lin`.
    pval : bool
        Whether to add the p-value.

    Examples
    --------
    >>> round(ci_exp(glm("low ~ smoke", binomial, datasets.load("birthwt")), subset="smoke"), 2)
          exp(Est.) 2.5% 97.5%
    smoke      2.02 1.08  3.78
    """
    table = ci_lin(require(model, Model, "ci_exp()"), ctr_mat, subset, alpha, Exp=True)
    return table.iloc[:, [-3, -2, -1, *([table.columns.get_loc("P")] if pval else [])]]
