"""What the base graphics draw, which their lessons cannot see."""

import doctest
import inspect
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glmkit as g
from glmkit import graphics as gr

TREES = g.datasets.load("trees")
NUMBERS = st.lists(st.floats(-1e6, 1e6).map(lambda x: round(x, 3)), min_size=1, max_size=30)


def drawn():
    return [len(plt.figure(number).findobj()) for number in plt.get_fignums()]


@pytest.mark.parametrize("name", gr.__all__)
def test_every_example_runs(name):
    function = getattr(gr, name)
    names = {x: getattr(module, x) for module in (g, gr) for x in module.__all__} | {"np": np}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(function), names, name, None, 0)
    result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert result.attempted and not result.failed


def test_the_star_import_loads_no_drawing():
    program = "from glmkit import *; import sys; print({'matplotlib'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@given(NUMBERS, st.booleans())
def test_a_histogram_counts_each_value_once(x, right):
    h = gr.hist(x, right=right, plot=False)
    assert h.counts.sum() == len(x) and h.density @ np.diff(h.breaks) == pytest.approx(1)


@given(NUMBERS)
def test_a_box_is_in_order_and_leaves_out_only_its_outliers(x):
    b = gr.boxplot(np.array(x), plot=False)
    low, *_, high = b.stats[:, 0]
    assert (np.diff(b.stats[:, 0]) >= 0).all()
    assert sorted(b.out) == sorted(value for value in x if not low <= value <= high)


def test_points_take_their_colours_and_symbols_in_turn():
    ax = g.plot([1, 2, 3], [1, 2, 3], col=g.factor(["b", "a", "b"]), pch=[19, 1])
    solid, hollow = ax.collections
    assert solid.get_offsets().tolist() == [[1, 1], [3, 3]] and not len(hollow.get_facecolor())
    np.testing.assert_allclose(solid.get_facecolor()[0] * 255, [0xDF, 0x53, 0x6B, 255])


def test_adding_keeps_the_limits_of_any_last_panel():
    m = g.lm("Volume ~ Girth", TREES)
    for make in (lambda: g.plot(m)[-1], lambda: plt.subplots()[1]):
        ax = make()
        before, count = ax.axis(), len(ax.lines)
        gr.lines([-1e3, 1e3], [-1e3, 1e3])
        assert ax.axis() == before and len(ax.lines) == count + 1


def test_panels_fill_a_grid_by_column_and_then_start_another():
    gr.par(mfcol=[2, 2])
    panels = [*g.plot(g.lm("Volume ~ Girth", TREES), main="m", pch=19), g.plot([1, 2])]
    assert [ax.get_subplotspec().num1 for ax in panels] == [0, 2, 1, 3, 0]
    assert panels[0].get_title() == "m" and panels[4].figure is not panels[0].figure


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126), max_size=8))
def test_any_text_is_drawn_as_text(words):
    from matplotlib.mathtext import MathTextParser

    from glmkit.plots.mathematics import label_text
    from glmkit.printing.grid import in_quotes

    MathTextParser("path").parse(gr.expression(f"paste(alpha, {in_quotes(words)})").tex)
    assert not plt.matplotlib.cbook.is_math_text(label_text(f"${words}$"))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: gr.points([1], [1], col="blu"), "invalid color 'blu'"),
        (lambda: gr.lines([1, 2], [1]), "lengths differ"),
        (lambda: gr.hist([1, 9], breaks=[0, 5]), "not counted"),
        (lambda: gr.abline(g.lm("Volume ~ .", TREES)), "one slope"),
        (lambda: gr.legend("topright", ["a"], pch=99.5, lty="wavy"), "lty"),
        (lambda: gr.curve(lambda x: 1), "gave 1 values"),
        (lambda: gr.barplot([1, 2], names_arg=["a"]), "number of names"),
        (lambda: g.plot([-1, -2], log="y"), "positive"),
        (lambda: g.plot_fit(g.lm("Volume ~ Girth", TREES), "Girth", pch=30), "pch"),
        (lambda: gr.par(mfrow=3), "rows and columns"),
    ],
)
def test_bad_input_leaves_the_figures_as_they_were(call, words):
    g.plot([1, 2])
    before = drawn()
    with pytest.raises(g.GlmkitError, match=words):
        call()
    assert drawn() == before


def test_nothing_is_added_before_a_plot():
    with pytest.raises(g.GlmkitError, match="no plot to add to"):
        gr.abline(h=0)


@pytest.mark.parametrize(
    ("value", "edges"),  # from R
    [(5, [0, 5]), (0.9, [0.5, 1]), (0, [-1, 0]), (-50, [-50, -40]), (1234, [1200, 1300])],
)
def test_constant_data_have_rs_bin(value, edges):
    assert gr.hist([value, value], plot=False).breaks.tolist() == edges


def test_a_rule_gives_at_least_one_bin():
    assert gr.hist([1, 2], "Scott", plot=False).breaks.tolist() == [1, 2]


def test_colours_go_with_their_rows_in_a_subset():
    d = g.data_frame(x=[1, 2, 3], y=[1, 2, 3])
    looks = {"subset": "x > 2", "col": ["red", "red", "blue"]}
    ax = g.plot("y ~ x", d, **looks)
    gr.points("y ~ x", d, **looks)
    assert [x.get_edgecolors().tolist() for x in ax.collections] == [[[0, 0, 1, 1]]] * 2


def test_logarithmic_axes_hide_nothing_silently():
    gr.barplot([1, 10], log="y")
    assert plt.gca().get_ylim()[0] == pytest.approx(0.9)
    with pytest.raises(g.GlmkitError, match="height 0"):
        gr.barplot([0, 10], log="y")
    with pytest.warns(g.GlmkitWarning, match="1 y value"):
        g.plot([1, 2, 3], [0, 1, 2], log="y")


def test_an_empty_canvas_takes_two_sets_of_ticks():
    ax = g.plot(np.nan, np.nan, xlim=[0, 3], ylim=[0, 1], xaxt="n")
    gr.axis(1, at=1, labels="a")
    gr.axis(1, at=2, labels="b")
    assert [x.get_text() for x in ax.get_xticklabels()] == ["a", "b"]
