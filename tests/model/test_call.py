"""The Call: line, and a model's fields."""

import gc
import weakref

import numpy as np
import pytest
from samples import trees

import glmkit as g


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
        ("params", "m.coefficients"),
        ("df", "could be 'df_null', 'df_residual'"),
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


def test_nothing_that_a_model_hands_out_changes_a_later_fit():
    model = g.lm("Volume ~ Height", trees)
    if isinstance(getattr(model, "names", None), list):
        model.names[1] = "edited"
    assert list(g.coef(g.lm("Volume ~ Height", trees)).index) == ["(Intercept)", "Height"]
