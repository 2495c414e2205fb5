import doctest
import inspect

import pytest

import glmkit

OBJECTS = {name: getattr(glmkit, name) for name in glmkit.__all__}
OBJECTS |= {f"datasets.{name}": getattr(glmkit.datasets, name) for name in glmkit.datasets.__all__}


@pytest.mark.parametrize("name", [name for name, item in OBJECTS.items() if callable(item)])
def test_every_public_function_has_an_example_that_runs(name):
    names = {name: getattr(glmkit, name) for name in glmkit.__all__}
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(OBJECTS[name]), names, name, None, 0)
    results = doctest.DocTestRunner(
        optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    ).run(test)
    assert results.attempted and not results.failed
