"""The lines of lme4's print and summary."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping

from glmkit.families.family import Family
from glmkit.formulas.deparse import printed
from glmkit.formulas.syntax import Node
from glmkit.formulas.terms import Formula
from glmkit.models.grouped.comparison import Headings
from glmkit.models.grouped.variances import Variances
from glmkit.printing import grid
from glmkit.printing.arrays import Vector
from glmkit.printing.numbers import format_numbers
from glmkit.printing.options import settings
from glmkit.printing.reports import filled

SINGULAR = "boundary (singular) fit: see help('isSingular')"
COMPARISON = Headings("npar", "-2*log(L)", "Df", "Pr(Chi)")
_ARGUMENTS = {
    "data": "   Data:",
    "weights": "Weights:",
    "offset": " Offset:",
    "control": "Control:",
    "subset": " Subset:",
}


def linear_title(is_restricted: bool, with_tests: bool) -> list[str]:
    title = f"Linear mixed model fit by {'REML' if is_restricted else 'maximum likelihood '}"
    if not with_tests:
        return [f"{title} ['lmerMod']"]
    title += ". t-tests use Satterthwaite's method ["
    *lines, last = textwrap.wrap(title, settings.width - 1, subsequent_indent="  ")
    name = "lmerModLmerTest]"
    return [*lines, last, name] if len(last + name) > settings.width else [*lines, last + name]


def generalised_title(family: Family, points: int) -> list[str]:
    how = "Laplace Approximation"
    if points != 1:
        how = f"Adaptive Gauss-Hermite Quadrature, nAGQ = {points}"
    title = f"Generalized linear mixed model fit by maximum likelihood ({how}) [glmerMod]"
    lines = textwrap.wrap(title, settings.width - 1, subsequent_indent="  ", break_on_hyphens=False)
    return [*lines, f" Family: {family.family}  ( {family.link} )"]


def call_lines(formula: Formula, given: Mapping[str, Node], with_control: bool) -> list[str]:
    shown = [name for name in _ARGUMENTS if name in given and (with_control or name != "control")]
    arguments = [filled(_ARGUMENTS[name], *printed(given[name]).split("\n")) for name in shown]
    return [filled("Formula:", *repr(formula).split("\n")), *arguments]


def random_lines(variances: Variances, rows: int, groups: Vector) -> list[str]:
    counts = "; ".join(f"{name}, {count}" for name, count in groups.items())
    return ["Random effects:", repr(variances), filled(f"Number of obs: {rows}, groups: ", counts)]


def dropped_columns(count: int) -> str:
    what = "1 column / coefficient" if count == 1 else f"{count} columns / coefficients"
    return f"fixed-effect model matrix is rank deficient so dropping {what}"


def fixed_lines(fixed: Vector, digits: int) -> list[str]:
    if not len(fixed):
        return ["No fixed effect coefficients"]
    cells = format_numbers(fixed, digits)
    return ["Fixed Effects:", grid.named_vector(list(fixed.index), cells, gap=2)]
