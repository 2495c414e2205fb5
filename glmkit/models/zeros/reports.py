"""pscl's summary, and the functions that a two-part model answers in its own way."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.generics.broom import closing_measures, glance
from glmkit.generics.checks.frequencies import count_chances
from glmkit.generics.checks.residuals import residuals
from glmkit.generics.comparison.intervals import confint, confint_default
from glmkit.generics.effects.prediction import Target, predict
from glmkit.generics.extractors import coef, fitted, vcov
from glmkit.generics.summary import summary
from glmkit.generics.wald.covariance import coefficient_matrix
from glmkit.models.wording import quartile_lines, with_note_lines
from glmkit.models.zeros.formula import PARTS
from glmkit.models.zeros.model import LOG_THETA, TwoPart
from glmkit.printing.arrays import Matrix, RList, Vector
from glmkit.printing.numbers import format_c
from glmkit.printing.options import fewer_digits, settings
from glmkit.printing.reports import Report
from glmkit.printing.tables import coefficient_table, legend
from glmkit.rbase.tails import wald_columns

_MOST_PROBABILITIES = 100_000_000


class TwoPartSummary(Report):
    def __init__(self, model: TwoPart) -> None:
        self.call, self.loglik, self.theta = model.call, model.loglik, model.theta
        self.n, self.df_residual = model.n, model.df_residual
        whole = Matrix(wald_columns(model.parameters.estimates, model.standard_errors(), np.inf))
        self.coefficients = RList({part: model.part_of(whole, part) for part in PARTS})
        if model.log_theta is not None:
            row = wald_columns(np.array([model.log_theta]), np.array([model.SE_logtheta]), np.inf)
            self.coefficients["count"] = pd.concat(
                [self.coefficients["count"], Matrix(row, [LOG_THETA])]
            )
        self.residuals, self._quartiles = model.residuals_with_quartiles()
        self._headings = model.headings
        self._is_hurdle = model.is_hurdle
        self._notes = model.notes()
        self._theta = None if model.log_theta is None else model.theta_text

    def to_frame(self) -> pd.DataFrame:
        return pd.concat({part: table.to_frame() for part, table in self.coefficients.items()})

    def _table_lines(self, digits: int) -> list[str]:
        lines: list[str] = []
        for heading, table in zip(self._headings, self.coefficients.values(), strict=True):
            gap = [] if lines and self._is_hurdle else [""]
            columns = {name: values.tolist() for name, values in table.items()}
            lines += [
                *gap,
                heading,
                coefficient_table(list(table.index), columns, digits, stars="alone"),
            ]
        has_stars = settings.show_signif_stars and (self.to_frame()["Pr(>|z|)"] < 0.1).any()
        return [*lines, legend()] if has_stars else lines

    def _text(self) -> str:
        digits = fewer_digits(3)
        lines = [
            f"\nCall:\n{self.call}\n",
            "Pearson residuals:",
            quartile_lines(self._quartiles, digits),
        ]
        lines += [*self._table_lines(digits), ""]
        if self._theta:
            lines.append(f"Theta{': count' * self._is_hurdle} = {self._theta} ")
        lines.append(
            f"Log-likelihood: {format_c(self.loglik, digits)} on {self.n - self.df_residual} Df"
        )
        return with_note_lines(lines, self._notes)


@method_of(summary, TwoPart)
def _summary(model: TwoPart) -> TwoPartSummary:
    return TwoPartSummary(model)


def _chosen_part(model: str) -> str:
    return checks.choice("model", model, ["full", *PARTS])


@method_of(coef, TwoPart)
def _coef(object: TwoPart, model: str = "full", complete: bool = True) -> Vector:
    estimates = Vector(object.parameters.estimates, list(object.parameters.names))
    part = _chosen_part(model)
    estimates = estimates if part == "full" else object.part_of(estimates, part)
    return estimates if complete else estimates.dropna()


@method_of(vcov, TwoPart)
def _vcov(object: TwoPart, model: str = "full") -> Matrix:
    whole = coefficient_matrix(object.parameters, object.covariance(), True)
    part = _chosen_part(model)
    return whole if part == "full" else object.part_of(object.part_of(whole, part).T, part)


@method_of(confint, TwoPart)
def _confint(model: TwoPart, parm: Any = None, level: float = 0.95, vcov: Any = None) -> Matrix:
    return confint_default(model, parm, level, vcov)


@method_of(fitted, TwoPart)
def _fitted(model: TwoPart) -> Vector:
    return model.per_row(model.mean)


@method_of(residuals, TwoPart)
def _residuals(model: TwoPart, type: str = "pearson") -> Vector:
    is_pearson = checks.choice("type", type, ["pearson", "response"]) == "pearson"
    return model.per_row(model.pearson_residuals if is_pearson else model.response_residuals)


def _chances(model: TwoPart, counts: Array, block: Block) -> Array:
    if len(block) * len(counts) > _MOST_PROBABILITIES:
        raise GlmkitError(
            f"That is {len(counts):,} probabilities for each row. Name fewer counts in at=."
        )
    logs = [model.log_chances(block, np.full(len(block), y)) for y in counts]
    return model.at_limit(np.exp(logs).T)


@method_of(predict, TwoPart)
def _predict(model: TwoPart, newdata: Any = None, type: str = "response", at: Any = None) -> Any:
    kind = checks.choice("type", type, ["response", "prob", "count", "zero"])
    target = Target(model, newdata)
    if kind != "prob":
        if at is not None:
            raise GlmkitError("'at' names the counts of type=\"prob\". Give that, or no at.")
        return target(model.quantity(kind).single)
    if at is None and model.largest_count * model.nobs > _MOST_PROBABILITIES:
        raise GlmkitError(
            f"The counts run to {model.largest_count:,}. Name those that you want in at=."
        )
    wanted = range(model.largest_count + 1) if at is None else np.ravel(at).tolist()
    counts = [checks.whole("at", y) for y in wanted]
    return target(partial(_chances, model, np.array(counts, dtype=float)), list(map(str, counts)))


@count_chances.register
def _count_chances(model: TwoPart, purpose: str) -> Callable[[Block, Array], Array]:
    return model.log_chances


@method_of(glance, TwoPart)
def _glance(model: TwoPart) -> pd.DataFrame:
    return pd.DataFrame([closing_measures(model, None)])
