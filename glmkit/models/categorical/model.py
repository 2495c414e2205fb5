"""A model of the probability of each category, and the functions that it answers alike."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of, shared_method
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.results import PerRow
from glmkit.draws.binomial import binomials
from glmkit.draws.stream import Stream, drawing
from glmkit.engine.block import Block
from glmkit.families.links import LINKS
from glmkit.formulas.libraries import is_lazy
from glmkit.generics.checks.simulation import as_counts, as_factors, set_names, simulate
from glmkit.generics.comparison.anova import analysis, anova, falls
from glmkit.generics.comparison.likelihood import AIC
from glmkit.generics.effects.prediction import Target, admitting, predict, predict_quantity
from glmkit.generics.extractors import deviance
from glmkit.logistic.goodness import pseudo_r2
from glmkit.model.model import refusal
from glmkit.model.quantity import OfEquations
from glmkit.models.categorical.response import Categories
from glmkit.models.joint.model import JointModel
from glmkit.models.joint.r_squared import against_constants
from glmkit.models.wording import ModelsTable
from glmkit.printing.arrays import Matrix, Strings
from glmkit.printing.numbers import format_number
from glmkit.printing.reports import AnovaTable

_TIED = 1e-12  # two probabilities


@dataclass(eq=False, repr=False, kw_only=True)
class CategoryModel(JointModel):
    advice = 'See predict(m, type="probs"), Anova(m) and plot_fit(m, x).'
    conventions = replace(JointModel.conventions, residuals="response")
    types = ("probs",)
    comparison_title: ClassVar[str]
    least_decimals: ClassVar[int] = 0  # of the printed deviance

    categories: Categories

    @abstractmethod
    def probabilities(self, eta: Sequence[Array]) -> Array:
        """Categories by rows."""

    @property
    def _is_of_counts(self) -> bool:
        """Whether the response is a column of counts for each category."""
        return self.design.variables[0].kind == "nmatrix"

    @property
    def models_proportion(self) -> bool:
        return True

    def quantity(self, name: str) -> OfEquations:
        return OfEquations(
            self.equations,
            self.probabilities,
            heading="prob",
            factor="response" if self._is_of_counts else self.terms.frame_names[0],
            levels=self.categories.labels,
            band_link=LINKS["logit"].exact(),
        )

    def observed(self, block: Block) -> Array:
        return self.categories.shares(block).T

    def closing_lines(self) -> list[str]:
        deviance, aic = (
            format_number(x, nsmall=self.least_decimals) for x in (self.deviance, AIC(self))
        )
        return ["", f"Residual Deviance: {deviance} ", f"AIC: {aic} "]

    @property
    def compared_df(self) -> float:
        """The residual degrees of freedom that anova() shows."""
        return self.df_residual

    def by_outcome(
        self, evaluate: Callable[..., Any], per_row: PerRow, levels: Sequence[str]
    ) -> Any:
        """A column for each category or, of two, a vector for the second."""
        is_vector = len(levels) == 2 and not self._is_of_counts
        return super().by_outcome(evaluate, per_row, () if is_vector else levels)

    def for_each_category(self, per_row: PerRow) -> Any:
        return self.by_outcome(partial(self.per_row, fill=None), per_row, self.categories.labels)

    # R's fields.

    @property
    def lev(self) -> Strings:
        """The categories."""
        return Strings(self.categories.labels)

    @property
    def fitted_values(self) -> Any:
        """The probability of each category."""
        return self.for_each_category(self.quantity("response").values)


def _likeliest(probabilities: PerRow, block: Block) -> Array:
    p = probabilities(block)
    return (p >= p.max(axis=1, keepdims=True) - _TIED).argmax(axis=1).astype(float)


def _as_labels(codes: pd.Series, dtype: pd.CategoricalDtype) -> pd.Series:
    labels = pd.Categorical.from_codes(codes.fillna(-1).astype(int), dtype=dtype)
    return pd.Series(labels, codes.index)


@method_of(predict, CategoryModel)
def _predict(
    model: CategoryModel,
    newdata: Any = None,
    type: str = "class",
    se_fit: bool = False,
    vcov: Any = None,
    interval: str | None = None,
    new_levels: str = "error",
) -> Any:
    model = admitting(model, new_levels)
    if checks.choice("type", type, ["class", "probs"]) == "probs":
        return predict_quantity(model, newdata, "probs", se_fit, interval=interval, vcov=vcov)
    if se_fit or interval or vcov is not None:
        raise GlmkitError('A category has no standard error. Ask for the type "probs".')
    codes = Target(model, newdata)(partial(_likeliest, model.quantity("response").values))
    dtype = pd.CategoricalDtype(model.categories.labels)
    if is_lazy(codes):
        return codes.map_partitions(_as_labels, dtype, meta=_as_labels(codes._meta, dtype))
    return _as_labels(codes, dtype)


@method_of(deviance, CategoryModel)
def _deviance(model: CategoryModel) -> float:
    return model.deviance


def _drawn_counts(stream: Stream, trials: Array, probabilities: Array) -> Array:
    """Each category's count is binomial among those that the earlier ones have left."""
    left, counts = trials, []
    remaining = np.cumsum(probabilities[:, ::-1], axis=1)[:, ::-1]
    for share in np.nan_to_num(probabilities / remaining).T:
        counts.append(binomials(stream, left, share))
        left = left - counts[-1]
    return np.column_stack(counts)


@method_of(simulate, CategoryModel)
def _simulate(model: CategoryModel, nsim: int = 1, seed: int | None = None) -> Matrix:
    """A category for each row, whatever its weight, or new counts for a row of counts."""
    rows, names = model.in_memory("simulate()"), set_names(nsim)
    probabilities = rows.gather(model.quantity("response").values)
    labels, trials = model.categories.labels, rows.block.trials
    with drawing(seed) as stream:
        if trials is not None:
            sets = [_drawn_counts(stream, np.rint(trials), probabilities) for _ in names]
            return as_counts(rows, np.stack(sets, axis=1), names, labels)
        uniforms = stream.uniforms(rows.count * len(names)).reshape(len(names), -1).T
    below = np.cumsum(probabilities, axis=1).T[:-1]
    codes = np.sum([uniforms > end[:, None] for end in below], axis=0)
    dtype = pd.CategoricalDtype(labels, ordered=model.design.variables[0].ordered)
    return as_factors(rows, codes, names, dtype)


def _comparison(
    model: CategoryModel, others: Sequence[CategoryModel], test: Any, dispersion: float | None
) -> AnovaTable:
    if not others:
        raise GlmkitError(
            f"anova() of {model.title} compares two or more models. To test each term of one, use "
            'Anova(m) or drop1(m, test="Chisq").'
        )
    if dispersion is not None:
        raise refusal(model, "a dispersion", "'dispersion'")
    checks.choice("test", test or "Chisq", ["Chisq", "LRT"])
    models = sorted([model, *others], key=lambda each: each.edf)
    df = [each.compared_df for each in models]
    deviances = [each.deviance for each in models]
    columns = {
        "Resid. df": df,
        "Resid. Dev": deviances,
        "   Df": falls(df),
        "LR stat.": falls(deviances),
    }
    return ModelsTable(f"Likelihood ratio tests of {model.comparison_title}", models, columns)


shared_method(anova, CategoryModel, analysis, _comparison)


shared_method(pseudo_r2, CategoryModel, against_constants)
