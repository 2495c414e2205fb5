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
from glmkit.inference.coefficient_tests import coeftest
from glmkit.inference.design_matrix import model_matrix
from glmkit.inference.extractors import (
    coef,
    deviance,
    df_residual,
    family,
    fitted,
    formula,
    model_frame,
    nobs,
    sigma,
    vcov,
    weights,
)
from glmkit.inference.hypotheses import linearHypothesis
from glmkit.inference.intervals import confint, confint_default
from glmkit.inference.likelihood import AIC, BIC, extractAIC, logLik
from glmkit.inference.likelihood_ratio import lrtest
from glmkit.inference.marginal_tests import Anova, vif
from glmkit.inference.prediction import predict
from glmkit.inference.robust import vcovCL, vcovHC
from glmkit.inference.single_terms import add1, drop1
from glmkit.inference.stepwise import step, stepAIC
from glmkit.inference.summary import summary
from glmkit.logistic.checking import deletion_diagnostics, glm_diag, qres_binom, qresid
from glmkit.logistic.classification import classification_table, roc
from glmkit.logistic.effects import compare, dose_p, odds_ratios
from glmkit.logistic.exact import exact_logistic
from glmkit.logistic.goodness import gof_test, hoslem_test, pseudo_r2
from glmkit.logistic.marginal import marginal_effects
from glmkit.logistic.planning import sample_size_logistic, sample_size_proportions
from glmkit.logistic.stratified import breslow_day_test, mantelhaen_test
from glmkit.plots.diagnostic import glm_diag_plots
from glmkit.plots.dispatch import plot
from glmkit.plots.fit_curve import plot_fit
from glmkit.plots.quantiles import qqnorm
from glmkit.plots.residual_plots import plot_residuals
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
    "breslow_day_test",
    "cbind",
    "classification_table",
    "coef",
    "coeftest",
    "compare",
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
    "deletion_diagnostics",
    "deviance",
    "df_residual",
    "dfbeta",
    "dfbetas",
    "dffits",
    "dose_p",
    "drop1",
    "exact_logistic",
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
    "glm_diag",
    "glm_diag_plots",
    "glm_nb",
    "gof_test",
    "hatvalues",
    "hoslem_test",
    "ifelse",
    "influence_measures",
    "inverse_gaussian",
    "linearHypothesis",
    "lm",
    "logLik",
    "lrtest",
    "mantelhaen_test",
    "marginal_effects",
    "model_frame",
    "model_matrix",
    "na_exclude",
    "na_fail",
    "na_omit",
    "negative_binomial",
    "nobs",
    "odds_ratios",
    "options",
    "ordered",
    "pchisq",
    "pf",
    "plogis",
    "plot",
    "plot_fit",
    "plot_residuals",
    "pnorm",
    "poisson",
    "power",
    "predict",
    "pseudo_r2",
    "pt",
    "qchisq",
    "qlogis",
    "qnorm",
    "qqnorm",
    "qres_binom",
    "qresid",
    "qt",
    "quasi",
    "quasibinomial",
    "quasipoisson",
    "relevel",
    "resid",
    "residuals",
    "roc",
    "rstandard",
    "rstudent",
    "sample_size_logistic",
    "sample_size_proportions",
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
