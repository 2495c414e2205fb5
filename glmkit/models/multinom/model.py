"""multinom()."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.keywords import passes_on
from glmkit.base.types import Array
from glmkit.data.reading import read_rows
from glmkit.data.rows import ModelRows
from glmkit.families.links import LINKS, Identity
from glmkit.formulas.terms import Formula
from glmkit.generics.comparison.likelihood import AIC
from glmkit.model.formula_model import EquationLabel
from glmkit.model.quantity import OfEquations
from glmkit.model.settings import FALSE, NA_OMIT
from glmkit.model.specification import Fitter, Specification
from glmkit.models.categorical.model import CategoryModel
from glmkit.models.categorical.multinomial import Multinomial, log_probabilities
from glmkit.models.categorical.response import Categories, read_categories
from glmkit.models.joint.estimation import Reported, announce_fit, joint_fields, maximum_of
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
        return _equation_labels(self.categories)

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


_NOT_OFFERED = {
    "decay": "the fit is by maximum likelihood. For a penalty use scikit-learn",
    "summ": "rows are not merged, which changes no estimate. For a table give weights= or cbind()",
    "censored": "every row must be in one known category. Leave the others out",
}


def _warn_of_empty(rows: ModelRows, categories: Categories) -> None:
    variable = rows.info.design.variables[0]
    known = () if variable.text or variable.kind == "logical" else rows.info.response_levels
    empty = [f"'{label}'" for label in known if label and label not in categories.labels]
    if empty:
        warn(
            f"group{'s' * (len(empty) > 1)} {' '.join(empty)} {'are' if empty[1:] else 'is'} empty"
        )


def _equation_labels(categories: Categories) -> list[EquationLabel]:
    if len(categories) == 2:
        return [EquationLabel(link="logit")]
    return [EquationLabel(label, f"{label}:", link="logit") for label in categories.labels[1:]]


def reported(rows: ModelRows, categories: Categories) -> Reported:
    labels = _equation_labels(categories)
    names = [label.prefix + name for label in labels for name in rows.info.design.names]
    return Reported.as_fitted(names, rows, [label.part for label in labels])


def _fit(spec: Specification) -> Multinom:
    for name, reason in _NOT_OFFERED.items():
        if spec.settings.get(name):
            raise GlmkitError(f"multinom() does not take '{name}': {reason}.")
    rows = read_rows(spec.source, read_categories)
    if rows.info.has_offset:
        raise GlmkitError(
            "multinom() does not take an offset, since each category would need its own. Enter the "
            "variable as a term."
        )
    categories = Categories.of(rows)
    if len(categories) < 2:
        raise GlmkitError(
            "need two or more classes to fit a multinom model: in the rows used, "
            f"{rows.info.design.terms.frame_names[0]} has {quoted(categories.labels) or 'none'}."
        )
    _warn_of_empty(rows, categories)
    maximum = maximum_of(rows, Multinomial(categories.shares, categories.totals))
    fields = joint_fields(spec, rows, maximum, reported(rows, categories))
    model = Multinom(**fields, nobs=categories.people, categories=categories)
    announce_fit(model)
    return model


_PASSED_ON = (
    *("trace", "maxit", "reltol", "abstol", "start", "control", "MaxNWts", "decay", "offset"),
)
MULTINOM = Fitter(
    "multinom",
    (
        *("formula", "data", "weights", "subset", "na_action", "contrasts", "Hess", "summ"),
        *("censored", "model", *_PASSED_ON, "env"),
    ),
    _fit,
    passed_on=_PASSED_ON,
)


@public
@passes_on(("summ", "censored", "model", *_PASSED_ON))
def multinom(
    formula: str | Formula,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: Any = NA_OMIT,
    contrasts: Mapping[str, Any] | None = None,
    Hess: bool = FALSE,
    env: Mapping[str, Any] | None = None,
    **control_arguments: Any,
) -> Multinom:
    """Fit baseline-category logits, as nnet's multinom() does: log(p_k / p_1) = x b_k.

    Parameters
    ----------
    formula : str
        The response is a factor, text or numbers, or ``cbind(a, b, c)`` of counts. Its first
        category is the baseline.
    data, subset, na_action, contrasts, env
        As in `glm`.
    weights : str or array, optional
        The number of people that each row stands for.
    Hess, **control_arguments
        Such as `trace` and `maxit`. They only show in the call: the fit is the exact maximum.

    Returns
    -------
    Multinom

    Examples
    --------
    >>> m = multinom("Sat ~ Cont", datasets.load("housing"), weights="Freq")
    >>> round(coef(m), 3)
           (Intercept) ContHigh
    Medium      -0.387    0.257
    High         0.041    0.217
    """
    return MULTINOM(locals())
