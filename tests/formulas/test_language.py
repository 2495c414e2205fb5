"""The parser, the deparser and the term algebra."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glmkit as g
from glmkit.formulas import contrasts
from glmkit.formulas.collation import collated
from glmkit.formulas.deparse import deparse, printed
from glmkit.formulas.parse import parse
from glmkit.formulas.terms import as_formula, expand

LEAVES = st.sampled_from(
    [
        "x",
        "z",
        "g",
        "w",
        "`my var`",
        "größe",
        "1",
        "0",
        "2",
        "2.5",
        "1e5",
        "3L",
        "'a'",
        "TRUE",
        "NA",
        "NULL",
        ".",
    ]
)
OPERATORS = st.sampled_from(
    ["+", "-", "*", "/", ":", "^", "%in%", "%%", "%/%", "==", "<", "&", "|"]
)
FUNCTIONS = st.sampled_from(
    [
        "I",
        "log",
        "factor",
        "c",
        "cbind",
        "offset",
        "poly",
        "ns",
        "bs",
        "cut",
        "scale",
        "ifelse",
        "relevel",
        "C",
        "mean",
        "quantile",
        "round",
        "pmin",
        "interaction",
        "as.numeric",
        "as.character",
        "is.na",
        "sum",
        "min",
        "np.add",
        "np.log",
        "contr.sum",
        "ordered",
        "sd",
    ]
)
EXPRESSIONS = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, OPERATORS, inner),
        st.builds("{}({})".format, st.sampled_from(["", "-", "!"]), inner),
        st.builds("{}({})".format, FUNCTIONS, st.lists(inner, max_size=3).map(", ".join)),
    ),
    max_leaves=8,
)


@settings(max_examples=600)
@given(st.one_of(st.text(), st.text("xy~+-*/:^()`'\",=%$.|!1e0L \n\\#<")))
def test_any_text_gives_a_formula_or_our_error(text):
    for attempt in (text, f"y ~ {text}"):
        try:
            terms = expand(as_formula(attempt), ["y", "x"])
        except g.GlmkitError as error:
            assert str(error)
        else:
            assert "~" in repr(terms.formula)


@settings(max_examples=300)
@given(EXPRESSIONS)
def test_parse_then_deparse_is_stable(text):
    try:
        tree = parse(text)
    except g.GlmkitError:
        return  # such as a < b < c
    assert parse(deparse(tree)) == tree == parse(printed(tree))


DATA = {
    "y": np.arange(12) % 5,
    "x": np.linspace(-1, 3, 12),
    "z": np.arange(12) ** 2,
    "g": list("abc") * 4,
    "w": [1, None, 2] * 4,
}


@settings(max_examples=600)
@given(EXPRESSIONS)
@pytest.mark.filterwarnings("ignore::glmkit.GlmkitWarning")
def test_any_expression_gives_a_fit_or_our_error(text):
    try:
        m = g.glm(f"y ~ {text}", g.poisson, DATA)
        predicted = g.predict(m, DATA)
    except g.GlmkitError as error:
        assert str(error)
    else:
        np.testing.assert_allclose(predicted.loc[m.y.index], m.linear_predictors, atol=1e-6)


def test_thousands_of_terms_need_no_deep_recursion():
    names = [f"x{j}" for j in range(3000)]
    terms = expand(as_formula("y ~ " + " + ".join(names)))
    assert terms.labels == names and repr(terms.simplified()).count("+") == 2999


@pytest.mark.parametrize(
    ("formula", "labels"),
    [
        ("y ~ (a + b) * c", "a b c a:c b:c"),
        ("y ~ (a + b)/c", "a b a:b:c"),
        ("y ~ c %in% (a + b)", "c:a:b"),
        ("y ~ (a + b + c)^2 - b:a", "a b c a:c b:c"),
        ("y ~ a + # a comment\n b", "a b"),
    ],
)
def test_formulaic_does_the_algebra_as_r_does(formula, labels):
    assert expand(as_formula(formula)).labels == labels.split()


@pytest.mark.parametrize("size", [2, 5, 20, 21, 70])
def test_formulaic_gives_the_contrasts_that_we_rely_on(size):
    levels = tuple(map(str, range(size)))
    matrices = {
        name: contrasts.named_coding(f"contr.{name}", levels).dense
        for name in ("treatment", "SAS", "sum", "helmert", "poly")
    }
    np.testing.assert_array_equal(matrices["treatment"], np.eye(size)[:, 1:])
    np.testing.assert_array_equal(matrices["SAS"], np.eye(size)[:, :-1])
    np.testing.assert_array_equal(
        matrices["sum"], np.vstack([np.eye(size - 1), -np.ones(size - 1)])
    )
    np.testing.assert_array_equal(matrices["helmert"][:, -1], [-1] * (size - 1) + [size - 1])
    np.testing.assert_allclose(matrices["poly"].T @ matrices["poly"], np.eye(size - 1), atol=1e-9)
    np.testing.assert_allclose(np.diff(matrices["poly"][:, 0], 2), 0, atol=1e-12)


def test_text_sorts_by_letter_then_accent_then_case():
    order = ["_a", "<1", "10", "9", "a", "A", "á", "ab", "B", "ø", "p", "ss", "ß", "st", "z"]
    assert collated(order[::-1]) == order
