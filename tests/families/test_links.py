"""Each derivative of a link, a variance or a deviance against finite differences."""

import numpy as np
import pytest

import glmkit as g
from glmkit.families.links import LINKS

LINKS_AND_POWER = [*LINKS.values(), g.power(1 / 3)]
ETA = np.linspace(0.15, 0.85, 8)
FAMILIES = [
    *(g.binomial(link) for link in ("logit", "probit", "cauchit", "cloglog", "identity")),
    *(g.poisson(link) for link in ("log", "sqrt", "identity")),
    g.Gamma(),
    g.Gamma("log"),
    g.inverse_gaussian(),
    g.gaussian("log"),
    g.negative_binomial(2),
]


def derivative(function, x, step=1e-6):
    return (function(x + step) - function(x - step)) / (2 * step)


@pytest.mark.parametrize("link", LINKS_AND_POWER, ids=repr)
class TestLink:
    def test_the_mean_undoes_the_predictor(self, link):
        np.testing.assert_allclose(link.predictor(link.mean(ETA)), ETA)

    def test_the_slope_is_the_derivative_of_the_mean(self, link):
        np.testing.assert_allclose(link.slope(ETA), derivative(link.mean, ETA), rtol=1e-7)

    def test_the_bend_is_the_relative_derivative_of_the_slope(self, link):
        expected = derivative(link.slope, ETA) / link.slope(ETA)
        np.testing.assert_allclose(link.bend(ETA), expected, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.given)
@pytest.mark.parametrize("exact", [False, True])
class TestFamily:
    y = np.full(len(ETA), 0.4)

    def test_the_score_is_half_the_fall_in_deviance(self, family, exact):
        family = family.exact() if exact else family
        y = self.y
        expected = -derivative(lambda eta: family.deviances(y, eta), ETA) / 2
        np.testing.assert_allclose(family.working(y, ETA)[1], expected, rtol=1e-6, atol=1e-8)

    def test_the_observed_weight_is_the_fall_in_the_score(self, family, exact):
        family = family.exact() if exact else family
        expected = -derivative(lambda eta: family.working(self.y, eta)[1], ETA)
        np.testing.assert_allclose(family.observed_weights(self.y, ETA), expected, rtol=1e-6)
