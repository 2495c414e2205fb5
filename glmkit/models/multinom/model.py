"""A multinomial model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glmkit.base.types import Array
from glmkit.families.links import LINKS, Identity
from glmkit.generics.comparison.likelihood import AIC
from glmkit.model.formula_model import EquationLabel
from glmkit.model.quantity import OfEquations
from glmkit.models.categorical.model import CategoryModel
from glmkit.models.categorical.multinomial import log_probabilities
from glmkit.models.categorical.response import Categories
from glmkit.printing.arrays import Matrix, Vector


class _CentredLogits(Identity):
    label = "clr"


def _centred_logits(eta: Sequence[Array]) -> Array:
    logits = np.stack([np.zeros(len(eta[0])), *eta])
    return logits - logits.mean(axis=0)


@dataclass(eq=False, repr=False, kw_only=True)
class Multinom(CategoryModel):
    """The result of `multinom`.

    Examples
    --------
    >>> multinom("Sat ~ Infl", datasets.load("housing"), weights="Freq").edf
    6
    """

    FIELDS = (
        *("coefficients", "deviance", "edf", "lev", "fitted_values", "call", "formula", "infinite"),
        *("AIC", "residuals", "xlevels", "contrasts", "data", "rank", "converged"),
    )
    title = "a multinomial model"
    comparison_title = "Multinomial Models"
    conventions = replace(CategoryModel.conventions, steps_show_edf=True)
    modes = ("prob", "latent")

    def __repr__(self) -> str:
        lines = [
            f"Call:\n{self.call}\n\nCoefficients:\n{self.coefficients!r}",
            *self.closing_lines(),
        ]
        return "\n".join(lines)

    def probabilities(self, eta: Sequence[Array]) -> Array:
        return self.at_limit(np.exp(log_probabilities(eta)))

    def quantity(self, name: str) -> OfEquations:
        probabilities = super().quantity(name)
        if name != "latent":
            return probabilities
        return replace(
            probabilities,
            of=_centred_logits,
            heading="emmean",
            link=_CentredLogits(),
            is_linear=True,
            band_link=LINKS["identity"],
        )

    @property
    def means_df(self) -> float:
        return self.edf

    @property
    def compared_df(self) -> float:
        return self.rows.count * (len(self.categories) - 1) - self.edf

    @property
    def equation_labels(self) -> list[EquationLabel]:
        return labels_of_equations(self.categories)

    def arranged(self, values: Array) -> Any:
        """A value for each parameter, as categories by terms or, for two categories, a vector."""
        names = list(self.design.names)
        labels = list(self.categories.labels[1:])
        if len(labels) == 1:
            return Vector(values, names)
        return Matrix(values.reshape(len(labels), -1), labels, names)

    # R's fields.

    @property
    def coefficients(self) -> Any:
        """The estimates, categories by terms."""
        return self.arranged(self.parameters.estimates)

    @property
    def AIC(self) -> float:
        """Akaike's criterion."""
        return AIC(self)

    @property
    def residuals(self) -> Any:
        """The observed less the fitted proportions."""
        return self.for_each_category(self.response_residuals)


def labels_of_equations(categories: Categories) -> list[EquationLabel]:
    baseline, *others = categories.labels
    if len(others) == 1:
        return [EquationLabel(link="logit", odds=f'"{others[0]}" against "{baseline}"')]
    odds = f'each category against "{baseline}"'
    return [EquationLabel(label, f"{label}:", link="logit", odds=odds) for label in others]
