"""The lines of lme4's print and summary."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

from glmkit.formulas.deparse import printed
from glmkit.generics.comparison.likelihood import AIC, BIC
from glmkit.models.mixed.variances import Variances
from glmkit.printing import grid
from glmkit.printing.arrays import Vector
from glmkit.printing.numbers import format_number, format_numbers
from glmkit.printing.options import fewer_digits, settings
from glmkit.printing.reports import filled

if TYPE_CHECKING:
    from glmkit.models.mixed.model import Mixed

SINGULAR = "boundary (singular) fit: see help('isSingular')"
_ARGUMENTS = {
    "data": "   Data:",
    "weights": "Weights:",
    "offset": " Offset:",
    "control": "Control:",
    "subset": " Subset:",
}


def _method_lines(model: Mixed) -> list[str]:
    if model.is_linear:
        return [
            "Linear mixed model fit by "
            f"{'REML' if model.is_restricted else 'maximum likelihood '} ['lmerMod']"
        ]
    how = (
        "Laplace Approximation"
        if model.points == 1
        else f"Adaptive Gauss-Hermite Quadrature, nAGQ = {model.points}"
    )
    title = f"Generalized linear mixed model fit by maximum likelihood ({how}) [glmerMod]"
    lines = textwrap.wrap(title, settings.width - 1, subsequent_indent="  ", break_on_hyphens=False)
    return [*lines, f" Family: {model.family.family}  ( {model.family.link} )"]


def opening_lines(model: Mixed, with_control: bool = True) -> list[str]:
    given = model.call.arguments
    lines = [*_method_lines(model), filled("Formula:", *repr(model.full_formula).split("\n"))]
    return lines + [
        filled(label, *printed(given[name]).split("\n"))
        for name, label in _ARGUMENTS.items()
        if name in given and (with_control or name != "control")
    ]


def criteria_of(model: Mixed) -> Vector:
    if model.is_restricted:
        return Vector([model.criterion], ["REML"])
    values = [AIC(model), BIC(model), -model.criterion / 2, model.criterion, model.df_residual]
    return Vector(values, ["AIC", "BIC", "logLik", "-2*log(L)", "df.resid"])


def criteria_text(criteria: Vector, places: int) -> str:
    if len(criteria) == 1:
        return f"REML criterion at convergence: {format_number(round(criteria.iloc[0], places))}"
    cells = [*format_numbers(criteria.round(places))[:-1], f"{criteria.iloc[-1]:.0f}"]
    return grid.named_vector(list(criteria.index), cells)


def group_counts(model: Mixed) -> Vector:
    return Vector({term.grouping.name: len(term.grouping) for term in model.random})


def variances_of(model: Mixed, *comp: str, digits: int | None = None) -> Variances:
    return Variances(model.random, model.sigma if model.is_linear else None, comp, digits)


def random_lines(variances: Variances, rows: int, groups: Vector) -> list[str]:
    counts = "; ".join(f"{name}, {count}" for name, count in groups.items())
    return ["Random effects:", repr(variances), filled(f"Number of obs: {rows}, groups: ", counts)]


def dropped_columns(count: int) -> str:
    what = "1 column / coefficient" if count == 1 else f"{count} columns / coefficients"
    return f"fixed-effect model matrix is rank deficient so dropping {what}"


def closing_lines(model: Mixed) -> list[str]:
    aliased = len(model.parameters.aliased)
    return (["fit warnings:", dropped_columns(aliased)] if aliased else []) + [
        SINGULAR
    ] * model.is_singular()


def model_text(model: Mixed) -> str:
    digits, fixed = fewer_digits(3), model.coefficients
    lines = [*opening_lines(model, with_control=False), criteria_text(criteria_of(model), 4)]
    lines += random_lines(
        variances_of(model, "Std.Dev.", digits=digits), model.nobs, group_counts(model)
    )
    if len(fixed):
        lines += [
            "Fixed Effects:",
            grid.named_vector(list(fixed.index), format_numbers(fixed, digits), gap=2),
        ]
    else:
        lines.append("No fixed effect coefficients")
    return "\n".join([*lines, *closing_lines(model)])
