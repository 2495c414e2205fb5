"""The lines of glmmTMB's print and summary."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from glmkit.formulas.deparse import deparse, printed
from glmkit.models.grouped.comparison import Headings
from glmkit.models.grouped.variances import criteria_text
from glmkit.models.tmb.formulas import one_sided
from glmkit.models.tmb.likelihood import COND, ZI
from glmkit.models.tmb.parts import TITLES
from glmkit.printing.numbers import format_c
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import filled

if TYPE_CHECKING:
    from glmkit.models.tmb.model import GlmmTMB

_LABEL_WIDTH = 17
_ARGUMENTS = {"data": "Data:", "weights": "Weights:", "offset": " Offset:"}


def _described(fit: Any) -> str:
    zi, disp = (one_sided(fit.spec.settings, name) for name in ("ziformula", "dispformula"))
    return f"{deparse(fit.full_formula.node)}, zi={deparse(zi.node)}, disp={deparse(disp.node)}"


COMPARISON = Headings("Df", "deviance", "Chi Df", "Pr(>Chi)", _described)


def call_lines(model: GlmmTMB) -> list[str]:
    """The formulas' tildes line up."""
    lines = [filled("Formula:".ljust(_LABEL_WIDTH), *repr(model.formula).split("\n"))]
    width = _LABEL_WIDTH + len(model.terms.variable_labels[0]) + 1
    further = {
        "ziformula": "Zero inflation:" if model.likelihood.has_zero_part else "",
        "dispformula": "Dispersion:"
        if model.likelihood.law.has_phi and not model.has_one_phi
        else "",
    }
    for name, label in further.items():
        if label:
            lines.append(
                filled(label.ljust(width), *repr(one_sided(model.spec.settings, name)).split("\n"))
            )
    given = model.call.arguments
    shown = (name for name in _ARGUMENTS if name in given)
    return lines + [filled(_ARGUMENTS[name], *printed(given[name]).split("\n")) for name in shown]


def group_counts(model: GlmmTMB, part: int) -> str:
    return "; ".join(f"{name}, {count}" for name, count in model.group_counts(part).items())


def dispersion_line(model: GlmmTMB) -> list[str]:
    if not model.has_one_phi:
        return []
    family = model.family
    if family.needs_tmb:
        phi = format_c(model.sigma, 3).strip().rjust(4)
        return ["", f"Dispersion parameter for {family.family} family (): {phi} "]
    return [
        "",
        f"Dispersion estimate for {family.family} family (sigma^2): {format_c(model.sigma**2, 3)} ",
    ]


def model_text(model: GlmmTMB) -> str:
    lines = [*call_lines(model), criteria_text(model.likelihood_criteria, 4)]
    counts = [f"Number of obs: {model.nobs}"]
    if model.random:
        lines += ["Random-effects (co)variances:", repr(model.variances(digits=fewer_digits(3)))]
    titles = list(TITLES.values())
    counts += [f"{titles[k]} {group_counts(model, k)}" for k in (COND, ZI) if model.terms_of(k)]
    lines += ["", " / ".join(counts), *dispersion_line(model)]
    fixed = repr(model.fixed_effects)
    return "\n".join(
        [*lines, *(["", "Fixed Effects:", fixed] if fixed else ["No fixed effect coefficients"])]
    )
