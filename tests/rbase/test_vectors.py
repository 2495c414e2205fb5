"""Binding columns."""

from samples import wool

import glmkit as g


def test_cbind_keeps_a_factor():
    joined = g.cbind(wool, p=g.fitted(g.glm("breaks ~ tension", g.poisson, wool)))
    assert g.glm("breaks ~ tension", g.poisson, joined).rank == 3
