"""What to use for the functions of R that a lesson may call and glmkit lacks."""

from __future__ import annotations

from collections.abc import Iterable

from glmkit.base.errors import suggestion

_SUBSTITUTES = {
    "stargazer texreg screenreg modelsummary tab_model tbl_regression": "Use regression_table().",
    "geeglm gee": 'Use glm() with vcovCL(m, cluster="~ id"), which is the GEE of independence.',
    "clogit": "Use statsmodels' ConditionalLogit, or mantelhaen_test() for one binary exposure.",
    "optim nlm optimize": "Use scipy.optimize.minimize.",
    "logistf brglm": 'Use glm(method="firth").',
    "as_factor": "Use factor().",
    "mvrnorm": "Use numpy.random.default_rng().multivariate_normal. Its draws are not R's.",
    "glmnet cv_glmnet": "Use the package glum.",
    "glm_fit": "Use glm() with a matrix in the formula.",
    "attach with_": "Pass the table as data=.",
    "library require": "Everything comes with: from glmkit import *",
}


def no_function(name: str, known: Iterable[str]) -> AttributeError:
    cures = (f" {cure}" for names, cure in _SUBSTITUTES.items() if name in names.split())
    hint = "" if name.startswith("_") else next(cures, "") or suggestion(name, known)
    return AttributeError(f"module 'glmkit' has no attribute {name!r}.{hint}".rstrip())
