"""Odds ratios and rate ratios."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Covariance
from glmkit.generics.comparison.intervals import best_ends, require_profile, wald_ends
from glmkit.generics.effects.outcome_tables import Effects, event_of
from glmkit.generics.terms_shown import ShownRow, shown_rows
from glmkit.generics.wald.chosen import covariance_name, in_force, made_covariance
from glmkit.generics.wald.covariance import clusters_of
from glmkit.logistic.trials import require_binomial
from glmkit.model.capabilities import HasFamily, Predicts, can_profile
from glmkit.model.caveats import few_clusters
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import Model, require
from glmkit.printing import grid
from glmkit.printing.arrays import MOST_ENTRIES
from glmkit.printing.numbers import format_number, percent_labels, signif
from glmkit.printing.options import fewer_digits

_FIXED_FROM, _FIXED_TO = 1e-10, 1e10


def ratio_text(x: float, digits: int) -> str:
    """Each ratio has its own decimals, so that one near zero does not put the rest in exponents."""
    if not np.isfinite(x) or x == 0:
        return format_number(x)
    if not _FIXED_FROM <= abs(x) < _FIXED_TO:
        return f"{x:.{digits - 1}e}"
    return f"{x:.{max(0, digits - 1 - math.floor(math.log10(abs(signif(x, digits)))))}f}"


def _exported(name: str) -> Callable[..., Any]:
    return lambda self, *args, **options: getattr(self.to_frame(), name)(*args, **options)


class Ratios(Effects):
    """Ratios with their intervals, which plot() draws as a forest."""

    _metadata = [*Effects._metadata, "steps", "rows", "measure"]
    measure = "Ratio"
    steps: Mapping[str, float] = {}
    rows: Sequence[ShownRow] = ()

    def per(self, name: str) -> str:
        return f" (per {self.steps[name]:g} units)" if name in self.steps else ""

    def to_frame(self) -> pd.DataFrame:
        """A plain DataFrame. A ratio for a step of several units says so in its label."""
        return super().to_frame().rename(index=lambda name: f"{name}{self.per(name)}")

    to_csv, to_excel, to_html = map(_exported, ("to_csv", "to_excel", "to_html"))
    to_latex, to_markdown = map(_exported, ("to_latex", "to_markdown"))

    def _body(self) -> str:
        values = self.to_numpy()
        if (
            values.dtype.kind != "f"
            or len(self) > MOST_ENTRIES
            or (values.round(4) == values).all()
        ):
            return super()._body()  # the user has rounded it
        cells = [[ratio_text(x, fewer_digits(3)) for x in column] for column in values.T]
        return grid.matrix(list(map(str, self.index)), list(map(str, self.columns)), cells)


def _equations_on(model: FromFormula, link: str) -> list[int]:
    return [j for j, label in enumerate(model.equation_labels) if label.link == link]


def _links_of(model: FromFormula) -> str:
    return " and ".join(dict.fromkeys(x.link for x in model.equation_labels if x.link))


def ratio_name(model: FromFormula, link: str) -> str:
    if link == "logit":
        return "Odds ratio"
    if isinstance(model, Predicts) and model.models_proportion:
        return "Risk ratio"
    is_of_counts = isinstance(model, Predicts) and model.models_counts
    return "Rate or risk ratio" if is_of_counts else "Ratio of means"


def what_is_modelled(model: FromFormula, link: str) -> str:
    """The heading of a table of ratios, where the response alone does not say it."""
    label = next(x for x in model.equation_labels if x.link == link)
    if label.odds and link == "logit":
        return f"Odds of {label.odds}"
    return event_of(model.design)


def _is_profiled(model: FromFormula, method: str | None, vcov: Any) -> bool:
    if method is None:
        return vcov is None and can_profile(model)
    if checks.choice("method", str(method).lower(), ["profile", "wald"]) == "wald":
        return False
    require_profile(model, vcov)
    return True


def _rows_on(model: FromFormula, link: str) -> list[ShownRow]:
    """Where several equations are shown, each variable says whose it is."""
    equations, labels = _equations_on(model, link), model.equation_labels
    rows = [row for row in shown_rows(model) if row.equation in equations]
    rows = [row for row in rows if row.is_reference or row.place >= 0]  # unlike a smooth
    rows = [row._replace(variable=row.label({})) for row in rows]
    if len(equations) == 1:
        return rows
    return [
        row._replace(variable=f"{labels[row.equation].heading}: {row.variable}") for row in rows
    ]


def _ratios(
    model: FromFormula,
    link: str,
    heading: str,
    level: float,
    per: Any,
    method: str | None,
    vcov: Any,
) -> Ratios:
    is_profiled = _is_profiled(model, method, vcov)
    if not isinstance(per := per or {}, Mapping):
        raise GlmkitError(f"'per' must be a dict such as {{\"dose\": 100}}, not {per!r}.")
    steps = np.ones(len(model.parameters))
    columns = list(range(len(model.parameters)))
    steps[model.parameters.positions(list(per))] = [checks.number("per", v) for v in per.values()]
    if not steps.all():
        raise GlmkitError("A step in 'per' cannot be zero.")
    vcov = in_force(model, vcov)
    covariance = made_covariance(model, vcov)
    if is_profiled or vcov is not None:
        ends = best_ends(model, columns, level, covariance)
    else:
        ends = wald_ends(model, columns, level)
    values = np.column_stack(
        [model.parameters.estimates * steps, np.sort(ends * steps[:, None], axis=1)]
    )
    names = list(model.parameters.names)
    table = Ratios(np.exp(values), names, [heading, *percent_labels(checks.tail_areas(level))])
    rows = _rows_on(model, link)
    table = table.iloc[[row.place for row in rows if not row.is_reference]]
    table.rows, table.measure = rows, ratio_name(model, link)
    table.steps = {name: float(step) for name, step in zip(names, steps, strict=True) if step != 1}
    lines = [what_is_modelled(model, link)]
    lines += [f"{name} is per {step:g} units" for name, step in table.steps.items()]
    if vcov is not None:
        lines.append(f"Wald intervals from the {covariance_name(vcov, covariance)}")
    elif not is_profiled:
        lines.append("Wald intervals")
    table.event = "\n".join(line for line in lines if line)
    of_covariance = (
        model.covariance_notes() if vcov is None else few_clusters(clusters_of(covariance))
    )
    table.notes = [*model.fit_notes(), *of_covariance]
    return table


@public
def odds_ratios(
    model: Model,
    level: float = 0.95,
    per: Mapping[str, float] | None = None,
    method: str | None = None,
    vcov: Covariance | None = None,
) -> Ratios:
    """Each coefficient as an odds ratio, with its interval.

    Parameters
    ----------
    model : Model
        A binomial model with the logit link. The intercept's row is the baseline odds. Of a model
        with several equations, it gives those that are logits.
    level : float
    per : dict, optional
        A step other than one unit for some coefficients, as in ``{"dose": 100}``.
    method : {"profile", "wald"}
    vcov : matrix, function or str, optional
        Another covariance, as in `coeftest`. The intervals are then Wald's.

    Examples
    --------
    >>> m = glm("Kyphosis ~ Start", family=binomial, data=datasets.load("kyphosis"))
    >>> round(odds_ratios(m), 2)
    Event modelled: Kyphosis is "present", not "absent"
                  OR 2.5 % 97.5 %
    (Intercept) 2.44  0.72   8.88
    Start       0.80  0.71   0.90
    """
    model = require(model, FromFormula, "odds_ratios()")
    if isinstance(model, HasFamily):
        require_binomial(model, "odds_ratios()")
    if not _equations_on(model, "logit"):
        raise GlmkitError(
            f"Coefficients under the {_links_of(model)} link are not log odds ratios. "
            "Use the logit link, or compare(m, a, b) for the odds ratio of two settings."
        )
    return _ratios(model, "logit", "OR", level, per, method, vcov)


@public
def rate_ratios(
    model: Model,
    level: float = 0.95,
    per: Mapping[str, float] | None = None,
    method: str | None = None,
    vcov: Covariance | None = None,
) -> Ratios:
    """Each coefficient of a model with a log link as a ratio of rates or risks, with its interval.

    Parameters
    ----------
    model, level, per, method, vcov
        As in `odds_ratios`. A Poisson fit to a 0/1 outcome needs ``vcov="HC0"`` (Zou 2004).

    Examples
    --------
    >>> m = glm("low ~ smoke", poisson, datasets.load("birthwt"))
    >>> rate_ratios(m, vcov="HC0").loc["smoke"].round(2).tolist()
    [1.61, 1.06, 2.44]
    """
    model = require(model, FromFormula, "rate_ratios()")
    if not _equations_on(model, "log"):
        raise GlmkitError(
            f"Coefficients under the {_links_of(model)} link are not log ratios. Use the log "
            'link, or avg_comparisons(m, comparison="lnratioavg", transform=np.exp).'
        )
    return _ratios(model, "log", "RR", level, per, method, vcov)
