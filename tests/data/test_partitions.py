"""Dask data gives the in-memory printout, however it is partitioned."""

import threading

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import glmkit as g
from glmkit.data import dask_tasks


def seeded_table(n=200_000):
    rng = np.random.default_rng(11)
    frame = pd.DataFrame({"age": rng.uniform(18, 80, n), "exposure": rng.uniform(0.1, 1, n)})
    frame["region"] = rng.choice(["north", "South", "east"], n)
    frame.loc[n - 500 :, "region"] = "Atoll"  # the baseline, and only in the last partition
    frame["n"] = rng.poisson(frame["exposure"] * np.exp(0.01 * frame["age"] - 0.5))
    frame.loc[rng.choice(n, 40), "age"] = np.nan
    return frame


MODELS = {
    "lizards": ("cbind(Grah, Opal) ~ Height + Diam + Light*Time", "binomial"),
    "crabs": ("y ~ color + spine + width", "binomial"),
    "seeded": ("n ~ region + age + offset(log(exposure))", "poisson"),
}


def table(name):
    return seeded_table() if name == "seeded" else g.datasets.load(name)


def printout(name, data):
    m = g.glm(*MODELS[name], data=data)
    return [repr(report(m)) for report in (g.summary, g.anova, g.confint)]


@pytest.mark.parametrize("count", [1, 3, 17])
@pytest.mark.parametrize("name", MODELS)
def test_printout_equals_the_in_memory_one(name, count):
    frame = table(name)
    assert printout(name, dd.from_pandas(frame, npartitions=count)) == printout(name, frame)


def test_a_cluster_gives_it_too_even_when_a_worker_closes(monkeypatch):
    from distributed import Client, LocalCluster

    frame = table("crabs")
    expected = printout("crabs", frame)
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(processes=True, **settings) as cluster, Client(cluster) as client:
        data = dd.from_pandas(frame, npartitions=5)
        assert printout("crabs", data) == expected
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert len(done) == 2 and sum(done.values()) > 0

        passes, over = [], dask_tasks.over
        closer = threading.Thread(target=lambda: cluster.sync(cluster.workers[0].close))

        def closing_a_worker(*arguments):
            passes.append(None)
            if len(passes) == 4:
                closer.start()
            return over(*arguments)

        monkeypatch.setattr(dask_tasks, "over", closing_a_worker)
        assert printout("crabs", data) == expected
        closer.join()
        assert len(client.nthreads()) == 1


def uneven(frame, cuts):
    pieces = [frame.iloc[a:b] for a, b in zip([0, *cuts], [*cuts, len(frame)], strict=True)]
    return dd.from_delayed([dask.delayed(piece) for piece in pieces], meta=frame.iloc[:0])


@pytest.mark.parametrize(
    "terms",
    [
        "poly(z, 3) + scale(x)",
        "I((x - mean(x))/sd(x)) + I(z/max(z)) + cut(z, 3)",
        "ns(z, knots = c(2, 3)) + bs(x, degree = 2)",
        "factor(w) * h + as.numeric(factor(g)) + relevel(g, 'b')",
        "ifelse(x > 0, 'up', 'Down') + I(x > 1) + interaction(g, h)",
        "C(g, sum) + ordered(w) + x + I(2 * x)",
    ],
)
def test_transforms_are_learned_over_empty_and_uneven_partitions(mixed, terms, quietly):
    mixed = mixed.sort_values("w", ignore_index=True)
    mixed.loc[[3, 4], "count"] = np.nan
    fits = [
        g.glm(f"count ~ {terms}", g.quasipoisson, data, weights="t", subset="z > 1.2")
        for data in (mixed, uneven(mixed, [0, 3, 5, 5, 50]))
    ]
    assert repr(g.summary(fits[1])) == repr(g.summary(fits[0]))
    np.testing.assert_allclose(
        g.predict(fits[1], mixed.iloc[:9]), g.predict(fits[0], mixed.iloc[:9])
    )


def test_parquet_with_categories_that_differ_between_files(mixed, tmp_path):
    for j, (_, part) in enumerate(mixed.groupby("g")):
        part.astype({"g": "category"}).to_parquet(tmp_path / f"{2 - j}.parquet")
    lazy = g.glm("count ~ g + x", g.poisson, dd.read_parquet(tmp_path))
    pd.testing.assert_series_equal(g.coef(lazy), g.coef(g.glm("count ~ g + x", g.poisson, mixed)))


def test_selection_and_other_estimators(mixed, capsys, quietly):
    texts = []
    for data in (mixed, dd.from_pandas(mixed, npartitions=2)):
        m = g.glm("count ~ x + g", g.poisson, data)
        reports = [g.drop1(m, test="Rao"), g.add1(m, "~ . + z"), g.step(m, "~ . + h"), g.vcovHC(m)]
        reports += [g.anova(g.update(m, ". ~ x"), m), g.anova(g.lm("size ~ x + g", data))]
        reports += [round(g.coef(g.glm("y ~ x", g.binomial, data, method="firth")), 5)]
        reports += [round(g.glm_nb("count ~ 1", data).theta, 5)]
        texts.append([*map(repr, reports), capsys.readouterr().out])
    assert texts[0] == texts[1]


def test_per_row_results_are_lazy_and_line_up(mixed):
    mixed.loc[5, "x"] = np.nan
    data = dd.from_pandas(mixed, npartitions=4)
    lazy, eager = (
        g.glm("count ~ x + g", g.poisson, d, na_action=g.na_exclude) for d in (data, mixed)
    )
    for function in (g.fitted, g.residuals, g.hatvalues, g.cooks_distance):
        assert isinstance(function(lazy), dd.Series)
        np.testing.assert_allclose(function(lazy).compute(), function(eager))
    predicted = g.predict(lazy, data, type="response", se_fit=True)
    assert isinstance(predicted.fit, dd.Series)
    joined = data.assign(p=predicted.fit, se=predicted.se_fit).compute()
    np.testing.assert_allclose(
        joined[["p", "se"]], g.predict(eager, mixed, "response", True).to_frame()
    )


def test_default_checks_hold(mixed):
    mixed.loc[mixed["g"] == "c", "y"] = 1
    data = dd.from_pandas(mixed.assign(big=mixed["w"] * 20_000), npartitions=3)
    with pytest.warns(g.SeparationWarning):
        assert g.glm("y ~ g + x", g.binomial, data).infinite == {"gc": np.inf}
    weighted = g.glm("y ~ x", g.binomial, data, weights="big")
    np.testing.assert_allclose(
        g.coef(weighted), g.coef(g.glm("y ~ x", g.binomial, mixed, weights="w")), rtol=1e-6
    )
    with pytest.raises(g.GlmkitError, match=r"negative values.*x is -0.274.* row 2"):
        g.glm("x ~ z", g.poisson, data.loc[:19])


@pytest.mark.parametrize("term", ["I(x - median(x))", "ns(z, df = 3)", "cut(z, quantile(z))"])
def test_quantiles_are_refused_by_name(mixed, term):
    with pytest.raises(g.GlmkitError, match="cannot be learned exactly") as caught:
        g.glm(f"y ~ {term}", g.binomial, dd.from_pandas(mixed, npartitions=3))
    assert term in str(caught.value)


@pytest.mark.parametrize(
    "function", [g.roc, g.model_frame, g.augment, g.simulate, g.plot, g.marginal_effects]
)
def test_nothing_gathers_the_data_silently(mixed, function):
    m = g.glm("y ~ x", g.binomial, dd.from_pandas(mixed, npartitions=3))
    with pytest.raises(g.GlmkitError, match=r"all rows in memory.*compute\(\)"):
        function(m)


def test_exact_inference_asks_for_the_rows_in_memory(mixed):
    with pytest.raises(g.GlmkitError, match=r"in memory.*compute\(\)"):
        g.exact_logistic("y ~ w", dd.from_pandas(mixed, npartitions=3), of="w")


def test_models_of_different_rows_are_not_compared(mixed):
    mixed.loc[1, "x"], mixed.loc[2, "z"] = np.nan, np.nan
    data = dd.from_pandas(mixed, npartitions=3)
    with pytest.raises(g.GlmkitError, match="same rows"):
        g.anova(g.glm("y ~ x", g.binomial, data), g.glm("y ~ z + g", g.binomial, data))


def test_refits_share_their_passes(mixed, monkeypatch):
    m = g.glm("count ~ x + z + g + h + t", g.poisson, dd.from_pandas(mixed, npartitions=2))
    passes, over = [], dask_tasks.over
    monkeypatch.setattr(dask_tasks, "over", lambda *arguments: passes.append(1) or over(*arguments))
    g.drop1(m)
    assert len(passes) <= m.iter + 3
