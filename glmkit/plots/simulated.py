"""DHARMa's residuals, which place each response among simulated ones (Dunn and Smyth 1996)."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmkit.base import checks
from glmkit.base.calls import method_of, public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.classical.result import HypothesisTest, Sides
from glmkit.draws.stream import Stream, drawing
from glmkit.formulas.columns import as_value
from glmkit.formulas.libraries import in_pandas_terms
from glmkit.formulas.values import as_factor
from glmkit.generics.checks.residuals import residuals
from glmkit.generics.checks.simulation import refuse_repeated_rows, simulable, simulated_sets
from glmkit.model.capabilities import TYPICAL, Draws, Predicts, RandomEffects
from glmkit.model.model import Model, refusal, require
from glmkit.plots import canvas
from glmkit.plots.dispatch import plot as plot_of
from glmkit.plots.predictors import jitter
from glmkit.plots.restyling import styled
from glmkit.printing.arrays import Vector
from glmkit.printing.numbers import format_number
from glmkit.printing.reports import Report, paragraph

_QUARTILES = [0.25, 0.5, 0.75]
_EXACT_BELOW = 100  # rows, for the Kolmogorov-Smirnov test
_MOST_DRAWS = 200_000_000
_DRAWN, _AFRESH = "drawn", "drawn afresh"


@dataclass(frozen=True, repr=False, eq=False)
class SimulatedResiduals(Report):
    scaledResiduals: Vector
    simulatedResponse: Array
    observedResponse: Array
    fittedPredictedResponse: Array
    _note: str = ""

    def to_frame(self) -> pd.DataFrame:
        fields = ("observedResponse", "fittedPredictedResponse", "scaledResiduals")
        return pd.DataFrame({name: getattr(self, name) for name in fields})

    def _text(self) -> str:
        shown = " ".join(map(format_number, self.scaledResiduals.iloc[:20]))
        return paragraph(
            f"Simulated residuals based on {self.simulatedResponse.shape[1]} simulations. "
            f"Scaled residual values: {shown} ..."
        ) + (self._note and f"\n{self._note}")


@method_of(residuals, SimulatedResiduals)
def _scaled(model: SimulatedResiduals) -> Vector:
    return model.scaledResiduals.copy()


def _sets(model: Any, count: int, stream: Stream, re_form: Any) -> tuple[Array, Array, str]:
    """The draws, what they are plotted against, and which groups they are for."""
    purpose, is_usual = "simulateResiduals()", isinstance(re_form, str) and re_form == _DRAWN
    if not isinstance(model, RandomEffects):
        if not is_usual:
            raise refusal(model, RandomEffects.supplies, "re_form")
        draws = simulated_sets(model, count, stream, purpose)
        if isinstance(model, Draws):
            return draws, model.centre_of_draws(), ""
        return draws, model.in_memory(purpose).gather(model.predictor.mean), ""
    if not is_usual:
        kept = model.for_groups(re_form).groups_meant
        groups = kept.replace(TYPICAL, _AFRESH).replace("otherwise zero", f"otherwise {_AFRESH}")
        return (
            model.sets_for_groups(count, stream, purpose, re_form),
            model.centre_of_draws(),
            groups,
        )
    given = model.given_one_draw(stream)
    rows = given.in_memory(purpose)
    centre = rows.gather(given.quantity("response").single)
    centre = centre * rows.block.prior if model.counts_trials else centre
    groups = "drawn once, given the data" if model.has_group_effects else ""
    return given.sets_for_groups(count, stream, purpose, None), centre, groups


@public
def simulateResiduals(
    model: Model,
    n: int = 250,
    seed: int | None = 123,
    plot: bool = False,
    ax: Any = None,
    re_form: Any = _DRAWN,
) -> SimulatedResiduals:
    """Residuals that are uniform if the model is right: the share of its draws below each response.

    Among the draws that tie with the response, the share is random.

    Parameters
    ----------
    model : Model
    n : int
    seed : int or None
    plot : bool
    ax : two Axes, optional
    re_form : "drawn", NaN, None or str
        For a mixed model. "drawn" holds the effects at one draw given the data, so that the tests
        keep their level and have power. The others are as in `simulate`; NaN is DHARMa's default.

    Examples
    --------
    >>> m = glm_nb("satellites ~ width", datasets.load("crabs"))
    >>> simulateResiduals(m).simulatedResponse.shape
    (173, 250)
    """
    model = require(simulable(model, "simulateResiduals()"), Predicts, "simulateResiduals()")
    rows = model.in_memory("simulateResiduals()")
    count = checks.whole("n", n, 2)
    if rows.count * count > _MOST_DRAWS:
        raise GlmkitError(
            f"{count} draws for each of {rows.count:,} rows are too many to hold. Use qresid(m)."
        )
    block = rows.block
    refuse_repeated_rows(model, "simulateResiduals()")
    with drawing(seed) as stream:
        draws, centre, groups = _sets(model, count, stream, re_form)
        draws, y = block.counted(draws), block.counted(block.y)
        if model.counts_trials:
            trials = block.counted(block.prior)
            draws, y = np.rint(draws * trials[:, None]), np.rint(y * trials)
        below = (draws < y[:, None]).mean(axis=1)
        ties = (draws == y[:, None]).mean(axis=1)
        below[ties > 0] += ties[ties > 0] * stream.uniforms(int(np.count_nonzero(ties)))
    scaled = Vector(below, rows.frame.index[block.prior > 0])
    note = groups and f"Random effects: {groups}"
    result = SimulatedResiduals(scaled, draws, y, block.counted(centre), note)
    if plot:
        plot_of(result, ax=ax)
    return result


def _simulation(given: Any) -> SimulatedResiduals:
    return given if isinstance(given, SimulatedResiduals) else simulateResiduals(given)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class SimulationTest(HypothesisTest):
    _least: float  # the smallest p-value above 0 that so many draws can give

    def _facts(self) -> str:
        facts = super()._facts()
        return (
            facts
            if self.p_value
            else f"{facts.rpartition(' < ')[0]} < {format_number(self._least, 2)}"
        )


def _against_draws(
    seen: float, drawn: Array, sides: Sides, name: str, title: str, ax: Any, plot: bool
) -> HypothesisTest:
    """A tail is the share of draws at or beyond the observed value."""
    if plot:
        with canvas.panels(1, ax) as (axes,):
            axes.hist(drawn, bins="auto", color="0.8", edgecolor="white")
            axes.axvline(seen, color=canvas.CURVE)
            axes.set(xlabel="Simulated values, with the observed one in red", ylabel="Frequency")
    return SimulationTest(
        method=title,
        data_name="simulationOutput",
        statistic=float(np.divide(seen, drawn.mean())),
        p_value=sides.p_value(np.mean(drawn <= seen), np.mean(drawn >= seen)),
        _sides=sides,
        _statistic_name=name,
        _least=(2 if sides.alternative == "two.sided" else 1) / len(drawn),
    )


@public
def testDispersion(
    simulationOutput: Any, alternative: str = "two.sided", plot: bool = False, ax: Any = None
) -> HypothesisTest:
    """Compare the variance of y less its fit with that in the draws.

    Parameters
    ----------
    simulationOutput : Model, or the result of `simulateResiduals`
    alternative : {"two.sided", "less", "greater"}
    plot : bool
    ax : Axes, optional

    Examples
    --------
    >>> m = glm_nb("satellites ~ width", datasets.load("crabs"))
    >>> round(testDispersion(m).p_value, 3)
    0.08
    """
    r = _simulation(simulationOutput)
    sides = Sides.of(alternative, 0.95)
    mu = r.fittedPredictedResponse
    seen = np.var(r.observedResponse - mu)
    drawn = np.var(r.simulatedResponse - mu[:, None], axis=0)
    title = "DHARMa nonparametric dispersion test via sd of residuals fitted vs. simulated"
    return _against_draws(float(seen), drawn, sides, "dispersion", title, ax, plot)


@public
def testZeroInflation(
    simulationOutput: Any, alternative: str = "two.sided", plot: bool = False, ax: Any = None
) -> HypothesisTest:
    """Compare the number of zeros with that in the draws.

    Parameters
    ----------
    simulationOutput : Model, or the result of `simulateResiduals`
    alternative : {"two.sided", "less", "greater"}
    plot : bool
    ax : Axes, optional

    Examples
    --------
    >>> m = glm_nb("satellites ~ width", datasets.load("crabs"))
    >>> round(testZeroInflation(m).p_value, 3)
    0.096
    """
    r = _simulation(simulationOutput)
    sides = Sides.of(alternative, 0.95)
    seen = np.sum(r.observedResponse == 0)
    drawn = np.sum(r.simulatedResponse == 0, axis=0)
    title = (
        "DHARMa zero-inflation test via comparison to expected zeros with simulation under "
        "H0 = fitted model"
    )
    return _against_draws(float(seen), drawn, sides, "ratioObsSim", title, ax, plot)


@public
def testUniformity(
    simulationOutput: Any, alternative: str = "two.sided", plot: bool = False, ax: Any = None
) -> HypothesisTest:
    """The Kolmogorov-Smirnov test that the scaled residuals are uniform.

    Parameters
    ----------
    simulationOutput : Model, or the result of `simulateResiduals`
    alternative : {"two.sided", "less", "greater"}
    plot : bool
    ax : Axes, optional

    Examples
    --------
    >>> m = glm_nb("satellites ~ width", datasets.load("crabs"))
    >>> round(testUniformity(m).p_value, 3)
    0.385
    """
    r = _simulation(simulationOutput)
    sides = Sides.of(alternative, 0.95)
    from scipy import stats

    values = r.scaledResiduals.to_numpy()
    is_exact = len(values) < _EXACT_BELOW and len(np.unique(values)) == len(values)
    found = stats.ks_1samp(
        values, stats.uniform.cdf, alternative=sides.alternative.replace(".", "-")
    )
    d, root_n = float(found.statistic), math.sqrt(len(values))
    in_the_limit = (
        special.kolmogorov(root_n * d)
        if sides.alternative == "two.sided"
        else math.exp(-2 * (root_n * d) ** 2)
    )
    if plot:
        with canvas.panels(1, ax) as (axes,):
            _uniform_quantiles(axes, values)
    return HypothesisTest(
        method=f"{'Exact' if is_exact else 'Asymptotic'} one-sample Kolmogorov-Smirnov test",
        data_name="simulationOutput$scaledResiduals",
        statistic=d,
        p_value=float(found.pvalue if is_exact else in_the_limit),
        _sides=replace(sides, alternative=sides.alternative.replace(".", "-")),
        _statistic_name={"less": "D^-", "greater": "D^+"}.get(sides.alternative, "D"),
    )


def _uniform_quantiles(ax: Any, values: Array) -> None:
    canvas.points(ax, np.arange(1, len(values) + 1) / (len(values) + 1), np.sort(values))
    ax.plot([0, 1], [0, 1], color=canvas.CURVE, linewidth=1)
    ax.set(xlabel="Expected", ylabel="Observed", title="Uniform Q-Q plot")


def _against(ax: Any, values: Array, along: pd.Series, name: str) -> None:
    """Against the ranks of a number, or by the levels of a factor. A star is beyond every draw."""
    if along.dtype.kind in "iufM":
        x = along.rank(pct=True).to_numpy()
        canvas.trend(ax, x, values)
        ax.set_xlabel(canvas.plain(f"Rank of {name}"))
    else:
        factor = as_factor(as_value(along, name))
        x = factor.codes + jitter(len(values), 0.25)
        quartiles = pd.Series(values).groupby(factor.codes).quantile(_QUARTILES)
        places = quartiles.index.get_level_values(0).to_numpy()
        ax.hlines(quartiles, places - 0.35, places + 0.35, color=canvas.CURVE)
        canvas.label_levels(ax, name, factor.levels)
    outside = (values == 0) | (values == 1)
    canvas.points(ax, x[~outside], values[~outside])
    ax.scatter(x[outside], values[outside], marker="*", color=canvas.CURVE)
    for quartile in _QUARTILES:
        ax.axhline(quartile, **canvas.GUIDE)
    ax.set_ylabel("Scaled residual")


def _for_each_residual(form: Any, labels: pd.Index) -> pd.Series:
    if isinstance(form, pd.Series) and len(form) >= len(labels):
        form = form.loc[labels] if labels.isin(form.index).all() and form.index.is_unique else form
    along = pd.Series(in_pandas_terms(form)) if np.ndim(form) == 1 else pd.Series()
    if len(along) != len(labels) or along.isna().any():
        raise GlmkitError(
            f"'form' needs a value for each of the {len(labels):,} residuals, and has "
            f'{along.count():,}. Give a column of the data, such as d["x"].'
        )
    return along


@styled
@public
def plotResiduals(simulationOutput: Any, form: Any = None, ax: Any = None) -> Any:
    """Scaled residuals against the fit or a predictor. A true model's fill the panel evenly.

    Parameters
    ----------
    simulationOutput : Model, or the result of `simulateResiduals`
    form : vector, optional
        A value for each row, in place of the fit.
    ax : Axes, optional

    Examples
    --------
    >>> crabs = datasets.load("crabs")
    >>> plotResiduals(glm_nb("satellites ~ width", crabs), crabs["weight"]).get_xlabel()
    'Rank of weight'
    """
    r = _simulation(simulationOutput)
    scaled = r.scaledResiduals
    along = _for_each_residual(r.fittedPredictedResponse if form is None else form, scaled.index)
    name = "the fitted value" if form is None else str(along.name or "the predictor")
    with canvas.panels(1, ax) as (axes,):
        _against(axes, scaled.to_numpy(), along, name)
        canvas.footnote([axes], [r._note])
    return axes


@method_of(plot_of, SimulatedResiduals)
def _draw(x: SimulatedResiduals, *, ax: Any = None) -> Any:
    values = x.scaledResiduals.to_numpy()
    with canvas.panels(2, ax) as axes:
        left, right = axes
        _uniform_quantiles(left, values)
        tests = {"Uniformity": testUniformity(x), "Dispersion": testDispersion(x)}
        lines = (f"{name}: {test._facts().partition(', ')[2]}" for name, test in tests.items())
        left.text(0.03, 0.97, "\n".join(lines), transform=left.transAxes, va="top", fontsize=9)
        _against(right, values, pd.Series(x.fittedPredictedResponse), "the fitted value")
        right.set_title("Residual against fit")
        canvas.footnote(axes, [x._note])
    return canvas.returned(axes)
