import warnings

import matplotlib.pyplot as plt
import pytest
from hypothesis import settings
from samples import mixed_table

import glmkit
from glmkit.graphics import dev_off

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
plt.switch_backend("agg")


def pytest_addoption(parser):
    parser.addoption("--renew", action="store_true", help="rewrite the manual's example output")


@pytest.fixture(autouse=True)
def fresh_options_and_figures():
    with glmkit.options(glmkit.options()):
        yield
    plt.close("all")
    dev_off()


@pytest.fixture
def crabs():
    return glmkit.datasets.load("crabs")


@pytest.fixture
def mixed():
    return mixed_table()


@pytest.fixture
def quietly():
    with warnings.catch_warnings(action="ignore", category=glmkit.GlmkitWarning):
        yield
