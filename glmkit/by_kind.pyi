"""What an editor shows of the generics in `by_kind.py`.

A kind that takes the usual arguments needs no overload. A result that has none here is matched by
the last one of each function.
"""

from collections.abc import Sequence
from typing import Any, Literal, overload

import pandas as pd

from glmkit.base.types import Covariance, Data, ForEachRow, Names, Numbers
from glmkit.generics.effects.prediction import Prediction
from glmkit.generics.means.result import Means
from glmkit.generics.wald.glht import Hypotheses, HypothesisIntervals, HypothesisTests
from glmkit.model.model import Model
from glmkit.models.betareg.model import BetaReg
from glmkit.models.betareg.reports import BetaRegSummary
from glmkit.models.clogit.model import Clogit
from glmkit.models.clogit.reports import ClogitSummary
from glmkit.models.firth.model import Firth
from glmkit.models.gam.model import Gam
from glmkit.models.gam.reports import GamAnova, GamSummary
from glmkit.models.glm.model import Glm
from glmkit.models.grouped.extractors import GroupCoefficients
from glmkit.models.grouped.model import Grouped
from glmkit.models.irls.summary import GlmSummary
from glmkit.models.joint.in_parts import InParts
from glmkit.models.lm.model import Lm
from glmkit.models.lm.reports import LmSummary
from glmkit.models.mixed.model import Mixed
from glmkit.models.mixed.reports.summary import MixedSummary
from glmkit.models.multinom.model import Multinom
from glmkit.models.multinom.reports import MultinomSummary
from glmkit.models.negbin.model import NegBin
from glmkit.models.negbin.reports import NegBinSummary
from glmkit.models.polr.model import Polr
from glmkit.models.polr.reports import PolrSummary
from glmkit.models.tmb.model import GlmmTMB
from glmkit.models.tmb.reports import TmbSummary
from glmkit.models.zeros.model import TwoPart
from glmkit.models.zeros.reports import TwoPartSummary
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.reports import AnovaTable, Report

@overload
def summary(
    model: NegBin,
    dispersion: float | None = None,
    correlation: bool = False,
    vcov: Covariance | None = None,
) -> NegBinSummary: ...
@overload
def summary(
    model: Glm | Firth,
    dispersion: float | None = None,
    correlation: bool = False,
    vcov: Covariance | None = None,
) -> GlmSummary: ...
@overload
def summary(
    model: Lm,
    dispersion: float | None = None,
    correlation: bool = False,
    vcov: Covariance | None = None,
) -> LmSummary: ...
@overload
def summary(
    model: Multinom, correlation: bool = False, digits: int | None = None, Wald_ratios: bool = False
) -> MultinomSummary: ...
@overload
def summary(model: Polr, digits: int | None = None, correlation: bool = False) -> PolrSummary: ...
@overload
def summary(model: TwoPart) -> TwoPartSummary: ...
@overload
def summary(model: BetaReg, type: str = "quantile") -> BetaRegSummary: ...
@overload
def summary(model: Gam, dispersion: float | None = None) -> GamSummary: ...
@overload
def summary(
    model: Mixed, correlation: bool | None = None, ddf: str | None = None
) -> MixedSummary: ...
@overload
def summary(model: GlmmTMB) -> TmbSummary: ...
@overload
def summary(model: Clogit, conf_int: float = 0.95) -> ClogitSummary: ...
@overload
def summary(model: Means, **choices: Any) -> Means: ...
@overload
def summary(model: Hypotheses, test: str = "single-step") -> HypothesisTests: ...
@overload
def summary(
    model: Model | Report | Data | Numbers, maxsum: int | None = None, digits: int | None = None
) -> Any: ...
@overload
def predict(
    model: Grouped,
    newdata: Data | None = None,
    re_form: Any = None,
    type: str = "link",
    allow_new_levels: bool = False,
    se_fit: Literal[False] = False,
    marginal: bool = False,
    new_levels: str = "error",
) -> Vector: ...
@overload
def predict(
    model: Grouped,
    newdata: Data | None = None,
    *,
    se_fit: Literal[True],
    re_form: Any = None,
    type: str = "link",
    allow_new_levels: bool = False,
    marginal: bool = False,
    new_levels: str = "error",
) -> Prediction: ...
@overload
def predict(
    model: Gam,
    newdata: Data | None = None,
    type: str = "link",
    se_fit: bool = False,
    *,
    exclude: Names,
    terms: Names | None = None,
    interval: str | None = None,
    level: float = 0.95,
    new_levels: str = "error",
) -> Any: ...
@overload
def predict(
    model: Model,
    newdata: Data | None = None,
    type: str | None = None,
    se_fit: Literal[False] = False,
    dispersion: float | None = None,
    interval: str | None = None,
    level: float = 0.95,
    terms: Names | None = None,
    weights: ForEachRow | None = None,
    pred_var: ForEachRow | None = None,
    vcov: Covariance | None = None,
    at: Numbers | None = None,
    new_levels: str = "error",
) -> Vector | Matrix: ...
@overload
def predict(
    model: Model,
    newdata: Data | None = None,
    type: str | None = None,
    *,
    se_fit: Literal[True],
    dispersion: float | None = None,
    interval: str | None = None,
    level: float = 0.95,
    terms: Names | None = None,
    weights: ForEachRow | None = None,
    pred_var: ForEachRow | None = None,
    vcov: Covariance | None = None,
    at: Numbers | None = None,
    new_levels: str = "error",
) -> Prediction: ...
@overload
def anova(  # type: ignore[overload-overlap]
    model: Gam, *, test: str | None = None, dispersion: float | None = None
) -> GamAnova: ...
@overload
def anova(
    model: Mixed,
    *others: Model,
    refit: bool = True,
    test: str | None = None,
    ddf: str | None = None,
    type: int | str | None = None,
) -> AnovaTable: ...
@overload
def anova(
    model: Model, *others: Model, test: str | bool | None = None, dispersion: float | None = None
) -> AnovaTable: ...
@overload
def confint(
    model: Mixed,
    parm: Names | int | Sequence[int] | None = None,
    level: float = 0.95,
    method: str = "profile",
    signames: bool = True,
    oldNames: bool | None = None,
    quiet: bool = False,
    nsim: int | None = None,
    boot_type: str | None = None,
    seed: int | None = None,
) -> Matrix: ...
@overload
def confint(
    model: GlmmTMB,
    parm: Names | int | Sequence[int] | None = None,
    level: float = 0.95,
    method: str = "wald",
    full: bool = False,
    nsim: int | None = None,
    boot_type: str | None = None,
    seed: int | None = None,
) -> Matrix: ...
@overload
def confint(
    model: Model,
    parm: Names | int | Sequence[int] | None = None,
    level: float = 0.95,
    vcov: Covariance | None = None,
    method: str | None = None,
) -> Matrix | Vector: ...
@overload
def confint(model: Hypotheses, level: float = 0.95, calpha: Any = None) -> HypothesisIntervals: ...
@overload
def confint(model: Report, level: float = 0.95, **choices: Any) -> Any: ...
@overload
def coef(model: Mixed) -> GroupCoefficients: ...  # type: ignore[overload-overlap]
@overload
def coef(object: InParts, model: str = "full", complete: bool = True) -> Vector: ...
@overload
def coef(model: Model | Report, complete: bool = True) -> Vector | Matrix: ...
@overload
def vcov(model: GlmmTMB, full: bool = False) -> Any: ...
@overload
def vcov(object: InParts, model: str = "full") -> Matrix: ...
@overload
def vcov(
    model: Model | Report, complete: bool = True, dispersion: float | None = None
) -> Matrix: ...
@overload
def residuals(model: Mixed, type: str | None = None, scaled: bool = False) -> Vector: ...
@overload
def residuals(model: Model | Report, type: str | None = None) -> Vector | Matrix: ...

resid = residuals

@overload
def simulate(
    model: Grouped,
    nsim: int = 1,
    seed: int | None = None,
    use_u: bool = False,
    re_form: Any = ...,
    newdata: Data | None = None,
    allow_new_levels: bool = False,
) -> Matrix: ...
@overload
def simulate(model: Model, nsim: int = 1, seed: int | None = None) -> Matrix: ...
@overload
def deviance(model: Mixed, REML: bool | None = None) -> float: ...
@overload
def deviance(model: Model, newdata: Data | None = None) -> float: ...
@overload
def tidy(
    model: Gam,
    parametric: bool = False,
    conf_int: bool = False,
    conf_level: float = 0.95,
    exponentiate: bool = False,
) -> pd.DataFrame: ...
@overload
def tidy(
    model: Mixed,
    effects: Names | None = None,
    conf_int: bool = False,
    conf_level: float = 0.95,
    exponentiate: bool = False,
    ddf: str | None = None,
) -> pd.DataFrame: ...
@overload
def tidy(
    model: GlmmTMB,
    effects: Names = ...,
    component: Names = ...,
    conf_int: bool = False,
    conf_level: float = 0.95,
    exponentiate: bool = False,
) -> pd.DataFrame: ...
@overload
def tidy(
    model: Model | Report,
    conf_int: bool = False,
    conf_level: float = 0.95,
    exponentiate: bool = False,
    vcov: Covariance | None = None,
) -> pd.DataFrame: ...
@overload
def Anova(
    model: GlmmTMB,
    type: str | int = "II",
    test_statistic: str | None = None,
    component: str = "cond",
) -> AnovaTable: ...
@overload
def Anova(
    model: Model,
    type: str | int = "II",
    test_statistic: str | None = None,
    vcov: Covariance | None = None,
    white_adjust: bool | str = False,
) -> AnovaTable: ...
def plot(x: Any, *arguments: Any, **choices: Any) -> Any: ...
@overload
def drop1(
    model: Mixed, scope: Any = None, test: str = "none", k: float = 2, ddf: str | None = None
) -> AnovaTable: ...
@overload
def drop1(
    model: Model, scope: Any = None, scale: float = 0, test: str | None = None, k: float = 2
) -> AnovaTable: ...
