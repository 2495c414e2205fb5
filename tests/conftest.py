import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import glmkit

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


@pytest.fixture
def crabs():
    return glmkit.datasets.load("crabs")


@pytest.fixture
def mixed():
    """Sixty rows with a variable of each kind, and a response for each family."""
    rng, n = np.random.default_rng(7), 60
    frame = pd.DataFrame(
        {"x": rng.normal(size=n), "z": rng.uniform(1, 5, n), "t": rng.uniform(1, 2, n)}
    )
    frame["g"] = np.resize(["a", "b", "c"], n)
    frame["h"] = rng.choice(["u", "v"], n)
    frame["w"] = rng.integers(1, 4, n)
    frame["n"] = rng.integers(4, 12, n)
    mean = np.exp(1 + 0.4 * frame["x"])
    frame["count"] = rng.poisson(mean * rng.gamma(3, 1 / 3, n))
    frame["size"] = mean * rng.gamma(20, 1 / 20, n)
    frame["y"] = rng.binomial(1, 1 / (1 + np.exp(-frame["x"])))
    frame["hit"] = rng.binomial(frame["n"], 1 / (1 + np.exp(-0.5 * frame["x"])))
    return frame


@pytest.fixture
def quietly():
    with warnings.catch_warnings(action="ignore", category=glmkit.GlmkitWarning):
        yield
