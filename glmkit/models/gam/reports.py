"""mgcv's summary and tests, and the functions that a gam answers in its own way."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of
from glmkit.base.errors import GlmkitError
from glmkit.generics.broom import closing_measures, coefficient_frame, glance, tidy
from glmkit.generics.comparison.anova import anova
from glmkit.generics.comparison.intervals import confint
from glmkit.generics.design_matrix import model_matrix
from glmkit.generics.effects.prediction import admitting, predict, predict_quantity
from glmkit.generics.summary import summary
from glmkit.generics.wald.statistic import wald_statistic
from glmkit.model.capabilities import Unpenalised
from glmkit.model.model import Model, refusal
from glmkit.models.gam.model import Gam
from glmkit.models.wording import with_note_lines
from glmkit.printing.arrays import Matrix
from glmkit.printing.numbers import format_c
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import Report
from glmkit.printing.tables import coefficient_table
from glmkit.rbase.tails import f_p, wald_columns

_SMOOTH_HEADING = "Approximate significance of smooth terms:"
_MOST_DIGITS = 5


def _table_text(table: pd.DataFrame, **choices: Any) -> str:
    columns = {name: values.tolist() for name, values in table.items()}
    plain = ["Ref.df"] if "Ref.df" in columns else []
    return coefficient_table(
        list(table.index), columns, fewer_digits(3), "NA", plain=plain, **choices
    )


def _term_tests(model: Gam, statistic: str) -> Matrix:
    """Wald's test of each parametric term."""
    parameters, found = model.parameters, {}
    for term, label in enumerate(model.design.parametric.terms.labels, 1):
        own = parameters.kept[model.design.assign[parameters.kept] == term]
        is_testable = len(own) and parameters.infinite.keys().isdisjoint(own.tolist())
        wald = wald_statistic(model, np.eye(len(parameters))[own]) if is_testable else np.nan
        f = wald / (len(own) or np.nan)
        found[label] = [
            len(own),
            f if statistic == "F" else wald,
            float(f_p(f, len(own), model.wald_df)),
        ]
    return Matrix(list(found.values()), list(found), ["df", statistic, "p-value"], dtype=float)


class GamSummary(Report):
    def __init__(self, model: Gam) -> None:
        design = model.design
        statistic = "Chi.sq" if model.is_scale_known else "F"
        names = list(design.parametric.names)
        columns = wald_columns(model.parameters.estimates, model.standard_errors(), model.wald_df)
        self.p_table = Matrix(columns).iloc[: len(names)].set_axis(names)
        labels = [smooth.label for smooth in design.smooths]
        self.s_table = Matrix(
            list(model.tests), labels, ["edf", "Ref.df", statistic, "p-value"], dtype=float
        )
        self.pTerms_table = _term_tests(model, statistic)
        self.edf = self.s_table["edf"]
        self.r_sq = model.r_squared
        self.scale = model.sig2
        self.n = model.nobs
        self.dev_expl = float(1 - np.divide(model.deviance, model.null_deviance))
        self.method = model.method
        self.sp_criterion = model.gcv_ubre
        self.residual_df = model.df_residual
        self._opening, self._notes = model.opening, model.summary_notes()

    @property
    def coefficients(self) -> Matrix:
        return self.p_table.copy()

    def to_frame(self) -> pd.DataFrame:
        return self.p_table.to_frame()

    def _text(self) -> str:
        lines = [self._opening]
        if len(self.p_table):
            lines += ["\nParametric coefficients:", _table_text(self.p_table)]
        lines += [
            "",
            f"{_SMOOTH_HEADING}\n{_table_text(self.s_table)}\n" if len(self.s_table) else "",
        ]
        explained = f"Deviance explained = {format_c(100 * self.dev_expl, 3)}%"
        lines.append(f"R-sq.(adj) =  {format_c(self.r_sq, 3):>5}   {explained}")
        sign = "-" if self.method.endswith("ML") else ""
        criterion = f"{sign}{self.method} = {format_c(self.sp_criterion, _MOST_DIGITS)}"
        scale = format_c(self.scale, _MOST_DIGITS).strip()
        lines.append(f"{criterion}  Scale est. = {scale:<8}  n = {self.n}")
        return with_note_lines(lines, self._notes)


class GamAnova(GamSummary):
    def to_frame(self) -> pd.DataFrame:
        return pd.concat([self.pTerms_table.to_frame(), self.s_table.to_frame()])

    def _text(self) -> str:
        lines = [self._opening]
        for heading, table in (
            ("Parametric Terms:", self.pTerms_table),
            (_SMOOTH_HEADING, self.s_table),
        ):
            lines += ["", heading, _table_text(table, stars="none")] if len(table) else []
        return "\n".join(lines)


@method_of(summary, Gam)
def _summary(model: Gam, dispersion: float | None = None) -> GamSummary:
    return GamSummary(model.at_dispersion(dispersion))


@method_of(confint, Gam)
def _confint(model: Gam, *given: Any, **arguments: Any) -> NoReturn:
    raise refusal(model, Unpenalised.supplies, "confint()")


@method_of(anova, Gam)
def _anova(model: Gam, *others: Model, test: Any = None, dispersion: float | None = None) -> Report:
    if others:
        return model.comparison([model, *others], test, dispersion)
    report = GamAnova(model.at_dispersion(dispersion))
    usual = "Chisq" if model.is_scale_known or dispersion else "F"
    if test is not None and checks.choice("test", test, ("Chisq", "LRT", "F")) != usual:
        raise GlmkitError(
            f'One gam has Wald tests, here "{usual}". test={test!r} is for comparing several.'
        )
    return report


@method_of(predict, Gam)
def _predict(
    model: Gam,
    newdata: Any = None,
    type: str = "link",
    se_fit: bool = False,
    terms: Any = None,
    exclude: Any = None,
    interval: str | None = None,
    level: float = 0.95,
    new_levels: str = "error",
) -> Any:
    """Terms that are excluded, or not among `terms`, count as zero."""
    model = admitting(model, new_levels)
    kind = checks.choice("type", type, ["link", "response", "terms", "lpmatrix"])
    masks = model.term_masks()
    if model.terms.intercept:
        masks["(Intercept)"] = model.design.assign == 0
    wanted = [checks.choice("terms", x, list(masks)) for x in checks.one_or_more(terms)]
    wanted = wanted or list(masks)
    excluded = [checks.choice("exclude", x, list(masks)) for x in checks.one_or_more(exclude)]
    shown = [label for label in masks if label in wanted and label not in excluded]
    kept = np.zeros(len(model.parameters), dtype=bool)
    for label in shown:
        kept |= masks[label]
    if kind == "lpmatrix":
        if se_fit or interval is not None:
            raise GlmkitError('type="lpmatrix" has no errors or intervals. Use vcov(m) with it.')
        return Matrix(model_matrix(model, newdata)) * kept[None]
    if kind == "terms":
        shown = [label for label in shown if label != "(Intercept)"]
        return predict_quantity(model, newdata, kind, se_fit, interval=interval, terms=shown)
    parameters = replace(model.parameters, values=model.parameters.values * kept)
    chosen = replace(model, parameters=parameters, root=model.root * kept[:, None])
    return predict_quantity(chosen, newdata, kind, se_fit, interval=interval, level=level)


@method_of(tidy, Gam)
def _tidy(
    model: Gam,
    parametric: bool = False,
    conf_int: bool = False,
    conf_level: float = 0.95,
    exponentiate: bool = False,
) -> pd.DataFrame:
    """As in broom, the smooths unless the parametric terms are asked for or are all there is."""
    if parametric or not model.tests:
        frame = coefficient_frame(model, conf_int, conf_level, exponentiate, None)
        return frame.iloc[: len(model.design.parametric.names)]
    table = GamSummary(model).s_table.to_frame()
    return table.set_axis(["edf", "ref.df", "statistic", "p.value"], axis=1).reset_index(
        names="term"
    )


@method_of(glance, Gam)
def _glance(model: Gam) -> pd.DataFrame:
    row = {"df": model.own_edf.sum()} | closing_measures(model, model.deviance)
    return pd.DataFrame([row | {"adj.r.squared": model.r_squared, "npar": len(model.parameters)}])
