"""drop1() and add1(): the effect of one term at a time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas.syntax import Node
from glmkit.inference import scopes
from glmkit.inference.likelihood import selection_criterion
from glmkit.inference.score_test import score_between, score_statistic
from glmkit.inference.tails import chi_squared_p, f_p
from glmkit.model.estimation import draw_sample
from glmkit.model.model import Model, as_model
from glmkit.model.refits import Refitter
from glmkit.printing.numbers import format_number
from glmkit.printing.reports import Table


@dataclass(frozen=True)
class Changes:
    """The model, then the model with each term dropped (direction -1) or added (1)."""

    direction: int
    deviances: Array
    ranks: Array
    rows: int
    scores: Array | None

    def gain(self, values: Array) -> Array:
        """How much lower a measure of misfit is in the larger model of each pair."""
        return np.append(np.nan, self.direction * (values[0] - values[1:]))

    @property
    def df(self) -> Array:
        return self.gain(-self.ranks) + 0.0


def dropping(model: Model, terms: Sequence[int], rao: bool = False) -> Changes:
    refitter = Refitter(model, keep_fits=rao)
    fits = refitter.on_columns(np.flatnonzero(model.design.assign != term + 1) for term in terms)
    scores = refitter.run(score_statistic(fit.fit, refitter.whole) for fit in fits) if rao else None
    return _changes(-1, [refitter.own, *fits], model.sample.rows.count, scores)


def adding(
    model: Model, terms: Sequence[tuple[scopes.Key, Node, str]], rao: bool = False
) -> Changes:
    model.refuse_firth("Adding terms")
    formula = scopes.changed(model.terms, "+", [node for _, node, _ in terms])
    wider = draw_sample(model.spec.with_formula(formula))
    design, rows = wider.recipe.design, wider.rows.count
    if rows < model.sample.rows.count:
        warn(f"using the {rows}/{model.sample.rows.count} rows from a combined fit")
    number = {key: j + 1 for j, key in enumerate(design.terms.keys)}
    base = np.isin(design.assign, [0, *(number[key] for key in model.terms.keys)])
    if base.sum() != len(model.names) and rows == model.sample.rows.count:
        return _adding_apart(model, [node for _, node, _ in terms], rao)
    sets = [np.flatnonzero(base | (design.assign == number.get(key))) for key, _, _ in terms]
    refitter = Refitter(model, wider, keep_fits=rao)
    fits = refitter.on_columns([np.flatnonzero(base), *sets])
    tests = (score_statistic(fits[0].fit, refitter.whole.on(columns)) for columns in sets)
    return _changes(1, fits, rows, refitter.run(tests) if rao else None)


def _adding_apart(model: Model, nodes: Sequence[Node], rao: bool) -> Changes:
    """A new margin changes how the model's own terms are coded, so no one design holds them all."""
    larger = [model.refit(scopes.changed(model.terms, "+", [node])) for node in nodes]
    scores = [score_between(model, other) for other in larger] if rao else None
    return _changes(1, [model, *larger], model.sample.rows.count, scores)


def _changes(direction: int, fits: Sequence[Any], rows: int, scores: list[float] | None) -> Changes:
    deviances, ranks = np.array([(fit.deviance, fit.rank) for fit in fits]).T
    return Changes(
        direction, deviances, ranks, rows, None if scores is None else np.array([np.nan, *scores])
    )


def _misfit(model: Model, changes: Changes, scale: float) -> Array:
    """-2 log likelihood, up to a constant."""
    dispersion = scale or model.dispersion()
    if model.family.family != "gaussian":
        return changes.deviances / dispersion
    n = changes.rows
    return changes.deviances / scale - n if scale else n * np.log(changes.deviances / n)


def criterion_columns(model: Model, changes: Changes, k: float, scale: float) -> dict[str, Array]:
    criterion = _misfit(model, changes, scale) + k * changes.ranks
    if model.is_linear:
        squares = changes.gain(changes.deviances)
        return {
            "Df": changes.df,
            "Sum of Sq": squares,
            "RSS": changes.deviances,
            "Cp" if scale else "AIC": criterion,
        }
    if model.spec.estimator == "firth":
        return {"Df": changes.df, "Pen. deviance": changes.deviances}
    criterion += selection_criterion(model, k)[1] - criterion[0]
    columns = {"Df": changes.df, "Deviance": changes.deviances}
    return columns if np.isnan(criterion).all() else columns | {"AIC": criterion}


def _f_columns(model: Model, changes: Changes) -> dict[str, Array]:
    adds, df = changes.direction > 0, changes.df
    if model.family.fixed_dispersion:
        name = f"quasi{model.family.family}"
        warn(f"F test assumes {name if adds else repr(name)} family")
    lost = model.sample.rows.count - changes.rows
    residual_df = model.df_residual - lost - (df if adds else 0)
    error = (changes.deviances if adds else changes.deviances[0]) / residual_df
    f = np.where(df > 0, np.maximum(changes.gain(changes.deviances), 0) / df / error, np.nan)
    return {"F value": f, "Pr(>F)": f_p(f, df, residual_df)}


def test_columns(model: Model, changes: Changes, test: str, scale: float) -> dict[str, Array]:
    if test in ("none", "F"):
        return _f_columns(model, changes) if test == "F" else {}
    dispersion = scale or model.dispersion()
    if changes.scores is not None:
        name, statistic = (
            "Rao score" if dispersion == 1 else "scaled Rao sc.",
            changes.scores / dispersion,
        )
    else:
        name = "LRT" if dispersion == 1 else "scaled dev."
        statistic = np.maximum(changes.gain(_misfit(model, changes, scale)), 0)
    p_value = {"Pr(>Chi)": chi_squared_p(statistic, changes.df)}
    return p_value if model.is_linear else {name: statistic} | p_value


def chosen_test(model: Model, test: Any) -> str:
    tests = ["none", "Chisq", "LRT", "F", *([] if as_model(model).is_linear else ["Rao"])]
    default = "LRT" if model.spec.estimator == "firth" and test is None else "none"
    chosen = checks.choice("test", test or default, tests)
    if chosen in ("F", "Rao"):
        model.refuse_firth(f"The {chosen} test")
    return chosen


def _table(
    model: Model, changes: Changes, labels: list[str], test: str, k: float, scale: float
) -> Table:
    k, scale = checks.number("k", k), checks.number("scale", scale, 0, closed=True)
    columns = criterion_columns(model, changes, k, scale) | test_columns(
        model, changes, test, scale
    )
    what = "additions" if changes.direction > 0 else "deletions"
    heading = f"Single term {what}\n\nModel:\n{model.terms.formula}"
    heading += f"\n\nscale:  {format_number(scale)} \n" if scale else ""
    return Table(heading, ["<none>", *labels], columns)


@public
def drop1(
    model: Model, scope: Any = None, scale: float = 0, test: str | None = None, k: float = 2
) -> Table:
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

    Examples
    --------
    >>> m = glm("y ~ width + color", family=binomial, data=datasets.load("crabs"))
    >>> round(drop1(m, test="Chisq")["LRT"], 2)
    <none>  width  color
        NA   24.6    7.0
    """
    test, terms = chosen_test(model, test), scopes.droppable(model.terms)
    if scope is not None:
        wanted = scopes.in_given_order(model, scope)
        terms = scopes.positions(model.terms, wanted, "scope is not a subset of term labels")
    labels = [model.terms.labels[term] for term in terms]
    return _table(model, dropping(model, terms, test == "Rao"), labels, test, k, scale)


@public
def add1(
    model: Model, scope: Any = None, scale: float = 0, test: str | None = None, k: float = 2
) -> Table:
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
    test, terms = chosen_test(model, test), []
    if scope is not None and scopes.is_formula(scope):
        terms = scopes.addable(model.terms, scopes.scope_terms(model, scope))
    elif scope is not None:
        terms = scopes.in_given_order(model, scope)
    if not terms:
        raise GlmkitError(
            'no terms in scope for adding to object. Give some, as in add1(m, "~ . + x").'
        )
    return _table(
        model, adding(model, terms, test == "Rao"), [label for _, _, label in terms], test, k, scale
    )
