"""glmmTMB's summary, and broom.mixed's tables."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of
from glmkit.base.errors import GlmkitError
from glmkit.generics.broom import closing_measures, coefficient_frame, glance, tidy
from glmkit.generics.comparison.likelihood import logLik
from glmkit.generics.summary import summary
from glmkit.models.grouped.variances import COMPONENTS, criteria_text
from glmkit.models.tmb import printed
from glmkit.models.tmb.formulas import PARTS
from glmkit.models.tmb.likelihood import COND, ZI
from glmkit.models.tmb.model import GlmmTMB
from glmkit.models.tmb.parts import TITLES, ByPart
from glmkit.models.wording import with_note_lines
from glmkit.printing.arrays import Matrix, RList
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import Report, filled
from glmkit.printing.tables import coefficient_table
from glmkit.rbase.tails import wald_columns


class TmbSummary(Report):
    def __init__(self, model: GlmmTMB) -> None:
        table = Matrix(wald_columns(model.parameters.estimates, model.standard_errors(), np.inf))
        self.coefficients = RList()
        for name, design, place in zip(
            PARTS.names, model.designs, model.equations.places, strict=True
        ):
            is_shown = design.names and name not in model.hidden_parts
            self.coefficients[name] = (
                table.iloc[place].set_axis(list(design.names)) if is_shown else None
            )
        self.varcor = model.variances(*COMPONENTS, digits=fewer_digits(3))
        self.call, self.sigma, self.nobs = model.call, model.sigma, model.nobs
        self.family, self.link = model.family.family, model.family.link
        self.ngrps = RList({PARTS.names[k]: model.group_counts(k) for k in (COND, ZI)})
        self.AICtab, self.logLik = model.likelihood_criteria, logLik(model)
        self._opening = printed.call_lines(model)
        self._counts = {
            PARTS.names[k]: printed.group_counts(model, k) for k in (COND, ZI) if model.terms_of(k)
        }
        self._dispersion = printed.dispersion_line(model)
        self._notes = [*model.separation_words(), *model.remarks]

    def to_frame(self) -> pd.DataFrame:
        return ByPart(self.coefficients).to_frame()

    def _text(self) -> str:
        lines = [f" Family: {self.family}  ( {self.link} )", *self._opening, ""]
        lines += [criteria_text(self.AICtab, 1), "", *(["Random effects:"] if self._counts else [])]
        for name, counts in self._counts.items():
            lines += ["", TITLES[name], repr(self.varcor[name])]
            lines.append(filled(f"Number of obs: {self.nobs}, groups: ", counts))
        lines += self._dispersion
        for name, table in self.coefficients.items():
            if table is not None:
                columns = table.to_dict("list")
                lines += [
                    "",
                    TITLES[name],
                    coefficient_table(list(table.index), columns, fewer_digits(3)),
                ]
        return with_note_lines(lines, self._notes)


@method_of(summary, GlmmTMB)
def _summary(model: GlmmTMB, ddf: str | None = None) -> TmbSummary:
    if ddf not in (None, "asymptotic"):
        raise GlmkitError(
            f'ddf={ddf!r} is not offered for glmmTMB(). Use lmer() with ddf="Satterthwaite".'
        )
    return TmbSummary(model)


@method_of(tidy, GlmmTMB)
def _tidy(
    model: GlmmTMB,
    effects: Any = ("fixed", "ran_pars"),
    component: Any = ("cond", "zi"),
    conf_int: bool = False,
    conf_level: float = 0.95,
    exponentiate: bool = False,
) -> pd.DataFrame:
    """The intervals are Wald's. As in broom.mixed, `exponentiate` also carries the errors over."""
    wanted = [
        checks.choice("effects", x, ["fixed", "ran_pars"]) for x in checks.one_or_more(effects)
    ]
    parts = [checks.choice("component", x, PARTS.names) for x in checks.one_or_more(component)]
    fixed = coefficient_frame(model, conf_int, conf_level, exponentiate, None)
    if exponentiate:
        fixed["std.error"] *= fixed["estimate"]
    fixed["term"] = [name for design in model.designs for name in design.names]
    fixed = fixed.assign(
        effect="fixed", component=np.array(PARTS.names)[model.parameters.equations]
    )
    tables = [fixed] if "fixed" in wanted else []
    if "ran_pars" in wanted:
        spreads = model.variances().items()
        tables += [
            own.as_tidy_rows().assign(component=name) for name, own in spreads if own is not None
        ]
    table = pd.concat(tables or [fixed.iloc[:0]], ignore_index=True)
    leading = [name for name in ("effect", "component", "group") if name in table]
    table = table.loc[table["component"].isin(parts), [*leading, *table.columns.drop(leading)]]
    return table.reset_index(drop=True)


@method_of(glance, GlmmTMB)
def _glance(model: GlmmTMB) -> pd.DataFrame:
    return pd.DataFrame(
        [{"nobs": model.nobs, "sigma": model.sigma} | closing_measures(model, None)]
    )
