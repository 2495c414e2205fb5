"""What each plot draws."""

import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import special

import glmkit as g


@pytest.fixture
def m(crabs):
    return g.glm("y ~ width + color", g.binomial, crabs)


def points(ax, which=0):
    scatters = [c for c in ax.collections if type(c).__name__ == "PathCollection"]
    return np.asarray(scatters[which].get_offsets()).T


def texts(ax):
    return {text.get_text() for text in ax.texts}


def test_the_panels_show_r_s_quantities_and_label_the_extremes(m):
    fit, quantiles, scale, cook, leverage, ratio = g.plot(m, which=range(1, 7))
    pearson, standardised, h = g.residuals(m, "pearson"), g.rstandard(m, "pearson"), g.hatvalues(m)
    np.testing.assert_allclose(points(fit), [g.predict(m), pearson])
    np.testing.assert_allclose(points(quantiles)[1], abs(g.rstandard(m)))
    np.testing.assert_allclose(points(scale)[1], np.sqrt(abs(standardised)))
    np.testing.assert_allclose(
        [s[1, 1] for s in cook.collections[0].get_segments()], g.cooks_distance(m)
    )
    np.testing.assert_allclose(points(leverage), [h, standardised])
    np.testing.assert_allclose(points(ratio), [h / (1 - h), g.cooks_distance(m)])
    assert texts(fit) == set(map(str, abs(pearson).nlargest(3).index))
    assert texts(cook) == set(map(str, g.cooks_distance(m).nlargest(3).index))
    assert [ax.get_title() for ax in m.plot()][-1] == "Residuals vs Leverage"


def test_boot_s_panels(m):
    axes, d = g.glm_diag_plots(m), g.glm_diag(m)
    np.testing.assert_allclose(points(axes[0])[1], d.res)
    np.testing.assert_allclose(points(axes[1])[1], d.rd)
    assert axes[3].lines[0].get_ydata()[0] == pytest.approx(8 / (173 - 10))


def test_the_fitted_curve_is_the_prediction_over_observed_proportions(m, crabs):
    ax = g.plot_fit(m, "width", by="color", bins=4)
    x, y = ax.lines[3].get_data()
    band = g.predict(m, {"width": x, "color": "dark"}, "response", interval="confidence")
    np.testing.assert_allclose(y, band["fit"])
    outline = ax.collections[6].get_paths()[0].vertices[:, 1]
    assert (outline.min(), outline.max()) == pytest.approx((band["lwr"].min(), band["upr"].max()))
    dark = crabs[crabs["color"] == "dark"]
    np.testing.assert_allclose(
        points(ax, 3)[1], dark.groupby(pd.qcut(dark["width"], 4), observed=True)["y"].mean()
    )
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [
        *m.xlevels["color"],
        "observed means",
    ]


def test_empirical_logits_and_the_smooth():
    beetles = g.datasets.load("beetles")
    m = g.glm("cbind(NoKilled, NoBeetles - NoKilled) ~ Dose", g.binomial, beetles)
    ax = g.plot_fit(m, "Dose", type="link", smooth=True)
    np.testing.assert_allclose(
        points(ax)[1], special.logit((beetles["NoKilled"] + 0.5) / (beetles["NoBeetles"] + 1))
    )
    line, smooth = (np.nanmax(np.abs(np.diff(curve.get_ydata(), 2))) for curve in ax.lines)
    assert line < 1e-10 < smooth


def test_jittered_outcomes_stay_near_their_values(m, crabs):
    x, y = points(g.plot_fit(m, "width", points="jitter"))
    np.testing.assert_allclose([x, np.round(y)], [crabs["width"], crabs["y"]])


def test_the_roc_curve_with_its_area_and_best_cutoff(m):
    result = g.roc(m)
    ax = g.plot(result)
    x, y = ax.lines[0].get_data()
    assert -np.sum(np.diff(x) * (y[1:] + y[:-1]) / 2) == pytest.approx(result.auc)
    np.testing.assert_allclose(
        ax.lines[1].get_xydata(), [[1 - result.best.specificity, result.best.sensitivity]]
    )
    assert ax.get_legend().get_texts()[0].get_text().startswith("AUC 0.771")


def test_the_forest_shows_each_interval_on_a_log_axis(m):
    ratios = g.odds_ratios(m)
    ax = g.plot(ratios)
    np.testing.assert_allclose(
        [bar.get_segments()[0][:, 0] for bar in ax.collections], ratios.iloc[1:, 1:]
    )
    labels = [text.get_text().strip() for text in ax.get_yticklabels()]
    assert labels == ["width", "color", *m.xlevels["color"]]
    assert ax.get_xscale() == "log" and 1 in ax.get_xticks()


def test_quantile_residuals_against_normal_scores(m):
    residuals = g.qresid(m, seed=1)
    x, y = np.sort(points(g.plot(residuals)))
    np.testing.assert_allclose(
        [x, y], [special.ndtri((np.arange(173) + 0.5) / 173), np.sort(residuals)]
    )


def test_overdispersion_leaves_the_line_of_quantile_residuals():
    counts = g.glm("Days ~ Eth", g.poisson, g.datasets.load("quine"))
    line = g.plot(g.qresid(counts, seed=1)).lines[0]
    assert np.ptp(line.get_xy1()) == np.ptp(line.get_xy2()) == 0


def test_a_grouped_response_is_labelled_by_its_successes():
    m = g.glm("cbind(Damaged, 6 - Damaged) ~ Temp", g.binomial, g.datasets.load("orings"))
    assert g.plot_fit(m, "Temp").get_ylabel() == "Probability: Damaged"


def test_a_small_sample_gets_fewer_bins():
    m = g.glm("TD ~ Temp", g.binomial, g.datasets.load("challenger"))
    assert len(points(g.plot_fit(m, "Temp"))[0]) == 23 // 8


def test_residuals_are_binned_for_binary_data_only(m, crabs):
    means = g.residuals(m, "response").groupby(crabs["spine"], observed=True).mean()
    np.testing.assert_allclose(points(g.plot_residuals(m, "spine"))[1], means, atol=1e-12)
    within_levels = points(g.plot_residuals(m, "color"))[1]
    assert len(within_levels) == 12 and np.abs(within_levels).min() > 1e-3
    assert len(points(g.plot_residuals(m))[0]) == 13
    counts = g.glm("satellites ~ width", g.poisson, crabs)
    np.testing.assert_allclose(
        points(g.plot_residuals(counts, "weight", "pearson")),
        [crabs["weight"], g.residuals(counts, "pearson")],
    )


def test_given_axes_are_used(m):
    _, ax = plt.subplots()
    for draw in (
        lambda: g.plot(m, 1, ax=ax),
        lambda: g.plot_fit(m, "width", ax=ax),
        lambda: g.plot(g.roc(m), ax=ax),
    ):
        assert draw() is ax
    assert len(plt.get_fignums()) == 1
    with pytest.raises(g.GlmkitError, match="4 Axes"):
        g.plot(m, ax=ax)


def test_names_are_drawn_as_plain_text(mixed):
    name = r"$\bad{$"
    data = mixed.assign(
        **{name: mixed["x"]}, g=mixed["g"].map({"a": "_a", "b": "$x^$", "c": name})
    ).set_axis([f"${j}^$" for j in range(60)])
    m = g.glm(r"y ~ `$\\bad{$` + g", g.binomial, data)
    curves = g.plot_fit(m, name, by="g")
    for ax in (
        curves,
        g.plot_fit(m, "g"),
        g.plot_fit(m, name, ax=plt.subplots()[1]),
        g.plot_fit(m, "g", ax=plt.subplots()[1]),
        g.plot(m, 1),
        g.plot(g.odds_ratios(m)),
        *g.plot_residuals(m, "."),
    ):
        ax.figure.canvas.draw()  # mathtext would raise here
    assert curves.get_xlabel() == r"\$\bad{\$" and "_a" in [
        text.get_text() for text in curves.get_legend().get_texts()
    ]


def test_many_rows_are_thinned_but_keep_their_outliers():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=100_000), "y": rng.normal(size=100_000)})
    data.loc[123, "y"] = 30
    ax = g.plot(g.lm("y ~ x", data), 1)
    assert len(points(ax)[0]) < 11_000 and points(ax)[1].max() > 29 and "123" in texts(ax)


def test_without_matplotlib_the_message_says_what_to_install(m, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(g.GlmkitError, match="pip install matplotlib"):
        g.plot(m)


def test_importing_glmkit_loads_no_extra():
    code = "import sys, glmkit; print({'matplotlib', 'dask', 'tqdm', 'polars'} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip()
        == "set()"
    )


def test_the_true_model_passes_through_its_points():
    rng, n = np.random.default_rng(0), 20_000
    age = rng.normal(size=n)
    d = pd.DataFrame({"age": age, "x": age + rng.normal(size=n)})
    d["y"] = rng.binomial(1, g.plogis(-1 + 1.2 * age - 0.3 * d["x"].to_numpy()))
    ax = g.plot_fit(g.glm("y ~ x + age", g.binomial, d), "x")
    drawn = [line.get_xydata() for line in ax.lines]
    drawn += [c.get_offsets() for c in ax.collections if type(c).__name__ == "PathCollection"]
    slopes = [np.polyfit(*np.asarray(xy, float).T, 1)[0] for xy in drawn if len(xy) > 3]
    assert len(slopes) > 1 and max(slopes) < 0


def test_a_users_own_label_can_hold_mathematics():
    ax = g.plot_fit(g.glm("y ~ width", g.binomial, g.datasets.load("crabs")), "width")
    assert ax.set_xlabel(r"$\log_{10}$ dose").get_parse_math()


def test_finite_bands_are_kept_under_separation(mixed, quietly):
    mixed.loc[mixed["g"] == "c", "y"] = 1
    ax = g.plot_fit(g.glm("y ~ x + g", g.binomial, mixed), "x", by="g", points=None)
    assert [bool(band.get_paths() and len(band.get_paths()[0])) for band in ax.collections] == [
        True,
        True,
        False,
    ]


def test_few_counts_are_drawn_singly_as_rates_and_two_fits_share_axes():
    d = {"x": np.arange(20), "t": np.arange(20) + 5, "y": np.arange(20) % 7 + 3}
    m = g.glm("y ~ x + offset(log(t))", g.poisson, d)
    ax = g.plot_fit(m, "x", label="line")
    np.testing.assert_allclose(points(ax)[1], d["y"] / d["t"])
    g.plot_fit(g.update(m, ". ~ . + I(x^2)"), "x", ax=ax, label="curve", color="green")
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == ["line", "curve"]


def test_the_key_of_a_fit_is_not_hidden_by_the_next_panel():
    m = g.glm("y ~ width + color", g.binomial, g.datasets.load("crabs"))
    figure, (left, right) = plt.subplots(1, 2, figsize=(12, 4))
    g.plot_fit(m, "width", by="color", ax=left)
    figure.canvas.draw()
    assert not left.get_legend().get_window_extent().overlaps(right.get_window_extent())


def test_a_plot_of_the_data_suits_its_variables(crabs):
    points, boxes = g.plot("weight ~ width + color", crabs, subset="width > 24", main="$5")
    wide = crabs[crabs["width"] > 24]
    np.testing.assert_array_equal(points.collections[0].get_offsets(), wide[["width", "weight"]])
    assert [x.get_text() for x in boxes.get_xticklabels()] == list(crabs["color"].cat.categories)
    assert (boxes.get_ylabel(), boxes.get_title()) == ("weight", r"\$5")
    bars = g.plot(crabs["color"]).patches
    assert [bar.get_height() for bar in bars] == list(crabs["color"].value_counts(sort=False))
    spikes = g.plot(g.table([1, 1, 5])).collections[0].get_segments()
    np.testing.assert_array_equal([segment[1] for segment in spikes], [[1, 2], [5, 1]])


def test_two_series_are_plotted_by_label(crabs):
    ax = g.plot(crabs["width"], crabs["weight"].sort_values())
    np.testing.assert_array_equal(ax.collections[0].get_offsets(), crabs[["width", "weight"]])


@pytest.mark.parametrize("predictor", ["color", "width"])
def test_a_spines_area_is_its_share_of_the_rows(crabs, predictor):
    ax = g.spineplot(f"factor(y) ~ {predictor}", crabs, breaks=[20, 25, 27, 29, 40])
    groups = (
        crabs["color"] if predictor == "color" else pd.cut(crabs["width"], [20, 25, 27, 29, 40])
    )
    areas = [bar.get_width() * bar.get_height() for bar in ax.patches]
    np.testing.assert_allclose(areas, np.ravel(pd.crosstab(crabs["y"], groups, normalize=True)))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([1, 2], [1, 2, 3]), "lengths differ"),
        (("~ x", {"x": [1]}), 'such as "y ~ x"'),
        (("y ~ x", {"x": [1, None], "y": [None, 2]}), "No row has a value"),
        (([1, 2, 3], np.eye(3)), "is a matrix"),
        (([f"id {j}" for j in range(300)],), "300 levels"),
    ],
)
def test_data_that_cannot_be_plotted_is_refused(arguments, words):
    with pytest.raises(g.GlmkitError, match=words):
        g.plot(*arguments)


def test_emmip_takes_a_mode_and_the_response_across():
    m = g.polr("Sat ~ Infl", g.datasets.load("housing"), weights="Freq")
    ax = g.emmip(m, "Infl ~ Sat", mode="prob")
    assert [label.get_text() for label in ax.get_xticklabels()] == ["Low", "Medium", "High"]
