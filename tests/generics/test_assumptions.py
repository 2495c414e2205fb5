"""Functions that are right for a glm and wrong for mixed, additive, weighted or two-part fits."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from scipy import stats
from scipy.special import expit

import glmkit as gk

load = gk.datasets.load


def refused(reason):
    return pytest.raises(gk.GlmkitError, match=reason)


def sleep_lmer(formula="Reaction ~ Days + (1 | Subject)"):
    return gk.lmer(formula, load("sleepstudy"))


def sleep_gam():
    return gk.gam("Reaction ~ Days + s(Subject, bs = 're')", data=load("sleepstudy"), method="REML")


def true_binary_glmer(seed):
    """A fit of the model that made the data, and fresh outcomes for the same rows and groups."""
    rng = np.random.default_rng(seed)
    g, x = np.arange(1200) % 300, rng.normal(size=1200)
    p = expit(0.5 * x + rng.normal(size=300)[g])
    d = pd.DataFrame({"g": g, "x": x, "y": rng.binomial(1, p)})
    return gk.glmer("y ~ x + (1 | g)", d, gk.binomial), rng.binomial(1, p)


def points_of(ax):
    clouds = [np.array(c.get_offsets()) for c in ax.collections if isinstance(c, PathCollection)]
    return np.vstack([np.empty((0, 2)), *clouds]).T


def curve_at(ax, x):
    longest = max(ax.lines, key=lambda line: len(line.get_xdata()))
    return np.interp(x, *longest.get_xydata().T)


# Checks of a mixed model, on data that the model made


def test_a_glmer_is_not_judged_by_the_outcomes_that_its_effects_were_fitted_to():
    m = true_binary_glmer(1)[0]
    with refused("needs independent rows"):
        gk.hoslem_test(m)
    chances = gk.predict(m, type="response", marginal=True)
    assert gk.roc(m).auc == gk.roc(m.y, chances).auc < gk.roc(m.y, gk.fitted(m)).auc
    assert gk.calibration(m).slope == pytest.approx(1, abs=0.1)


def test_chances_of_counts_are_not_taken_at_effects_fitted_to_those_counts():
    d = load("quine").assign(id=range(146))
    mixture, truth = gk.glmer("Days ~ Eth + (1 | id)", d, gk.poisson), gk.glm_nb("Days ~ Eth", d)
    with refused("needs independent rows"):
        gk.vuong(mixture, truth)
    spread, eta = gk.getME(mixture, "theta").iloc[0], gk.predict(mixture, re_form=np.nan)
    for count in (0, 60):
        chances = [
            stats.norm.expect(
                lambda z, x=x, k=count: stats.poisson.pmf(k, np.exp(x + spread * z)), lb=-8, ub=8
            )
            for x in eta.unique()
        ]
        expected = gk.rootogram(mixture, plot=False).expected.iloc[count]
        assert expected == pytest.approx(
            eta.value_counts()[eta.unique()].to_numpy() @ chances, 1e-6
        )


def test_plot_fit_of_a_true_glmer_passes_through_its_points():
    """The curve and the binned points are both for a typical group, or both for the mean."""
    rng = np.random.default_rng(1)
    g, x = np.arange(1800) % 60, rng.normal(size=1800)
    y = rng.poisson(np.exp(0.5 * x + rng.normal(0, 1.5, 60)[g]))
    m = gk.glmer("y ~ x + (1 | g)", pd.DataFrame({"g": g, "x": x, "y": y}), gk.poisson)
    ax = gk.plot_fit(m, "x")
    at, height = points_of(ax)
    assert np.median(height / curve_at(ax, at)) == pytest.approx(1, abs=0.3)


def test_visreg_points_of_a_mixed_model_leave_the_groups_out():
    """The points lie about the line as the residuals do, whose deviation in lme4 is 29.49."""
    ax = gk.visreg(sleep_lmer(), "Days")
    at, height = points_of(ax)
    assert np.std(height - curve_at(ax, at), ddof=1) == pytest.approx(29.49266, rel=0.02)


# Group effects are not known exactly


def test_what_acts_only_through_group_effects_gets_no_standard_error():
    m, a, b = sleep_lmer(), {"Days": 0, "Subject": "308"}, {"Days": 0, "Subject": "372"}
    for effect in (
        lambda: gk.compare(m, a, b, measure="difference"),
        lambda: gk.avg_comparisons(m, variables="Subject"),
        lambda: gk.avg_slopes(sleep_lmer("Reaction ~ 1 + (Days | Subject)"), variables="Days"),
    ):
        with refused("only in the random terms"):
            effect()


# REML


def reml_pair():
    """Noise in small units: REML's AIC prefers it by 16.5, and maximum likelihood's does not."""
    d = load("sleepstudy").assign(noise=np.random.default_rng(0).normal(size=180) / 1000)
    return {
        "plain": gk.lmer("Reaction ~ Days + (1 | Subject)", d),
        "noisy": gk.lmer("Reaction ~ Days + noise + (1 | Subject)", d),
    }


def test_aictab_does_not_silently_rank_reml_fits_with_other_fixed_effects():
    with refused("REML=False"):
        gk.AICtab(reml_pair())


def test_regression_table_does_not_silently_show_reml_criteria_side_by_side():
    """REML's AIC of 1794.5 is left out, beside other fixed effects."""
    assert "1794.5" not in str(gk.regression_table(reml_pair()))


def test_loglik_of_a_reml_fit_honours_reml_false():
    """It is the ordinary log likelihood at the fit's variances, as in lme4."""
    m = sleep_lmer("Reaction ~ Days + (Days | Subject)")
    assert float(gk.logLik(m, REML=False)) == pytest.approx(-875.9929332, abs=1e-3)


def test_extract_aic_of_a_reml_fit_refits_by_maximum_likelihood():
    """As in lme4, so that the values of two models can be compared."""
    assert list(gk.extractAIC(sleep_lmer())) == pytest.approx([4, 1802.078643])


# Other faults of mixed models


def test_update_of_glmer_nb_estimates_theta_again():
    """Dropping a strong predictor gives the fit that the smaller formula gives afresh."""
    rng = np.random.default_rng(5)
    g, x = np.arange(300) % 15, rng.normal(size=300)
    mean = np.exp(1.5 + 0.7 * x + rng.normal(0, 0.5, 15)[g])
    d = pd.DataFrame({"g": g, "x": x, "y": rng.negative_binomial(6, 6 / (6 + mean))})
    updated = gk.update(gk.glmer_nb("y ~ x + (1 | g)", d), ". ~ . - x")
    assert gk.AIC(updated) == pytest.approx(gk.AIC(gk.glmer_nb("y ~ 1 + (1 | g)", d)), abs=0.01)


def test_binomial_glm_of_three_levels_warns():
    """The fit is R's, of the first level against the rest, and a warning says so."""
    with pytest.warns(gk.GlmkitWarning, match="tension"):
        m = gk.glm("tension ~ breaks", gk.binomial, load("warpbreaks"))
    assert gk.coef(m).tolist() == pytest.approx([3.09047315, -0.08224629])


def test_binomial_glmer_of_three_levels_warns():
    """The fit is that of the first level against the rest, and a warning says so."""
    rng = np.random.default_rng(6)
    g, x = np.arange(300) % 15, rng.normal(size=300)
    code = np.digitize(x + rng.normal(size=15)[g] + rng.logistic(size=300), [-1, 1])
    grade = pd.Categorical.from_codes(code, ["low", "mid", "high"])
    d = pd.DataFrame({"g": g, "x": x, "grade": grade, "above": code > 0})
    with pytest.warns(gk.GlmkitWarning, match="grade"):
        m = gk.glmer("grade ~ x + (1 | g)", d, gk.binomial)
    assert np.allclose(gk.fixef(m), gk.fixef(gk.glmer("above ~ x + (1 | g)", d, gk.binomial)))


# Additive models


def test_emmeans_of_a_gam_leaves_random_effects_out():
    """The standard error is R's, which is also that of the same lmer."""
    assert gk.emmeans(sleep_gam(), "Days").to_frame()["SE"].item() == pytest.approx(9.049936, 1e-4)


def test_effect_of_a_gam_leaves_random_effects_out():
    """The standard error is that of the marginal mean at the same day."""
    shown = gk.Effect("Days", sleep_gam(), xlevels={"Days": [4.5]}).to_frame()
    assert shown["se"].item() == pytest.approx(9.049936, 1e-4)


def test_joint_tests_of_a_gam_leaves_random_effects_out():
    """The groups are not tested as a fixed factor, as they are not in R."""
    assert gk.joint_tests(sleep_gam()).to_frame()["model term"].tolist() == ["Days"]


def test_vuong_charges_a_gam_for_its_effective_degrees_of_freedom():
    """The BIC-corrected statistic has the sign of the difference in BIC."""
    d = load("bioChemists")
    smooth = gk.gam("art ~ s(ment) + s(phd) + fem", gk.poisson, d, method="REML")
    plain = gk.glm("art ~ ment + phd + fem", gk.poisson, d)
    z = gk.vuong(smooth, plain).statistic.iloc[2]
    assert np.sign(z) == np.sign(gk.BIC(plain) - gk.BIC(smooth))


def test_dose_p_does_not_take_a_basis_coefficient_for_a_slope():
    m = gk.gam("Kyphosis ~ s(Age)", gk.binomial, load("kyphosis"), method="REML")
    with refused("unpenalised"):
        gk.dose_p(m, p=0.2)


def test_odds_ratios_of_a_gam_leave_out_the_basis():
    """A spline's own coefficients are no odds ratios; regression_table leaves them out too."""
    m = gk.gam("Kyphosis ~ s(Age) + Number", gk.binomial, load("kyphosis"))
    assert list(gk.odds_ratios(m).index) == ["(Intercept)", "Number"]


def test_glht_compares_the_levels_of_a_factor_beside_a_smooth():
    """With two levels, the one comparison is the factor's coefficient."""
    m = gk.gam("art ~ s(ment) + fem", gk.poisson, load("bioChemists"))
    table = gk.summary(gk.glht(m, gk.mcp(fem="Tukey"))).to_frame()
    assert table["Estimate"].item() == pytest.approx(gk.coef(m)["femWomen"])


def test_rows_of_weight_zero_do_not_change_the_aic_of_a_gam():
    """The AIC is finite, and that of the fit without those rows."""
    rng = np.random.default_rng(7)
    x = rng.uniform(0, 6, 200)
    d = pd.DataFrame({"x": x, "y": np.sin(x) + rng.normal(size=200), "w": np.arange(200) % 5 > 0})
    weighted = gk.gam("y ~ s(x)", gk.gaussian, d, weights=d["w"] * 1.0)
    assert gk.AIC(weighted) == pytest.approx(gk.AIC(gk.gam("y ~ s(x)", data=d[d["w"]])), abs=0.5)


# Two-part, weighted and other fits


def test_zeros_are_not_simulated_where_rows_stand_for_several_people():
    cells = load("bioChemists").groupby(["art", "fem"], observed=True).size().reset_index(name="n")
    m = gk.hurdle("art ~ fem", cells, weights="n", dist="negbin")
    with refused("repeat each row"):
        gk.testZeroInflation(m)


def test_offset_of_emmeans_reaches_both_parts():
    """With offset=0 the means are R's predictions at an exposure of 1."""
    formula = "art ~ fem + offset(log(phd)) | fem + offset(log(phd))"
    m = gk.hurdle(formula, load("bioChemists"), link="cloglog")
    found = gk.emmeans(m, "fem", offset=0).to_frame()["emmean"]
    assert found.tolist() == pytest.approx([0.4871856, 0.4085278], 1e-4)


def test_emmeans_averages_a_nested_factor_within_its_parent():
    """Cells that cannot occur are no part of a mean, as in R."""
    d = load("warpbreaks")
    d["load"] = gk.factor(np.where(d["tension"] == "L", "light", "more"))
    found = gk.emmeans(gk.lm("breaks ~ load / tension", d), "~ load").to_frame()["emmean"]
    assert found.tolist() == pytest.approx([36.38888889, 24.02777778])


def test_outlier_test_of_glm_nb_uses_t():
    """The p-value is car's."""
    m = gk.glm_nb("Days ~ Sex + Age", load("quine"))
    assert gk.outlierTest(m).p.item() == pytest.approx(0.016038448, 1e-4)


def test_table_of_wald_intervals_says_that_a_fit_is_on_its_boundary():
    """regression_table repeats the summary's note that such intervals do not hold there."""
    ill = np.tile(np.arange(20), 5) < np.repeat([2, 4, 8, 16, 20], 20)
    d = pd.DataFrame({"dose": np.repeat(np.arange(5), 20), "ill": ill})
    with pytest.warns(gk.GlmkitWarning, match="boundary"):
        m = gk.glm("ill ~ dose", gk.binomial(link="log"), d)
    assert "boundary" in str(gk.regression_table(m, exponentiate=True, vcov="HC0"))


def test_a_smooth_that_has_become_straight_is_not_found_to_curve():
    rng, x = np.random.default_rng(2), np.linspace(0, 1, 100)
    rejected = 0
    for _ in range(30):
        d = {"x": x, "y": rng.normal(x)}
        table = gk.anova(gk.lm("y ~ x", d), gk.gam("y ~ s(x)", data=d, method="REML"))
        rejected += table["Pr(>F)"].iloc[1] < 0.05
    assert rejected <= 6


def test_a_contrast_that_is_zero_by_construction_is_not_significant():
    means = gk.emmeans(gk.lm("breaks ~ wool + tension", load("warpbreaks")), "~ tension * wool")
    table = gk.contrast(means, interaction=["poly", "pairwise"]).to_frame()
    assert not table[["estimate", "SE"]].to_numpy().any() and table["p.value"].isna().all()


@pytest.mark.parametrize(
    ("call", "cure"),
    [
        (lambda d: gk.dispersiontest(gk.glm("carb ~ wt", gk.poisson, d, weights="gear")), "offset"),
        (lambda d: gk.Effect("wt", gk.multinom("gear ~ wt", d), offset=2), "no meaning"),
        (lambda d: gk.Effect("wt", gk.lm("mpg ~ wt", d), xlevels=10**9), "the most is"),
        (lambda d: gk.anova(gk.lm("mpg ~ wt", d), dispersion=3), "estimate the dispersion"),
        (lambda d: gk.extractAIC(gk.glm("mpg ~ wt", data=d), scale=3), "least squares"),
        (lambda d: gk.qresid(gk.glm("carb ~ wt", gk.poisson, d), dispersion=3), "no 'dispersion'"),
        (lambda d: gk.emmeans(gk.lm("-log(mpg) ~ am", d), "am", type="response"), "yourself"),
    ],
)
def test_what_cannot_be_honoured_is_refused(call, cure):
    with pytest.raises(gk.GlmkitError, match=cure):
        repr(call(load("mtcars")))
