"""The printed model."""

from __future__ import annotations

from glmkit.families.family import Family
from glmkit.model.capabilities import Likelihood
from glmkit.models.irls.model import IrlsModel
from glmkit.models.irls.notes import departure_notes
from glmkit.models.wording import note_lines, omitted_lines
from glmkit.printing import grid
from glmkit.printing.numbers import format_number, format_numbers, signif
from glmkit.printing.options import fewer_digits


def aic_text(family: Family, value: float, digits: int | None) -> str:
    return format_number(value, digits, na="NaN" if family.distribution else "NA")


def coefficient_lines(model: IrlsModel) -> str:
    parameters = model.parameters
    if not len(parameters):
        return "No coefficients"
    cells = format_numbers(parameters.estimates, fewer_digits(3))
    return "Coefficients:\n" + grid.named_vector(parameters.names, cells, gap=2)


def with_notes(model: IrlsModel, text: str) -> str:
    notes = note_lines(departure_notes(model))
    return "\n".join([text.rstrip("\n") + "\n", *notes]) if notes else text


def glm_text(model: IrlsModel) -> str:
    """What R prints for a glm."""
    digits = fewer_digits(3)
    null = format_number(signif(model.null_deviance, digits), na="NaN")
    last = f"Residual Deviance: {format_number(signif(model.deviance, digits), na='NaN')}"
    if isinstance(model, Likelihood):
        last += f" \tAIC: {aic_text(model.family, signif(model.aic, digits), None)}"
    lines = [
        f"\nCall:  {model.call}\n",
        coefficient_lines(model) + ("\n" if len(model.parameters) else "\n\n"),
        f"Degrees of Freedom: {model.df_null} Total (i.e. Null);  {model.df_residual} Residual",
        *omitted_lines(model.rows.left_out.count),
        f"Null Deviance:\t    {null} ",
        last,
    ]
    return with_notes(model, "\n".join(lines))
