"""A result carries its caveats."""

import io
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
from samples import mixed_table

import glmkit as g

pytestmark = pytest.mark.usefixtures("quietly")

TROUBLED = {
    "Separation": lambda d: g.glm("I(y | g == 'c') ~ x + g", g.binomial, d),
    "boundary": lambda d: g.glm("I(y | x > 0) ~ x + g", g.binomial("log"), d),
    "converge": lambda d: g.glm("y ~ x + g", g.binomial, d, maxit=1),
    "singular": lambda d: g.glmer(
        "y ~ x + g + (1 | k)", d.assign(k=d.groupby("y").cumcount() % 3), g.binomial
    ),
    "7 rows with missing": lambda d: g.glm("y ~ x + g", g.binomial, d.assign(x=d.x[7:])),
    "few clusters": lambda d: g.robcov(g.glm("y ~ x + g", g.binomial, d), "~ batch"),
    "HC0": lambda d: g.robcov(g.glm("y ~ x + g", g.binomial, d, weights="z")),
    "not whole numbers": lambda d: g.glm("y ~ x + g", g.binomial, d, weights="z"),
}


def flat(shown):
    return " ".join(str(shown).split())


def written_under(axes):
    words = flat(" ".join(text.get_text() for ax in np.ravel(axes) for text in ax.texts))
    plt.close("all")
    return words


def stored(m):
    m.save(file := io.StringIO())
    return g.read_model(io.StringIO(file.getvalue()))


@pytest.mark.parametrize("words", TROUBLED)
def test_tables_ratios_plots_and_files_have_the_note(words):
    m = TROUBLED[words](mixed_table())
    ratios = g.rate_ratios if words == "boundary" else g.odds_ratios
    for each in (m, stored(m)):
        curve = g.ratio_curve(each, "x", 0, [1])
        for shown in (each.notes, g.regression_table(each, keep="x"), ratios(each), curve):
            assert words in flat(shown)
    assert words in written_under(g.plot(g.emmeans(m, "g")))
    assert words not in written_under(g.plot_fit(m, "x", notes=False))


def test_an_ordinary_fit_has_none():
    assert g.glm("cbind(hit, n - hit) ~ x", g.binomial, mixed_table(), weights="w").notes == []


@pytest.mark.parametrize("spelled", [lambda m: "~ batch", lambda m: g.vcovCL(m, "~ batch")])
def test_a_covariance_that_is_given_brings_its_notes(spelled):
    m = g.glm("y ~ x", g.binomial, mixed_table())
    table = g.regression_table(m, vcov=spelled(m))
    assert "few clusters" in flat(table) and table.fit["clusters"].tolist() == [6]
    assert "batch (6 clusters)" in flat(g.odds_ratios(m, vcov=spelled(m)))


def test_fractional_weights_count_rows_and_close_a_summary():
    d = mixed_table()
    m = g.polr("grade ~ x", d, weights="z")
    assert "robcov" in repr(g.summary(m)) and g.regression_table(m).fit["nobs"].item() == len(d)
    assert "whole numbers" not in flat(g.summary(g.robcov(m)))


@pytest.mark.parametrize(
    "report",
    [
        g.summary,
        g.Anova,
        g.coeftest,
        g.joint_tests,
        g.avg_slopes,
        g.marginal_effects,
        g.dose_p,
        lambda m: g.waldtest(m, ". ~ . + z"),
        lambda m: g.linearHypothesis(m, "x = 0"),
        lambda m: g.deltaMethod(m, "2 * x"),
        lambda m: g.summary(g.glht(m, "x = 0")),
        lambda m: g.pairs(g.emmeans(m, "g")),
        lambda m: g.cld(g.emmeans(m, "g")),
        lambda m: g.Effect("g", m),
    ],
)
def test_every_report_of_a_robust_model_names_the_covariance(report):
    m = g.glm("y ~ x + g", g.binomial, mixed_table())
    assert "clustered by batch" in flat(report(g.robcov(m, "~ batch")))


def test_a_kept_covariance_reaches_predictions_and_yields_to_a_given_one():
    m = g.glm("y ~ x", g.binomial, mixed_table())
    kept = pickle.loads(pickle.dumps(g.robcov(m, mixed_table()["batch"])))
    given = g.predict(m, se_fit=True, vcov="~ batch").se_fit
    np.testing.assert_allclose(g.predict(kept, se_fit=True).se_fit, given)
    np.testing.assert_allclose(g.confint(kept, vcov="HC3"), g.confint(m, vcov="HC3"))
    np.testing.assert_allclose(g.vcov(g.update(kept)), g.vcovCL(m, "~ batch"))
    with pytest.raises(g.GlmkitError, match="vector"):
        g.update(kept, data=mixed_table()[::-1])


def test_means_at_one_exposure_say_which(capsys):
    m = g.glm("count ~ g + offset(log(t))", g.poisson, mixed_table())
    g.emmeans(m, "g", offset=np.log(1000))
    assert "exposure of 1000" in capsys.readouterr().err
    assert not g.emmeans(m, "t", at={"t": [1, 2]}).notes


def test_a_notebook_shows_the_users_lines_and_the_message():
    with pytest.raises(g.GlmkitError) as caught:
        g.glm("y ~ nothing", g.binomial, mixed_table())
    lines = caught.value._render_traceback_()
    assert len(lines) == 3 and "y ~ nothing" in lines[1] and "'nothing' not found" in lines[2]
    assert len(caught.traceback) > 3


def test_a_mean_of_one_cluster_has_no_error():
    m = g.robcov(g.lm("size ~ g", mixed_table()), "~ g")
    assert g.ci_lin(m)["P"].isna().all() and g.emmeans(m, "g")["SE"].isna().all()
    assert g.pairs(g.emmeans(m, "g"))["p.value"].isna().all()


def test_tests_that_trust_the_likelihood_refuse_a_robust_model():
    d = mixed_table()
    counts, ordinal = g.robcov(g.glm("count ~ x", g.poisson, d)), g.robcov(g.polr("grade ~ x", d))
    calls = (g.poTest, ordinal), (g.glm_scoretest, counts, d.z), (g.vuong, counts, counts)
    for function, *arguments in calls:
        with pytest.raises(g.GlmkitError, match="waldtest"):
            function(*arguments)
