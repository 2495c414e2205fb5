"""What to use for the functions of R that a lesson may call and glmkit lacks."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

_CLOSE = 0.92  # difflib's ratio: a letter lost among seven. Shorter names are too often others.

_OF_MODELS = {
    "stargazer texreg screenreg modelsummary tab_model tbl_regression": "Use regression_table().",
    "gee geese glmgee": "Use geeglm().",
    "strata": "It is for the formula of clogit().",
    "glmmPQL lme": "Use glmer(), glmmTMB() or lmer().",
    "compois genpois t_family ordbeta lognormal ziGamma truncated_compois truncated_genpois "
    "nbinom12 skewnormal bell": "The {name} family is not offered. See help(glmmTMB).",
    "vglm clm mlogit": "Use multinom(), or polr(), whose slopes have the opposite sign to vglm's.",
    "clmm": 'Use robcov(polr(...), "~ id"), whose slopes are those of the population.',
    "svyglm svydesign": 'Use robcov(glm(..., weights="w"), "~ psu"), which ignores the strata.',
    "mice pool": "Use Rubin's rules on the coef() and vcov() of each imputed table's fit.",
    "check_model": "Use plot(simulateResiduals(m)), with vif(m) and plot(m).",
    "plot_model": "Use plot(odds_ratios(m)), plot(rate_ratios(m)) or plot(allEffects(m)).",
    "nlmer nls gls rlm glmrob lmrob rq": "There is none here. See statsmodels, or SciPy.",
    "coxph survreg survfit Surv": "Use the package lifelines or, for matched sets, clogit().",
    "r_squaredGLMM r2": "Use r2_nakagawa() for a mixed model, or pseudo_r2().",
    "KRmodcomp": 'Use anova(m, ddf="Satterthwaite"), or anova(m1, m2).',
    "margins slopes": "Use avg_slopes().",
    "predictions comparisons": "Use predict() for each row, or avg_predictions() and its like.",
    "lsmeans ggpredict ggemmeans": "Use emmeans().",
    "test": "Use summary(e, infer=[False, True]).",
    "ROCR ROC prediction performance": "Use roc(), with auc(), coords() and plot().",
    "aov TukeyHSD oneway_test": 'Use anova(lm(...)), and pairs(emmeans(m, "g")).',
    "manova": "Use statsmodels' MANOVA.",
    "logistf brglm": 'Use glm(method="firth").',
    "glmnet cv_glmnet": "Use the package glum.",
    "bam": "Use gam(), which is exact and about as quick.",
    "gamm gamm4": 'Use gam() with s(group, bs = "re").',
    "gam_control": 'Give a dict, as in control={"scale_est": "pearson"}.',
    "nb negbin": "Use negative_binomial(theta), with the theta of glm_nb().",
    "tw Tweedie": "Use tweedie(var_power, link_power=0).",
    "betar": "Use betareg(), with ns() for a curve.",
    "glm_fit lm_fit": "Use glm() or lm() with a matrix in the formula.",
    "loglin": "Use loglm().",
    "profile": "Use confint().",
    "influence lm_influence": "Use influence_measures(), hatvalues() or dfbeta().",
    "effects": "For the package effects use Effect(); for R's effects(), anova().",
    "vcovHAC NeweyWest": "There is none here for a single series. See statsmodels' cov_type='HAC'.",
    "predictorEffects predictorEffect": "Use allEffects(), or Effect().",
    "hypotheses": "Use linearHypothesis(), deltaMethod(), or hypothesis= in the avg_ functions.",
    "k_check": "Use gam_check().",
    "odTest": "Use lrtest() of the Poisson model and glm_nb(), and halve its p-value.",
    "lrm": "Use glm() with family=binomial, or polr().",
    "vcovPL vcovPC vcovBS vcovJK vcovOPG": 'Use vcovCL(m, cluster="~ id").',
    "coefficients": "Use coef().",
    "fitted_values": "Use fitted().",
    "nlm nlminb": "Use optim().",
    "optimize optimise": "Use scipy.optimize.minimize_scalar.",
    "uniroot": "Use scipy.optimize.brentq.",
    "loess smooth_spline": "Use loess_smooth(), lowess() or gam().",
    "poly ns bs": 'Use it in a formula, or as in with_(d, "{name}(x, 3)").',
    "s I offset interaction C": "It is for use inside a formula.",
}
_OF_DATA = {
    "mean median sum prod min max exp log log2 log10 log1p expm1 sqrt abs floor sign sin cos tan "
    "cumsum cumprod diff outer sort": "Use np.{name}.",
    "var": "Use np.var(x, ddof=1).",
    "sd": "Use np.std(x, ddof=1).",
    "cor cov": "Use pandas' .corr() or .cov().",
    "weighted_mean": "Use np.average(x, weights=w).",
    "ceiling": "Use np.ceil.",
    "gamma lgamma beta lbeta digamma trigamma choose lchoose factorial": (
        "Use scipy.special. The family is Gamma."
    ),
    "solve": "Use np.linalg.solve(a, b), or np.linalg.inv(a).",
    "t crossprod": "Use x.T, and @ for a product.",
    "det chol eigen svd qr": "Use np.linalg.",
    "c list": "Use a list, or a dict for one with names.",
    "length nrow ncol dim": "Use len(x), or x.shape.",
    "names colnames rownames dimnames": "Use x.index, x.columns or x.dimnames.",
    "nlevels": "Use len(levels(f)).",
    "rowSums colSums rowMeans colMeans apply sweep": "Use .sum(axis=) or .mean(axis=).",
    "sapply lapply vapply mapply replicate": "Use a list comprehension.",
    "head tail unique merge rank": "Use pandas' .{name}().",
    "order": "Use pandas' .sort_values(), or np.argsort.",
    "within": "Use transform().",
    "str": "Use str_().",
    "cor_test": "Use scipy.stats.pearsonr.",
    "is_na complete_cases": "Use pd.isna(), or na_omit(d).",
    "as_ordered": "Use ordered().",
    "as_numeric as_integer as_character": "Use .astype(), or .cat.codes + 1 for a factor's codes.",
    "as_matrix as_array as_vector": "Use np.asarray.",
    "is_factor is_ordered is_table is_matrix is_array is_data_frame": "Look at its type.",
    "acf pacf arima": "Use statsmodels.tsa.",
    "wilcox_test kruskal_test shapiro_test ks_test var_test bartlett_test fligner_test "
    "friedman_test mood_test": "Use scipy.stats.",
    "saveRDS save": "Use write_model() for a model, and pandas for a table.",
    "read_ftable read_fwf scan": "Use read_table().",
    "write_csv write_csv2 write_table": "Use pandas' .to_csv().",
    "hist lines abline points curve barplot boxplot legend par text polygon matplot": (
        "Use: from glmkit.graphics import *"
    ),
    "qqplot contour image persp": "Use matplotlib.",
    "layout": "Use par(mfcol=), from glmkit.graphics.",
    "attach": "Pass the table as data=, or use with_().",
    "data": "Use datasets.load().",
    "library require": "Everything comes with: from glmkit import *",
}
_LAWS = (
    "beta binom cauchy chisq exp f gamma geom hyper lnorm logis multinom nbinom norm pois t tukey "
    "unif weibull"
)


def substitute_for(name: str) -> str:
    if name in ("dt", "df"):
        return f"Use {name}_."
    for names, cure in (_OF_MODELS | _OF_DATA).items():
        if name in names.split():
            return cure.format(name=name) if "{name}" in cure else cure
    is_of_law = name[:1] in "dpqr" and name[1:] in _LAWS.split()
    return "Use scipy.stats." if is_of_law else ""


def misspelling(name: str, known: Iterable[str]) -> str:
    """A sentence offering a function whose name differs only by case or by a slip of the hand."""
    folded = {own.casefold().replace(".", "_"): own for own in known}
    key = name.casefold().replace(".", "_")[:200]
    near = [own for own in difflib.get_close_matches(key, folded, 1, _CLOSE) if own not in key[1:]]
    near += [own for own in folded if sorted(own) == sorted(key) and own[0] == key[0]]
    return f" Did you mean {folded[near[0]]!r}?" if near else ""


def no_function(name: str, known: Iterable[str]) -> AttributeError:
    hint = "" if name.startswith("_") else substitute_for(name) or misspelling(name, known).strip()
    return AttributeError(f"module 'glmkit' has no attribute {name!r}. {hint}".rstrip())
