"""The products of a design held as codes are those of its matrix."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glmkit as g
from glmkit.base.merging import merge
from glmkit.data.memory import RowsInMemory
from glmkit.data.source import Source
from glmkit.engine.block import QuadraticForm
from glmkit.formulas import design

TERMS = st.sampled_from(["a + x", "a * b + z", "0 + a:x + b", "a * x + b * z", "C(a, sum) + b:x:z"])


def coded_block(seed, terms):
    rng, n = np.random.default_rng(seed), 80
    data = {"a": rng.choice(list("pqrst"), n), "b": rng.choice(list("uvw"), n)}
    data |= {"x": rng.normal(5, 1, n), "z": rng.normal(size=n)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(design, "_COMPACT_FROM", 0)
        block = RowsInMemory(Source.of(f"~ {terms}", data)).block
    assert block.layout.groups
    return block, g.model_matrix(f"~ {terms}", data).to_numpy(), rng


@given(st.integers(0, 999), TERMS, st.integers(5, 80))
def test_the_gram_adds_up_over_blocks_under_weights_of_either_sign(seed, terms, size):
    block, x, rng = coded_block(seed, terms)
    w = rng.normal(size=len(x))
    parts = (block[rows].gram(w[rows], False) for rows in block.slices(size))
    np.testing.assert_allclose(block.layout.gram(reduce(merge, parts)), x.T * w @ x, atol=1e-10)


@given(st.integers(0, 999), TERMS)
def test_products_with_matrices_on_either_side(seed, terms):
    block, x, rng = coded_block(seed, terms)
    x = x - block.layout.centre
    directions, columns = rng.normal(size=(x.shape[1], 3)), rng.normal(size=(len(x), 2))
    np.testing.assert_allclose(block.images(directions, True), x @ directions, atol=1e-10)
    np.testing.assert_allclose(
        block.layout.score(block.cross(columns, True)), x.T @ columns, atol=1e-10
    )
    np.testing.assert_allclose(block.sparse_matrix(True).toarray(), x, atol=1e-12)
    form = QuadraticForm(block.layout, directions, True)
    np.testing.assert_allclose(form(block), ((x @ directions) ** 2).sum(axis=1), atol=1e-9)
