"""Data as people bring it gives the clean result, or a message that names the cause."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import glmkit as g

FORMULA = "count ~ x + I(k^2) + g + flag"


@pytest.fixture
def clean(mixed):
    frame = mixed[["count", "x", "g", "w"]].assign(k=mixed["n"] * 10, flag=mixed["z"] > 3).round(3)
    return frame.assign(x=frame["x"].mask(frame.index == 4))


FORMS = {
    "nullable": lambda d: d.convert_dtypes(),
    "arrow-backed": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "arrow dictionary": lambda d: d.assign(
        g=pd.array(
            pa.array(list(d.g)).dictionary_encode(),
            pd.ArrowDtype(pa.dictionary(pa.int32(), pa.string())),
        )
    ),
    "polars": lambda d: pl.from_pandas(d),
    "polars categories": lambda d: pl.from_pandas(d).cast({"g": pl.Categorical}),
    "polars enum": lambda d: pl.from_pandas(d).cast({"g": pl.Enum(["a", "none", "b", "c"])}),
    "arrow": lambda d: pa.Table.from_pandas(d),
    "dict of lists": lambda d: d.to_dict("list"),
    "objects": lambda d: d.astype(object),
    "decimals": lambda d: d.assign(x=[None if x != x else Decimal(str(x)) for x in d.x]),
    "int8": lambda d: d.astype({"k": "int8", "count": "uint8"}),
    "repeated index": lambda d: d.set_axis([0] * len(d)),
    "two-level index": lambda d: d.set_index([d.g, d.index]),
    "shuffled": lambda d: d.sample(frac=1, random_state=0),
    "empty rows": lambda d: d.reindex(range(-2, 65)),
    "unused category": lambda d: d.assign(g=pd.Categorical(d.g, ["none", "a", "b", "c"])),
    "unused odd columns": lambda d: d.assign(day=pd.Timestamp("2020"), note=[[1]] * len(d)),
    "european file": lambda d: pd.read_csv(
        io.StringIO(d.to_csv(sep=";", decimal=",")), sep=";", decimal=","
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_result(clean, form):
    expected = g.glm(FORMULA, g.poisson, clean)
    found = g.glm(FORMULA, g.poisson, data := FORMS[form](clean))
    pd.testing.assert_series_equal(g.coef(found), g.coef(expected))
    np.testing.assert_allclose(g.predict(found, data).sum(), g.predict(expected).sum())


def test_a_series_aligns_by_label(clean):
    expected = g.coef(g.glm("count ~ x", g.poisson, clean, weights="w", subset="k > 40"))
    backwards = clean.iloc[::-1]
    found = g.glm("count ~ x", g.poisson, clean, weights=backwards["w"], subset=backwards["k"] > 40)
    pd.testing.assert_series_equal(g.coef(found), expected)
    with pytest.raises(g.GlmkitError, match=r"no row 0.*to_numpy"):
        g.glm("count ~ x", g.poisson, clean, weights=clean["w"].set_axis(clean.index + 1))


def test_positions_count_from_zero_in_python_and_from_one_in_r(clean):
    def rows(subset):
        return g.lm(
            "count ~ 1", clean.iloc[:5].set_axis(list("abcde")), subset=subset
        ).y.index.tolist()

    assert (
        rows([0, 2, 4])
        == rows("c(1, 3, 5)")
        == rows("-c(2, 4)")
        == rows(pd.Index(list("ace")))
        == list("ace")
    )


def test_neither_the_data_nor_the_model_changes_the_other(clean):
    before, weights = clean.copy(), clean["w"].to_numpy(float, copy=True)
    m = g.glm("count ~ x + g", g.poisson, clean, weights=weights)

    def reports():
        return [
            repr(report)
            for report in (g.summary(m), g.add1(m, "k"), g.confint(m), g.fitted(m), m.model, m.y)
        ]

    expected = reports()
    pd.testing.assert_frame_equal(clean, before)
    clean.loc[:, ["count", "x", "k"]], weights[:] = 1, 5
    for result in (
        m.coefficients,
        m.y,
        m.prior_weights,
        m.model,
        g.model_matrix(m),
        m.fitted_values,
    ):
        result.iloc[0] = result.iloc[1]
    m.xlevels["g"].clear()
    assert reports() == expected
    with pytest.raises(AttributeError, match="never changes"):
        m.deviance = 0


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["1,5", "2,25", "3", "4,5"], ["'1,5' in row 0", "decimal=','"]),
        (["1,200", "950", "12,000", "800"], ["'1,200' in row 0", "thousands=','"]),
        (["1 200", "950", "12 000", "800"], ["'1 200'", "thousands"]),
        (["1.5", "2", "n/a", "4"], ["'n/a' in row 2", "as missing"]),
        (["1.5", "2.5", "<0.1", "4"], ["'<0.1' in row 2"]),
        ([1.5, 2, "?", 4], ["'?' in row 2"]),
        (["1", "2", " ", "4"], ["' ' in row 2"]),
        ([str(j) for j in range(20)], ["pd.to_numeric"]),
        ([f"{j}%" for j in range(20)], ["'0%' in row 0"]),
        ([f"{j} kg" for j in range(20)], ["'0 kg' in row 0"]),
        ([f"${j}.50" for j in range(20)], ["'$0.50' in row 0"]),
    ],
)
def test_numbers_typed_loosely_are_not_made_a_factor(cells, words):
    data = pd.DataFrame({"dose": cells * 2, "y": np.arange(2 * len(cells))})
    with pytest.raises(g.GlmkitError) as caught:
        g.glm("y ~ dose", data=data)
    assert all(word in str(caught.value) for word in ["dose is text", "factor(dose)", *words])
    assert g.glm("y ~ factor(dose)", data=data).rank == len(cells)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "codes", [["1", "2", "3"], ["0", "1", "2", "3+"], ["18-24", "25-34", "65+"]]
)
def test_a_few_codes_are_a_factor(codes):
    assert g.glm("y ~ f", data={"f": codes * 2, "y": range(2 * len(codes))}).xlevels == {"f": codes}


def test_near_twin_levels_are_named_unless_meant(recwarn):
    data = {"sex": ["male", "Male", "female", "female "] * 2, "y": range(8)}
    g.glm("y ~ factor(sex)", data=data)
    assert not recwarn
    with pytest.warns(g.GlmkitWarning, match="'female' and 'female ', 'male' and 'Male'"):
        g.glm("y ~ sex", data=data)


@pytest.mark.parametrize("twin", ["cafe\u0301 noir", "café  noir", "café\u00a0noir", "ｃafé noir"])
def test_levels_that_only_look_alike_are_named(twin):
    with pytest.warns(g.GlmkitWarning, match="differ only in"):
        g.glm("y ~ f", data={"f": ["café noir", twin, "tea"] * 2, "y": range(6)})


def test_a_row_of_units_is_named_though_it_is_dropped():
    data = {"x": ["cm", "1.5", "2.5", "4"], "y": [None, 1, 3, 2]}
    with pytest.raises(g.GlmkitError, match="In the way: 'cm' in a row left out"):
        g.glm("y ~ x", data=data)


def test_a_title_above_the_header_is_suspected():
    with pytest.raises(g.GlmkitError, match="skiprows="):
        g.glm("y ~ x", data={"Trial 3": ["y", "1"], "Unnamed: 1": ["x", "2"]})


def test_a_prediction_depends_on_its_own_row_alone(mixed):
    mixed["f"] = pd.Categorical(mixed["g"], ["c", "b", "a"])
    m = g.lm(
        "size ~ I(x - mean(x)) + cut(z, 3) + as.numeric(f) + as.numeric(factor(w)) + scale(t)",
        mixed,
    )
    rows = mixed.iloc[:8].astype({"f": str})
    alone = [g.predict(m, rows.iloc[[j]]).iloc[0] for j in range(8)]
    np.testing.assert_allclose(alone, g.fitted(m).iloc[:8])
    assert g.predict(m, rows.iloc[[0]].assign(f=3)).iloc[0] == pytest.approx(alone[0])
