"""A column means what was typed, whatever holds it."""

import decimal
import io
import tempfile
import tracemalloc
from fractions import Fraction

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import counts

import glmkit as g
from glmkit.formulas.columns import as_value


def test_a_missing_value_does_not_rename_whole_number_levels():
    d = counts(60).assign(limit=[50_000, 100_000, 300_000] * 20)
    model = g.glm("y ~ factor(limit)", g.poisson, d)
    assert g.predict(model, pd.DataFrame({"limit": [100_000, None]})).notna().sum() == 1
    with tempfile.TemporaryDirectory() as folder:
        for i, first in enumerate((50_000, None)):
            limit = pl.Series([first, *d["limit"][1:]])
            pl.DataFrame({"y": d["y"], "limit": limit}).write_parquet(f"{folder}/{i}.parquet")
        assert g.glm("y ~ factor(limit)", g.poisson, dd.read_parquet(folder)).rank == 3


def test_numbers_of_any_type_stay_numbers():
    d = counts(60)
    money = pd.Series([decimal.Decimal("1.5"), decimal.Decimal("2.5"), None] * 20).fillna(0)
    assert g.glm("y ~ g", g.poisson, d.assign(g=money)).rank == 2


def test_single_precision_is_read_as_it_was_typed():
    d = counts(60).assign(g=np.array([0.1, 0.2, 0.3] * 20, "f4"))
    assert g.nobs(g.glm("y ~ cut(g, c(0, 0.1, 0.2, 0.3))", g.poisson, d)) == 60
    assert "factor(g)0.2" in g.coef(g.glm("y ~ factor(g)", g.poisson, d))


@pytest.mark.parametrize("cell", ["\N{MINUS SIGN}1.5", "(1.5)"])
def test_an_odd_minus_sign_does_not_make_a_factor(cell):
    d = pd.read_csv(io.StringIO("temp,y\n" + f"{cell},3\n2.5,4\n10.5,6\n20.0,9\n" * 3))
    with pytest.raises(g.GlmkitError, match="temp is text, though most of it is numbers"):
        g.glm("y ~ temp", g.poisson, d)


def test_intervals_keep_their_order():
    bands = pd.arrays.IntervalArray.from_tuples([(0, 5), (5, 10), (10, 15)] * 20)
    model = g.glm("y ~ g", g.poisson, counts(60).assign(g=bands))
    assert list(model.xlevels["g"]) == ["(0, 5]", "(5, 10]", "(10, 15]"]


def test_an_unused_column_of_any_type_is_left_alone():
    d = pl.from_pandas(counts(60)).with_columns(
        s=pl.struct("x", "y"), a=pl.Series(np.ones((60, 3)))
    )
    assert g.nobs(g.glm("y ~ x", g.poisson, d)) == 60


def levels_of(column, term="factor(v)"):
    n = len(column)
    model = g.lm(f"y ~ {term}", {"y": np.arange(n) % 5, "v": column})
    return model.xlevels[term]


LONG = [2**60 + 1, 2**60 + 2, None, 2**60 + 3] * 2


@pytest.mark.parametrize(
    "column",
    [pd.array(LONG, "Int64"), pd.Series(LONG, dtype=object), pl.Series(LONG), pa.array(LONG)],
)
def test_long_identifiers_with_gaps_stay_apart(column):
    assert levels_of(column) == [str(2**60 + j) for j in (1, 2, 3)]


def test_doubles_and_integers_are_the_same_levels_in_new_data():
    d = counts(30).assign(v=[1e5, 2e5, 3e5] * 10)
    m = g.glm("y ~ factor(v)", g.poisson, d)
    assert m.xlevels["factor(v)"] == ["1e+05", "2e+05", "3e+05"]
    assert g.predict(m, d.astype({"v": int})).equals(g.predict(m, d))


def test_a_category_of_whole_numbers_with_a_gap_keeps_its_labels():
    assert levels_of(pd.Series([1e5, None, 2e5] * 2).astype("category"), "v") == [
        "100000",
        "200000",
    ]


@given(st.lists(st.tuples(st.integers(-99_999, 99_999), st.integers(-9, 9)), min_size=1))
def test_any_short_decimal_in_single_precision_is_read_as_typed(parts):
    typed = np.array([float(f"{digits}e{power}") for digits, power in parts])
    for column in (typed.astype("f4"), pd.array(typed, "Float32"), pl.Series(typed.astype("f4"))):
        assert as_value(column, "x").tolist() == typed.tolist()


def test_a_mixture_of_number_types_is_numbers():
    cells = [decimal.Decimal("1.5"), 0, Fraction(1, 4), 2.5, np.int8(3), None]
    np.testing.assert_array_equal(as_value(cells, "x"), [1.5, 0, 0.25, 2.5, 3, np.nan])


def test_bracketed_item_numbers_are_labels():
    assert levels_of(["(1)", "(2)", "(3)"] * 2, "v") == ["(1)", "(2)", "(3)"]


@pytest.mark.parametrize(
    "ordered", [["apple", "Banana", "cherry"], ["(-inf, 5]", "(5, 10]", "(10, inf]"]]
)
def test_polars_categories_sort_as_r_would_have_them(ordered):
    assert levels_of(pl.Series(ordered[::-1] * 2, dtype=pl.Categorical), "v") == ordered


@pytest.mark.skipif(not hasattr(pa, "string_view"), reason="this pyarrow has no such type")
def test_arrow_string_views_are_text():
    table = pa.table({"y": [1, 2, 3, 5], "v": pa.array(list("baab"), pa.string_view())})
    assert g.lm("y ~ v", table).xlevels == {"v": ["a", "b"]}


def test_membership_of_a_long_sequence_takes_no_memory():
    tracemalloc.start()
    x = g.model_matrix("~ I(x %in% 1:50000000)", {"x": [0, 1, 2.5, 5e7, 5e7 + 1]})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert x.iloc[:, 1].tolist() == [0, 1, 0, 1, 0] and peak < 5e6
