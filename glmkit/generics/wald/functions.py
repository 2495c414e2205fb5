"""car's delta method for a function of the coefficients, written as R arithmetic."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Covariance
from glmkit.formulas.deparse import deparse
from glmkit.formulas.evaluate import Scope
from glmkit.formulas.parse import parse
from glmkit.formulas.syntax import Node, names_in
from glmkit.formulas.values import numbers
from glmkit.generics.wald.chosen import chosen_covariance, naming_covariance
from glmkit.generics.wald.delta import delta_method
from glmkit.model.model import Model, require
from glmkit.model.parameters import positions_among
from glmkit.printing.numbers import percent_labels
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import AnovaTable
from glmkit.printing.tables import coefficient_table
from glmkit.rbase.tails import quantile, two_sided_p

_STEP = 1e-3  # of a coefficient's size or of its standard error, whichever is less
_STENCIL = {-2: 1 / 12, -1: -8 / 12, 1: 8 / 12, 2: -1 / 12}  # a derivative to the fourth order


class CoefficientMatrix(AnovaTable):
    """A table that prints as R's printCoefmat does, with its gaps blank."""

    def _body(self) -> str:
        return coefficient_table(self._rows, self._columns, fewer_digits(2), gap="")


def evaluated(node: Node, coefficients: Mapping[str, float]) -> float:
    value = numbers(Scope(None, coefficients, {}).variable(node))
    if len(value) != 1:
        raise GlmkitError(f"{deparse(node)} must give one number, not {len(value)}.")
    return float(value[0])


def derivative(node: Node, at: Mapping[str, float], name: str, error: float) -> float:
    step = _STEP * (min(abs(at[name]), error) or error or 1)
    moved = (
        weight * evaluated(node, {**at, name: at[name] + k * step})
        for k, weight in _STENCIL.items()
    )
    return sum(moved) / step


@public
def deltaMethod(
    model: Model,
    g: str,
    parameterNames: Sequence[str] | None = None,
    rhs: float | None = None,
    level: float = 0.95,
    vcov: Covariance | None = None,
) -> AnovaTable:
    """Estimate a function of the coefficients, with its standard error sqrt(g'Vg).

    Parameters
    ----------
    model : Model
    g : str
        R arithmetic on the coefficients' names, read as a formula's variables are.
    parameterNames : list of str, optional
        Other names for the coefficients, in order.
    rhs : float, optional
        A value to test against.
    level : float
    vcov : matrix, function or str, optional
        Another covariance, as in `coeftest`.

    Examples
    --------
    >>> m = glm("TD ~ Temp", binomial, datasets.load("challenger"))
    >>> round(float(deltaMethod(m, "-(Intercept)/Temp")["Estimate"].iloc[0]), 1)
    64.8
    """
    parameters = require(model, Model, "deltaMethod()").parameters
    names = [
        name.replace("(Intercept)", "Intercept") for name in parameterNames or parameters.names
    ]
    if len(names) != len(parameters) or not isinstance(g, str):
        raise GlmkitError(f"'g' must be text, and 'parameterNames' have {len(parameters)} names.")
    node = parse(g.replace("(Intercept)", "Intercept"))
    used = positions_among(
        names, [name for name in names_in(node) if name in names or name != "pi"]
    )
    parameters.require_finite("deltaMethod()", used)
    at = dict(zip(names, parameters.estimates.tolist(), strict=True))
    errors = model.standard_errors()
    gradient = np.zeros((1, len(names)))
    gradient[0, used] = [derivative(node, at, names[j], errors[j]) for j in used]
    value = np.array([evaluated(node, at)])
    covariance = chosen_covariance(model, vcov)
    value, error = delta_method(model, value, gradient, "deltaMethod()", True, covariance)
    columns = {"Estimate": value, "SE": error}
    tails = checks.tail_areas(level)
    columns |= {
        k: value + quantile(p) * error for k, p in zip(percent_labels(tails), tails, strict=True)
    }
    if rhs is not None:
        z = (value - checks.number("rhs", rhs)) / error
        columns |= {"Hypothesis": np.array([rhs]), "z value": z, "Pr(>|z|)": two_sided_p(z)}
    return naming_covariance(CoefficientMatrix("", [deparse(node)], columns), model, vcov)
