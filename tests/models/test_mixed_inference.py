"""What follows a mixed fit: errors, means over the population, draws and checks."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, linalg, stats

import glmkit as g
from glmkit.base import progress
from glmkit.families.links import LINKS
from glmkit.model import integrated
from glmkit.models.mixed import condensing

pytestmark = pytest.mark.usefixtures("quietly")


def pupils(rows=360, seed=0):
    rng = np.random.default_rng(seed)
    place = np.arange(rows)
    d = pd.DataFrame({"school": place // 36, "room": place // 12, "pupil": place // 4})
    d["x"], d["rater"] = rng.normal(size=rows), rng.integers(5, size=rows)
    d["w"], d["f"] = rng.integers(1, 4, rows), rng.choice(list("abc"), rows)
    effects = sum(
        rng.normal(0, 0.7, rows)[d[name]] for name in ("school", "room", "pupil", "rater")
    )
    slopes = rng.normal(0.5, 0.5, rows)[d["room"]]
    return d.assign(y=effects + slopes * d["x"] + rng.normal(size=rows))


def test_nested_terms_have_no_limit_and_crossed_ones_name_theirs():
    rng = np.random.default_rng(1)
    d = pd.DataFrame({"a": np.arange(24_000) // 4, "b": np.arange(24_000) // 2})
    d["y"] = (
        rng.normal(size=6000)[d["a"]] + rng.normal(size=12_000)[d["b"]] + rng.normal(size=24_000)
    )
    m = g.lmer("y ~ 1 + (1 | a/b)", d)
    # In a balanced design REML gives the estimates of the analysis of variance.
    cells = d["y"].to_numpy().reshape(6000, 2, 2)
    within, between = (
        cells.var(axis=2, ddof=1).mean(),
        cells.mean(axis=2).var(axis=1, ddof=1).mean(),
    )
    outer = cells.mean(axis=(1, 2)).var(ddof=1) - between / 2
    np.testing.assert_allclose(
        g.VarCorr(m).to_frame()["vcov"], [between - within / 2, outer, within], 1e-5
    )
    with pytest.raises(g.GlmkitError, match=r"6,000 effects for a, which cross"):
        g.lmer("y ~ 1 + (1 | a) + (1 | b)", d.assign(a=rng.permutation(d["a"])))


def test_groupings_may_nest_past_what_one_number_can_key():
    place = np.arange(3000)
    d = pd.DataFrame({f"g{k}": place // (2 + k) for k in range(7)})
    d["y"] = np.random.default_rng(1).normal(size=3000) + np.sin(d["g6"])
    m = g.lmer(f"y ~ 1 + (1 | {':'.join(d.columns[:-1][::-1])}) + (1 | g6)", d)
    assert g.ngrps(m).iloc[0] == len(d.drop(columns="y").drop_duplicates())


@pytest.mark.parametrize(
    "terms", ["(x | school/room) + (1 | pupil)", "(0 + f | room) + (1 | rater)"]
)
def test_condensed_rows_give_the_same_fit(terms, monkeypatch):
    def fit():
        m = g.lmer(f"y ~ x + f + offset(w) + {terms}", pupils(), weights="w")
        tests = g.summary(m, ddf="Satterthwaite").coefficients.to_numpy()[:, :3].ravel()
        return [g.REMLcrit(m), *tests, *g.hatvalues(m), *g.predict(m, se_fit=True).se_fit]

    whole = fit()
    monkeypatch.setattr(condensing, "_LEAST_ROWS", 0)
    np.testing.assert_allclose(fit(), whole, rtol=1e-4)


def test_errors_of_predictions_are_those_of_hendersons_equations():
    d = pupils()
    m = g.lmer("y ~ x + (x | room) + (1 | school) + (1 | rater)", d, weights="w")
    new = d.iloc[:40].assign(rater=d["rater"].to_numpy()[::9], school=d["school"].to_numpy()[::9])

    def design(rows):
        room, school, rater = (np.eye(d[k].max() + 1)[rows[k]] for k in ("room", "school", "rater"))
        x = rows[["x"]].to_numpy()
        return np.hstack([np.ones_like(x), x, room, room * x, school, rater])

    v = {name: np.linalg.inv(g.VarCorr(m)[name]) for name in g.VarCorr(m)}
    priors = [np.kron(v[k], np.eye(d[k].max() + 1)) for k in ("room", "school", "rater")]
    information = design(d).T * d["w"].to_numpy() @ design(d) / g.sigma(m) ** 2
    covariance = np.linalg.inv(information + linalg.block_diag(np.zeros((2, 2)), *priors))
    for rows in (d, new):  # in the second, rooms stand in other schools than their own
        expected = np.sqrt(np.diagonal(design(rows) @ covariance @ design(rows).T))
        np.testing.assert_allclose(g.predict(m, rows, se_fit=True).se_fit, expected, 1e-6)


@settings(max_examples=25)
@given(
    link=st.sampled_from(["logit", "probit", "cloglog", "cauchit"]),
    eta=st.floats(-6, 6),
    spread=st.floats(0.01, 12),
)
def test_the_integral_is_right_to_six_digits(link, eta, spread):
    def mean(x):
        with np.errstate(all="ignore"):
            return LINKS[link].exact().mean(np.atleast_1d(x[0]))[None]

    def integrand(z):
        return mean([eta + spread * z]).item() * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)

    edges = np.clip((np.array([-40, -3, 0, 3, 40]) - eta) / spread, -8, 8)
    expected = integrate.quad(integrand, -9, 9, points=edges, limit=200)[0]
    found = integrated._mean_over(mean, 0, 1, 1.0, [np.array([eta]), np.array([spread**2])])
    assert found.item() == pytest.approx(expected, abs=1e-6)


def counts(rng, groups, rows, shape=None):
    group = np.arange(groups * rows) % groups
    x = rng.normal(size=len(group))
    mean = np.exp(1 + 0.3 * x + rng.normal(size=groups)[group])
    y = rng.poisson(mean * (rng.gamma(shape, 1 / shape, len(x)) if shape else 1))
    return g.glmer("y ~ x + (1 | g)", {"y": y, "x": x, "g": group}, g.poisson)


def test_intervals_for_the_populations_mean_hold_their_level():
    rng, z = np.random.default_rng(2), []
    for _ in range(50):
        found = g.predict(counts(rng, 60, 4), {"x": [0]}, marginal=True, se_fit=True)
        z.append((found.fit.iloc[0] - 1.5) / found.se_fit.iloc[0])
    assert stats.kstest(z, "norm").pvalue > 0.01


def test_checks_keep_their_level_with_few_groups_and_find_overdispersion():
    rng = np.random.default_rng(3)
    true = [g.simulateResiduals(counts(rng, 6, 25), 100, seed) for seed in range(50)]
    wrong = [g.simulateResiduals(counts(rng, 6, 25, shape=2), 100) for _ in range(8)]
    for test in (g.testUniformity, g.testDispersion):
        assert sum(test(r).p_value < 0.05 for r in true) <= stats.binom.ppf(0.99, 50, 0.05)
    assert all(g.testDispersion(r).p_value < 0.05 for r in wrong)


def test_one_draw_has_the_conditional_distribution():
    m = g.lmer("y ~ x + (x | room)", pupils(3600))
    effects = g.ranef(m).to_frame()
    from glmkit.draws.stream import drawing

    with drawing(1) as stream:
        drawn = g.ranef(m.given_one_draw(stream)).to_frame()["condval"]
    assert stats.kstest((drawn - effects["condval"]) / effects["condsd"], "norm").pvalue > 0.01


def test_a_stored_model_predicts_for_the_population_and_a_pickled_one_has_errors():
    m, new = counts(np.random.default_rng(4), 20, 5), {"x": [0, 1]}
    m.save(file := io.StringIO())
    read, unpickled = g.read_model(io.StringIO(file.getvalue())), pickle.loads(pickle.dumps(m))
    whole = g.predict(m, new, marginal=True, se_fit=True)
    assert g.predict(read, new, marginal=True).equals(whole.fit)
    assert g.predict(unpickled, new, marginal=True, se_fit=True).se_fit.equals(whole.se_fit)
    typical = (g.predict(x, new, re_form=np.nan, se_fit=True).se_fit for x in (m, read))
    np.testing.assert_allclose(*typical)
    with pytest.raises(g.GlmkitError, match="needs the model's rows"):
        g.predict(read, new, marginal=True, se_fit=True)


def test_r_squared_does_not_depend_on_the_units_of_exposure():
    d = g.datasets.load("grouseticks")
    fits = (
        g.glmer("TICKS ~ YEAR + (1 | BROOD)", d.assign(t=t), g.poisson, offset="log(t)")
        for t in (1, 2000)
    )
    assert [round(g.r2_nakagawa(m).R2_conditional, 3) for m in fits] == [0.941, 0.941]


def test_a_refit_keeps_the_rows_that_the_fit_used():
    d = pupils().assign(x=lambda d: d["x"].mask(d.index % 7 == 0))
    m = g.lmer("y ~ x + (1 | room)", d, subset="school > 0", na_action=g.na_exclude)
    for same in (d["y"], d["y"].to_numpy(), m.y, d["y"].sample(frac=1, random_state=1)):
        assert g.REMLcrit(g.refit(m, same)) == pytest.approx(g.REMLcrit(m))


def test_a_long_fit_shows_its_progress(monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY", 0)
    monkeypatch.setattr(progress, "_is_watched", lambda: True)
    monkeypatch.setattr(progress.Progress, "hide", lambda self: print(self._passes))
    g.lmer("y ~ x + (1 | room)", pupils())
    captured = capsys.readouterr()
    assert "lmer: pass" in captured.err and int(captured.out.split()[-1]) > 8
