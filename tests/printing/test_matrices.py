"""Matrices, tables and results that are indexed, assigned to, multiplied or exported."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glmkit as gk


def looms():
    d = gk.datasets.load("warpbreaks")
    return gk.table(d["wool"], d["tension"])  # 9 in each of 2 x 3 cells


def gearbox():
    return gk.glm("am ~ wt", gk.binomial, gk.datasets.load("mtcars"))


def line():
    """A frame, and the design of a straight line for its rows."""
    d = gk.data_frame(x=[1, 2, 3, 4], y=[1, 3, 2, 8])
    return d, gk.cbind(gk.rep(1, 4), [1, 2, 3, 4])


def values(x):
    return np.asarray(x).tolist()


# Assignment


def test_assigning_by_labels_sets_the_cell():
    """t["A", "L"] = 1 changes that cell and adds no column, so the test that follows is R's."""
    t = looms()
    t["A", "L"] = 1
    assert values(t) == [[1, 9, 9], [9, 9, 9]]
    assert gk.chisq_test(t).statistic == pytest.approx(5.164912)


def test_assigning_by_a_label_sets_the_column():
    """t[:, "M"] = ... writes where t[:, "M"] reads."""
    t = looms()
    t[:, "M"] = [2, 3]
    assert values(t) == [[9, 2, 9], [9, 3, 9]]


def test_assigning_by_bare_positions_adds_no_column():
    """z[0, 1] = 5 sets that cell, or is refused as reading z[0, 1] is."""
    z = gk.matrix(0, 2, 2)
    try:
        z[0, 1] = 5
    except gk.GlmkitError:
        assert values(z) == [[0, 0], [0, 0]]
    else:
        assert values(z) == [[0, 5], [0, 0]]


def test_matrix_of_zeros_can_be_filled_with_fractions():
    """matrix(0, 2, 2) holds any number, as in R."""
    z = gk.matrix(0, 2, 2)
    z.iloc[0, 1] = 5.5
    assert values(z) == [[0, 5.5], [0, 0]]


def test_refusal_of_a_bare_position_names_both_readings():
    """[:, 3] is the z column from 1 and the p column from 0, and the message offers both."""
    with pytest.raises(gk.GlmkitError) as refusal:
        gk.summary(gearbox()).coefficients[:, 3]
    assert "z value" in str(refusal.value)
    assert "Pr(>|z|)" in str(refusal.value)


# Arithmetic


def test_product_meets_a_column_by_position():
    """The rows of an unnamed matrix have no labels to align by, so y - X b has no gaps."""
    d, X = line()
    assert np.sum((d["y"] - X @ [0, 2]) ** 2) == 18


def test_product_is_stored_in_a_frame_by_position():
    """d["eta"] = X @ b fills the column."""
    d, X = line()
    d["eta"] = X @ [0, 2]
    assert d["eta"].tolist() == [2, 4, 6, 8]


def test_matrix_times_matrix():
    """A product needs sizes that agree, and no labels that do."""
    A = gk.matrix([1, 2, 3, 4], 2, 2)
    assert values(A @ A) == [[7, 15], [10, 22]]


def test_column_times_matrix():
    """y'X is R's y %*% X."""
    d, X = line()
    assert np.ravel(d["y"] @ X).tolist() == [14, 45]


def test_vector_runs_down_the_rows_of_a_square_matrix():
    """c(1, 10) * matrix(1:4, 2) multiplies the second row by 10."""
    product = gk.rep([1, 10], 1) * gk.matrix([1, 2, 3, 4], 2, 2)
    assert values(product) == [[1, 3], [20, 40]]


def test_vector_runs_down_the_rows_of_a_tall_matrix():
    """w * X weighs each row of a design, as in R."""
    _, X = line()
    assert values(gk.seq(1, 4) * X) == [[1, 1], [2, 4], [3, 9], [4, 16]]


def test_unnamed_matrix_in_a_formula_numbers_its_coefficients():
    """The columns of X are X1 and X2, as in R, and not the headings of its print."""
    d, _ = line()
    X = gk.matrix([1, 2, 3, 4, 1, 0, 0, 2], 4, 2)
    assert list(gk.coef(gk.lm("y ~ X", d, env={"X": X})).index) == ["(Intercept)", "X1", "X2"]


# Everyday functions and methods


def test_round_of_an_anova_table():
    """round() gives the table with its numbers rounded, as in R."""
    shown = str(round(gk.anova(gearbox()), 1))
    assert "Resid. Dev" in shown
    assert "24.1" in shown and "24.054" not in shown


def test_reset_index_of_a_table_prints_as_a_frame():
    """Counts beside a column of labels are numbers, and are not printed as quoted text."""
    shown = repr(looms().reset_index())
    assert "9" in shown and '"9"' not in shown


def test_head_of_a_table_of_tests_is_no_string():
    """.head(1) gives the first row, or the table has no such method; it is not the heading."""
    with contextlib.suppress(AttributeError):
        shown = str(gk.coeftest(gearbox()).head(1))
        assert "(Intercept)" in shown and "wt" not in shown


def test_regression_table_with_two_coefficients_of_one_name():
    """Level 2 of dose and the column dose2 each get their row."""
    d = gk.data_frame(dose=gk.gl(3, 3), dose2=[1, 0, 2, 5, 3, 1, 0, 4, 2])
    d["y"] = [1.2, 0.4, 2.9, 7.1, 4.4, 3.3, 5.0, 9.6, 6.1]
    m = gk.lm("y ~ dose + dose2", d)
    shown = str(gk.regression_table(m))
    assert all(f"{estimate:.2f} (" in shown for estimate in gk.coef(m))


# LaTeX


def test_latex_of_a_table_escapes_its_labels():
    """A % in a label starts no comment, and an & no new cell."""
    text = gk.table(f=["50% off", "x&y"], g=["u", "v"]).to_latex()
    assert r"50\% off" in text and r"x\&y" in text


def test_latex_of_intervals_escapes_the_headings():
    """The % of confint's own headings does not comment out the end of the line."""
    text = gk.confint(gearbox()).to_latex()
    assert r"2.5 \%" in text and r"97.5 \%" in text


# R's everyday forms


def test_frame_of_a_named_vector_is_no_table_of_counts():
    """as.data.frame(coef(m)) has one column, with the terms as row labels."""
    frame = gk.as_data_frame(gk.coef(gearbox()))
    assert frame.shape == (2, 1)
    assert list(frame.index) == ["(Intercept)", "wt"]


def test_diag_of_a_value_and_a_size():
    """diag(3, 2) is three times the identity."""
    assert values(gk.diag(3, 2)) == [[3, 0], [0, 3]]


def test_formula_finds_a_dotted_variable_under_the_rules_name():
    """R's x.1 is x_1 in Python, while the formula keeps R's text."""
    x_1, y = np.array([1.0, 2, 3, 4]), np.array([1.0, 3, 2, 6])  # noqa: F841
    assert gk.coef(gk.lm("y ~ x.1"))["x.1"] == pytest.approx(1.4)


def test_glht_with_no_hypotheses_tests_each_coefficient():
    """As in multcomp, whose summary keeps its numbers under $test."""
    m = gearbox()
    assert values(gk.summary(gk.glht(m)).test.coefficients) == pytest.approx(values(gk.coef(m)))


@pytest.mark.parametrize("index", [range(4), range(1, 5), [7, 2, 9, 4], list("wxyz")], ids=str)
def test_unnamed_rows_meet_any_labels_by_position(index):
    d, X = line()
    d.index = index
    d["column"], d["eta"] = X.iloc[:, 1], X @ gk.matrix([0, 2], 2, 1)
    assert values(d[["column", "eta"]]) == [[1, 2], [2, 4], [3, 6], [4, 8]]
    assert values(d["y"] - X.iloc[:, 1]) == [0, 1, -1, 4]
    assert values(d["y"] @ X) == [14, 45]
    assert values(d["x"] * X) == [[1, 1], [2, 4], [3, 9], [4, 16]]
    assert list((d["x"] * X.iloc[:, 1]).index) == list(index)


@pytest.mark.parametrize("named", [True, False])
def test_a_course_can_write_its_own_irls(named):
    d, m = gk.datasets.load("mtcars"), gearbox()
    X = gk.model_matrix(m) if named else gk.cbind(1, d["wt"].to_numpy())
    beta = gk.matrix(0, 2, 1)
    for _ in range(8):
        eta = X @ beta
        mu = 1 / (1 + np.exp(-eta))
        W = gk.diag(np.ravel(mu * (1 - mu)))
        z = eta + (d["am"] - mu) / (mu * (1 - mu))
        beta = np.linalg.inv(X.T @ W @ X) @ X.T @ W @ z
    assert np.ravel(beta) == pytest.approx([12.04037, -4.02397], rel=1e-5)


def test_labels_still_line_up_where_both_sides_have_them():
    t = gk.table(a=["x", "x", "y"], b=["x", "y", "y"])
    assert values(t / t.sum()) == [[1, 0.5], [0, 0.5]]
    assert values(t / t.sum(axis=1)) == [[0.5, 0.5], [0, 1]]
    m = gearbox()
    assert values(gk.model_matrix(m) @ gk.coef(m)[::-1]) == pytest.approx(values(gk.predict(m)))


def test_a_vector_that_could_run_either_way_is_refused():
    with pytest.raises(gk.GlmkitError, match="as in R, or across"):
        looms() * [1, 10, 100]
    assert values(looms() * np.array([[1, 10, 100]])) == [[9, 90, 900]] * 2
    with pytest.raises(gk.GlmkitError, match="non-conformable"):
        gk.matrix(1, 2, 3) + gk.matrix(1, 3, 2)


_ROWS = st.sampled_from(["A", ["B", "A"], slice(None), slice(1, None), [True, False]])
_COLUMNS = st.sampled_from(["M", ["H", "L"], slice(None), slice(0, 2), [True, False, True]])


@given(_ROWS, _COLUMNS)
def test_what_can_be_read_can_be_assigned(rows, columns):
    t = looms()
    new = np.arange(np.size(t[rows, columns])).reshape(np.shape(t[rows, columns])) + 0.5
    t[rows, columns] = new
    assert values(t[rows, columns]) == values(new)
    assert t.shape == (2, 3) and (t.to_numpy() != 9).sum() == new.size


def test_an_array_of_three_ways_is_assigned_by_labels_and_by_mask():
    t = gk.xtabs("Freq ~ Admit + Gender + Dept", gk.datasets.load("UCBAdmissions"))
    t["Admitted", "Male", "A"] = 0
    t[t == 0] = 0.5
    assert t.iloc[0, 0, 0] == 0.5 and t.sum() == 4526 - 511.5


@pytest.mark.parametrize("names", [None, [["a", "b"], ["a", "b"]]])
def test_the_margins_of_a_square_matrix_meet_their_own_side(names):
    square = gk.matrix([1, 2, 3, 4], 2, dimnames=names)
    np.testing.assert_allclose(square / square.sum(axis=1), [[1 / 4, 3 / 4], [1 / 3, 2 / 3]])
    np.testing.assert_allclose(square.div(square.sum(axis=1), axis=0).sum(axis=1), 1)
    np.testing.assert_allclose(square - square.mean(), [[-0.5, -0.5], [0.5, 0.5]])
    assert square[np.eye(2, dtype=bool)].tolist() == [1, 4]


def test_whole_numbers_do_not_overflow():
    big = gk.matrix([4_000_000_000, 1, 1, 2], 2)
    assert (big**4).iloc[0, 0] == 4e9**4 and (big**-1).iloc[1, 1] == 0.5
    assert (big @ big).iloc[0, 0] == (big * big).iloc[0, 0] == 1.6e19
    assert big.sum(axis=1).prod() * big.sum().prod() == pytest.approx(1.44e20)


def test_results_go_into_a_data_frame():
    d = gk.data_frame(x=[1.0, 2, 3, 5], y=[1.0, 0, 4, 7])
    m, unnamed = gk.lm("y ~ x", d), gk.matrix(np.arange(8.0), 4)
    x = gk.model_matrix(m)
    d["h"] = gk.diag(x @ gk.vcov(m) @ x.T) / gk.sigma(m) ** 2
    d["total"] = unnamed.sum(axis=1)
    d["y"] -= gk.fitted(m)
    unnamed.loc[:, "[,1]"] = d["x"]
    expected = [gk.hatvalues(m), [4, 6, 8, 10], gk.residuals(m), unnamed.iloc[:, 0]]
    np.testing.assert_allclose(d[["h", "total", "y", "x"]].T, expected, atol=1e-12)
