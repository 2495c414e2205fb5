"""A formula's names are resolved as Python would resolve them at that line."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from samples import trees

import glmkit as g

k = 1


def test_a_formula_in_a_closure_never_takes_the_global():
    k = 2

    def slope(d):
        return g.coef(g.lm("Volume ~ I(Girth^k)", d)).iloc[1]

    assert slope(trees) == g.coef(g.lm(f"Volume ~ I(Girth^{k})", trees)).iloc[1]


def power_fitted(model):
    return float(np.log(model.model.iloc[0, 1]) / np.log(trees["Girth"].iloc[0]))


def test_the_enclosing_variable_is_found_while_its_function_runs():
    k = 3

    def inner():
        return (lambda: g.lm("Volume ~ I(Girth^k)", trees))()

    models = [
        inner(),
        *(g.lm("Volume ~ I(Girth^k)", d) for d in [trees]),
        *[[g.lm("Volume ~ I(Girth^k)", d) for d in [trees]] for _ in "a"][0],
        trees.pipe(lambda d: g.lm("Volume ~ I(Girth^k)", d)),
    ]
    assert [power_fitted(model) for model in models] == pytest.approx([k] * 4)


def closure(k):
    return lambda: g.lm("Volume ~ I(Girth^k)", trees)


def closure_without_k():
    return lambda: g.lm("Volume ~ I(Girth^k)", trees)


def in_a_thread(k):
    with ThreadPoolExecutor() as pool:
        return pool.submit(lambda: g.lm("Volume ~ I(Girth^k)", trees)).result()


def handed_on(k, earlier=None):
    return earlier() if earlier else lambda: g.lm("Volume ~ I(Girth^k)", trees)


@pytest.mark.parametrize(
    "fit", [lambda: closure(2)(), lambda: in_a_thread(2), lambda: handed_on(3, handed_on(2))]
)
def test_a_variable_out_of_reach_is_refused(fit):
    with pytest.raises(g.GlmkitError, match='env={"k": k}'):
        fit()


def test_a_global_that_nothing_hides_is_found():
    assert power_fitted(closure_without_k()()) == pytest.approx(1)


def test_a_callers_local_is_not_an_enclosing_variable():
    k = 5
    assert power_fitted(closure_without_k()()) != k
