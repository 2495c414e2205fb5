"""A cumulative link model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.base.types import Array
from glmkit.model.capabilities import Profiles
from glmkit.model.formula_model import EquationLabel
from glmkit.model.parameters import positions_among
from glmkit.model.quantity import OfEquations
from glmkit.model.submodels import Profile
from glmkit.models.categorical.model import CategoryModel
from glmkit.models.polr.likelihood import Cumulative, cut_predictors
from glmkit.models.polr.profile import SlopeProfile
from glmkit.models.wording import omitted_lines
from glmkit.printing.arrays import Vector


@dataclass(eq=False, repr=False, kw_only=True)
class Polr(CategoryModel, Profiles):
    """The result of `polr`.

    Examples
    --------
    >>> round(polr("Sat ~ Infl", datasets.load("housing"), weights="Freq").zeta, 2).tolist()
    [-0.2, 0.95]
    """

    FIELDS = (
        *("coefficients", "deviance", "edf", "lev", "fitted_values", "call", "formula", "infinite"),
        *("zeta", "lp", "method", "n", "df_residual", "xlevels", "contrasts", "data", "model"),
        "converged",
    )
    title = "a cumulative link model"
    comparison_title = "ordinal regression models"
    conventions = replace(CategoryModel.conventions, lists_aliased=False)
    least_decimals = 2
    modes = ("latent", "linear.predictor", "cum.prob", "exc.prob", "prob", "mean.class")

    likelihood: Cumulative
    method: str

    def __repr__(self) -> str:
        slopes = f"Coefficients:\n{self.coefficients!r}" if len(self.slopes) else "No coefficients"
        opening = f"Call:\n{self.call}\n\n{slopes}\n\nIntercepts:\n{self.zeta!r}"
        return "\n".join([opening, *self.closing_lines()])

    def closing_lines(self) -> list[str]:
        return [*super().closing_lines(), *map(str.strip, omitted_lines(self.rows.left_out.count))]

    def profile(self) -> Profile:
        return SlopeProfile(self)

    def interval_columns(self, chosen: Any) -> list[int]:
        return self.slopes[positions_among(self.parameters.names_of(self.slopes), chosen)].tolist()

    def is_profiled(self, column: int) -> bool:
        return self.parameters.columns[column] >= 0

    def probabilities(self, eta: Sequence[Array]) -> Array:
        return self.at_limit(self.likelihood.probabilities(eta))

    def _at_most(self, eta: Sequence[Array]) -> Array:
        return np.cumsum(self.probabilities(eta), axis=0)[:-1]

    def _more_than(self, eta: Sequence[Array]) -> Array:
        return np.cumsum(self.probabilities(eta)[::-1], axis=0)[-2::-1]

    def _mean_class(self, eta: Sequence[Array]) -> Array:
        return 1 + self._more_than(eta).sum(axis=0, keepdims=True)

    def quantity(self, name: str) -> OfEquations:
        single = partial(OfEquations, self.equations)
        by_cut = partial(single, factor="cut", levels=tuple(self.zeta.index))
        others = {
            "latent": single(_latent, is_linear=True),
            "linear.predictor": by_cut(cut_predictors, link=self.likelihood.link, is_linear=True),
            "cum.prob": by_cut(self._at_most, heading="cumprob"),
            "exc.prob": by_cut(self._more_than, heading="exc.prob"),
            "mean.class": single(self._mean_class, heading="mean.class"),
        }
        return others.get(name) or super().quantity(name)

    @property
    def equation_labels(self) -> list[EquationLabel]:
        odds = f"a higher category of {self.terms.frame_names[0]}"
        return [EquationLabel(link=self.likelihood.link.name, odds=odds)]

    @property
    def slopes(self) -> Array:
        """The positions of the slopes that are not aliased."""
        kept = self.parameters.kept
        return kept[self.parameters.columns[kept] >= 0]

    def _named(self, places: Array) -> Vector:
        return Vector(
            self.parameters.estimates[places], self.parameters.names_of(places), dtype=float
        )

    # R's fields.

    @property
    def coefficients(self) -> Vector:
        """The slopes."""
        return self._named(self.slopes)

    @property
    def zeta(self) -> Vector:
        """The thresholds."""
        return self._named(np.flatnonzero(self.parameters.columns < 0))

    @property
    def lp(self) -> Vector:
        """The linear predictor, with the offset."""
        equations = self.equations
        return self.per_row(
            lambda block: equations(block)[0] - equations.coefficients[0], fill=None
        )

    @property
    def n(self) -> int:
        """The number of people."""
        return self.nobs


def _latent(eta: Sequence[Array]) -> Array:
    """The linear predictor, from the mean of the thresholds."""
    return -cut_predictors(eta).mean(axis=0, keepdims=True)
