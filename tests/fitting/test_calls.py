"""The Call: line, the caller's variables, and update()."""

import gc
import weakref

import numpy as np
import pytest

import glmkit as g
from glmkit.base import calls


def test_data_appears_under_the_name_in_the_call(crabs):
    alias = crabs
    assert "data = alias" in repr(g.lm("y ~ width", alias).call)
    assert "data = crabs" in repr(g.lm("y ~ width", crabs).call)
    assert all(
        "data = part" in repr(g.lm("y ~ width", part).call) for _, part in crabs.groupby("y")
    )


def test_unnamed_data_has_a_stand_in(crabs):
    names = {"g": g, "_": crabs, "_7": crabs}
    m = eval("g.lm('y ~ width', _, weights=_['weight'].to_numpy())", names)
    assert repr(m.call) == "lm(formula = y ~ width, data = <data frame>, weights = <vector>)"


def test_arguments_are_spelled_as_in_r(crabs):
    m = g.glm(
        "y~spine",
        data=crabs,
        family="binomial",
        start=[0, -0.5, 0],
        contrasts={"spine": g.contr_treatment(3, base=2)},
    )
    assert " ".join(repr(m.call).split()) == (
        'glm(formula = y ~ spine, family = "binomial", data = crabs, start = c(0, -0.5, 0), '
        "contrasts = list(spine = contr.treatment(3, base = 2)))"
    )


def test_update_sees_the_data_as_it_is_now(crabs):
    m = g.lm("weight ~ color", crabs)
    crabs["color"] = g.relevel(crabs["color"], "dark")
    assert g.update(m).xlevels["color"][0] == "dark" and m.xlevels["color"][0] == "medium light"
    crabs = crabs.assign(big=crabs["width"] > 26)
    assert "bigTRUE" in g.coef(g.update(m, ". ~ . + big"))


def test_update_never_reads_a_namesake_in_another_scope(crabs):
    def fitted_elsewhere(crabs):
        return g.lm("weight ~ width", crabs)

    def updated_elsewhere(model, crabs):
        return g.update(model, ". ~ . + y")

    assert g.nobs(g.update(fitted_elsewhere(crabs.iloc[:50]))) == 50
    assert g.nobs(updated_elsewhere(g.lm("weight ~ width", crabs), crabs.iloc[:20])) == 173
    models = [g.lm("weight ~ width", part) for part in (crabs.iloc[:30], crabs.iloc[:40])]
    assert g.nobs(g.update(models[0])) == 30
    parts = [bystander := crabs.iloc[:10]]
    model = g.lm("weight ~ width", parts[0])
    bystander = crabs
    assert g.nobs(g.update(model)) == 10 < len(bystander)


def test_a_model_does_not_keep_the_callers_other_variables_alive(crabs):
    def fit(data):
        large = np.zeros(10)
        return g.lm("weight ~ width", data), weakref.ref(large)

    model, reference = fit(crabs)
    gc.collect()
    assert reference() is None and model.rank == 2


def test_a_two_column_array_is_a_binomial_response(mixed):
    expected = g.coef(g.glm("cbind(hit, n - hit) ~ x", g.binomial, mixed))
    hit, miss = mixed["hit"].to_numpy(), (mixed["n"] - mixed["hit"]).to_numpy()
    for counts in (
        np.column_stack([hit, miss]),
        g.cbind(hit, miss),
        mixed.assign(miss=miss)[["hit", "miss"]],
    ):
        np.testing.assert_allclose(
            g.coef(g.glm("Y ~ x", g.binomial, mixed, env={"Y": counts})), expected
        )


@pytest.mark.parametrize(
    ("field", "hint"),
    [
        ("coef", "m.coefficients"),
        ("df", "m.df_residual"),
        ("theta", "glm_nb"),
        ("devianse", "'deviance'"),
    ],
)
def test_an_r_habit_gets_a_hint(crabs, field, hint):
    with pytest.raises(AttributeError, match=hint):
        getattr(g.lm("y ~ width", crabs), field)


def test_every_name_that_completes_is_there(crabs):
    m = g.glm_nb("satellites ~ width", crabs)
    assert {"theta", "df_residual", "summary"} <= set(dir(m)) and "spec" not in dir(m)
    assert all(hasattr(m, name) for name in dir(m))


def test_slow_work_shows_a_bar_apart_from_the_results(crabs, monkeypatch, capsys):
    m = g.glm("y ~ width + spine", g.binomial, crabs)
    g.step(m)
    quick = capsys.readouterr()
    monkeypatch.setattr(calls, "PROGRESS_DELAY", 0)
    g.step(m)
    slow = capsys.readouterr()
    assert slow.out == quick.out and quick.err == "" and "step" in slow.err


def test_an_interrupt_leaves_no_thread_or_setting_behind(monkeypatch):
    import threading

    import threadpoolctl

    from glmkit.engine import passes

    def interrupt(done, total):
        raise KeyboardInterrupt

    data = {"x": np.arange(100_000.0), "y": np.arange(100_000) % 2}
    before = threading.active_count(), threadpoolctl.threadpool_info()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(passes, "progress", interrupt)
        g.glm("y ~ x", g.binomial, data)
    assert (threading.active_count(), threadpoolctl.threadpool_info()) == before
