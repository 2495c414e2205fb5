"""Every public name. Importing this file also has each result register its methods."""

import glmkit.datasets as datasets
from glmkit.base.errors import GlmkitError, GlmkitWarning, SeparationWarning
from glmkit.by_kind import (
    Anova,
    anova,
    coef,
    confint,
    deviance,
    drop1,
    plot,
    predict,
    resid,
    residuals,
    simulate,
    summary,
    tidy,
    vcov,
)
from glmkit.classical.association import chisq_test, mcnemar_test
from glmkit.classical.dispersion import dispersiontest
from glmkit.classical.exact_counts import binom_test, poisson_test
from glmkit.classical.fisher import fisher_test
from glmkit.classical.means import t_test
from glmkit.classical.proportions import prop_test, prop_trend_test
from glmkit.classical.stratified import breslow_day_test, mantelhaen_test
from glmkit.everyday.expressions import subset, transform, with_
from glmkit.everyday.numbers import mvrnorm, pretty, scale
from glmkit.everyday.optimisation import optim
from glmkit.everyday.showing import printCoefmat, str_
from glmkit.everyday.smoothing import density, loess_smooth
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
    tweedie,
)
from glmkit.families.dispersed import (
    beta_family,
    betabinomial,
    nbinom1,
    nbinom2,
    truncated_nbinom1,
    truncated_nbinom2,
    truncated_poisson,
)
from glmkit.families.family import Family as Family
from glmkit.families.links import power
from glmkit.families.own_links import make_link
from glmkit.formulas.terms import Formula as Formula
from glmkit.generics.broom import augment, glance
from glmkit.generics.checks.deletion import deletion_diagnostics, glm_diag
from glmkit.generics.checks.influence import (
    cooks_distance,
    dfbeta,
    dfbetas,
    dffits,
    hatvalues,
    rstandard,
    rstudent,
)
from glmkit.generics.checks.measures import influence_measures
from glmkit.generics.checks.outliers import outlierTest
from glmkit.generics.checks.overdispersion import check_overdispersion
from glmkit.generics.checks.quantile_residuals import qres_binom, qresid
from glmkit.generics.checks.small_tests import (
    gamma_dispersion,
    gamma_shape,
    glm_scoretest,
    wald_test,
)
from glmkit.generics.comparison.criteria import AICc, AICctab, AICtab
from glmkit.generics.comparison.intervals import confint_default
from glmkit.generics.comparison.likelihood import AIC, BIC, extractAIC, logLik
from glmkit.generics.comparison.likelihood_ratio import lrtest
from glmkit.generics.comparison.mass_terms import addterm, dropterm
from glmkit.generics.comparison.single_terms import add1
from glmkit.generics.comparison.stepwise import step, stepAIC
from glmkit.generics.comparison.vuong import vuong
from glmkit.generics.design_matrix import model_frame, model_matrix, terms
from glmkit.generics.effects.avg_functions import avg_comparisons, avg_predictions, avg_slopes
from glmkit.generics.effects.comparisons import compare
from glmkit.generics.effects.effect import Effect, allEffects, effect
from glmkit.generics.effects.marginal_effects import marginal_effects
from glmkit.generics.effects.prediction import Prediction as Prediction
from glmkit.generics.extractors import df_residual, family, fitted, formula, nobs, sigma, weights
from glmkit.generics.means.contrasts import contrast, pairs, regrid
from glmkit.generics.means.emmeans import emmeans, emtrends
from glmkit.generics.means.grid_report import ref_grid
from glmkit.generics.means.joint_tests import joint_tests
from glmkit.generics.means.letters import cld
from glmkit.generics.table.regression_table import regression_table
from glmkit.generics.wald.clusters import vcovCL
from glmkit.generics.wald.coefficient_tests import coefci, coeftest
from glmkit.generics.wald.epi import ci_exp, ci_lin
from glmkit.generics.wald.functions import deltaMethod
from glmkit.generics.wald.glht import adjusted, glht, mcp, univariate_calpha
from glmkit.generics.wald.hypotheses import linearHypothesis
from glmkit.generics.wald.inflation import vif
from glmkit.generics.wald.nested import waldtest
from glmkit.generics.wald.robcov import robcov
from glmkit.generics.wald.sandwich import sandwich, vcovHC
from glmkit.logistic.classification import classification_table, roc
from glmkit.logistic.effects import dose_p
from glmkit.logistic.exact import exact_logistic
from glmkit.logistic.goodness import gof_test, hoslem_test, pseudo_r2
from glmkit.logistic.planning import sample_size_logistic, sample_size_proportions
from glmkit.logistic.ratio_curve import ratio_curve
from glmkit.logistic.ratios import odds_ratios, rate_ratios
from glmkit.logistic.thresholds import auc, brier_score, coords
from glmkit.model.capabilities import LogLik as LogLik
from glmkit.model.model import Model as Model
from glmkit.model.settings import glm_control, na_exclude, na_fail, na_omit
from glmkit.model.updating import update
from glmkit.models.betareg.fitting import betareg
from glmkit.models.betareg.model import BetaReg as BetaReg
from glmkit.models.clogit.fitting import clogit
from glmkit.models.clogit.model import Clogit as Clogit
from glmkit.models.firth.model import Firth as Firth
from glmkit.models.gam.check import gam_check
from glmkit.models.gam.fitting import gam
from glmkit.models.gam.model import Gam as Gam
from glmkit.models.gee.fitting import geeglm
from glmkit.models.gee.model import Gee as Gee
from glmkit.models.gee.reports import QIC
from glmkit.models.glm.fitting import glm
from glmkit.models.glm.model import Glm as Glm
from glmkit.models.grouped.bootstrap import bootMer, refit
from glmkit.models.grouped.dotplot import dotplot
from glmkit.models.grouped.extractors import REMLcrit, VarCorr, fixef, isSingular, ngrps, ranef
from glmkit.models.grouped.shares import icc, r2_nakagawa
from glmkit.models.irls.summary import Summary as Summary
from glmkit.models.lm.fitting import lm
from glmkit.models.lm.model import Lm as Lm
from glmkit.models.loglinear.model import loglm
from glmkit.models.mixed.components import getME
from glmkit.models.mixed.fitting import glmer, glmer_nb, glmerControl, lmer, lmerControl
from glmkit.models.mixed.model import Mixed as Mixed
from glmkit.models.mixed.reports.small_samples import ranova
from glmkit.models.multinom.fitting import multinom
from glmkit.models.multinom.model import Multinom as Multinom
from glmkit.models.negbin.fitting import glm_nb
from glmkit.models.negbin.model import NegBin as NegBin
from glmkit.models.polr.brant import poTest
from glmkit.models.polr.fitting import polr
from glmkit.models.polr.model import Polr as Polr
from glmkit.models.tmb.fitting import glmmTMB, glmmTMBControl
from glmkit.models.tmb.model import GlmmTMB as GlmmTMB
from glmkit.models.zeros.fitting import hurdle, zeroinfl
from glmkit.models.zeros.model import TwoPart as TwoPart
from glmkit.plots import data_plots as _data_plots  # noqa: F401  (it registers with plot)
from glmkit.plots.conditional import visreg
from glmkit.plots.diagnostic import glm_diag_plots
from glmkit.plots.effect_plots import emmip
from glmkit.plots.fit_curve import plot_fit
from glmkit.plots.mosaic import mosaicplot
from glmkit.plots.quantiles import halfnorm, qqline, qqnorm
from glmkit.plots.residual_plots import plot_residuals
from glmkit.plots.rootogram import rootogram
from glmkit.plots.simulated import (
    plotResiduals,
    simulateResiduals,
    testDispersion,
    testUniformity,
    testZeroInflation,
)
from glmkit.plots.spines import spineplot
from glmkit.plots.term_plots import crPlots, influencePlot, residualPlot, residualPlots, termplot
from glmkit.port_lesson import load_ipython_extension as load_ipython_extension
from glmkit.port_lesson import port
from glmkit.printing.arrays import Matrix as Matrix
from glmkit.printing.arrays import Vector as Vector
from glmkit.printing.labelled import LabelledArray as LabelledArray
from glmkit.printing.options import options
from glmkit.printing.reports import AnovaTable as AnovaTable
from glmkit.printing.reports import Report as Report
from glmkit.rbase.codings import (
    contr_helmert,
    contr_poly,
    contr_SAS,
    contr_sum,
    contr_treatment,
    contrasts,
)
from glmkit.rbase.counts import (
    dbinom,
    dnbinom,
    dpois,
    pbinom,
    pnbinom,
    ppois,
    qbinom,
    qnbinom,
    qpois,
)
from glmkit.rbase.densities import dchisq, df_, dgamma, dlogis, dnorm, dt_
from glmkit.rbase.frames import cbind, data_frame, expand_grid, rbind
from glmkit.rbase.generators import (
    rbeta,
    rbinom,
    rchisq,
    rexp,
    rgamma,
    rlnorm,
    rnbinom,
    rnegbin,
    rnorm,
    rpois,
    rt,
    runif,
    set_seed,
)
from glmkit.rbase.lowess import lowess
from glmkit.rbase.multiplicity import p_adjust
from glmkit.rbase.probability import (
    ilogit,
    inv_logit,
    logit,
    pchisq,
    pf,
    pgamma,
    plogis,
    pnorm,
    pt,
    qchisq,
    qf,
    qgamma,
    qlogis,
    qnorm,
    qt,
)
from glmkit.rbase.reading.labelled import as_factor, read_dta
from glmkit.rbase.reading.r_files import load, readRDS
from glmkit.rbase.reading.text_files import read_csv, read_csv2, read_delim, read_table
from glmkit.rbase.sequences import rep, sample, seq
from glmkit.rbase.vectors import cut, droplevels, factor, gl, ifelse, levels, ordered, relevel
from glmkit.storage.files import read_model, write_model
from glmkit.tables.by_group import aggregate, tapply
from glmkit.tables.counting import table, xtabs
from glmkit.tables.flat import ftable
from glmkit.tables.margins import (
    addmargins,
    aperm,
    as_data_frame,
    margin_table,
    prop_table,
    proportions,
)
from glmkit.tables.summaries import quantile
from glmkit.tables.typed import array, as_table, diag, matrix
from glmkit.validation.calibration import calibration
from glmkit.validation.folds import cv_glm

__all__ = [
    "AIC",
    "AICc",
    "AICctab",
    "AICtab",
    "Anova",
    "BIC",
    "Effect",
    "Gamma",
    "GlmkitError",
    "GlmkitWarning",
    "QIC",
    "REMLcrit",
    "SeparationWarning",
    "VarCorr",
    "add1",
    "addmargins",
    "addterm",
    "adjusted",
    "aggregate",
    "allEffects",
    "anova",
    "aperm",
    "array",
    "as_data_frame",
    "as_factor",
    "as_table",
    "auc",
    "augment",
    "avg_comparisons",
    "avg_predictions",
    "avg_slopes",
    "beta_family",
    "betabinomial",
    "betareg",
    "binom_test",
    "binomial",
    "bootMer",
    "breslow_day_test",
    "brier_score",
    "calibration",
    "cbind",
    "check_overdispersion",
    "chisq_test",
    "ci_exp",
    "ci_lin",
    "classification_table",
    "cld",
    "clogit",
    "coef",
    "coefci",
    "coeftest",
    "compare",
    "confint",
    "confint_default",
    "contr_SAS",
    "contr_helmert",
    "contr_poly",
    "contr_sum",
    "contr_treatment",
    "contrast",
    "contrasts",
    "cooks_distance",
    "coords",
    "crPlots",
    "cut",
    "cv_glm",
    "data_frame",
    "datasets",
    "dbinom",
    "dchisq",
    "deletion_diagnostics",
    "deltaMethod",
    "density",
    "deviance",
    "df_",
    "df_residual",
    "dfbeta",
    "dfbetas",
    "dffits",
    "dgamma",
    "diag",
    "dispersiontest",
    "dlogis",
    "dnbinom",
    "dnorm",
    "dose_p",
    "dotplot",
    "dpois",
    "drop1",
    "droplevels",
    "dropterm",
    "dt_",
    "effect",
    "emmeans",
    "emmip",
    "emtrends",
    "exact_logistic",
    "expand_grid",
    "extractAIC",
    "factor",
    "family",
    "fisher_test",
    "fitted",
    "fixef",
    "formula",
    "ftable",
    "gam",
    "gam_check",
    "gamma_dispersion",
    "gamma_shape",
    "gaussian",
    "geeglm",
    "getME",
    "gl",
    "glance",
    "glht",
    "glm",
    "glm_control",
    "glm_diag",
    "glm_diag_plots",
    "glm_nb",
    "glm_scoretest",
    "glmer",
    "glmerControl",
    "glmer_nb",
    "glmmTMB",
    "glmmTMBControl",
    "gof_test",
    "halfnorm",
    "hatvalues",
    "hoslem_test",
    "hurdle",
    "icc",
    "ifelse",
    "ilogit",
    "influencePlot",
    "influence_measures",
    "inv_logit",
    "inverse_gaussian",
    "isSingular",
    "joint_tests",
    "levels",
    "linearHypothesis",
    "lm",
    "lmer",
    "lmerControl",
    "load",
    "loess_smooth",
    "logLik",
    "logit",
    "loglm",
    "lowess",
    "lrtest",
    "make_link",
    "mantelhaen_test",
    "margin_table",
    "marginal_effects",
    "matrix",
    "mcnemar_test",
    "mcp",
    "model_frame",
    "model_matrix",
    "mosaicplot",
    "multinom",
    "mvrnorm",
    "na_exclude",
    "na_fail",
    "na_omit",
    "nbinom1",
    "nbinom2",
    "negative_binomial",
    "ngrps",
    "nobs",
    "odds_ratios",
    "optim",
    "options",
    "ordered",
    "outlierTest",
    "p_adjust",
    "pairs",
    "pbinom",
    "pchisq",
    "pf",
    "pgamma",
    "plogis",
    "plot",
    "plotResiduals",
    "plot_fit",
    "plot_residuals",
    "pnbinom",
    "pnorm",
    "poTest",
    "poisson",
    "poisson_test",
    "polr",
    "port",
    "power",
    "ppois",
    "predict",
    "pretty",
    "printCoefmat",
    "prop_table",
    "prop_test",
    "prop_trend_test",
    "proportions",
    "pseudo_r2",
    "pt",
    "qbinom",
    "qchisq",
    "qf",
    "qgamma",
    "qlogis",
    "qnbinom",
    "qnorm",
    "qpois",
    "qqline",
    "qqnorm",
    "qres_binom",
    "qresid",
    "qt",
    "quantile",
    "quasi",
    "quasibinomial",
    "quasipoisson",
    "r2_nakagawa",
    "ranef",
    "ranova",
    "rate_ratios",
    "ratio_curve",
    "rbeta",
    "rbind",
    "rbinom",
    "rchisq",
    "readRDS",
    "read_csv",
    "read_csv2",
    "read_delim",
    "read_dta",
    "read_model",
    "read_table",
    "ref_grid",
    "refit",
    "regression_table",
    "regrid",
    "relevel",
    "rep",
    "resid",
    "residualPlot",
    "residualPlots",
    "residuals",
    "rexp",
    "rgamma",
    "rlnorm",
    "rnbinom",
    "rnegbin",
    "rnorm",
    "robcov",
    "roc",
    "rootogram",
    "rpois",
    "rstandard",
    "rstudent",
    "rt",
    "runif",
    "sample",
    "sample_size_logistic",
    "sample_size_proportions",
    "sandwich",
    "scale",
    "seq",
    "set_seed",
    "sigma",
    "simulate",
    "simulateResiduals",
    "spineplot",
    "step",
    "stepAIC",
    "str_",
    "subset",
    "summary",
    "t_test",
    "table",
    "tapply",
    "termplot",
    "terms",
    "testDispersion",
    "testUniformity",
    "testZeroInflation",
    "tidy",
    "transform",
    "truncated_nbinom1",
    "truncated_nbinom2",
    "truncated_poisson",
    "tweedie",
    "univariate_calpha",
    "update",
    "vcov",
    "vcovCL",
    "vcovHC",
    "vif",
    "visreg",
    "vuong",
    "wald_test",
    "waldtest",
    "weights",
    "with_",
    "write_model",
    "xtabs",
    "zeroinfl",
]
