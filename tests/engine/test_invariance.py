"""What must not change a fit: codings, row order, grouping, blocks, threads and the solver."""

import numpy as np
import pandas as pd
import pytest
import threadpoolctl
from hypothesis import given
from hypothesis import strategies as st

import glmkit as g
from glmkit.engine import layout, least_squares, passes, problem
from glmkit.formulas import design
from glmkit.models.irls import refits

SEEDS = st.integers(0, 10_000)
TERMS = st.sampled_from(
    [
        "x + a + b + c",
        "a * b + x * z",
        "a * x + b:z + c",
        "poly(x, 2) * a + c",
        "0 + a:b + c:x",
        "a/b + c + I(x + 1e6)",
        "a:b + c + x + I(2 * x)",
        "x + I(x + 1e-5 * z) + a",
        "year + I(year^2) + I(year^3) + c",
    ]
)


def table(seed, n=400):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"x": rng.normal(size=n), "z": rng.normal(size=n), "w": rng.integers(1, 4, n)}
    )
    for name, levels in {"a": 3, "b": 2, "c": 9}.items():
        frame[name] = np.char.add("l", rng.integers(0, levels, n).astype(str))
    frame["year"] = rng.integers(1990, 2020, n)
    frame["y"] = rng.poisson(np.exp(1.5 + 0.3 * frame["x"]))
    frame["hit"] = rng.binomial(frame["w"], 0.4)
    return frame


@given(SEEDS, st.sampled_from(["contr.SAS", "contr.sum", "contr.helmert", "contr.poly"]))
def test_the_coding_changes_no_fitted_value(seed, coding):
    data = table(seed)
    fits = [
        g.glm("y ~ a * x + c", g.poisson, data, contrasts=c)
        for c in (None, {"a": coding, "c": coding})
    ]
    np.testing.assert_allclose(*map(g.fitted, fits), rtol=1e-9)


@given(SEEDS, TERMS)
def test_row_order_changes_no_fitted_value(seed, terms):
    data = table(seed)
    plain, shuffled = (
        g.glm(f"y ~ {terms}", g.poisson, d) for d in (data, data.sample(frac=1, random_state=seed))
    )
    np.testing.assert_allclose(g.fitted(shuffled).sort_index(), g.fitted(plain), rtol=1e-7)


@given(SEEDS)
def test_grouped_and_ungrouped_data_agree(seed):
    data = table(seed, 150)
    single = data.loc[data.index.repeat(data["w"])]
    single["one"] = single.groupby(level=0).cumcount() < single["hit"]
    grouped, ungrouped = (
        g.glm("cbind(hit, w - hit) ~ x + a", g.binomial, data),
        g.glm("one ~ x + a", g.binomial, single),
    )
    np.testing.assert_allclose(g.coef(grouped), g.coef(ungrouped), atol=1e-6)
    for measure in (
        g.pseudo_r2,
        lambda m: g.roc(m).se,
        lambda m: g.hoslem_test(m).statistic,
        g.marginal_effects,
    ):
        np.testing.assert_allclose(measure(grouped), measure(ungrouped), rtol=1e-3, atol=1e-6)


def everything(data, terms):
    m = g.glm(f"y ~ {terms}", g.quasipoisson, data, weights="w")
    errors = g.summary(m).coefficients["Std. Error"]
    return [
        m.iter,
        m.rank,
        m.deviance,
        *errors,
        *g.fitted(m),
        *g.hatvalues(m),
        *g.anova(m)["Resid. Dev"],
    ]


@given(SEEDS, TERMS, st.integers(20, 500))
def test_codes_blocks_and_cholesky_agree_with_plain_qr(seed, terms, block_rows):
    data = table(seed)
    plain = everything(data, terms)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(design, "_COMPACT_FROM", 0)
        patch.setattr(problem, "_QR_UP_TO", 0)
        patch.setattr(layout, "_SINGLE_CODE_CELLS", 60 * (seed % 2))
        patch.setattr(layout, "_MERGED_CELLS", 8)
        patch.setattr(layout.Layout, "block_rows", block_rows)
        np.testing.assert_allclose(everything(data, terms), plain, rtol=2e-6)


@pytest.mark.parametrize("family", [g.poisson, g.quasipoisson("sqrt")])
def test_shortcut_refits_agree_with_full_ones(family, monkeypatch):
    m = g.glm("y ~ x + z + a + year", family, table(1, 6000))

    def results():
        tables = g.anova(m), g.drop1(m, test="Chisq"), g.add1(m, "~ . + a:x + c", test="Chisq")
        return np.concatenate([np.ravel(part) for part in (*tables, g.confint(m))])

    monkeypatch.setattr(refits, "SHORTCUT_FROM_ROWS_IF_NOT_CANONICAL", 0)
    quick = results()
    monkeypatch.setattr(refits, "SHORTCUT_FROM_ROWS", np.inf)
    np.testing.assert_allclose(quick, results(), rtol=2e-6, atol=1e-8)


def test_threads_change_no_bit_and_blas_is_left_as_found(monkeypatch):
    data, results = table(2, 150_000), []
    for threads in (1, 3):
        monkeypatch.setattr(passes, "thread_count", lambda threads=threads: threads)
        with threadpoolctl.threadpool_limits(threads):
            before = threadpoolctl.threadpool_info()
            results.append(g.summary(g.glm("y ~ x * a + z + c", g.poisson, data)).coefficients)
            assert threadpoolctl.threadpool_info() == before
    assert results[0].equals(results[1])


def test_empty_cells_keep_a_large_fit_off_qr(monkeypatch):
    data = table(3, 30_000).query("not (a == 'l0' and c == 'l0') and not (a == 'l1' and c == 'l4')")
    monkeypatch.setattr(least_squares, "_by_qr", None)
    assert g.glm("y ~ a * c + x", g.poisson, data).rank == 3 * 9 - 2 + 1


def test_equal_rows_tie_exactly():
    data = table(4, 1003).round(0)
    m = g.glm("cbind(hit, w - hit) ~ ns(year, 3) + poly(x, 2) + z + a", g.binomial, data)
    assert (
        g.fitted(m).groupby([data[name] for name in ("year", "x", "z", "a")]).nunique().max() == 1
    )


def test_large_results_never_form_the_full_design():
    import tracemalloc

    rng, n = np.random.default_rng(5), 100_000
    data = pd.DataFrame(
        {
            "f": pd.Categorical(rng.integers(0, 200, n)),
            "x": rng.normal(size=n),
            "y": rng.poisson(2, n),
        }
    )
    tracemalloc.start()
    m = g.glm("y ~ f * x", g.poisson, data)
    total = g.hatvalues(m).sum()
    g.predict(m, data, se_fit=True), g.anova(m)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == pytest.approx(400)
    assert peak < n * 400 * 8 / 5
