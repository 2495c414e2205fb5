"""dropterm() and addterm(): the tables from which stepAIC() chooses."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.generics.comparison import single_terms
from glmkit.generics.comparison.stepwise import Move, Search
from glmkit.model.capabilities import Submodels
from glmkit.model.model import Model, require, require_own_covariance
from glmkit.printing.reports import AnovaTable


def _table(model: Submodels, moves: list[Move], terms: Any, given: Mapping[str, Any]) -> AnovaTable:
    k = checks.number("k", given["k"])
    scale = checks.number("scale", given["scale"], 0, closed=True)
    test = single_terms.chosen_test(model, given["test"])
    search = Search([], None, False, k, scale, test, trace=False, as_mass=True)
    columns = search.columns(model, moves, terms)
    rows = np.array(["<none>", *(move.label for move in moves)])
    order = np.arange(len(rows))
    if given["sorted"]:
        criterion = next(columns[name] for name in ("Cp", "AIC", "Deviance") if name in columns)
        order = np.argsort(criterion, kind="stable")
    heading = single_terms.heading(model, any(move.sign == "+" for move in moves), scale)
    return AnovaTable(heading, rows[order].tolist(), {k: v[order] for k, v in columns.items()})


@public
def dropterm(
    model: Model,
    scope: Any = None,
    scale: float = 0,
    test: str | None = None,
    k: float = 2,
    sorted: bool = False,
) -> AnovaTable:
    """MASS's `drop1`. For `glm_nb`, every candidate gets its own theta.

    Parameters
    ----------
    model, scope, scale, test, k
        As in `drop1`.
    sorted : bool
        Whether to order the rows by AIC.

    Examples
    --------
    >>> m = glm("breaks ~ wool + tension", poisson, datasets.load("warpbreaks"))
    >>> list(dropterm(m, sorted=True).index)
    ['<none>', 'wool', 'tension']
    """
    require_own_covariance("dropterm()", model)
    model = require(model, Submodels, "dropterm()")
    terms = single_terms.terms_to_drop(model, scope)
    moves = [Move.dropping(model, j) for j in terms]
    return _table(model, moves, terms, locals())


@public
def addterm(
    model: Model,
    scope: Any = None,
    scale: float = 0,
    test: str | None = None,
    k: float = 2,
    sorted: bool = False,
) -> AnovaTable:
    """MASS's `add1`. For `glm_nb`, every candidate gets its own theta.

    Parameters
    ----------
    model, scope, scale, test, k
        As in `add1`.
    sorted : bool
        Whether to order the rows by AIC.

    Examples
    --------
    >>> m = glm("breaks ~ wool + tension", poisson, datasets.load("warpbreaks"))
    >>> list(addterm(m, "~ .^2").index)
    ['<none>', 'wool:tension']
    """
    require_own_covariance("addterm()", model)
    model = require(model, Submodels, "addterm()")
    terms = single_terms.terms_to_add(model, scope)
    moves = [Move.adding(model, node, label) for _, node, label in terms]
    return _table(model, moves, terms, locals())
