import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import message, wool

import glmkit as g
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.numbers import format_numbers

NUMBERS = st.lists(
    st.floats(-1e30, 1e30).filter(lambda x: x == 0 or abs(x) > 1e-30), min_size=1, max_size=30
)


@settings(max_examples=200)
@given(NUMBERS, st.integers(1, 14))
def test_a_column_has_one_width_and_keeps_every_digit_asked_for(values, digits):
    texts = format_numbers(values, digits)
    assert len({len(text) for text in texts}) == 1
    np.testing.assert_allclose(
        [float(text) for text in texts], values, rtol=0.51 * 10.0 ** (1 - digits)
    )
    assert format_numbers(values[::-1], digits) == texts[::-1]


@given(NUMBERS, st.integers(45, 120))
def test_wrapping_respects_the_width_and_loses_nothing(values, width):
    with g.options(width=width):
        for shown in (Vector(values), Matrix([values])):
            lines = repr(shown).split("\n")
            assert max(map(len, lines)) <= width
            assert len(" ".join(lines[::2]).split()) == len(values)


def test_results_keep_their_print_through_pandas_and_numpy(crabs):
    m = g.glm("y ~ width", g.binomial, crabs)
    for vector in (
        np.exp(g.coef(m)),
        crabs["y"] - g.fitted(m),
        g.fitted(m).iloc[:3].round(2),
        g.vcov(m)["width"],
    ):
        assert isinstance(vector, Vector) and "dtype" not in repr(vector)
    assert isinstance(2 * g.vcov(m).iloc[:1], Matrix) and g.vcov(m)._repr_html_() is None
    assert (
        type(crabs.assign(p=g.fitted(m)))
        is type(crabs.join(g.fitted(m).to_frame("p")))
        is pd.DataFrame
    )


def test_a_long_print_is_cut_short():
    assert repr(Vector(np.zeros(1500))).endswith("omitted 500 entries ]")
    assert repr(Matrix(np.zeros((600, 2)))).endswith("omitted 100 rows ]")


def test_every_report_leads_on_to_latex_markdown_and_csv(crabs):
    m, tables = g.glm("y ~ width + spine", g.binomial, crabs), np.arange(1, 9).reshape(2, 2, 2)
    functions = (
        g.summary,
        g.anova,
        g.confint,
        g.coef,
        g.coeftest,
        g.influence_measures,
        g.odds_ratios,
        g.marginal_effects,
    )
    functions += g.dose_p, g.hoslem_test, g.gof_test, g.classification_table, g.roc, g.glm_diag
    reports = [function(m) for function in functions] + [
        g.predict(m, se_fit=True),
        g.mantelhaen_test(tables),
    ]
    reports += [
        g.compare(m, crabs.iloc[0], crabs.iloc[1]),
        g.exact_logistic("y ~ spine", crabs, "spine2"),
    ]
    for report in reports:
        frame = report.to_frame()
        assert type(frame) is pd.DataFrame and repr(report) == str(report)
        assert "tabular" in frame.to_latex() and "|" in frame.to_markdown()
        assert pd.read_csv(io.StringIO(frame.to_csv()), index_col=0).shape == frame.shape


def test_a_table_names_its_columns_when_one_is_mistyped(crabs):
    with pytest.raises(KeyError, match=r"Pr\(>Chi\)"):
        g.anova(g.glm("y ~ width", g.binomial, crabs))["p"]


def test_a_pasted_position_gets_its_translation():
    model = g.glm("breaks ~ tension", g.poisson, wool)
    assert "iloc[1]" in message(lambda: g.coef(model)[2])
    assert "iloc[1, 0]" in message(lambda: g.summary(model).coefficients[2, 1])
