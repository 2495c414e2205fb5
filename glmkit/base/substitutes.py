"""What to use for the functions of R that a lesson may call and glmkit lacks."""

from __future__ import annotations

from collections.abc import Iterable

from glmkit.base.errors import suggestion

_SUBSTITUTES = {
    "stargazer texreg screenreg modelsummary tab_model tbl_regression": "Use regression_table().",
    "geeglm gee": 'Use glm() with vcovCL(m, cluster="~ id"), which is the GEE of independence.',
    "clogit": "Use statsmodels' ConditionalLogit, or mantelhaen_test() for one binary exposure.",
    "glmmTMB glmmPQL lme": "Use glmer(), glmer_nb() or lmer(); with no random terms, zeroinfl().",
    "vglm clm mlogit": "Use multinom(), or polr(), whose slopes have the opposite sign to vglm's.",
    "ci_exp ci_lin": 'Use rate_ratios(m, method="wald"), or np.exp(confint_default(m)).',
    "check_overdispersion": "Use dispersiontest(), or testDispersion() for a mixed model.",
    "margins": "Use avg_slopes().",
    "ROCR ROC prediction performance": "Use roc(), with auc(), coords() and plot().",
    "aov TukeyHSD": 'Use anova(lm(...)), and pairs(emmeans(m, "g")).',
    "saveRDS save": "Use write_model() for a model, and pandas for a table.",
    "hist lines abline": "Use matplotlib, on the axes that plot() returns.",
    "optim nlm optimize": "Use scipy.optimize.minimize.",
    "logistf brglm": 'Use glm(method="firth").',
    "as_factor": "Use factor().",
    "mvrnorm": "Use numpy.random.default_rng().multivariate_normal. Its draws are not R's.",
    "glmnet cv_glmnet": "Use the package glum.",
    "bam": "Use gam(), which is exact and about as quick.",
    "gamm gamm4": 'Use gam() with s(group, bs = "re").',
    "nb negbin": "Use negative_binomial(theta), with the theta of glm_nb().",
    "tw Tweedie": "Use tweedie(var_power, link_power=0).",
    "betar betareg": "Use family=quasibinomial for a proportion.",
    "glm_fit": "Use glm() with a matrix in the formula.",
    "attach with_": "Pass the table as data=.",
    "library require": "Everything comes with: from glmkit import *",
}


def substitute_for(name: str) -> str:
    return next((cure for names, cure in _SUBSTITUTES.items() if name in names.split()), "")


def no_function(name: str, known: Iterable[str]) -> AttributeError:
    hint = "" if name.startswith("_") else substitute_for(name) or suggestion(name, known).strip()
    return AttributeError(f"module 'glmkit' has no attribute {name!r}. {hint}".rstrip())
