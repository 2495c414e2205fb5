import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glmkit as g

ROWS = st.lists(
    st.tuples(st.sampled_from("abc"), st.integers(0, 2), st.booleans()), min_size=1, max_size=25
)


@given(ROWS)
@settings(max_examples=25, deadline=None)
def test_every_view_of_a_table_has_its_counts(rows):
    d = pd.DataFrame(rows, columns=["a", "b", "c"])
    t = g.table(d)
    np.testing.assert_array_equal(g.margin_table(t, ["a", "b"]), pd.crosstab(d["a"], d["b"]))
    for other in (
        g.xtabs("Freq ~ .", g.as_data_frame(t)),
        g.as_table(d.value_counts()),
        g.aperm(g.aperm(t)),
    ):
        assert repr(other) == repr(t)
    assert g.ftable(t).to_numpy().sum() == g.addmargins(t).iloc[-1, -1, -1] == len(d)


def test_a_table_of_three_ways_can_be_edited_and_pickled():
    t = g.as_table(g.array(range(8), [2, 2, 2]))
    half = t / 2
    t.loc["A", :, "B"] = 0.5
    assert np.asarray(t)[0, :, 1].tolist() == [0.5, 0.5] and half.iloc[0, 0, 1] == 2
    assert repr(pickle.loads(pickle.dumps(t))) == repr(t)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: g.table([1, 2], [1, 2, 3]), "same length"),
        (lambda: g.table(id=range(5000), other=range(5000)), "id has 5,000.*identifier"),
        (lambda: g.prop_table([[1, 2], [3, 4]], 0), "from 1"),
        (lambda: g.matrix([1, 2, 3], 2, 2), "does not fill"),
        (lambda: g.matrix([1, 2], 1, dimnames=[["a"], ["b"]]), "dimnames"),
        (lambda: g.array(0, [2, 2, 2])[1, 1, 1], r"iloc\[0, 0, 0\]"),
        (lambda: g.quantile([1, None]), "na_rm"),
        (lambda: g.summary(g.loglm("~ 1 + 2", [[1, 2], [3, 4]])), "glm"),
        (lambda: g.loglm("~ A + B", g.table(A=[1, 2], C=[1, 2])), "'B'"),
    ],
)
def test_a_refusal_names_the_cause(call, words):
    with pytest.raises(g.GlmkitError, match=words):
        call()


def test_loglm_leaves_out_cells_that_cannot_occur():
    d = g.datasets.load("UCBAdmissions").iloc[1:]
    ours, plain = (
        g.loglm("Freq ~ Admit * Dept + Gender", d),
        g.glm("Freq ~ Admit * Dept + Gender", g.poisson, d),
    )
    assert (ours.lrt, ours.df) == (pytest.approx(plain.deviance), plain.df_residual)


def test_a_mosaics_areas_are_the_counts_and_its_labels_are_text():
    t = g.matrix([10, 30, 40, 20], 2, dimnames={"$a$": ["$1", "$2"], "b": ["u", "v"]})
    ax = g.plot(t, shade=True)
    ax.figure.canvas.draw()
    areas = np.array([tile.get_width() * tile.get_height() for tile in ax.patches])
    np.testing.assert_allclose(areas / areas.sum(), [0.1, 0.4, 0.3, 0.2])
    assert ax.child_axes[0].get_xlabel() == r"\$a\$"
    plt.close("all")


def test_a_data_frame_of_a_table_has_a_row_for_each_cell():
    t = g.table(a=["u", "v", "v"], b=[1, 1, 2])
    assert g.data_frame(t).to_dict("list") == {"a": [*"uvuv"], "b": [*"1122"], "Freq": [1, 1, 0, 1]}
