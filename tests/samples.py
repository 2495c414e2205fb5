"""Small tables and assertions that several test files share."""

import numpy as np
import pandas as pd
import pytest

import glmkit as g

trees, crabs = g.datasets.load("trees"), g.datasets.load("crabs")
births, wool = g.datasets.load("birthwt"), g.datasets.load("warpbreaks")


def counts(n=1000, seed=0):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.normal(5, 2, n))
    return pd.DataFrame({"x": x, "z": rng.normal(size=n), "y": rng.poisson(np.exp(-1 + 0.3 * x))})


def message(call):
    with pytest.raises(Exception) as raised:
        call()
    return str(raised.value)


def empty_cell():
    d = pd.DataFrame([(a, b) for a in "abc" for b in "pq"][:-1] * 20, columns=["g", "h"])
    return g.glm("y ~ g * h", g.poisson, d.assign(y=counts(100)["y"]))


def mixed_table():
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
    frame["batch"] = np.argsort(np.argsort(frame["count"] / mean + frame["size"] / mean)) // 10
    frame["grade"] = pd.qcut(frame["x"] + rng.logistic(size=n), 3, ["low", "mid", "top"])
    frame["visits"] = rng.poisson(2 * mean * rng.gamma(4, 1 / 4, n)) * (rng.random(n) > 0.35)
    frame["share"] = rng.beta(3 * mean, 8)
    frame["rank"] = pd.qcut(frame["x"] + rng.logistic(size=n), 4, ["i", "ii", "iii", "iv"])
    return frame
