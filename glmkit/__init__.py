"""R's glm() for Python. ``from glmkit import *`` brings in the names that an R lesson uses."""

from glmkit import datasets
from glmkit.base.errors import GlmkitError, GlmkitWarning, SeparationWarning
from glmkit.diagnostics.influence import (
    cooks_distance,
    dfbeta,
    dfbetas,
    dffits,
    hatvalues,
    rstandard,
    rstudent,
)
from glmkit.diagnostics.measures import influence_measures
from glmkit.diagnostics.residuals import resid, residuals
from glmkit.diagnostics.simulation import simulate
from glmkit.families.catalog import (
    Gamma,
    binomial,
    gaussian,
    inverse_gaussian,
    negative_binomial,
    poisson,
    quasi,
    quasibinomial,
    quasipoisson,
)
from glmkit.families.links import power
from glmkit.fitting.functions import glm, glm_nb, lm
from glmkit.fitting.settings import glm_control, na_exclude, na_fail, na_omit
from glmkit.fitting.updating import update
from glmkit.helpers.codings import contr_helmert, contr_poly, contr_SAS, contr_sum, contr_treatment
from glmkit.helpers.probability import pchisq, pf, plogis, pnorm, pt, qchisq, qlogis, qnorm, qt
from glmkit.helpers.vectors import cbind, cut, expand_grid, factor, gl, ifelse, ordered, relevel
from glmkit.inference.anova import anova
from glmkit.inference.broom import augment, glance, tidy
from glmkit.inference.extractors import (
    coef,
    deviance,
    df_residual,
    family,
    fitted,
    formula,
    model_frame,
    model_matrix,
    nobs,
    sigma,
    vcov,
    weights,
)
from glmkit.inference.hypotheses import linearHypothesis, lrtest
from glmkit.inference.intervals import confint, confint_default
from glmkit.inference.likelihood import AIC, BIC, extractAIC, logLik
from glmkit.inference.marginal_tests import Anova, vif
from glmkit.inference.prediction import predict
from glmkit.inference.robust import coeftest, vcovCL, vcovHC
from glmkit.inference.single_terms import add1, drop1
from glmkit.inference.stepwise import step, stepAIC
from glmkit.inference.summary import summary
from glmkit.printing.options import options

__version__ = "0.1.0"

__all__ = [
    "AIC",
    "Anova",
    "BIC",
    "Gamma",
    "GlmkitError",
    "GlmkitWarning",
    "SeparationWarning",
    "add1",
    "anova",
    "augment",
    "binomial",
    "cbind",
    "coef",
    "coeftest",
    "confint",
    "confint_default",
    "contr_SAS",
    "contr_helmert",
    "contr_poly",
    "contr_sum",
    "contr_treatment",
    "cooks_distance",
    "cut",
    "datasets",
    "deviance",
    "df_residual",
    "dfbeta",
    "dfbetas",
    "dffits",
    "drop1",
    "expand_grid",
    "extractAIC",
    "factor",
    "family",
    "fitted",
    "formula",
    "gaussian",
    "gl",
    "glance",
    "glm",
    "glm_control",
    "glm_nb",
    "hatvalues",
    "ifelse",
    "influence_measures",
    "inverse_gaussian",
    "linearHypothesis",
    "lm",
    "logLik",
    "lrtest",
    "model_frame",
    "model_matrix",
    "na_exclude",
    "na_fail",
    "na_omit",
    "negative_binomial",
    "nobs",
    "options",
    "ordered",
    "pchisq",
    "pf",
    "plogis",
    "pnorm",
    "poisson",
    "power",
    "predict",
    "pt",
    "qchisq",
    "qlogis",
    "qnorm",
    "qt",
    "quasi",
    "quasibinomial",
    "quasipoisson",
    "relevel",
    "resid",
    "residuals",
    "rstandard",
    "rstudent",
    "sigma",
    "simulate",
    "step",
    "stepAIC",
    "summary",
    "tidy",
    "update",
    "vcov",
    "vcovCL",
    "vcovHC",
    "vif",
    "weights",
]
