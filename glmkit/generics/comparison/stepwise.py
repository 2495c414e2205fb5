"""Stepwise selection by AIC or BIC."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import generic, say
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import full_names
from glmkit.base.types import Array
from glmkit.formulas.syntax import Node
from glmkit.formulas.terms import Formula, Terms, change_of
from glmkit.generics.comparison import scopes, single_terms
from glmkit.generics.comparison.same_rows import complete_rows_cure
from glmkit.model.capabilities import Likelihood, Submodels
from glmkit.model.model import Model, require, require_own_covariance
from glmkit.printing.arrays import HeadedFrame, Matrix, frame_text
from glmkit.printing.numbers import format_number
from glmkit.printing.tables import anova_table
from glmkit.rbase.tails import chi_squared_p

M = TypeVar("M", bound=Submodels)


_MASS_HEADINGS = {"Pr(>Chi)": "Pr(Chi)", "Pr(>F)": "Pr(F)"}
_NO_GAIN = 1e-7  # R's allowance for rounding in the criterion


def _criterion(model: Model, k: float, scale: float = 0) -> tuple[float, float]:
    return require(model, Likelihood, "Selection by AIC").selection_criterion(k, scale)


@dataclass(frozen=True)
class Move:
    sign: str
    label: str
    formula: Callable[[], Formula]  # that it leads to

    @classmethod
    def dropping(cls, model: Submodels, term: int) -> Move:
        return cls("-", model.term_labels[term], partial(model.without, term))

    @classmethod
    def adding(cls, model: Submodels, node: Node, label: str) -> Move:
        return cls("+", label, partial(model.edited, change_of("+", [node])))

    def __str__(self) -> str:
        return f"{self.sign} {self.label}"


@dataclass(frozen=True)
class Search:
    lower: list[scopes.Key]
    upper: Terms | None  # None where no term may join
    backward: bool
    k: float
    scale: float
    test: str
    trace: bool
    as_mass: bool  # with MASS's headings, and a new fit of theta or the like for each candidate

    def criterion(self, model: Submodels) -> float:
        return _criterion(model, self.k, self.scale)[1]

    def columns(self, model: Submodels, moves: list[Move], terms: Any) -> dict[str, Array]:
        if self.as_mass and model.holds_nuisance:
            return self._refitted_columns(model, moves)
        change = single_terms.adding if moves and moves[0].sign == "+" else single_terms.dropping
        changes = change(model, terms, self.test == "Rao")
        columns = model.change_columns(changes, self.test, self.k, self.scale)
        if not self.as_mass:
            return columns
        headings = _MASS_HEADINGS | ({"F value": "F Value"} if "RSS" in columns else {})
        return {headings.get(name, name): values for name, values in columns.items()}

    def _refitted_columns(self, model: Submodels, moves: list[Move]) -> dict[str, Array]:
        fits = [model, *(_moved(model, move) for move in moves)]
        edf, aic = np.array([_criterion(fit, self.k) for fit in fits]).T
        columns = {"Df": np.append(np.nan, abs(edf[1:] - edf[0])), "AIC": aic}
        if self.test != "none":
            columns["LRT"] = np.append(
                np.nan, abs((aic - self.k * edf)[1:] - (aic - self.k * edf)[0])
            )
            columns["Pr(Chi)"] = chi_squared_p(columns["LRT"], columns["Df"])
        return columns

    def best_move(self, model: Submodels) -> Move | None:
        """Try every move, and show the table."""
        terms, moves, tables = model.terms, list[Move](), []
        if self.backward and (drops := scopes.droppable_in(model, self.lower)):
            moves = [Move.dropping(model, j) for j in drops]
            tables.append(self.columns(model, moves, drops))
            if len(idle := np.flatnonzero(tables[0]["Df"][1:] == 0)):
                return moves[idle[-1]]  # it adds nothing to the column space
        if self.upper and (adds := scopes.addable(terms, self.upper)):
            joining = [Move.adding(model, node, label) for _, node, label in adds]
            moves += joining
            tables.append(self.columns(model, joining, adds))
        if not tables:
            return None
        table = {
            k: np.concatenate([v, *(t[k][1:] for t in tables[1:])]) for k, v in tables[0].items()
        }
        order = np.argsort(table["Cp" if "Cp" in table else "AIC"], kind="stable")
        order = order[table["Df"][order] != 0]
        if self.trace:
            rows = [str(moves[j - 1]) if j else "<none>" for j in order]
            say(self._table_text(model, rows, {k: values[order] for k, values in table.items()}))
        return moves[order[0] - 1] if order[0] else None

    def _table_text(self, model: Submodels, rows: list[str], table: dict[str, Array]) -> str:
        if self.as_mass or not model.conventions.steps_show_edf:
            return anova_table(rows, {name: values.tolist() for name, values in table.items()})
        signs = np.array([-1 if row.startswith("-") else 1 for row in rows])
        edf = model.rank + signs * np.nan_to_num(table["Df"])
        return frame_text(pd.DataFrame(table | {"Df": edf}, rows))

    def announce(self, word: str, model: Submodels) -> None:
        if self.trace:
            say(
                f"{word}:  AIC={format_number(round(self.criterion(model), 2))}\n"
                f"{model.full_formula}\n"
            )


def _moved(model: M, move: Move) -> M:
    moved = model.refit(move.formula())
    if moved.rows.count != model.rows.count:
        raise GlmkitError(
            f"number of rows in use has changed: remove missing values? '{move}' takes it from "
            f"{model.rows.count:,} to {moved.rows.count:,}. "
            + complete_rows_cure([model, moved], "That is through gaps in")
        )
    return moved


def _limits(
    model: Submodels, scope: Any, direction: str | None
) -> tuple[list[scopes.Key], Terms | None, bool]:
    way = checks.choice("direction", direction or "both", ["both", "backward", "forward"])
    lower, upper = None, scope
    if isinstance(scope, Mapping):
        scope = full_names("step's scope", scope, ["lower", "upper"])
        lower, upper = scope.get("lower"), scope.get("upper")
    kept = [] if lower is None else scopes.in_given_order(model, lower)
    scopes.positions(model.terms, kept, "lower scope has a term not included in model")
    largest = None if upper is None else scopes.scope_terms(model, upper)
    if scope is None and direction is not None and len(model.tested_parts) == 1:
        largest = model.terms
    if largest:
        scopes.addable(model.terms, largest)
    return [key for key, _, _ in kept], None if way == "backward" else largest, way != "forward"


def _history(search: Search, path: list[tuple[str, int, float, float]]) -> Matrix:
    moves, df, deviances, criteria = zip(*path, strict=True)
    columns = {"Step": list(moves), "Df": np.append(np.nan, np.diff(df))}
    columns |= {"Deviance": np.append(np.nan, abs(np.diff(deviances))), "Resid. Df": np.array(df)}
    columns |= {
        "Resid. Dev": np.array(deviances),
        "Cp" if search.scale else "AIC": np.array(criteria),
    }
    return Matrix(columns, pd.RangeIndex(1, len(path) + 1))


def _select(model: M, search: Search, steps: int) -> M:
    def entry(move: object) -> tuple[str, int, float, float]:
        return str(move), model.df_residual, model.deviance, search.criterion(model)

    path, initial = [entry("")], model.full_formula
    if not np.isfinite(path[0][-1]):
        cause = "it has fractional counts or rows of no weight, or it fits exactly"
        cause = "a quasi family has no likelihood" if np.isnan(path[0][-1]) else cause
        raise GlmkitError(
            f"AIC is not defined for this model, so 'step' cannot proceed: {cause}. "
            'Use drop1(m, test="F").'
        )
    search.announce("Start", model)
    for _ in range(checks.whole("steps", steps)):
        if (move := search.best_move(model)) is None:
            break
        model = _moved(model, move)
        search.announce("\nStep", model)
        if search.criterion(model) >= path[-1][-1] + _NO_GAIN:
            break
        path.append(entry(move))
    spec = model.spec.with_formula(model.full_formula)
    history = _history(search, path)
    if search.as_mass:
        history = HeadedFrame(history.assign(Df=abs(history["Df"])))
        history.attrs["heading"] = (
            "Stepwise Model Path \nAnalysis of Deviance Table\n\n"
            f"Initial Model:\n{initial}\n\nFinal Model:\n{model.full_formula}\n\n"
        )
    return replace(model, spec=spec, path=history)


def _penalty(model: Submodels, k: float | None, criterion: str | None) -> float:
    if criterion is None:
        return 2.0 if k is None else checks.number("k", k, 0, closed=True)
    if k is not None:
        raise GlmkitError("Give either k or criterion, not both.")
    bayesian = checks.choice("criterion", str(criterion).upper(), ["AIC", "BIC"]) == "BIC"
    return float(np.log(model.nobs)) if bayesian else 2.0


def _search(model: Submodels, given: Mapping[str, Any], as_mass: bool) -> Search:
    require_own_covariance("Selection by AIC", model)
    require(model, Submodels, "Selection by AIC")
    require(model, Likelihood, "Selection by AIC")
    return Search(
        *_limits(model, given["scope"], given["direction"]),
        _penalty(model, given["k"], given["criterion"]),
        checks.number("scale", given["scale"], 0, closed=True),
        single_terms.chosen_test(model, given["test"]),
        bool(given["trace"]),
        as_mass,
    )


@generic
def step(
    model: M,
    scope: Any = None,
    scale: float = 0,
    direction: str | None = None,
    trace: int | bool = 1,
    steps: int = 1000,
    k: float | None = None,
    criterion: str | None = None,
    test: str | None = None,
) -> M:
    """Choose terms by AIC, one move at a time.

    Parameters
    ----------
    model : Model
        Where the search starts.
    scope : str or dict, optional
        The largest model as a formula, or ``{"lower": ..., "upper": ...}``. A dot is the
        starting model, and a fitted model stands for its formula.
    scale : float
        A known dispersion; 0 leaves it to the model.
    direction : {"both", "backward", "forward"}, optional
        By default "both" with a scope and "backward" without.
    trace : int or bool
        Whether to print each step.
    steps : int
        The most moves to make.
    k : float, optional
        The penalty for each parameter, by default 2.
    criterion : {"AIC", "BIC"}, optional
        "BIC" means ``k=log(nobs(model))``.
    test : str, optional
        A test to show in the tables, as in `drop1`.

    Returns
    -------
    Model
        The model chosen. Its `steps` is R's `$anova`.

    Examples
    --------
    >>> m = glm("y ~ color + spine + width", family=binomial, data=datasets.load("crabs"))
    >>> formula(step(m, trace=0))
    y ~ color + width
    """
    return _select(model, _search(model, locals(), as_mass=False), steps)


@generic
def stepAIC(
    model: M,
    scope: Any = None,
    scale: float = 0,
    direction: str | None = None,
    trace: int | bool = 1,
    steps: int = 1000,
    k: float | None = None,
    criterion: str | None = None,
    test: str | None = None,
) -> M:
    """MASS's `step`. It differs for `glm_nb`, where every candidate gets its own theta.

    Parameters
    ----------
    model, scope, scale, direction, trace, steps, k, criterion, test
        As in `step`.

    Examples
    --------
    >>> m = glm_nb("Days ~ Eth + Sex + Age + Lrn", data=datasets.load("quine"))
    >>> formula(stepAIC(m, trace=False))
    Days ~ Eth + Age + Lrn
    """
    return _select(model, _search(model, locals(), as_mass=True), steps)
