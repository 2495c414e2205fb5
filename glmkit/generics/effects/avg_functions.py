"""Standardised means, comparisons and slopes (Arel-Bundock, Greifer and Heiss 2024, JSS 111)."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of, public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Covariance, Data, ForEachRow, Names
from glmkit.formulas.columns import as_value
from glmkit.formulas.values import as_factor
from glmkit.generics.broom import tidy
from glmkit.generics.effects.averages import Averages, change_on_scale
from glmkit.generics.effects.outcome_tables import event_of
from glmkit.generics.effects.population import Population
from glmkit.generics.effects.row_hypotheses import Row, hypothesised, index_pairs
from glmkit.generics.wald.chosen import (
    chosen_covariance,
    covariance_name,
    in_force,
    made_covariance,
    notes_under,
)
from glmkit.generics.wald.covariance import clusters_of
from glmkit.generics.wald.delta import Estimates, delta_method
from glmkit.model.caveats import few_clusters
from glmkit.model.model import Model
from glmkit.printing import grid
from glmkit.printing.arrays import cells_of
from glmkit.printing.numbers import as_character, format_p_values, label_of, percent_labels
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import TableReport
from glmkit.rbase.frames import numbered
from glmkit.rbase.tails import quantile, two_sided_p

# The scale on which two means are differenced, and the label of levels b and a.
_COMPARISONS = {
    "difference": ("identity", "{b} - {a}"),
    "ratio": ("log", "mean({b}) / mean({a})"),
    "lnratioavg": ("log", "ln(mean({b}) / mean({a}))"),
    "lnoravg": ("logit", "ln(odds({b}) / odds({a}))"),
}
_HEADINGS = {
    "hypothesis": "Hypothesis",
    "term": "Term",
    "contrast": "Contrast",
    "estimate": "Estimate",
    "std.error": "Std. Error",
}


@dataclass(frozen=True, repr=False, eq=False)
class Standardised(TableReport):
    """A table of averages. ``x.estimate`` is a column of its frame."""

    _table: pd.DataFrame
    _headings: Mapping[str, str]
    _notes: Sequence[str]
    notes: Sequence[str] = ()  # the caveats, which a plot shows
    _no_effect: float | None = None  # where a plot draws its guide

    def to_frame(self) -> pd.DataFrame:
        return self._table.copy()

    def _text(self) -> str:
        digits = fewer_digits(4)
        cells = [
            format_p_values(column.tolist(), digits)
            if name == "p.value"
            else cells_of(column, digits)
            for name, column in self._table.items()
        ]
        headings = [self._headings.get(name, name) for name in self._table]
        return "\n".join([grid.matrix([""] * len(self._table), headings, cells), "", *self._notes])


@method_of(tidy, Standardised)
def _tidy(model: Standardised) -> pd.DataFrame:
    return model.to_frame()


def _report(
    population: Population, rows: Sequence[Row], given: Mapping[str, Any], null: float = 0
) -> Standardised:
    if not rows:
        raise GlmkitError(
            "The model has no predictor that is a column of its data, so no effect to give."
        )
    model = population.model
    df, vcov = given["df"], in_force(model, given["vcov"])
    made = made_covariance(model, vcov)
    covariance = chosen_covariance(model, made)
    tails = checks.tail_areas(given["conf_level"], "conf_level")

    def estimated(rows: Sequence[Row]) -> Estimates:
        found = np.array([row for _, row in rows])
        return delta_method(model, found[:, 0], found[:, 1:], population.purpose, False, covariance)

    if isinstance(given["hypothesis"], int | float):
        null = given["hypothesis"]
    elif given["hypothesis"] is not None:
        rows, null = hypothesised(rows, given["hypothesis"], estimated(rows).errors), 0
    values, errors = estimated(rows)
    z = (values - null) / errors
    lower, upper = values + np.outer(quantile(tails, df), errors)
    results = {
        "estimate": values,
        "std.error": errors,
        "statistic": z,
        "p.value": two_sided_p(z, df),
    }
    results |= {"conf.low": lower, "conf.high": upper}
    if transform := given.get("transform"):
        ends = np.sort([transform(lower), transform(upper)], axis=0)
        results = {
            "estimate": transform(values),
            "p.value": results["p.value"],
            "conf.low": ends[0],
            "conf.high": ends[1],
        }
    table = pd.DataFrame([labels for labels, _ in rows], numbered(len(rows))).assign(**results)
    letter = "z" if np.isinf(df) else "t"
    headings = _HEADINGS | {"statistic": letter, "p.value": f"Pr(>|{letter}|)"}
    headings |= {name: name.capitalize() for name in population.outcomes[0]}
    headings |= dict(zip(("conf.low", "conf.high"), percent_labels(tails), strict=True))
    event = "" if population.quantity.levels else event_of(model.design)
    notes = [f"Type: {given['type']}", event, f"Tested against {null:g}" if null else ""]
    notes += [] if covariance is None else [f"Standard errors: {covariance_name(vcov, made)}"]
    notes += [*few_clusters(clusters_of(made)), model.groups_note]
    caveats = [*notes_under(model.fitted_model, vcov, made), model.groups_note]
    is_effect = given["hypothesis"] is not None or "contrast" in table
    no_effect = float(transform(np.array(null)) if transform else null) if is_effect else None
    return Standardised(
        table, headings, list(filter(None, notes)), list(filter(None, caveats)), no_effect
    )


@public
def avg_predictions(
    model: Model,
    variables: Any = None,
    by: Names | bool | None = None,
    newdata: Data | str | None = None,
    wts: ForEachRow | None = None,
    type: str = "response",
    vcov: Covariance | None = None,
    conf_level: float = 0.95,
    df: float = np.inf,
    re_form: Any = None,
    marginal: bool = False,
    hypothesis: str | None = None,
) -> Standardised:
    """The mean prediction, with some variables set to the same values in every row.

    Parameters
    ----------
    model : Model
    variables : str, list or dict, optional
        Factors to set to each level, or a dict of values. They make the groups by default.
    by : str or list of str, optional
        Columns within whose values to average.
    newdata : table or "mean", optional
        By default, the rows of the fit. "mean" is one typical row.
    wts : str, array or True, optional
        Weights for the rows. True is the prior weights, or the trials.
    type : {"response", "link"}
    vcov : matrix, function or str, optional
        Another covariance, as in `coeftest`.
    conf_level, df : float
        Tests are z unless `df` is given.
    re_form, marginal
        For a mixed model, as in `predict`. By default each row has its own group's effect.
    hypothesis : str, optional
        "~ pairwise", "~ reference" or "~ sequential", for each later row less an earlier one; or
        arithmetic on the rows, as in "b2 / b1 = 1", which estimates the left side less the right.
        A number is the value to test each row against.

    Examples
    --------
    >>> m = glm("low ~ smoke + lwt", binomial, datasets.load("birthwt"))
    >>> avg_predictions(m, variables="smoke")["estimate"].round(2).tolist()
    [0.26, 0.4]
    """
    given = dict(locals())
    population = Population(model, given, "avg_predictions()")
    predictors, levels = population.predictors, {}
    for name, values in population.wanted(variables).items():
        if values is None and not population.is_categorical(name):
            raise GlmkitError(
                f'{name} is a number. Give its values, as in variables={{"{name}": [1, 2]}}.'
            )
        levels[name] = list(
            predictors.distinct(name) if values is None else predictors.chosen(name, values)
        )
    shown = population.by or list(levels)
    settings = [
        dict(zip(levels, each, strict=True)) for each in itertools.product(*levels.values())
    ]
    found: dict[tuple[Any, ...], list[Array]] = {}
    groups = population.groups([name for name in shown if name not in levels])
    for group, averages in groups:
        for setting in settings:
            key = tuple((group | setting)[name] for name in shown)
            found.setdefault(key, []).append(population.mean_at(averages, setting))
    ranks = [
        levels.get(name) or as_factor(as_value(population.data[name], name)).levels
        for name in shown
    ]

    def in_level_order(key: tuple[Any, ...]) -> list[Any]:
        return [
            list(order).index(x) if isinstance(x, str) else x
            for x, order in zip(key, ranks, strict=True)
        ]

    keys = sorted(found, key=in_level_order)
    means = {key: np.mean(found[key], axis=0) for key in keys}
    rows = [
        (outcome | dict(zip(shown, key, strict=True)), means[key][j])
        for j, outcome in enumerate(population.outcomes)
        for key in keys
    ]
    return _report(population, rows, given)


def _compared(before: Array, after: Array, comparison: str) -> Array:
    change = change_on_scale(before, after, _COMPARISONS[comparison][0], comparison)
    if comparison != "ratio":
        return change
    ratios = np.exp(change[:, :1])
    return np.hstack([ratios, ratios * change[:, 1:]])


def _changes(
    population: Population, averages: Averages, name: str, how: Any, comparison: str
) -> dict[str, Array]:
    predictors = population.predictors
    if not population.is_categorical(name) and not pd.api.types.is_list_like(how):
        step = 1.0 if how is None else checks.number(name, how)
        column = averages.data[name]
        moved = column + (pd.Timedelta(days=step) if column.dtype.kind == "M" else step)
        before, after = (population.mean_at(averages, setting) for setting in ({}, {name: moved}))
        return {
            ("+" if step >= 0 else "") + as_character(step): _compared(before, after, comparison)
        }
    if pd.api.types.is_list_like(how):
        if len(how) != 2:
            raise GlmkitError(f"For {name} give [from, to], not {how!r}.")
        levels, how = list(predictors.chosen(name, how)), "reference"
    else:
        levels = list(predictors.distinct(name))
    kind = checks.choice(name, how or "reference", ("reference", "pairwise", "sequential"))
    means = [population.mean_at(averages, {name: level}) for level in levels]

    label = _COMPARISONS[comparison][1]
    return {
        label.format(a=label_of(levels[i]), b=label_of(levels[j])): _compared(
            means[i], means[j], comparison
        )
        for i, j in index_pairs(kind, len(levels))
    }


def _by_term(
    population: Population, variables: Any, effects: Callable[..., dict[str, Array]]
) -> list[Row]:
    """Rows go by term, then by group, then by the contrast's label."""
    wanted = population.wanted(population.predictors.covariates if variables is None else variables)
    groups = list(population.groups(population.by))
    rows = list[Row]()
    for name in sorted(wanted):
        found = [(group, effects(averages, name, wanted[name])) for group, averages in groups]
        rows += [
            ({"term": name, "contrast": label, **outcome, **group}, changes[label][j])
            for j, outcome in enumerate(population.outcomes)
            for group, changes in found
            for label in sorted(changes)
        ]
    return rows


@public
def avg_comparisons(
    model: Model,
    variables: Any = None,
    by: Names | bool | None = None,
    newdata: Data | str | None = None,
    wts: ForEachRow | None = None,
    type: str = "response",
    vcov: Covariance | None = None,
    conf_level: float = 0.95,
    df: float = np.inf,
    comparison: str = "difference",
    transform: Callable[[Array], Array] | None = None,
    re_form: Any = None,
    marginal: bool = False,
    hypothesis: str | None = None,
) -> Standardised:
    """Compare two mean predictions: each level with the first, 1 with 0, or x + 1 with x.

    Parameters
    ----------
    model : Model
    variables : str, list or dict, optional
        By default all. A dict gives each a step, ``[from, to]``, "pairwise" or "sequential".
    by : str or list of str, optional
        Columns within whose values to average.
    newdata : table or "mean", optional
        By default, the rows of the fit. "mean" is one typical row.
    wts : str, array or True, optional
        Weights for the rows. True is the prior weights, or the trials.
    type : {"response", "link"}
    vcov : matrix, function or str, optional
        Another covariance, as in `coeftest`.
    conf_level, df : float
        Tests are z unless `df` is given.
    comparison : {"difference", "ratio", "lnratioavg", "lnoravg"}
        Of the two means. A plain ratio is tested against 1.
    transform : function, optional
        Applied to the estimate and its ends: with `np.exp`, "lnratioavg" gives a risk ratio.
    re_form, marginal, hypothesis
        As in `avg_predictions`.

    Examples
    --------
    >>> m = glm("low ~ smoke + lwt", binomial, datasets.load("birthwt"))
    >>> avg_comparisons(m, variables="smoke")["estimate"].round(2).tolist()
    [0.14]
    """
    given = dict(locals())
    population = Population(model, given, "avg_comparisons()")
    spelled = {"differenceavg": "difference", "ratioavg": "ratio"}.get(comparison, comparison)
    if spelled in ("lnratio", "lnor"):
        spelled += "avg"
    kind = checks.choice("comparison", spelled, list(_COMPARISONS))
    if not (transform is None or callable(transform)):
        raise GlmkitError(f"'transform' must be a function such as np.exp, not {transform!r}.")
    rows = _by_term(population, variables, partial(_changes, population, comparison=kind))
    return _report(population, rows, given, null=float(kind == "ratio"))


@public
def avg_slopes(
    model: Model,
    variables: Any = None,
    by: Names | bool | None = None,
    newdata: Data | str | None = None,
    wts: ForEachRow | None = None,
    type: str = "response",
    vcov: Covariance | None = None,
    conf_level: float = 0.95,
    df: float = np.inf,
    re_form: Any = None,
    marginal: bool = False,
    hypothesis: str | None = None,
) -> Standardised:
    """The mean derivative in each number. A factor or a 0/1 column is compared instead.

    Parameters
    ----------
    model, variables, by, newdata, wts, type, vcov, conf_level, df, re_form, marginal, hypothesis
        As in `avg_comparisons`.

    Examples
    --------
    >>> avg_slopes(lm("Volume ~ Girth", datasets.load("trees")))["estimate"].round(2).tolist()
    [5.07]
    """
    given = dict(locals())
    population = Population(model, given, "avg_slopes()")
    described = population.predictors.rows.info.variables

    def effects(averages: Averages, name: str, how: Any) -> dict[str, Array]:
        nodes = {
            k: node
            for k, node in population.nodes_with([name]).items()
            if not described[k].is_categorical
        }
        if population.is_categorical(name) or averages.data[name].dtype.kind == "M":
            return _changes(population, averages, name, how, "difference")
        if how is not None:
            raise GlmkitError(f"A slope in {name} has no step. For {how!r} use avg_comparisons().")
        return {
            "dY/dX": averages.slope(
                nodes, name, float(population.predictors.seen[name].std()) or 1.0
            )
        }

    return _report(population, _by_term(population, variables, effects), given)
