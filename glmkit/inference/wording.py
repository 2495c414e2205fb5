"""The printed model, and the lines that its reports share."""

from __future__ import annotations

import numpy as np

from glmkit.base.errors import listing
from glmkit.model.model import Model
from glmkit.printing import layout
from glmkit.printing.numbers import format_number, format_numbers, signif
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import paragraph


def omitted_lines(model: Model) -> list[str]:
    count = model.sample.omitted
    plural = "s" if count > 1 else ""
    return [f"  ({count} observation{plural} deleted due to missingness)"] if count else []


def aic_text(model: Model, value: float, digits: int) -> str:
    return format_number(value, digits, na="NaN" if model.family.distribution else "NA")


def model_text(model: Model) -> str:
    """What R prints for a model."""
    digits, estimates = fewer_digits(3), "No coefficients"
    if model.names:
        cells = format_numbers(model.reported(), digits)
        estimates = "Coefficients:\n" + layout.named_vector(model.names, cells, gap=2)
    if model.is_linear:
        return f"\nCall:\n{model.call}\n\n{estimates}\n"
    null, residual = (
        format_number(signif(value, digits), na="NaN")
        for value in (model.null_deviance, model.deviance)
    )
    aic = (
        ""
        if model.spec.estimator == "firth"
        else f" \tAIC: {aic_text(model, signif(model.aic, digits), 0)}"
    )
    lines = [
        f"\nCall:  {model.call}\n",
        estimates + ("\n" if model.names else "\n\n"),
        f"Degrees of Freedom: {model.df_null} Total (i.e. Null);  {model.df_residual} Residual",
        *omitted_lines(model),
        f"Null Deviance:\t    {null} ",
        f"Residual Deviance: {residual}{aic}",
    ]
    return "\n".join(lines)


def _separation_note(model: Model) -> str:
    fit = model.solution
    note = model.separation_message()
    if not fit.departure:
        stops = (f"{model.names[j]} = {fit.raw[j]:.4g}" for j in model.runaway)
        if len(model.runaway) <= 12:
            texts = format_numbers(fit.raw[list(model.runaway)], fewer_digits(3))
            stops = (
                f"{model.names[j]} = {t.strip()}" for j, t in zip(model.runaway, texts, strict=True)
            )
        note += f" R prints the values at which it stops: {listing(stops, 12)}."
    if model.family.models_proportion:
        return note + ' For finite estimates of a logistic regression, use method="firth".'
    return note + ' Merge the levels that have only zeros (method="firth" is for binomial models).'


def _r_would_alias(model: Model) -> list[str]:
    """The columns that R's rank test, which does not centre them, would drop."""
    fit = model.solution
    if not (fit.problem.centred and fit.problem.layout.centre.any()):
        return []
    columns, triangle = fit.problem.columns, fit.triangle.copy()
    triangle[0] += triangle[0, 0] * fit.problem.layout.centre[columns]
    left = np.abs(np.diagonal(triangle)) / np.linalg.norm(triangle, axis=0)
    return [model.names[j] for j in columns[left < model.spec.control.rank_tolerance]]


def notes(model: Model) -> list[str]:
    """What a summary must add where glmkit's answer is not R's, or needs care."""
    fit, found = model.solution, []
    if model.runaway:
        found.append(_separation_note(model))
    elif lost := _r_would_alias(model):
        found.append(
            f"R's path was left: R would drop {listing(lost)} as aliased, though the data fix it."
        )
    if fit.departure:
        found.append(
            f"R's path was left: {fit.departure}. The estimates above maximise the likelihood, "
            "and the iterations are Newton's."
        )
    if fit.boundary:
        found.append(
            "The maximum lies on the boundary: some fitted means are at the edge of their range. "
            "Standard errors and Wald tests do not hold there; prefer confint() and drop1()."
        )
    if model.spec.estimator == "firth":
        found.append(
            "The estimates maximise Firth's penalised likelihood. The tests above are Wald's; "
            "confint() and drop1() give the better, penalised profile intervals and tests."
        )
    return [paragraph(f"Note: {note}") + "\n" for note in found]
