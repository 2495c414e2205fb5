"""Nothing that happens to the data after a fit changes the model unnoticed."""

import tempfile

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from samples import counts, message

import glmkit as g


def as_before_unless_shared(use, before):
    """Under pandas 2 a model copies a large frame. Under pandas 3 it shares it, and checks it."""
    if pd.__version__ >= "3":
        assert "written in place after the fit" in message(use)
    else:
        np.testing.assert_array_equal(use(), before)


def test_edits_under_a_large_frame_never_change_its_model():
    values = np.random.default_rng(0).normal(size=(700_000, 3))
    model = g.lm("y ~ a + b", pd.DataFrame(values, columns=["y", "a", "b"], copy=False))
    before = g.drop1(model)["RSS"].to_numpy()
    values[:350_000, :2] = 3.0
    as_before_unless_shared(lambda: g.drop1(model)["RSS"].to_numpy(), before)


def test_rewritten_files_never_mix_with_the_fit():
    with tempfile.TemporaryDirectory() as folder:
        dd.from_pandas(counts(), npartitions=2).to_parquet(folder)
        model = g.glm("y ~ x + z", g.poisson, dd.read_parquet(folder))
        dd.from_pandas(counts(seed=1), npartitions=2).to_parquet(folder)
        assert "changed" in message(lambda: g.drop1(model))


def test_models_of_one_merged_dask_frame_can_be_compared():
    left = counts(5000).assign(key=np.arange(5000) % 200)
    left.loc[::50, "x"] = np.nan
    right = pd.DataFrame({"key": np.arange(200), "u": np.sin(np.arange(200))})
    both = dd.from_pandas(left, npartitions=8).merge(
        dd.from_pandas(right, npartitions=4), on="key", broadcast=False
    )
    for _ in range(3):
        table = g.anova(g.glm("y ~ x", g.poisson, both), g.glm("y ~ x + u", g.poisson, both))
        assert table["Df"].iloc[1] == 1


EDITS = {
    "one value": lambda a: a.__setitem__((123_456, 1), 0.5),
    "every sign": lambda a: np.negative(a, out=a),
    "scaled": lambda a: np.multiply(a, 2, out=a),
    "sorted": lambda a: a[:, 1].sort(),
}


@pytest.mark.parametrize("edit", EDITS)
def test_each_use_of_the_rows_notices_an_edit(edit):
    values = np.random.default_rng(0).normal(size=(1021 * 700, 3))
    m = g.lm("y ~ 1", pd.DataFrame(values, columns=["a", "y", "b"], copy=False))
    uses = [lambda: m.y.iloc[123_456], lambda: g.add1(m, "~ a")["RSS"], lambda: m.data["y"].iloc[5]]
    before = [use() for use in uses]
    EDITS[edit](values)
    for use, expected in zip(uses, before, strict=True):
        as_before_unless_shared(use, expected)


def test_a_lazy_result_is_refused_once_the_files_are_rewritten(tmp_path):
    dd.from_pandas(counts(), npartitions=2).to_parquet(tmp_path)
    m = g.glm("y ~ x", g.poisson, dd.read_parquet(tmp_path))
    dd.from_pandas(counts().assign(x=lambda d: d["x"] + 1), npartitions=2).to_parquet(tmp_path)
    for use in (g.fitted, g.update, lambda model: g.add1(model, "~ . + z")):
        assert "changed" in message(lambda use=use: use(m))
