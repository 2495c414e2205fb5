"""Far tails, links of one's own, derivatives, quartiles, and draws in forked workers."""

import multiprocessing

import numpy as np
import pytest
from scipy.special import expit, logit

import glmkit as gk

# Tails. The values are R's, and agree with the leading term of each tail.


@pytest.mark.parametrize(("p", "quantile"), [(1e-300, -1.033110844e100), (1e-200, -4.79527572e66)])
def test_qt_far_in_the_tail(p, quantile):
    """The quantile has the right sign and size for any probability that a double holds."""
    assert gk.qt(p, 3) == pytest.approx(quantile, rel=1e-6)


def test_qt_of_a_log_probability_that_would_underflow():
    """log_p=True reaches beyond the least double."""
    assert gk.qt(-2000, 5, log_p=True) == pytest.approx(-8.189314224e173, rel=1e-6)


def test_log_of_pt_is_finite_where_pt_underflows():
    """log_p=True is not the log of a probability that was rounded to 0."""
    assert gk.pt(-1e200, 3, log_p=True) == pytest.approx(-1381.453332, rel=1e-8)


def test_qf_of_a_small_upper_tail():
    """An upper tail of 1e-20 is not lost by taking it from 1."""
    assert gk.qf(1e-20, 4, 7, lower_tail=False) == pytest.approx(1393013.236, rel=1e-6)


# Links


def test_link_with_natural_mortality_is_fitted():
    """A link whose means cover only part of (0, 1) gets R's fit."""
    c = 0.1
    link = gk.make_link(
        "natural mortality",
        linkfun=lambda mu: logit((mu - c) / (1 - c)),
        linkinv=lambda eta: c + (1 - c) * expit(eta),
        mu_eta=lambda eta: (1 - c) * expit(eta) * expit(-eta),
    )
    d = gk.data_frame(dose=[0, 1, 2, 3, 4, 5], dead=[5, 8, 15, 27, 35, 39], n=40)
    m = gk.glm("cbind(dead, n - dead) ~ dose", gk.binomial(link), d)
    assert gk.coef(m).tolist() == pytest.approx([-3.528949842, 1.363266771], rel=1e-4)


# Derivatives and quartiles


def test_average_slope_through_the_log_of_a_very_skewed_variable():
    """The slope of b log(t) is b / t at every row, however small t is beside its range."""
    rng = np.random.default_rng(0)
    t = np.exp(4 * rng.normal(size=300))
    m = gk.lm("y ~ log(t)", {"t": t, "y": np.log(t) + rng.normal(size=300)})
    slope = gk.avg_slopes(m).to_frame()["estimate"].item()
    assert slope == pytest.approx((gk.coef(m).iloc[1] / t).mean(), rel=1e-3)


def test_box_ends_at_the_hinges():
    """R's box of 1, 2, 3, 4, 5, 9 runs from 2 to 5, and its whisker reaches 9."""
    ax = gk.plot("y ~ g", gk.data_frame(y=[1.0, 2, 3, 4, 5, 9], g=["a"] * 6))
    heights = {float(y) for line in ax.lines for y in line.get_ydata()}
    assert {1, 2, 5, 9} <= heights <= {1, 2, 3.5, 5, 9}


# Draws


def three_normals(_):
    return tuple(gk.rnorm(3))


def test_forked_workers_do_not_repeat_each_others_draws():
    """Each worker has a stream of its own, and the parent's stays R's."""
    gk.set_seed(1)
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        draws = pool.map(three_normals, range(4), chunksize=1)
    assert len({x for three in draws for x in three}) == 12
    assert gk.rnorm(1)[0] == pytest.approx(-0.6264538107)
