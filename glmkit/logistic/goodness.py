"""How well a binomial model fits: Hosmer-Lemeshow, grouped tests and pseudo R-squared."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmkit.base import checks
from glmkit.base.caller import Caller
from glmkit.base.calls import generic, public, warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.classical.result import HypothesisTest
from glmkit.data.groups import crossed_codes, group_codes
from glmkit.families.distributions import Poisson
from glmkit.logistic.trials import counts_of, require_binomial, tally
from glmkit.model.capabilities import HasFamily, IndependentRows, Unpenalised
from glmkit.model.model import Model, require
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.reports import Report, paragraph
from glmkit.printing.tables import anova_table
from glmkit.rbase.tails import chi_squared_p


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class HosmerLemeshow(HypothesisTest):
    observed: Matrix
    expected: Matrix


def _pearson(observed: Array, expected: Array) -> float:
    return float(np.sum((observed - expected) ** 2 / expected, where=observed != expected))


@public
def hoslem_test(y: Any, p: Any = None, g: int = 10) -> HosmerLemeshow:
    """The Hosmer-Lemeshow test, over bins that end at quantiles of the fitted probabilities.

    Parameters
    ----------
    y : Model or vector
        A binomial model, or the outcomes.
    p : vector, optional
        The fitted probabilities, if `y` is not a model.
    g : int
        The number of bins. Tied probabilities stay together, which may leave fewer.

    Returns
    -------
    HosmerLemeshow
        With `statistic`, `parameter`, `p_value`, `observed` and `expected`.

    Examples
    --------
    >>> m = glm("y ~ width", family=binomial, data=datasets.load("crabs"))
    >>> round(hoslem_test(m).statistic, 4)
    4.3855
    """
    if isinstance(y, Model):
        require(y, IndependentRows, "hoslem_test()")
        require_binomial(y, "hoslem_test()", quasi=False)
    trials, g = tally(y, p, "hoslem_test()"), checks.whole("g", g, 3)
    trials.require_probabilities()
    places, inner = trials.bins(g)
    used, bins = np.unique(places, return_inverse=True)
    if len(used) < 3:
        raise GlmkitError(
            f"The fitted probabilities fill {len(used)} bin(s), and the test needs 3. Use "
            "gof_test()."
        )
    if len(used) != g:
        warn("The data did not allow for the requested number of bins.")
    parts = (
        trials.failures,
        trials.successes,
        trials.trials * (1 - trials.scores),
        trials.trials * trials.scores,
    )
    sums = np.column_stack([np.bincount(bins, part) for part in parts])
    ends = np.concatenate([trials.scores[:1], inner, trials.scores[-1:]])
    rows = [f"{'(' if j else '['}{ends[j]:.3g},{ends[j + 1]:.3g}]" for j in used]
    statistic = _pearson(sums[:, :2], sums[:, 2:])
    model = Caller().name_of(y, "m")
    return HosmerLemeshow(
        method="Hosmer and Lemeshow goodness of fit (GOF) test",
        data_name=f"{model}$y, fitted({model})"
        if p is None
        else f"{Caller().name_of(y, 'y')}, {Caller().name_of(p, 'p')}",
        _statistic_name="X-squared",
        statistic=statistic,
        parameter=len(used) - 2,
        p_value=float(chi_squared_p(statistic, len(used) - 2)),
        observed=Matrix(sums[:, :2], rows, ["y0", "y1"]),
        expected=Matrix(sums[:, 2:], rows, ["yhat0", "yhat1"]),
    )


@dataclass(frozen=True, repr=False, eq=False)
class GoodnessOfFit(Report):
    deviance: float
    pearson: float
    df: int
    p_deviance: float
    p_pearson: float
    expected: Array
    grouping: str

    def to_frame(self) -> pd.DataFrame:
        columns = {"Chisq": [self.deviance, self.pearson], "Df": [self.df] * 2}
        return pd.DataFrame(
            columns | {"Pr(>Chi)": [self.p_deviance, self.p_pearson]}, ["Deviance", "Pearson"]
        )

    def _text(self) -> str:
        table = self.to_frame()
        lines = [f"Goodness of fit over {len(self.expected):,} {self.grouping}\n"]
        lines.append(anova_table(list(table.index), table.to_dict("list")))
        small = self.expected < 5
        if self.df <= 0:
            lines.append(
                paragraph(
                    "Note: the model has a coefficient for every group, so there is "
                    "nothing to test."
                )
            )
        elif small.mean() > 0.2 or self.expected.min() < 1:  # Cochran's rule
            note = (
                f"Note: {small.sum():,} of {small.size:,} expected counts are below 5, "
                "too small for "
                "these p-values to hold. Pass coarser groups=, or use hoslem_test()."
            )
            lines.append(paragraph(note))
        return "\n".join(lines)


def _binomial_sums(model: HasFamily, groups: Any) -> tuple[Array, Array]:
    p, successes, failures = counts_of(
        require_binomial(model, "gof_test()", quasi=False), "gof_test()"
    )
    rows = model.in_memory("gof_test()")
    block, trials = rows.block, successes + failures
    patterns = [
        *block.codes,
        *block.numbers,
        np.zeros(len(p)) if block.offset is None else block.offset,
    ]
    keys = patterns if groups is None else group_codes(rows, groups, "groups")
    codes = crossed_codes([key[trials > 0] for key in keys])
    parts = successes, failures, trials * p, trials * (1 - p)
    sums = np.column_stack([np.bincount(codes, part[trials > 0]) for part in parts])
    return sums[:, :2], sums[:, 2:]


def _poisson_sums(model: HasFamily, groups: Any) -> tuple[Array, Array]:
    rows = model.in_memory("gof_test()")
    block = rows.block
    keys = [np.arange(rows.count)] if groups is None else group_codes(rows, groups, "groups")
    codes = crossed_codes([block.counted(key) for key in keys])
    counts = (block.counted(block.prior * x) for x in (block.y, rows.gather(model.predictor.mean)))
    return np.bincount(codes, next(counts)), np.bincount(codes, next(counts))


@public
def gof_test(model: Model, groups: Any = None) -> GoodnessOfFit:
    """Deviance and Pearson tests of fit, on counts summed within groups. Nothing is refitted.

    Parameters
    ----------
    model : Model
    groups : vector or str, optional
        Each row's group, or a formula such as ``"~ cut(width, 8)"``. By default, rows with the
        same predictors form a group.
        For a Poisson model each row is a group by default.

    Returns
    -------
    GoodnessOfFit
        With `deviance`, `pearson`, `df`, `p_deviance` and `p_pearson`.

    Examples
    --------
    >>> m = glm("cbind(Yes, No) ~ AZT + Race", family=binomial, data=datasets.load("azt"))
    >>> round(gof_test(m).p_deviance, 4)
    0.2395
    """
    model = require(model, HasFamily, "gof_test()")
    require(model, IndependentRows, "gof_test()")
    require(model, Unpenalised, "gof_test()")
    is_poisson = isinstance(model.family.distribution, Poisson)
    observed, expected = (_poisson_sums if is_poisson else _binomial_sums)(model, groups)
    df = len(observed) - model.rank
    if df < 0:
        raise GlmkitError(
            f"There are {len(observed)} groups for {model.rank} coefficients. Give more groups."
        )
    deviance = float(2 * special.kl_div(observed, expected).sum())
    pearson = _pearson(observed, expected)
    p_deviance, p_pearson = chi_squared_p([max(deviance, 0), pearson], df).tolist()
    grouping = "groups" if groups is not None else "rows" if is_poisson else "covariate patterns"
    return GoodnessOfFit(max(deviance, 0), pearson, df, p_deviance, p_pearson, expected, grouping)


def likelihood_r2(fitted: float, null: float, n: float) -> dict[str, float]:
    """From the log likelihoods of a fit and of its null model, on n observations."""
    cox_snell = -np.expm1(2 * (null - fitted) / n)
    nagelkerke = cox_snell / -np.expm1(2 * null / n)
    return {"McFadden": 1 - fitted / null, "CoxSnell": cox_snell, "Nagelkerke": nagelkerke}


@generic
def pseudo_r2(model: Model) -> Vector:
    """Five analogues of R-squared, counting each trial as an observation.

    Parameters
    ----------
    model : Model

    Returns
    -------
    Series
        McFadden's, Cox and Snell's, Nagelkerke's and Tjur's, and the correlation (not squared) of
        outcome with probability. The null model is one common probability. Of a `multinom`, a
        `polr` or a two-part model there are the first three, against constants with the same
        weights and offsets.

    Examples
    --------
    >>> round(pseudo_r2(glm("y ~ width", family=binomial, data=datasets.load("crabs"))), 3)
       McFadden    CoxSnell  Nagelkerke        Tjur Correlation
          0.139       0.166       0.227       0.166       0.402
    """
    require(model, IndependentRows, "pseudo_r2()")
    require_binomial(model, "pseudo_r2()", quasi=False)
    trials = tally(model, None, "pseudo_r2()")
    trials.require_both("pseudo_r2()")
    p = trials.scores
    yes = trials.successes
    no = trials.failures
    n = trials.trials.sum()
    rate = yes.sum() / n
    fitted, null = (np.sum(special.xlogy(yes, q) + special.xlog1py(no, -q)) for q in (p, rate))
    gap = yes @ p / yes.sum() - no @ p / no.sum()
    spread = trials.trials @ (p - trials.trials @ p / n) ** 2 / n if len(p) > 1 else np.nan
    values = likelihood_r2(fitted, null, n) | {"Tjur": gap}
    return Vector(values | {"Correlation": gap * np.sqrt(rate * (1 - rate) / spread)})
