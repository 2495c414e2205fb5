"""Every function of a model on every kind of model: a right answer, or a clear refusal.

The answers are checked by identities that tie each function to the others, and to plain NumPy.
"""

import inspect
import pickle

import numpy as np
import pytest

import glmkit as g

pytestmark = pytest.mark.usefixtures("quietly")

TERMS = " ~ x + g"
KINDS = {
    "gaussian": lambda d: g.glm("size" + TERMS, data=d),
    "binomial": lambda d: g.glm("y" + TERMS, g.binomial, d),
    "grouped": lambda d: g.glm("cbind(hit, n - hit)" + TERMS, g.binomial, d),
    "probit": lambda d: g.glm("y" + TERMS, g.binomial("probit"), d),
    "poisson": lambda d: g.glm("count" + TERMS, g.poisson, d),
    "Gamma": lambda d: g.glm("size" + TERMS, g.Gamma, d),
    "inverse gaussian": lambda d: g.glm("size" + TERMS, g.inverse_gaussian("log"), d),
    "quasibinomial": lambda d: g.glm("hit/n" + TERMS, g.quasibinomial, d, weights="n"),
    "quasipoisson": lambda d: g.glm("count" + TERMS, g.quasipoisson, d),
    "quasi": lambda d: g.glm("size" + TERMS, g.quasi("log", "mu^2"), d),
    "known theta": lambda d: g.glm("count" + TERMS, g.negative_binomial(3), d),
    "weights": lambda d: g.glm("y" + TERMS, g.binomial, d, weights="w - 1"),
    "offset": lambda d: g.glm("count" + TERMS, g.poisson, d, offset="log(t)"),
    "aliased": lambda d: g.glm("y ~ x + g + I(2 * x)", g.binomial, d),
    "separated": lambda d: g.glm("y" + TERMS, g.binomial, d.assign(y=d.y.where(d.g != "c", 1))),
    "na_exclude": lambda d: g.glm(
        "y" + TERMS, g.binomial, d.assign(y=d.y.mask(d.z > 4.5)), na_action=g.na_exclude
    ),
    "no intercept": lambda d: g.glm("y ~ 0 + x + g", g.binomial, d),
    "negative binomial": lambda d: g.glm_nb("count" + TERMS, d),
    "linear": lambda d: g.lm("size" + TERMS, d, weights="w"),
    "firth": lambda d: g.glm("y" + TERMS, g.binomial, d, method="firth"),
}
QUASI = {"quasibinomial", "quasipoisson", "quasi"}
BINOMIAL = {
    "binomial",
    "grouped",
    "probit",
    "weights",
    "aliased",
    "separated",
    "na_exclude",
    "no intercept",
    "firth",
}
NO_PROPORTION = set(KINDS) - BINOMIAL - {"quasibinomial"}
FIRTH = {"firth"}
A, B = {"x": 1, "g": "a", "t": 1}, {"x": 0, "g": "a", "t": 1}


def close(a, b, rtol=1e-5):
    return np.allclose(
        np.asarray(a, float), np.asarray(b, float), rtol=rtol, atol=1e-7, equal_nan=True
    )


def used(m, values):
    """A per-row result on the rows that have weight."""
    return values.loc[m.prior_weights.index[m.prior_weights > 0]]


def design(m):
    return used(m, g.model_matrix(m)[g.coef(m, complete=False).index]).to_numpy()


def bread(m):
    return np.linalg.inv(design(m).T @ (design(m) * used(m, m.weights).to_numpy()[:, None]))


def hat(m):
    return np.einsum("ij,jk,ik->i", design(m), bread(m), design(m)) * used(m, m.weights).to_numpy()


def phi(m):
    return g.summary(m).dispersion


def se(m):
    return g.summary(m).coefficients.loc["x", "Std. Error"]


def pearson(m):
    return used(m, g.residuals(m, "pearson")).to_numpy()


def slope_of_x(m):
    return list(g.coef(m, complete=False).index).index("x")


def hc0(m):
    scores = design(m) * used(m, m.weights * m.residuals).to_numpy()[:, None]
    return (bread(m) @ scores.T @ scores @ bread(m))[slope_of_x(m), slope_of_x(m)]


def without_g(m):
    """The deviance without g, at the model's own theta."""
    if hasattr(m, "theta"):
        return g.glm("count ~ x", m.family, m.model).deviance
    return g.update(m, ". ~ . - g").deviance


def is_firth(m):
    return "firth" in repr(m.call)


def deviance_column(table):
    return table[next(name for name in ("Deviance", "RSS") if name in table.columns)]


def drawn(axes):
    return all(ax.has_data() for ax in np.ravel(axes))


def check_drop1(m):
    if is_firth(m):
        return close(g.drop1(m)["LRT"]["g"], g.anova(m)["Deviance"]["g"])
    return close(deviance_column(g.drop1(m))["g"], without_g(m))


def check_anova(m):
    table = g.anova(m)
    if "Sum Sq" in table.columns:
        return close(table["Sum Sq"].sum(), m.null_deviance)
    return table["Df"].sum() == m.df_null - m.df_residual and (
        is_firth(m) or close(table["Deviance"].sum(), m.null_deviance - m.deviance)
    )


def check_interval(m):
    lower, upper = np.ravel(g.confint(m, "x"))
    return lower < g.coef(m)["x"] < upper and 0.8 < (upper - lower) / (3.92 * se(m)) < 1.25


def check_prediction(m):
    eta = g.predict(m, A, se_fit=True, interval="confidence")
    means = g.predict(m, A, "response", interval="confidence")
    rise = eta.fit["fit"].iloc[0] - g.predict(m, B).iloc[0]
    shares = g.predict(m, A, "terms")
    whole = shares.sum(axis=1) + shares.attrs["constant"]
    ends = np.sort(m.family.linkinv(eta.fit.iloc[0, 1:]))
    return (
        close(rise, g.coef(m)["x"])
        and close(whole, eta.fit["fit"])
        and close(means.iloc[0, 1:], ends)
    )


def check_auc(m):
    p, yes = used(m, m.fitted_values).to_numpy(), used(m, m.y * m.prior_weights).to_numpy()
    no = used(m, m.prior_weights).to_numpy() - yes
    return close(
        g.roc(m).auc, yes @ (np.sign(p[:, None] - p) + 1) @ no / (2 * yes.sum() * no.sum())
    )


def check_simulation(m):
    means = used(m, g.simulate(m, 400, seed=1)).mean(axis=1)
    return np.allclose(means, used(m, m.fitted_values), rtol=0.2, atol=0.1)


# Each function's check, and the kinds of model for which it must refuse.
CHECKS = {
    "summary": (
        lambda m: is_firth(m) or close(se(m) ** 2, phi(m) * bread(m)[slope_of_x(m), slope_of_x(m)]),
        (),
    ),
    "coef": (lambda m: list(g.coef(m).index) == list(g.model_matrix(m).columns), ()),
    "vcov": (lambda m: close(g.vcov(m).loc["x", "x"], se(m) ** 2), ()),
    "fitted": (lambda m: close(g.fitted(m).dropna(), m.family.linkinv(m.linear_predictors)), ()),
    "deviance": (lambda m: close(g.deviance(m), (g.residuals(m, "deviance") ** 2).sum()), ()),
    "df_residual": (
        lambda m: g.df_residual(m) == len(design(m)) - np.linalg.matrix_rank(design(m)),
        (),
    ),
    "nobs": (lambda m: g.nobs(m) == (m.prior_weights > 0).sum(), ()),
    "logLik": (lambda m: close(-2 * g.logLik(m) + 2 * g.logLik(m).df, m.aic), FIRTH),
    "AIC": (lambda m: close(g.AIC(m), m.aic), FIRTH),
    "BIC": (lambda m: close(g.BIC(m), g.AIC(m, k=np.log(len(m.y)))), FIRTH),
    "extractAIC": (lambda m: g.extractAIC(m)[0] == len(m.y) - m.df_residual, FIRTH),
    "formula": (lambda m: "x + g" in repr(g.formula(m)), ()),
    "family": (lambda m: g.family(m) is m.family, ()),
    "weights": (lambda m: close(g.weights(m).dropna(), m.prior_weights), ()),
    "model_frame": (lambda m: g.model_frame(m).index.equals(m.y.index), ()),
    "model_matrix": (lambda m: close(g.model_matrix(m)["x"], m.model["x"]), ()),
    "sigma": (lambda m: close(g.sigma(m) ** 2, phi(m)), ()),
    "anova": (check_anova, ()),
    "drop1": (check_drop1, ()),
    "add1": (lambda m: deviance_column(g.add1(m, "~ . + z"))["z"] < m.deviance, FIRTH),
    "confint": (check_interval, ()),
    "confint_default": (
        lambda m: close(np.ptp(g.confint_default(m, "x").to_numpy()), 2 * 1.959964 * se(m)),
        (),
    ),
    "predict": (check_prediction, ()),
    "update": (
        lambda m: close(g.coef(g.update(m)), g.coef(m)) and is_firth(g.update(m)) == is_firth(m),
        (),
    ),
    "step": (
        lambda m: g.extractAIC(g.step(m, trace=0))[1] <= g.extractAIC(m)[1] + 1e-6,
        QUASI | FIRTH,
    ),
    "stepAIC": (
        lambda m: g.stepAIC(m, "~ . + z", trace=0).call.function == m.call.function,
        QUASI | FIRTH,
    ),
    "residuals": (lambda m: close(g.residuals(m, "response").dropna(), m.y - m.fitted_values), ()),
    "resid": (lambda m: g.resid(m, "partial").shape[0] == len(g.fitted(m)), ()),
    "rstandard": (
        lambda m: close(
            used(m, g.rstandard(m, "pearson")), pearson(m) / np.sqrt(phi(m) * (1 - hat(m)))
        ),
        FIRTH,
    ),
    "rstudent": (lambda m: close(np.sign(used(m, g.rstudent(m))), np.sign(pearson(m))), FIRTH),
    "hatvalues": (lambda m: close(used(m, g.hatvalues(m)), hat(m)), FIRTH),
    "cooks_distance": (
        lambda m: close(
            used(m, g.cooks_distance(m)),
            pearson(m) ** 2 * hat(m) / (1 - hat(m)) ** 2 / (phi(m) * m.rank),
        ),
        FIRTH,
    ),
    "dfbeta": (
        lambda m: g.dfbeta(m).shape[1] == m.rank and np.isfinite(g.dfbeta(m)["x"]).all(),
        FIRTH,
    ),
    "dfbetas": (
        lambda m: close(np.sign(used(m, g.dfbetas(m))), np.sign(used(m, g.dfbeta(m)))),
        FIRTH,
    ),
    "dffits": (lambda m: close(np.sign(used(m, g.dffits(m))), np.sign(pearson(m))), FIRTH),
    "influence_measures": (
        lambda m: (
            close(g.influence_measures(m).infmat["hat"].sum(), m.rank)
            and "dfb.x" in repr(g.influence_measures(m))
        ),
        FIRTH,
    ),
    "simulate": (check_simulation, QUASI),
    "Anova": (lambda m: close(g.Anova(m)["Df"]["g"], g.drop1(m)["Df"]["g"]), ()),
    "vif": (lambda m: (g.vif(m)["GVIF"] > 1 - 1e-9).all(), {"aliased", "separated"}),
    "linearHypothesis": (
        lambda m: close(
            g.linearHypothesis(m, "x = 0", test="Chisq")["Chisq"].iloc[1],
            (g.coef(m)["x"] / se(m)) ** 2,
        ),
        (),
    ),
    "lrtest": (
        lambda m: close(
            g.lrtest(m, "g")["Chisq"].iloc[1],
            2 * (g.logLik(m) - g.logLik(g.update(m, ". ~ . - g"))),
        ),
        QUASI | FIRTH,
    ),
    "coeftest": (lambda m: close(g.coeftest(m)["Std. Error"]["x"], se(m)), ()),
    "vcovHC": (lambda m: close(g.vcovHC(m, "HC0").loc["x", "x"], hc0(m)), FIRTH),
    "vcovCL": (
        lambda m: close(g.vcovCL(m, type="HC0", cadjust=False).loc["x", "x"], hc0(m)),
        FIRTH,
    ),
    "tidy": (lambda m: close(g.tidy(m, conf_int=True)["estimate"], g.coef(m)), ()),
    "glance": (lambda m: g.glance(m)["deviance"].iloc[0] == m.deviance, ()),
    "augment": (lambda m: close(g.augment(m)[".fitted"], m.linear_predictors), FIRTH),
    "odds_ratios": (
        lambda m: close(g.odds_ratios(m)["OR"], np.exp(g.coef(m))),
        NO_PROPORTION | {"probit"},
    ),
    "compare": (
        lambda m: close(
            g.compare(m, A, B, "difference").estimate,
            g.predict(m, A, "response").iloc[0] - g.predict(m, B, "response").iloc[0],
        ),
        (),
    ),
    "marginal_effects": (
        lambda m: close(
            g.marginal_effects(m).loc["x", "Estimate"],
            np.average(m.family.mu_eta(m.linear_predictors), weights=m.prior_weights)
            * g.coef(m)["x"],
        ),
        {"separated"},
    ),
    "dose_p": (
        lambda m: close(
            g.dose_p(m, [0 if "(Intercept)" in g.coef(m) else "ga", "x"]).dose,
            -g.predict(m, B) / g.coef(m)["x"],
        ),
        NO_PROPORTION,
    ),
    "hoslem_test": (
        lambda m: close(g.hoslem_test(m).observed.sum().sum(), m.prior_weights.sum()),
        set(KINDS) - BINOMIAL,
    ),
    "gof_test": (lambda m: close(g.gof_test(m).deviance, m.deviance), set(KINDS) - BINOMIAL),
    "pseudo_r2": (lambda m: g.pseudo_r2(m).between(0, 1).all(), set(KINDS) - BINOMIAL),
    "classification_table": (
        lambda m: close(
            g.classification_table(m).table.iloc[0].sum(),
            m.prior_weights[m.fitted_values > 0.5].sum(),
        ),
        NO_PROPORTION,
    ),
    "roc": (check_auc, NO_PROPORTION),
    "qresid": (lambda m: np.corrcoef(used(m, g.qresid(m, seed=1)), pearson(m))[0, 1] > 0.5, QUASI),
    "qres_binom": (lambda m: close(g.qres_binom(m, 1), g.qresid(m, 1)), QUASI),
    "glm_diag": (lambda m: close(used(m, g.glm_diag(m).h), hat(m)), FIRTH),
    "deletion_diagnostics": (
        lambda m: close(
            used(m, g.deletion_diagnostics(m))["delta_pearson"], pearson(m) ** 2 / (1 - hat(m))
        ),
        FIRTH,
    ),
    "plot": (lambda m: drawn(g.plot(m, range(1, 7))), FIRTH),
    "glm_diag_plots": (lambda m: drawn(g.glm_diag_plots(m)), FIRTH),
    "plot_fit": (lambda m: drawn(g.plot_fit(m, "x", by="h", smooth=True)), ()),
    "plot_residuals": (lambda m: drawn(g.plot_residuals(m, ".")), ()),
}


def test_every_function_of_a_model_is_listed():
    functions = {name: getattr(g, name) for name in g.__all__}
    first = {
        name: next(iter(inspect.signature(f).parameters))
        for name, f in functions.items()
        if inspect.isfunction(f)
    }
    assert {name for name, parameter in first.items() if parameter == "model"} <= set(CHECKS)


@pytest.mark.parametrize("kind", KINDS)
def test_each_function_is_right_or_refuses(kind, mixed):
    m, faults = KINDS[kind](mixed), []
    for name, (check, refusing) in CHECKS.items():
        try:
            if not check(m) or kind in refusing:
                faults.append(f"{name} {'answered' if kind in refusing else 'is wrong'}")
        except g.GlmkitError as error:
            if kind not in refusing:
                faults.append(f"{name} refused: {error}")
    assert not faults


@pytest.mark.parametrize("kind", KINDS)
def test_a_pickled_model_prints_and_refits_as_before(kind, mixed):
    m = KINDS[kind](mixed)
    copy = pickle.loads(pickle.dumps(m))
    for report in (g.summary, g.drop1, lambda model: g.update(model, ". ~ x")):
        assert repr(report(copy)) == repr(report(m))
