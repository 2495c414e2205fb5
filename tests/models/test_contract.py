"""The contract that every kind of model passes, each check chosen by the model's capabilities.

To bring a new kind under it, add its models to KINDS. Answers are checked against NumPy, SciPy or a
separate fit, and a model that lacks what a function needs must get the standard refusal.
"""

import inspect
import pickle
import re
import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from samples import mixed_table
from scipy import stats

import glmkit as g
from glmkit.model.capabilities import (
    HasFamily,
    Leverage,
    Likelihood,
    OnePredictor,
    Predicts,
    Profiles,
    RandomEffects,
    Scores,
    Submodels,
)
from glmkit.model.formula_model import FromFormula
from glmkit.models.joint.model import JointModel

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
    "tweedie": lambda d: g.glm("size" + TERMS, g.tweedie(1.5, 0), d),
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
    "gam": lambda d: g.gam("count ~ x + g + s(z, k = 4)", g.poisson, d, method="REML"),
    "gam of a scale": lambda d: g.gam('size ~ x + g + s(z, bs = "cr", k = 4)', data=d),
    "lmer": lambda d: g.lmer("size" + TERMS + " + (1 | batch)", d, REML=False),
    "glmer": lambda d: g.glmer("count" + TERMS + " + (1 | batch)", d, g.poisson),
    "multinom": lambda d: g.multinom("grade" + TERMS, d, weights="w"),
    "multinom of counts": lambda d: g.multinom("cbind(hit, n - hit, w)" + TERMS, d),
    "polr": lambda d: g.polr("grade" + TERMS, d, method="cloglog"),
    "zeroinfl": lambda d: g.zeroinfl("visits" + TERMS, d, offset="log(t)"),
    "hurdle": lambda d: g.hurdle("visits" + TERMS, d, dist="negbin", weights="w"),
    "betareg": lambda d: g.betareg("share" + TERMS, d, weights="w"),
    "betareg of a precision": lambda d: g.betareg("share" + TERMS + " | x", d, link="probit"),
    "multinom of four": lambda d: g.multinom("rank" + TERMS, d),
    "polr of four": lambda d: g.polr("rank" + TERMS, d, method="probit"),
    "glmmTMB": lambda d: g.glmmTMB("count" + TERMS + " + (1 | batch)", d, g.poisson),
    "geeglm": lambda d: g.geeglm("count" + TERMS, g.poisson, d, id="batch", corstr="exchangeable"),
    "clogit": lambda d: g.clogit("y" + TERMS + " + strata(batch)", d),
}
A = {"x": 1, "g": "a", "t": 1, "z": 2, "batch": 2}
B = A | {"x": 0}
NEEDS = {}  # each function's capabilities, and the further arguments that it takes


@cache
def model(kind):
    with warnings.catch_warnings(action="ignore", category=g.GlmkitWarning):
        return KINDS[kind](mixed_table())


def has(kind, capabilities):
    return all(isinstance(model(kind), each) for each in capabilities)


def one_equation(m):
    return isinstance(m, HasFamily)


def plain(m):
    """One equation, with no smooth and no random term."""
    return one_equation(m) and not isinstance(m, g.Gam | g.Mixed | g.Gee)


def unpenalised(m):
    return not isinstance(m, g.Gam)


def ungrouped(m):
    return not isinstance(m, g.Mixed | g.GlmmTMB)


def one_mean(m):
    return not hasattr(m, "lev")


def independent(m):
    return ungrouped(m) and not isinstance(m, g.Gee)


def judged_by_row(m):
    return independent(m) or getattr(m, "is_linear", False)


def of(m, column):
    """The name of a column's first parameter."""
    return next(name for name in m.parameters.names if re.fullmatch(rf"(.*[:_])?{column}", name))


def estimate(m):
    return g.coeftest(m)["Estimate"][of(m, "x")]


def check(functions, *capabilities, where=lambda m: True, arguments=()):
    """Run a test on each model that has the capabilities, and that `where` admits."""
    for name in functions.split():
        NEEDS.setdefault(name, (capabilities, arguments))
    kinds = [kind for kind in KINDS if has(kind, capabilities) and where(model(kind))]
    assert kinds
    return pytest.mark.parametrize("m", [model(kind) for kind in kinds], ids=kinds)


def close(found, expected, rtol=1e-5):
    np.testing.assert_allclose(np.asarray(found, float), np.asarray(expected, float), rtol, 1e-7)


def used(m, values):
    """A per-row result on the rows that have weight, as an array."""
    return values.loc[m.prior_weights.index[m.prior_weights > 0]].to_numpy()


def design(m):
    return used(m, g.model_matrix(m)[g.coef(m, complete=False).index])


def bread(m):
    return np.linalg.inv(design(m).T * used(m, m.weights) @ design(m))


def hat(m):
    return np.einsum("ij,jk,ik->i", design(m), bread(m), design(m)) * used(m, m.weights)


def pearson(m):
    y, mu, weights = (used(m, v) for v in (m.y, m.fitted_values, m.prior_weights))
    return (y - mu) * np.sqrt(weights / m.family.variance(mu))


def phi(m):
    return g.summary(m).dispersion if one_equation(m) else 1


def covariance(m):
    return g.vcov(m).cond if isinstance(m, g.GlmmTMB) else g.vcov(m)


def se(m):
    return np.sqrt(covariance(m).loc[of(m, "x"), of(m, "x")])


def of_x(m, matrix):
    place = list(g.coef(m, complete=False).index).index("x")
    return matrix[place, place]


def hc0(m):
    scores = design(m) * used(m, m.weights * m.residuals)[:, None]
    return of_x(m, bread(m) @ scores.T @ scores @ bread(m))


def refitted(m, change, **changes):
    """A separate fit that keeps whatever submodels keep."""
    if not m.holds_nuisance:
        return g.update(m, change, **changes)
    return g.update(g.glm(g.formula(m), m.family, m.data), change, **changes)


def deviances(table, m):
    if not one_equation(m):  # whose tables have only the AIC
        signs = 1 if "additions" in table.heading else -1
        return table["AIC"] - 2 * (g.logLik(m).df + signs * table["Df"])
    return table[next(name for name in ("Deviance", "RSS") if name in table.columns)]


def binomial(m):
    return m.family.models_proportion


def has_distribution(m):
    return not isinstance(m, HasFamily) or (m.has_distribution and bool(m.family.distribution))


def true_binomial(m):
    return binomial(m) and has_distribution(m)


def finite(m):
    return not m.parameters.infinite


def outcomes(m, rows=None):
    """The predicted probabilities or mean, as rows by outcomes."""
    found = g.predict(m, rows, "probs" if hasattr(m, "lev") else "response").to_numpy()
    return found.reshape(len(found), -1)


def joint_log_densities(m):
    d = m.data
    if isinstance(m, g.TwoPart):
        chances = g.predict(m, type="prob").to_numpy()[np.arange(len(d)), m.y.astype(int)]
        return g.weights(m) * np.log(chances)
    if isinstance(m, g.BetaReg):
        mu, phi = g.predict(m), g.predict(m, type="precision")
        return g.weights(m) * stats.beta.logpdf(d["share"], mu * phi, (1 - mu) * phi)
    if (response := m.terms.frame_names[0]) in d:
        return g.weights(m) * np.log(outcomes(m)[np.arange(len(d)), d[response].cat.codes])
    return np.column_stack([d["hit"], d["n"] - d["hit"], d["w"]]) * np.log(outcomes(m))


def group_log_densities(m):
    """Laplace's approximation for each batch, which is exact for a normal response."""
    if isinstance(m, g.GlmmTMB):  # with a canonical link its approximation is lme4's
        m = g.glmer(g.formula(m), m.data, g.poisson)
    spread, batch = g.VarCorr(m).stddev["batch"].iloc[0], m.data["batch"]
    rows = (
        stats.norm.logpdf(m.y, m.fitted_values, g.sigma(m))
        if m.is_linear
        else stats.poisson.logpmf(m.y, m.fitted_values)
    )
    sums = (
        pd.DataFrame({"rows": rows, "w": m.weights / g.sigma(m) ** 2})
        .groupby(batch)
        .sum()
        .to_numpy()
    )
    u = g.ranef(m).batch.to_numpy()[:, 0] / spread
    return sums[:, 0] - u**2 / 2 - np.log1p(spread**2 * sums[:, 1]) / 2


def set_log_chances(m):
    """Of each set's cases, given their number: a coefficient of the product of (1 + odds t)."""
    eta = g.model_matrix(m)[g.coef(m).index].to_numpy() @ g.coef(m).to_numpy()
    sets = m.data.assign(eta=eta).groupby("batch")
    return np.array(
        [d.eta @ d.y - np.log(np.poly(-np.exp(d.eta))[int(d.y.sum())]) for _, d in sets]
    )


def log_densities(m):
    if isinstance(m, g.Clogit):
        return set_log_chances(m)
    if not ungrouped(m):
        return group_log_densities(m)
    if not one_equation(m):
        return joint_log_densities(m)
    y, mu, w = (used(m, v) for v in (m.y, m.fitted_values, m.prior_weights))
    spread = m.deviance / len(y)  # R's estimate of the dispersion, in a likelihood
    if binomial(m):
        return stats.binom.logpmf(np.rint(w * y), w, mu)
    if theta := getattr(m.family.variance, "theta", None):
        return stats.nbinom.logpmf(y, theta, theta / (theta + mu))
    return {
        "gaussian": stats.norm.logpdf(y, mu, np.sqrt(spread / w)),
        "poisson": stats.poisson.logpmf(y, mu),
        "Gamma": stats.gamma.logpdf(y, 1 / spread, scale=mu * spread),
        "inverse.gaussian": stats.invgauss.logpdf(y, mu * spread, scale=1 / spread),
    }[m.family.family]


# Every model


@check("coef", g.Model, where=lambda m: one_equation(m) and ungrouped(m))
def test_there_is_a_coefficient_for_each_column(m):
    assert list(g.coef(m).index) == list(g.model_matrix(m).columns)


@check("vcov", g.Model, where=lambda m: isinstance(m, Leverage))
def test_the_covariance_is_the_inverse_information(m):
    close(se(m) ** 2, phi(m) * of_x(m, bread(m)))


@check("summary", FromFormula, where=one_equation)
def test_the_summary_shows_the_errors_of_the_covariance(m):
    close(g.summary(m).coefficients.loc["x"].iloc[1], se(m))


@check("nobs", g.Model, where=one_equation)
def test_rows_of_no_weight_are_not_counted(m):
    assert g.nobs(m) == (m.prior_weights > 0).sum()


@check("df_residual", g.Model, where=plain)
def test_the_residual_df_are_the_rows_less_the_rank(m):
    assert g.df_residual(m) == len(design(m)) - np.linalg.matrix_rank(design(m))


@check("confint_default", g.Model)
def test_a_wald_interval_is_normal(m):
    close(g.confint_default(m, of(m, "x")).iloc[0], stats.norm.interval(0.95, estimate(m), se(m)))


@check("linearHypothesis", g.Model)
def test_one_restriction_is_the_square_of_z(m):
    table = g.linearHypothesis(m, f"2 * {of(m, 'x')} = 1", test="Chisq")
    close(table["Chisq"].iloc[1], ((estimate(m) - 0.5) / se(m)) ** 2)


@check("coeftest", g.Model)
def test_a_supplied_covariance_sets_the_errors(m):
    close(g.coeftest(m, 4 * covariance(m))["Std. Error"][of(m, "x")], 2 * se(m))


@check("tidy", g.Model, where=one_equation)
def test_tidy_has_the_summarys_tests(m):
    table = g.tidy(m, **({} if unpenalised(m) else {"parametric": True})).set_index("term")
    close(table.loc["x", "estimate":], g.summary(m).coefficients.loc["x"])


@check("confint", g.Model, where=unpenalised)
def test_the_interval_is_near_walds(m):
    lower, upper = np.ravel(g.confint(m, "x" if isinstance(m, g.Multinom) else of(m, "x")))[:2]
    assert lower < estimate(m) < upper and 0.8 < (upper - lower) / (3.92 * se(m)) < 1.25


@check("", g.Model)
def test_a_pickled_model_prints_and_refits_as_before(m):
    copy = pickle.loads(pickle.dumps(m))
    tests = g.anova if isinstance(m, g.Gam | g.Gee) else g.drop1
    for report in (g.summary, tests, lambda each: g.update(each, ". ~ . - g")):
        assert repr(report(copy)) == repr(report(m))


# A formula


@check("formula", FromFormula)
def test_the_formula_is_kept(m):
    assert "x + g" in repr(g.formula(m))


@check("model_frame model_matrix weights", FromFormula)
def test_the_rows_are_the_datas(m):
    x = mixed_table()["x"].loc[g.weights(m).dropna().index]
    close([g.model_frame(m)["x"], g.model_matrix(m)["x"]], [x, x])


@check("update", FromFormula)
def test_an_update_is_of_the_same_kind_with_the_same_fit(m):
    assert type(g.update(m)) is type(m)
    close(g.update(m).parameters.estimates, m.parameters.estimates)


@check(
    "vif",
    FromFormula,
    where=lambda m: one_equation(m) and unpenalised(m) and np.isfinite(m.coefficients).all(),
)
def test_inflation_is_the_diagonal_of_the_inverse_correlation(m):
    covariance = g.vcov(m).drop(index="(Intercept)", columns="(Intercept)", errors="ignore")
    close(g.vif(m)["GVIF"]["x"], np.linalg.inv(covariance)[0, 0] * covariance.iloc[0, 0])


@check("Anova", FromFormula, where=unpenalised)
def test_a_type_two_test_has_the_terms_df(m):
    tests = g.anova(m) if isinstance(m, g.Gee) else g.drop1(m)
    assert g.Anova(m)["Df"]["g"] == tests.to_frame().loc["g"].iloc[0]


# A likelihood


@check("logLik", Likelihood, where=has_distribution)
def test_the_log_likelihood_is_the_sum_of_log_densities(m):
    close(g.logLik(m), log_densities(m).sum())


@check("AIC", Likelihood, where=lambda m: has_distribution(m) and unpenalised(m) and ungrouped(m))
def test_aic_counts_each_estimated_parameter(m):
    extra = bool(getattr(m, "theta", None)) or (
        one_equation(m) and not m.family.distribution.discrete
    )
    close(g.AIC(m), 2 * (m.rank + extra) - 2 * log_densities(m).sum())


@check("BIC", Likelihood, where=has_distribution)
def test_bic_is_aic_with_a_penalty_of_log_n(m):
    close(g.BIC(m), g.AIC(m, k=np.log(len(m.y) if one_equation(m) else g.nobs(m))))


@check("extractAIC", Likelihood, where=has_distribution)
def test_the_selection_criterion_moves_as_aic_does(m):
    smaller = g.update(m, ". ~ . - g")
    close(g.extractAIC(m)[1] - g.extractAIC(smaller)[1], g.AIC(m) - g.AIC(smaller))


@check("lrtest", Likelihood, where=has_distribution)
def test_the_likelihood_ratio_is_that_of_two_fits(m):
    smaller = g.update(m, ". ~ . - g")
    expected = 2 * (log_densities(m).sum() - log_densities(smaller).sum())
    close(g.lrtest(m, "g")["Chisq"].iloc[1], expected)


@check("step stepAIC", Likelihood, Submodels, where=has_distribution)
@pytest.mark.parametrize("select", [g.step, g.stepAIC])
def test_selection_never_ends_on_a_worse_model(m, select):
    assert g.extractAIC(select(m, "~ . + z", trace=0))[1] <= g.extractAIC(m)[1] + 1e-6


# Submodels


@check("anova", Submodels, where=one_equation)
def test_the_sequence_shares_out_the_df(m):
    assert g.anova(m)["Df"].drop("Residuals", errors="ignore").sum() == m.df_null - m.df_residual


@check("drop1", Submodels, where=lambda m: isinstance(m, Likelihood))
def test_dropping_a_term_gives_the_deviance_of_a_separate_fit(m):
    close(deviances(g.drop1(m), m)["g"], refitted(m, ". ~ . - g").deviance)


@check("add1", Submodels, Likelihood, arguments=["~ . + z"])
def test_adding_a_term_gives_the_deviance_of_a_separate_fit(m):
    close(deviances(g.add1(m, "~ . + z"), m)["z"], refitted(m, ". ~ . + z").deviance)


@check("", Profiles, Likelihood, where=lambda m: not m.parameters.aliased)
def test_the_deviance_rises_by_the_cutoff_at_the_end_of_a_profile(m):
    upper = g.confint(m, "x").iloc[1]
    held = refitted(m, f". ~ . - x + offset({upper:.12f} * x)")
    close((held.deviance - m.deviance) / phi(m), stats.chi2.ppf(0.95, 1), rtol=2e-3)


# Predictions


@check("fitted", OnePredictor, where=lambda m: finite(m) and ungrouped(m))
def test_fitted_means_come_from_the_coefficients(m):
    offset = 0 if m.offset is None else used(m, m.offset)
    eta = design(m) @ g.coef(m, complete=False).to_numpy() + offset
    close(used(m, g.fitted(m)), m.family.linkinv(eta))


@check("predict", OnePredictor)
def test_a_prediction_moves_by_the_coefficient(m):
    close(g.predict(m, A).iloc[0] - g.predict(m, B).iloc[0], estimate(m))


@check("", OnePredictor, where=ungrouped)
def test_the_terms_add_up_to_the_prediction(m):
    shares = g.predict(m, A, "terms")
    close(shares.sum(axis=1) + np.ravel(shares.attrs["constant"]), g.predict(m, A))


@check("", OnePredictor, where=ungrouped)
def test_an_interval_for_the_mean_is_built_on_the_link(m):
    eta, mu = (g.predict(m, A, kind, interval="confidence") for kind in ("link", "response"))
    close(mu.iloc[0, 1:], np.sort(m.family.linkinv(eta.iloc[0, 1:])))


@check("augment", OnePredictor)
def test_augment_has_each_rows_fit(m):
    close(g.augment(m)[".fitted"], m.linear_predictors)


@check("marginal_effects", OnePredictor, where=finite)
def test_a_marginal_effect_is_the_mean_slope(m):
    slope = np.average(m.family.mu_eta(m.linear_predictors), weights=m.prior_weights)
    close(g.marginal_effects(m).loc["x", "Estimate"], slope * estimate(m))


@check("", Predicts, where=finite)
def test_each_jacobian_is_that_of_differences(m):
    """For all that a kind predicts, by moving the parameters that it reports."""
    m, step = m.typical(), 1e-6
    rows = m.rows.info.new_block(m.data.iloc[:7])[0]

    def values(name, shift):
        quantity = m.quantity(name)
        if one_equation(m):
            moved = replace(
                quantity.predictor, centred=False, coefficients=m.parameters.values + shift
            )
            return replace(quantity, predictor=moved).values(rows).T
        fit = quantity.equations
        moved = replace(fit, coefficients=fit.coefficients + fit.per_parameter @ shift)
        return replace(quantity, equations=moved).values(rows).T

    of_no_zero_part = {"zlink", "zi"} if isinstance(m, g.GlmmTMB) else set()  # which are -Inf
    for name in {*m.types, *m.modes} - of_no_zero_part:
        shifts = step * np.eye(len(m.parameters))
        slopes = [(values(name, shift) - values(name, -shift)) / (2 * step) for shift in shifts]
        jacobian = m.quantity(name).jacobian(rows)
        np.testing.assert_allclose(jacobian, np.stack(slopes, axis=2), 1e-5, 1e-6)
        totals = m.quantity(name).mean(rows, np.ones(len(rows)))
        close(totals[:, 1:], jacobian.sum(axis=1))


# A family


@check("compare", HasFamily, arguments=[A, B, "difference"])
def test_a_comparison_is_of_two_predictions(m):
    a, b = (g.predict(m, setting, type="response").iloc[0] for setting in (A, B))
    if isinstance(m, g.Mixed):  # in a typical group
        a, b = (g.predict(m, x, type="response", re_form=np.nan).iloc[0] for x in (A, B))
    settings = ({name: x[name] for name in "xgtz"} for x in (A, B))
    close(g.compare(m, *settings, "difference").estimate, a - b)


@check(
    "deviance residuals resid glance family",
    HasFamily,
    where=lambda m: m.has_distribution and not getattr(m, "is_linear", False),
)
def test_the_deviance_is_the_sum_of_its_residuals_squared(m):
    total = (g.residuals(m, "deviance") ** 2).sum()
    close([g.deviance(m), g.glance(m)["deviance"].iloc[0]], [total, total])


@check("sigma", HasFamily, where=lambda m: np.isfinite(m.wald_df))
def test_an_estimated_dispersion_is_pearsons(m):
    close(g.sigma(m) ** 2, (pearson(m) ** 2).sum() / m.df_residual, rtol=1e-3)


@check("simulate", HasFamily, where=lambda m: has_distribution(m) and ungrouped(m))
def test_simulated_responses_average_to_the_fit(m):
    sims = g.simulate(m, 400, seed=1)
    draws = used(m, sims)
    if sims.columns.nlevels == 2:  # successes and failures
        draws = draws[:, ::2] / (draws[:, ::2] + draws[:, 1::2])
    means = draws.mean(axis=1)
    np.testing.assert_allclose(means, used(m, m.fitted_values), rtol=0.2, atol=0.1)


@check("terms", FromFormula)
def test_terms_carry_the_design_to_new_rows(m):
    rows = at(m).iloc[:3]
    close(g.model_matrix(g.terms(m), rows), g.model_matrix(m).iloc[:3])


@check(
    "dropterm addterm",
    Submodels,
    where=lambda m: isinstance(m, Likelihood) and not m.holds_nuisance,
)
def test_mass_tables_have_the_numbers_of_base_r(m):
    close(g.dropterm(m), g.drop1(m))
    close(g.addterm(m, "~ . + I(x^2)"), g.add1(m, "~ . + I(x^2)"))


def finite(m):
    return not m.infinite


def at(m, **changes):
    """The fit's rows with some columns changed."""
    return m.data.loc[g.weights(m).dropna().index].assign(**changes)


@check("sandwich coefci", Leverage, where=finite, arguments=[])
def test_one_covariance_argument_has_four_spellings(m):
    ends = [g.coefci(m, vcov=v).dropna() for v in ("HC0", g.sandwich, g.sandwich(m))]
    for other in (*ends[1:], g.confint(m, vcov="HC0").dropna()):
        close(other, ends[0])


NEEDS["coefci"] = ((), ())


@check("deltaMethod glht", where=finite, arguments=["x"])
def test_functions_of_one_coefficient_have_its_error(m):
    close(g.deltaMethod(m, f"exp(`{of(m, 'x')}`)")["SE"], np.exp(estimate(m)) * se(m))
    if not m.parameters.aliased:
        close(g.summary(g.glht(m, f"{of(m, 'x')} = 0"))["Std. Error"], se(m))


@check(
    "waldtest",
    FromFormula,
    where=lambda m: one_equation(m) and unpenalised(m) and finite(m) and not m.parameters.aliased,
)
def test_dropping_one_column_squares_its_statistic(m):
    close(
        g.waldtest(m, "x", test="Chisq")["Chisq"].iloc[1],
        g.coeftest(m).coefficients.iloc[:, 2]["x"] ** 2,
    )


@check("emmeans emtrends emmip", OnePredictor, where=finite, arguments=["~ g"])
def test_marginal_means_are_predictions_at_the_mean(m):
    settings = {"g": g.levels(m.data["g"]), "x": at(m)["x"].mean(), "t": 1}
    settings["z"] = at(m)["z"].mean()
    close(g.emmeans(m, "~ g", offset=0).to_frame()["emmean"], g.predict(m.typical(), settings))
    close(g.emtrends(m, "~ 1", "x").to_frame()["x.trend"], estimate(m))


NEEDS["emtrends"] = ((OnePredictor,), ["~ g", "x"])


@check("joint_tests allEffects", OnePredictor, where=finite)
def test_an_effect_averages_the_other_factors_columns(m):
    shown = g.allEffects(m, xlevels={"x": [0]}, offset=0)["x"]
    close(shown.fit, g.predict(m.typical(), at(m, x=0, t=1, z=at(m)["z"].mean())).mean())
    close(g.joint_tests(m).to_frame()["df1"][:2], [1, 2])


@check("avg_predictions avg_comparisons avg_slopes", OnePredictor, where=finite)
def test_averages_are_means_of_predictions(m):
    def mean(**changes):
        return g.predict(m, at(m, **changes), type="response").mean()

    x = at(m)["x"]
    close(g.avg_predictions(m)["estimate"], mean())
    close(g.avg_comparisons(m, "x")["estimate"], mean(x=x + 1) - mean())
    close(g.avg_slopes(m, "x")["estimate"], (mean(x=x + 1e-5) - mean(x=x - 1e-5)) / 2e-5, 1e-4)


@check("rate_ratios", HasFamily, where=lambda m: m.family.link == "log")
def test_rate_ratios_are_the_coefficients_exponentiated(m):
    parametric = m.coefficients[[not name.startswith("s(") for name in m.coefficients.index]]
    close(g.rate_ratios(m, method="wald")["RR"], np.exp(parametric))


@check("AICc", Likelihood, where=lambda m: np.isfinite(g.AIC(m)))
def test_the_corrected_criterion_adds_its_term(m):
    k, n = g.logLik(m).df, g.logLik(m).nobs
    close(g.AICc(m) - g.AIC(m), 2 * k * (k + 1) / (n - k - 1))


@check(
    "glm_scoretest",
    Leverage,
    where=lambda m: finite(m) and "Rao" in m.single_term_tests,
    arguments=[[1]],
)
def test_a_score_test_is_raos(m):
    rao = g.add1(m, "~ . + z", test="Rao").to_frame().iloc[1, -2]
    close(g.glm_scoretest(m, m.data["z"]) ** 2, rao, 1e-2)


@check("gamma_shape gamma_dispersion", HasFamily, where=lambda m: m.family.family == "Gamma")
def test_the_gamma_shape_maximises_the_likelihood(m):
    shape = stats.gamma.fit(m.y / m.fitted_values, floc=0)[0]
    close([g.gamma_shape(m).alpha, 1 / g.gamma_dispersion(m)], shape, 1e-3)


@check("simulateResiduals", HasFamily, where=has_distribution)
def test_simulated_residuals_follow_pearsons(m):
    assert np.corrcoef(g.residuals(g.simulateResiduals(m, 100)), pearson(m))[0, 1] > 0.5


@check(
    "rootogram",
    HasFamily,
    where=lambda m: independent(m) and m.family.link == "log" and m.family.fixed_dispersion,
)
def test_expected_frequencies_add_up_to_the_rows(m):
    close(g.rootogram(m, max=300, plot=False).expected.sum(), m.nobs)


@check("outlierTest influencePlot", Leverage, where=finite)
def test_the_worst_residual_is_listed(m):
    worst = g.rstudent(m).abs().idxmax()
    assert g.outlierTest(m).rstudent.index[0] == worst
    assert worst in g.influencePlot(m, plot=False).index


@check(
    "termplot crPlots residualPlots residualPlot visreg",
    HasFamily,
    where=lambda m: finite(m) and not m.parameters.aliased,
)
def test_a_term_rises_by_its_coefficient(m):
    line = g.termplot(m, plot=False)["x"]
    close(np.diff(line["y"]), estimate(m) * np.diff(line["x"]))
    if plain(m):
        assert 0 <= g.residualPlots(m, plot=False).to_frame().loc["x"].iloc[1] <= 1


@check("write_model", FromFormula)
def test_a_model_comes_back_from_its_file(m, tmp_path):
    g.write_model(m, tmp_path / "m.json")
    kept = g.read_model(tmp_path / "m.json")
    assert repr(g.summary(kept)) == repr(g.summary(m))
    assert covariance(kept).equals(covariance(m))
    if "s(z, k" in str(m.formula):  # a thin plate spline, whose knots are moved
        fit = g.predict(m, mixed_table(), se_fit=True)
        assert (abs(g.predict(kept, mixed_table()) - fit.fit) <= 0.01 * fit.se_fit).all()
    elif isinstance(m, Predicts):
        assert g.predict(kept, mixed_table()).equals(g.predict(m, mixed_table()))


@check(
    "dispersiontest",
    HasFamily,
    where=lambda m: m.family.family == "poisson" and ungrouped(m) and has_distribution(m),
)
def test_the_dispersion_is_a_mean_of_squared_residuals(m):
    mu = m.fitted_values
    close(g.dispersiontest(m).estimate, 1 + (((m.y - mu) ** 2 - m.y) / mu).mean())


@check("qresid qres_binom", HasFamily, where=lambda m: has_distribution(m) and judged_by_row(m))
def test_quantile_residuals_follow_pearsons(m):
    assert np.corrcoef(used(m, g.qresid(m, seed=1)), pearson(m))[0, 1] > 0.5


@check("plot_fit", HasFamily, arguments=["x"])
def test_the_fit_is_drawn_with_a_smooth_for_each_group(m):
    assert len(g.plot_fit(m, "x", by="h", smooth=True).lines) == 4


@check("plot_residuals", HasFamily, where=judged_by_row)
def test_residuals_are_drawn_against_each_predictor(m):
    assert [ax.get_xlabel() for ax in g.plot_residuals(m, ".")][:2] == ["x", "g"]


# Leverage and scores


@check("hatvalues", Leverage)
def test_leverages_are_the_diagonal_of_the_hat_matrix(m):
    close(used(m, g.hatvalues(m)), hat(m))


@check("rstandard", Leverage)
def test_standardised_residuals(m):
    close(used(m, g.rstandard(m, "pearson")), pearson(m) / np.sqrt(phi(m) * (1 - hat(m))))


@check("cooks_distance", Leverage)
def test_cooks_distance(m):
    expected = pearson(m) ** 2 * hat(m) / (1 - hat(m)) ** 2 / (phi(m) * m.rank)
    close(used(m, g.cooks_distance(m)), expected)


@check("rstudent dffits", Leverage)
@pytest.mark.parametrize("measure", [g.rstudent, g.dffits])
def test_deletion_residuals_have_the_residuals_sign(m, measure):
    close(np.sign(used(m, measure(m))), np.sign(pearson(m)))


@check("dfbeta dfbetas", Leverage, where=lambda m: finite(m) and m.family.mu_eta(1) > 0)
def test_dfbeta_is_near_the_change_on_leaving_a_row_out(m):
    row = g.dfbetas(m)["x"].abs().idxmax()
    change = estimate(m) - g.coef(refitted(m, None, data=m.data.drop(index=row)))["x"]
    assert 0.4 < g.dfbeta(m).loc[row, "x"] / change < 2


@check("influence_measures glm_diag", Leverage)
def test_the_tables_of_influence_share_out_the_rank(m):
    close([g.influence_measures(m).infmat["hat"].sum(), g.glm_diag(m).h.sum()], [m.rank] * 2)


@check("deletion_diagnostics", Leverage)
def test_the_fall_in_pearsons_statistic(m):
    close(used(m, g.deletion_diagnostics(m)["delta_pearson"]), pearson(m) ** 2 / (1 - hat(m)))


@check("plot glm_diag_plots", Leverage)
def test_every_diagnostic_panel_has_something_on_it(m):
    assert all(ax.has_data() for ax in (*g.plot(m, range(1, 7)), *g.glm_diag_plots(m)))


@check("vcovHC", Leverage)
def test_hc0_is_the_plain_sandwich(m):
    close(g.vcovHC(m, "HC0").loc["x", "x"], hc0(m))


@check("vcovCL", Scores, where=one_equation)
def test_clusters_of_one_give_the_plain_sandwich(m):
    close(g.vcovCL(m, type="HC0", cadjust=False).loc["x", "x"], hc0(m))


# Several linear predictors


@check("", JointModel)
def test_the_covariance_inverts_the_curvature_of_the_likelihood(m):
    """Along any direction, minus twice the log likelihood rises by its squared length in V^-1."""
    direction = 1e-3 * m.covariance_root() @ np.random.default_rng(1).normal(size=m.root.shape[1])
    fit = m.equations

    def deviance(sign):
        moved = replace(fit, coefficients=fit.coefficients + sign * fit.per_parameter @ direction)
        return -2 * np.sum(np.asarray(log_densities(replace(m, equations=moved))))

    rise = (deviance(1) + deviance(-1)) / 2 - m.deviance
    if isinstance(m, g.BetaReg):  # whose information is the expected
        close(rise, direction @ np.linalg.solve(g.vcov(m), direction), 0.3)
    elif not getattr(m, "theta", None):  # which would have to move too
        close(rise, direction @ np.linalg.solve(g.vcov(m), direction), 1e-3)
    assert abs(deviance(1) - deviance(-1)) < 0.01 * rise


@check("", JointModel)
def test_averages_and_means_are_those_of_the_predictions(m):
    x, mode = m.data["x"], "prob" if hasattr(m, "lev") else "response"

    def mean(**changes):
        return outcomes(m, at(m, **changes)).mean(axis=0)

    close(g.avg_predictions(m)["estimate"], mean())
    close(g.avg_comparisons(m, "x")["estimate"], mean(x=x + 1) - mean())
    close(g.avg_slopes(m, "x")["estimate"], (mean(x=x + 1e-5) - mean(x=x - 1e-5)) / 2e-5, 1e-4)
    cell = {"x": [1], "g": ["b"]}
    factor = m.quantity(mode).factor or "1"
    means = g.emmeans(m, f"~ {factor}", at=cell, mode=mode, offset=0).to_frame()
    close(means.iloc[:, 1], mean(x=1, g="b", t=1))
    close(g.Effect(["x", "g"], m, cell, offset=0).to_frame()["fit"], mean(x=1, g="b", t=1))
    close(g.Effect(["x", "g"], m, cell, offset=0).to_frame()["se"], means["SE"])


@check("", JointModel)
def test_draws_average_to_the_predictions(m):
    sims = g.simulate(m, 300, seed=1)
    if sims.columns.nlevels == 2:
        totals = sims.T.groupby(level=1, sort=False).sum().T.to_numpy()
        means = totals / totals.sum(axis=1, keepdims=True)
    elif hasattr(m, "lev"):
        means = np.column_stack([(sims == level).mean(axis=1) for level in m.lev])
    else:
        means = sims.mean(axis=1).to_numpy()[:, None]
    np.testing.assert_allclose(means, outcomes(m), rtol=0.25, atol=0.1)


@check("", JointModel)
def test_every_parameter_is_in_the_tables_and_every_outcome_in_the_plot(m):
    table = g.regression_table(m).to_frame()
    close(table.loc[~table["reference"], "estimate"], g.tidy(m)["estimate"])
    close(g.glance(m)["AIC"], g.AIC(m))
    assert len(g.plot_fit(m, "x").lines) == outcomes(m).shape[1]
    close(g.vcovCL(m, cadjust=False), g.sandwich(m))


@check("", JointModel)
def test_rows_have_their_fits_residuals_and_errors(m):
    kind = "response" if one_mean(m) else "probs"
    table = g.augment(m, type_predict=kind, type_residuals="response", se_fit=True)
    close(table.filter(regex=r"^\.fitted"), outcomes(m))
    close(table.filter(regex=r"^\.resid").squeeze(), g.residuals(m, "response"))
    close(
        table.filter(regex=r"^\.se").iloc[0], g.avg_predictions(m, newdata=at(m)[:1])["std.error"]
    )
    assert len(g.visreg(m, "x").lines) >= outcomes(m).shape[1]


@check("", JointModel)
def test_marginal_effects_and_comparisons_are_the_averages(m):
    slopes = g.avg_slopes(m, "x", wts=m.rows.block.prior).to_frame()
    effects = g.marginal_effects(m).to_frame().filter(regex="x$", axis=0)
    close(effects[["Estimate", "Std. Error"]], slopes[["estimate", "std.error"]], 1e-4)
    if one_mean(m):
        a, b = ({name: x[name] for name in "xgt"} for x in (A, B))
        close(g.compare(m, a, b, "difference").estimate, outcomes(m, A)[0] - outcomes(m, B)[0])


@check("", JointModel)
def test_a_factor_is_tested_in_every_equation_that_has_it(m):
    own = [name for name in m.parameters.names if re.fullmatch(r"(.*[:_])?g[bc]", name)]
    b, covariance = g.coeftest(m)["Estimate"][own], g.vcov(m).loc[own, own].to_numpy()
    wald = b.to_numpy() @ np.linalg.solve(covariance, b.to_numpy())
    close(g.Anova(m, test_statistic="Wald")["Chisq"]["g"], wald)
    against_first = g.summary(g.glht(m, g.mcp(g="Dunnett")))
    close(against_first["Estimate"], b)
    close(against_first["Std. Error"], np.sqrt(np.diag(covariance)))


@check("", JointModel, where=one_mean)
def test_a_joint_test_is_that_of_the_differences_of_means(m):
    two = {"g": ["a", "b"]}
    (z,) = (
        g.pairs(g.emmeans(m, "g", at=two | {"x": m.data["x"].mean() + np.array([-1, 1])}))
        .to_frame()
        .filter(like=".ratio")
        .iloc[0]
    )
    assert g.joint_tests(m, at=two).to_frame()["F.ratio"].iloc[1] == pytest.approx(z**2, abs=1e-3)


@check("", JointModel)
def test_a_band_on_the_link_scale_is_symmetric_about_its_curve(m):
    ax = g.plot_fit(m, "x", type="link", points=None)
    x, fit = ax.lines[0].get_data()
    corners = ax.collections[0].get_paths()[0].vertices
    for j in (0, -1):
        ends = corners[corners[:, 0] == x[j], 1]
        close((ends.min() + ends.max()) / 2, fit[j])


@check("poTest", g.Polr)
def test_brants_test_is_only_for_the_logistic(m):
    assert g.poTest(g.update(m, method="logistic")).df == 3 * (len(m.lev) - 2)
    with pytest.raises(g.GlmkitError, match="logistic"):
        g.poTest(m)


# Smooths and random terms


@check("gam_check", g.Gam)
def test_the_freedom_of_a_smooth_is_the_trace_of_its_hat_matrix(m):
    x = g.model_matrix(m).to_numpy()
    close(np.trace(g.vcov(m).to_numpy() @ x.T * m.weights.to_numpy() @ x) / m.sig2, m.edf.sum())
    close(g.gam_check(m, seed=1).k_table["edf"], g.summary(m).edf)


@check("fixef ranef VarCorr ngrps REMLcrit isSingular getME", g.Mixed, arguments=[])
def test_the_fit_is_the_fixed_part_and_each_rows_effect(m):
    effects = g.ranef(m).batch.iloc[m.data["batch"], 0].to_numpy()
    close(g.predict(m), g.getME(m, "X").to_numpy() @ g.fixef(m).to_numpy() + effects)
    close(g.getME(m, "theta") * g.sigma(m), g.VarCorr(m).stddev["batch"])
    assert g.ngrps(m)["batch"] == 6 and not g.isSingular(m)


NEEDS["getME"] = ((g.Mixed,), ["theta"])


@check("refit", RandomEffects, arguments=[[1]])
def test_a_refit_is_the_fit_to_a_table_with_that_response(m):
    y = g.simulate(m, seed=1)["sim_1"]
    other = g.update(m, data=m.data.assign(**{m.terms.frame_names[0]: y}))
    close(g.refit(m, y).parameters.estimates, other.parameters.estimates)
    close(g.drop1(g.refit(m, y))["AIC"], g.drop1(other)["AIC"])


@check("r2_nakagawa icc", RandomEffects, where=lambda m: isinstance(m, g.Mixed))
def test_the_shares_of_variance_add_up(m):
    shares = g.r2_nakagawa(m)
    close(shares.R2_conditional - shares.R2_marginal, g.icc(m).ICC_unadjusted)


@check(
    "robcov",
    Scores,
    where=lambda m: finite(m) and m.prior_weights.size > 0 if one_equation(m) else True,
)
def test_a_kept_covariance_is_as_if_it_were_given(m):
    kept, given = g.robcov(m, "~ batch"), g.vcovCL(m, "~ batch")
    for function in (g.tidy, lambda *a, **k: g.avg_slopes(*a, "x", **k).to_frame()):
        pd.testing.assert_frame_equal(function(kept), function(m, vcov=given))
    close(g.vcovCL(kept, "~ batch"), given)
    assert "clustered by batch (6" in " ".join(repr(g.summary(kept)).split())
    for function in (g.anova, g.drop1, g.step, g.lrtest, lambda m: g.add1(m, "~ . + z")):
        with pytest.raises(g.GlmkitError, match="waldtest"):
            function(kept)


@check("ci_lin ci_exp", g.Model)
def test_epis_matrices_are_walds(m):
    pattern = f"^{re.escape(of(m, 'x'))}$"
    close(g.ci_lin(m, subset=pattern).iloc[0, :2], [estimate(m), se(m)])
    close(g.ci_exp(m, subset=pattern).iloc[0, 1:], np.exp(g.confint_default(m, of(m, "x")).iloc[0]))


@check(
    "ratio_curve",
    FromFormula,
    where=lambda m: m.equation_labels[0].link in ("log", "logit") and not isinstance(m, g.Multinom),
    arguments=["x", 0],
)
def test_the_ratio_for_one_unit_is_the_coefficients(m):
    curve = g.ratio_curve(m, "x", ref=2, values=[3]).to_frame()
    close(
        np.log(curve.iloc[0, 1:].to_numpy(float)),
        stats.norm.ppf([0.5, 0.025, 0.975], estimate(m), se(m)),
    )


@check("ref_grid", Predicts, where=finite)
def test_a_grid_stands_for_its_model(m):
    from_grid = g.emmeans(g.ref_grid(m, at={"x": 1}), "g").to_frame()
    pd.testing.assert_frame_equal(from_grid, g.emmeans(m, "g", at={"x": 1}).to_frame())


@check("", Predicts)
def test_an_unseen_level_costs_only_its_own_row(m):
    rows = pd.DataFrame([A, A | {"g": "new"}])
    with pytest.raises(g.GlmkitError, match='row 1 .*new_levels="NA"'):
        g.predict(m, rows)
    found = g.predict(m, rows, new_levels="NA")
    assert found.iloc[0] == g.predict(m, rows[:1]).iloc[0] and pd.isna(found.iloc[1])


@check("QIC", g.Gee)
def test_qicu_is_the_quasi_likelihood_and_twice_the_rank(m):
    quasi = (m.y * np.log(m.fitted_values) - m.fitted_values).sum()
    close(g.QIC(m)["QICu"], 2 * m.rank - 2 * quasi)


@check("ranova", g.Mixed, where=lambda m: m.is_linear)
def test_the_last_random_term_is_tested_against_least_squares(m):
    close(g.ranova(m)["logLik"].iloc[1], g.logLik(g.lm("size" + TERMS, m.data)))


@check("", RandomEffects)
def test_the_populations_mean_is_that_of_draws_with_new_groups(m):
    draws = g.simulate(m, 3000, seed=1, newdata=m.data.iloc[:3]).to_numpy(float)
    errors = draws.std(axis=1) / np.sqrt(3000)
    means = g.predict(m, m.data.iloc[:3].drop(columns="batch"), type="response", marginal=True)
    assert (np.abs(draws.mean(axis=1) - means) < 4 * errors).all()


# Binary data


@check("odds_ratios", HasFamily, where=lambda m: m.family.link == "logit")
def test_odds_ratios_are_the_coefficients_exponentiated(m):
    close(g.odds_ratios(m)["OR"], np.exp(m.coefficients))


@check("dose_p", HasFamily, where=binomial)
def test_the_median_dose_gives_one_half(m):
    dose = g.dose_p(m, [0 if "(Intercept)" in g.coef(m) else "ga", "x"]).dose.iloc[0]
    close(g.predict(m, B | {"x": dose}, type="response"), [0.5])


@check("hoslem_test", HasFamily, where=true_binomial)
def test_the_bins_hold_every_trial(m):
    close(g.hoslem_test(m).observed.sum().sum(), m.prior_weights.sum())


@check("gof_test", HasFamily, where=true_binomial)
def test_groups_of_one_row_give_the_deviance(m):
    close(g.gof_test(m).deviance, m.deviance)


@check("pseudo_r2", HasFamily, where=true_binomial)
def test_tjurs_measure_is_the_gap_in_mean_probability(m):
    yes, no = m.prior_weights * m.y, m.prior_weights * (1 - m.y)
    means = [np.average(m.fitted_values, weights=each) for each in (yes, no)]
    close(g.pseudo_r2(m)["Tjur"], means[0] - means[1])


@check("classification_table", HasFamily, where=binomial)
def test_positives_are_the_trials_above_the_cutoff(m):
    positives = m.prior_weights[m.fitted_values > 0.5].sum()
    close(g.classification_table(m).table.iloc[0].sum(), positives)


@check("roc", HasFamily, where=binomial)
def test_the_area_is_the_share_of_concordant_pairs(m):
    p, yes = used(m, m.fitted_values), used(m, m.y * m.prior_weights)
    no = used(m, m.prior_weights) - yes
    close(g.roc(m).auc, yes @ (np.sign(p[:, None] - p) + 1) @ no / (2 * yes.sum() * no.sum()))


# Refusals


def test_every_function_of_a_model_is_under_the_contract():
    functions = {name: getattr(g, name) for name in g.__all__}
    of_a_model = {
        name
        for name, function in functions.items()
        if inspect.isfunction(function)
        and "model" in list(inspect.signature(function).parameters)[:1]
    }
    assert of_a_model <= set(NEEDS)


# What some kinds answer in their own way, without the capability that the others need.
_JOINT = (
    "predict fitted residuals resid augment simulate glance sandwich plot_fit visreg emmeans "
    "emtrends emmip joint_tests allEffects avg_predictions avg_comparisons avg_slopes "
    "marginal_effects compare odds_ratios rate_ratios"
)
OWN_WAY = {
    g.Multinom: f"{_JOINT} deviance pseudo_r2",
    g.Polr: f"{_JOINT} deviance pseudo_r2",
    g.BetaReg: f"{_JOINT} hatvalues cooks_distance simulateResiduals",
    g.Gam: "anova plot",
    g.Mixed: "anova plot drop1 hatvalues cooks_distance rstudent",
    g.TwoPart: f"{_JOINT} rootogram simulateResiduals pseudo_r2",
    g.GlmmTMB: f"{_JOINT} rootogram simulateResiduals anova drop1 deviance family sigma fixef "
    "ranef VarCorr ngrps isSingular REMLcrit ranova getME",
    g.Gee: "anova",
    g.Clogit: "glance odds_ratios rate_ratios",
}


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        (name, kind)
        for name, (needs, _) in NEEDS.items()
        for kind in KINDS
        if not has(kind, needs) and name not in OWN_WAY.get(type(model(kind)), "").split()
    ],
)
def test_a_model_without_the_capability_is_refused(name, kind):
    with pytest.raises(g.GlmkitError, match=f"needs .*, which {model(kind).title} does not have"):
        getattr(g, name)(model(kind), *NEEDS[name][1])


@check("", HasFamily, where=lambda m: not binomial(m))
@pytest.mark.parametrize(
    "function", [g.odds_ratios, g.dose_p, g.hoslem_test, g.gof_test, g.pseudo_r2, g.roc]
)
def test_the_binary_toolbox_refuses_other_families(m, function):
    if function is g.gof_test and m.family.family == "poisson" and plain(m):
        close(function(m).deviance, m.deviance)
        return
    with pytest.raises(g.GlmkitError, match=r"is for binomial models|independent rows|unpenalised"):
        function(m)


@check("", HasFamily, where=lambda m: not has_distribution(m))
@pytest.mark.parametrize("function", [g.simulate, g.qresid, g.step, g.lrtest])
def test_a_quasi_family_is_refused_where_a_distribution_is_needed(m, function):
    with pytest.raises(g.GlmkitError, match=r"quasi|estimating equations"):
        function(m)


@check("", HasFamily, where=lambda m: not finite(m))
@pytest.mark.parametrize("function", [g.vif, g.marginal_effects])
def test_an_infinite_estimate_is_refused_where_all_are_needed(m, function):
    with pytest.raises(g.GlmkitError, match="needs finite estimates"):
        function(m)
