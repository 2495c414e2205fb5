"""Brant's test of proportional odds (Brant 1990, Biometrics 46, 1171).

A logistic regression is fitted to each split Y > j. For j <= l their estimates have

    Cov(b_j, b_l) = (X'W_jj X)^-1 X'W_jl X (X'W_ll X)^-1,   W_jl = weight p_l (1 - p_j),

and Wald's statistic tests that their slopes are equal.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.joint.maximum import Maximum, maximise
from glmkit.engine.joint.system import System
from glmkit.engine.passes import Steps, together
from glmkit.engine.triangles import solve
from glmkit.generics.wald.statistic import correlation_of
from glmkit.model.model import refusal, require_own_covariance
from glmkit.models.categorical.multinomial import Multinomial
from glmkit.models.categorical.response import Categories
from glmkit.models.polr.model import Polr
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.reports import Report
from glmkit.printing.tables import coefficient_table
from glmkit.rbase.tails import chi_squared_p


class ProportionalOddsTest(Report):
    """`chisq` and `df` are overall, `chisq_p` and `df_p` for each slope, and `b` has the slopes."""

    def __init__(self, model: Polr, splits: Array, covariance: Array) -> None:
        names, count = list(model.coefficients.index), len(splits)
        headings = ["b[polr]", *(f"b[>{label}]" for label in model.categories.labels[:-1])]
        self.call = model.call
        self.b = Matrix(np.vstack([model.coefficients, splits]).T, names, headings)
        against_first = np.column_stack([np.ones(count - 1), -np.eye(count - 1)])

        def statistic(slopes: Array) -> float:
            contrasts = np.kron(against_first, slopes)
            errors, triangle = correlation_of(contrasts @ covariance @ contrasts.T)
            z = solve(triangle, contrasts @ splits.ravel() / errors, transposed=True)
            return float(z @ z)

        units = np.eye(len(names))
        self.chisq, self.df = statistic(units), (count - 1) * len(names)
        self.chisq_p = Vector([statistic(unit[None]) for unit in units], names)
        self.df_p = count - 1

    def to_frame(self) -> pd.DataFrame:
        chisq = np.append(self.chisq, self.chisq_p)
        df = np.append(self.df, np.full(len(self.chisq_p), self.df_p))
        overall = pd.DataFrame(np.nan, ["Overall"], self.b.columns)
        tests = {"Chisquare": chisq, "df": df, "Pr(>Chisq)": chi_squared_p(chisq, df)}
        return pd.concat([overall, self.b.to_frame()]).assign(**tests)

    def _text(self) -> str:
        table = self.to_frame()
        columns = {name: values.tolist() for name, values in table.items()}
        body = coefficient_table(list(table.index), columns, 3, gap="", plain=["df"])
        return f"\nTests for Proportional Odds\n{self.call}\n\n{body}"


def _above(categories: Categories, split: int, block: Block) -> Array:
    is_above = categories.codes(block) > split
    return np.array([~is_above, is_above], dtype=float)


def _split_fit(model: Polr, split: int, columns: Array) -> Steps[Maximum]:
    totals = np.add.reduceat(model.categories.totals, [0, split + 1])
    likelihood = Multinomial(partial(_above, model.categories, split), totals)
    system = yield from System.of(likelihood, model.rows.info.layouts, model.rows.count, [columns])
    return (yield from maximise(system))


def _joint_covariance(model: Polr, fits: Sequence[Maximum], slopes: Array) -> Array:
    """Of the slopes of all the splits. It is worked out in the basis that their fits share."""
    system = fits[0].system
    pairs = list(itertools.combinations_with_replacement(range(len(fits)), 2))

    def products(block: Block) -> tuple[Any, ...]:
        p = [special.expit(block.predictor(fit.coefficients, False)) for fit in fits]
        return tuple(system.products(block, [((0, 0), p[k] * (1 - p[j]))]) for j, k in pairs)

    meats = dict(zip(pairs, map(system.information, model.rows.total(products)), strict=True))
    to_slopes = system.raw(system.whitening)[slopes]
    breads = [to_slopes @ np.linalg.inv(meats[j, j]) for j in range(len(fits))]
    return np.block(
        [
            [left @ meats[min(j, k), max(j, k)] @ right.T for k, right in enumerate(breads)]
            for j, left in enumerate(breads)
        ]
    )


@public
def poTest(model: Polr) -> ProportionalOddsTest:
    """car's test that each slope of a `polr` fit is the same at every threshold.

    Parameters
    ----------
    model : Polr
        With `method="logistic"`.

    Returns
    -------
    ProportionalOddsTest
        `chisq` and `df` are overall, `chisq_p` and `df_p` by slope, and `b` has the slopes.

    Examples
    --------
    >>> poTest(polr("Sat ~ Infl + Cont", datasets.load("housing"), weights="Freq")).df
    3
    """
    if not isinstance(model, Polr):
        raise refusal(model, "ordered categories fitted by polr()", "poTest()")
    require_own_covariance("poTest()", model)
    if model.method != "logistic" or not len(model.slopes):
        raise GlmkitError(
            f'poTest() needs a model with slopes and method="logistic". This one has '
            f'{len(model.slopes)}, and method="{model.method}".'
        )
    slopes = model.parameters.columns[model.slopes]
    splits = range(len(model.categories) - 1)
    fits = model.rows.run(together(_split_fit(model, j, np.append(0, slopes)) for j in splits))
    for label, fit in zip(model.categories.labels, fits, strict=False):
        if fit.limit:
            raise GlmkitError(
                f"poTest() needs finite estimates, and separation leaves none for the split above "
                f"{label!r}. Merge that category with its neighbour, or compare the deviance with "
                "that of multinom()."
            )
    estimates = np.array([fit.coefficients[slopes] for fit in fits])
    return ProportionalOddsTest(model, estimates, _joint_covariance(model, fits, slopes))
