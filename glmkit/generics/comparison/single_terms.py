"""drop1() and add1(): the effect of one term at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import generic, public, warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas.design import Design
from glmkit.formulas.syntax import Node
from glmkit.formulas.terms import change_of
from glmkit.generics.comparison import scopes
from glmkit.model.capabilities import Likelihood, Submodels
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import Model, refusal, require, require_own_covariance
from glmkit.model.submodels import Changes
from glmkit.printing.numbers import format_number
from glmkit.printing.reports import AnovaTable


def dropping(model: Submodels, terms: Sequence[int], rao: bool = False) -> Changes:
    refitter = model.refitter(for_scores=rao)
    assign = model.term_of_column
    fits = refitter.on_columns(np.flatnonzero(assign != term + 1) for term in terms)
    every = np.arange(len(assign))
    scores = refitter.score_statistics((fit, every) for fit in fits) if rao else None
    return Changes.of(-1, [refitter.own, *fits], model.rows.count, scores)


def _columns_of(design: Design, keys: Sequence[scopes.Key | None]) -> Array:
    """Marks the columns of some terms. None stands for the intercept."""
    is_wanted = np.array([key in keys for key in (None, *design.terms.keys)])
    return is_wanted[design.assign]


def adding(
    model: Submodels, terms: Sequence[tuple[scopes.Key, Node, str]], rao: bool = False
) -> Changes:
    # Only a plain likelihood means the same in a wider design.
    require(model, Likelihood, "Adding terms")
    nodes = [node for _, node, _ in terms]
    wider = model.rows_for(model.edited(change_of("+", nodes)))
    designs = wider.info.designs[: len(model.designs)]
    if wider.count < model.rows.count:
        warn(f"using the {wider.count}/{model.rows.count} rows from a combined fit")
    pairs = zip(designs, model.designs, strict=True)
    base = np.concatenate([_columns_of(new, [None, *old.terms.keys]) for new, old in pairs])
    if base.sum() != len(model.term_of_column) and wider.count == model.rows.count:
        return _adding_apart(model, nodes, rao)
    added = (np.concatenate([_columns_of(x, [key]) for x in designs]) for key, _, _ in terms)
    sets = [np.flatnonzero(base | columns) for columns in added]
    refitter = model.refitter(wider, for_scores=rao)
    fits = refitter.on_columns([np.flatnonzero(base), *sets])
    scores = refitter.score_statistics((fits[0], columns) for columns in sets) if rao else None
    return Changes.of(1, fits, wider.count, scores)


def _adding_apart(model: Submodels, nodes: Sequence[Node], rao: bool) -> Changes:
    """A new margin changes how the model's own terms are coded, so no one design holds them all."""
    larger = [model.refit(model.edited(change_of("+", [node]))) for node in nodes]
    scores = [model.score_against(other) for other in larger] if rao else None
    return Changes.of(1, [model, *larger], model.rows.count, scores)


def chosen_test(model: Submodels, test: Any) -> str:
    tests = model.single_term_tests
    if test in ("F", "Rao") and test not in tests:
        raise refusal(model, f"the {test} test", "This table")
    return checks.choice("test", test or tests[0], tests)


def terms_to_drop(model: FromFormula, scope: Any) -> list[int]:
    if scope is None:
        return scopes.droppable_in(model)
    wanted = scopes.in_given_order(model, scope)
    return scopes.positions(model.terms, wanted, "scope is not a subset of term labels")


def terms_to_add(model: Submodels, scope: Any) -> list[tuple[scopes.Key, Node, str]]:
    terms = []
    if scope is not None and scopes.is_formula(scope):
        terms = scopes.addable(model.terms, scopes.scope_terms(model, scope))
    elif scope is not None:
        terms = scopes.in_given_order(model, scope)
    if not terms:
        raise GlmkitError(
            'no terms in scope for adding to object. Give some, as in add1(m, "~ . + x").'
        )
    return terms


def heading(model: FromFormula, adds: bool, scale: float) -> str:
    text = f"Single term {'additions' if adds else 'deletions'}\n\nModel:\n{model.stated_formula}"
    return text + (f"\n\nscale:  {format_number(scale)} \n" if scale else "")


def _table(
    model: Submodels, changes: Changes, labels: list[str], test: str, k: float, scale: float
) -> AnovaTable:
    k = checks.number("k", k)
    scale = checks.number("scale", scale, 0, closed=True)
    columns = model.change_columns(changes, test, k, scale)
    return AnovaTable(heading(model, changes.direction > 0, scale), ["<none>", *labels], columns)


@generic
def drop1(
    model: Model, scope: Any = None, scale: float = 0, test: str | None = None, k: float = 2
) -> AnovaTable:
    """Refit without each term in turn.

    Parameters
    ----------
    model : Model
    scope : str or list of str, optional
        The terms to drop, as a formula or by label. By default, all that no other term contains.
    scale : float
        A known dispersion; 0 leaves it to the model.
    test : {"none", "Chisq", "LRT", "F", "Rao"}, optional
    k : float
        The penalty for each parameter in the AIC.

    Other Parameters
    ----------------
    ddf : {"lme4", "Satterthwaite"}, optional
        For an `lmer`: the second gives lmerTest's F tests.

    Examples
    --------
    >>> m = glm("y ~ width + color", family=binomial, data=datasets.load("crabs"))
    >>> round(drop1(m, test="Chisq")["LRT"], 2)
    <none>  width  color
        NA   24.6    7.0
    """
    require_own_covariance("drop1()", model)
    model = require(model, Submodels, "drop1()")
    test = chosen_test(model, test)
    terms = terms_to_drop(model, scope)
    labels = [model.term_labels[term] for term in terms]
    return _table(model, dropping(model, terms, test == "Rao"), labels, test, k, scale)


@public
def add1(
    model: Model, scope: Any = None, scale: float = 0, test: str | None = None, k: float = 2
) -> AnovaTable:
    """Refit with each of some further terms in turn.

    Parameters
    ----------
    model : Model
    scope : str or list of str
        The largest model, such as ``"~ .^2"``, or the labels of the terms to try. From a
        formula, an interaction is tried only when its margins are in the model.
    scale, test, k
        As in `drop1`.

    Examples
    --------
    >>> m = glm("y ~ width", family=binomial, data=datasets.load("crabs"))
    >>> round(add1(m, "~ . + color + spine")["AIC"], 2)
    <none>  color  spine
    198.45 197.46 202.42
    """
    require_own_covariance("add1()", model)
    model = require(model, Submodels, "add1()")
    test, terms = chosen_test(model, test), terms_to_add(model, scope)
    return _table(
        model, adding(model, terms, test == "Rao"), [label for _, _, label in terms], test, k, scale
    )
