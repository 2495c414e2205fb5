"""The table that is handed in."""

import docx
import numpy as np
import pytest
from samples import mixed_table

import glmkit as g

pytestmark = pytest.mark.usefixtures("quietly")
TIMES = "\N{MULTIPLICATION SIGN}"


def cells(table):
    lines = [line for line in table.to_markdown().splitlines() if line.startswith("| ")]
    return [line[2:-2].replace("&emsp;", "").split(" | ") for line in lines]


def labels_of(table):
    return [row[0] for row in cells(table)[1:]]


def test_labels_reach_levels_interactions_and_splines():
    m = g.glm("y ~ ns(z, 2) + x * g", g.binomial, mixed_table())
    table = g.regression_table(m, labels={"x": "Dose", "z": "Age", ("g", "b"): "Bees"})
    expected = ["Age (spline)", "Dose", "g", "a", "Bees", "c", f"Dose {TIMES} g (Bees)"]
    assert labels_of(table)[1:8] == expected
    test = g.linearHypothesis(m, np.eye(m.rank)[1:3]).to_frame()
    assert table.tests["p.value"].item() == pytest.approx(test["Pr(>Chisq)"].iloc[1])


def test_keep_and_drop_take_every_term_of_a_variable():
    m = g.glm("y ~ log(z) + x * g", g.binomial, mixed_table())
    dropped = g.regression_table(m, drop=["g", "(Intercept)"])
    assert dropped.to_frame()["term"].tolist() == ["log(z)", "x"]
    assert f"not shown: g, x {TIMES} g." in " ".join(dropped.notes)
    assert g.regression_table(m, keep="z").to_frame()["term"].tolist() == ["log(z)"]
    with pytest.raises(g.GlmkitError, match="'age'"):
        g.regression_table(m, keep="age")


def test_each_equation_has_a_column_and_thresholds_stay_as_they_are():
    d = mixed_table()
    ordinal = g.polr("grade ~ x", d)
    models = {"M": g.multinom("grade ~ x", d), "O": ordinal, "H": g.hurdle("visits ~ x", d)}
    table = g.regression_table(models, exponentiate=True)
    assert cells(table)[0][1:] == ["M: mid", "M: top", "O", "H: count", "H: zero"]
    assert labels_of(table).count("x") == 1 and "Thresholds" in labels_of(table)
    thresholds = table.to_frame().query("model == 'O'")[1:]
    np.testing.assert_allclose(thresholds["estimate"], ordinal.zeta)
    assert (thresholds["conf.low"] < thresholds["estimate"]).all()


def test_the_foot_has_what_applies():
    d = mixed_table()
    mixed = g.glmer("count ~ x + offset(log(t)) + (1 | batch)", d, g.poisson)
    negative = g.glm_nb("visits ~ x", d)
    fit = g.regression_table([mixed, negative, g.glm("hit / n ~ x", g.binomial, d, "n")]).fit
    names = ["events", "exposure", "groups: batch", "sd: batch (Intercept)"]
    spread = g.VarCorr(mixed).stddev["batch"].item()
    np.testing.assert_allclose(fit[names].iloc[0], [d["count"].sum(), d.t.sum(), 6, spread])
    assert fit["theta"].iloc[1] == negative.theta
    assert fit["events"].iloc[2] == pytest.approx(d.hit.sum())


def test_word_gets_one_table_and_the_users_text_unchanged(tmp_path):
    text = "<b>50% & $x_1$</b>"
    m = g.glm("y ~ x", g.binomial, mixed_table())
    table = g.regression_table({text: m}, labels={"x": text}, caption=text)
    table.to_docx(tmp_path / "t.docx")
    document = docx.Document(tmp_path / "t.docx")
    (rows,) = (each.rows for each in document.tables)
    assert rows[0].cells[1].text == rows[2].cells[0].text == text
    assert [paragraph.text for paragraph in document.paragraphs] == [text, *table.notes]
    assert "<b>" not in table.to_html() and "\\caption{" in table.to_latex()


def test_a_smooth_has_a_row_with_the_summarys_test():
    m = g.gam("y ~ x + s(z, k = 4)", g.binomial, mixed_table())
    table = g.regression_table(m, labels={"z": "Age"})
    assert "Age (smooth)" in labels_of(table) and len(table.to_frame()) == 2
    assert table.tests["p.value"].item() == g.summary(m).s_table["p-value"].item()
    assert "not shown: s(z)." in " ".join(g.regression_table(m, drop="z").notes)


def test_a_note_is_said_of_the_models_for_which_it_holds():
    d = mixed_table()
    models = {"A": g.lm("size ~ x", d), "B": g.lm("log(size) ~ x * h + z", d)}
    notes = g.regression_table(models, keep="x", drop="h").notes
    assert f"B: Also adjusted for, and not shown: h, z, x {TIMES} h." in notes
    assert "different responses" in notes[-1]


def test_an_interaction_has_one_row_whichever_way_it_is_written():
    fits = [g.glm(f"y ~ {terms}", g.binomial, mixed_table()) for terms in ("x * h", "h * x")]
    assert sum(TIMES in label for label in labels_of(g.regression_table(fits))) == 1


def test_a_narrow_interval_gets_the_decimals_that_it_needs():
    m = g.glm("y ~ I(1000 * x)", g.binomial, mixed_table())
    low, high = (
        cells(g.regression_table(m, exponentiate=True))[2][1].strip(")").split("(")[1].split(", ")
    )
    assert float(low) < float(high)
