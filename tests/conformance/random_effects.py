"""Compare the means and averages of seeded random models with live emmeans and marginaleffects.

python tests/conformance/random_effects.py 200
"""

import sys

import numpy as np
from random_tables import both, compare, step

FAMILIES = {
    "gaussian": lambda rng, eta: np.round(10 + 3 * eta + rng.normal(size=len(eta)), 2),
    "binomial": lambda rng, eta: rng.binomial(1, 1 / (1 + np.exp(-eta / 2))),
    'binomial("probit")': lambda rng, eta: rng.binomial(1, 1 / (1 + np.exp(-eta / 2))),
    "poisson": lambda rng, eta: rng.poisson(np.exp(1.5 + eta / 2)),
    "quasipoisson": lambda rng, eta: rng.poisson(np.exp(1.5 + eta / 2)),
    'Gamma("log")': lambda rng, eta: np.round(rng.gamma(5, np.exp(eta / 2)) + 0.1, 2),
}
FORMULAS = ("a + b + x", "a * b + x", "a * x + b + z", "a + b + log(x) + z", "a + x + I(x^2) + b")
METHODS = ("pairwise", "revpairwise", "eff", "poly")
NUMBERS = ("estimate", "conf.low", "conf.high")


def lesson(seed):
    rng, n = np.random.default_rng(seed), 150
    columns = {
        "a": rng.choice(["lo", "mid", "top", "x y"][: rng.integers(3, 5)], n),
        "b": rng.choice(["u", "v"], n),
        "x": np.round(rng.uniform(1, 9, n), 1),
        "z": rng.integers(0, 2, n),
    }
    family = list(FAMILIES)[seed % len(FAMILIES)]
    eta = (columns["a"] == "mid") - 0.7 * (columns["b"] == "v") + 0.2 * (columns["x"] - 5)
    columns["y"] = FAMILIES[family](rng, eta)
    r, python = (", ".join(f"{k} = {both(v)[j]}" for k, v in columns.items()) for j in (0, 1))
    yield step(f"d <- data.frame({r})", f"d = data_frame({python})")
    formula = f"y ~ {rng.choice(FORMULAS)}"
    yield step(f"m <- glm({formula}, {family}, d)", f'm = glm("{formula}", {family}, d)')
    specs, weights = (
        rng.choice(["~ a", "~ a | b", "~ a * b"]),
        rng.choice(["equal", "proportional", "cells"]),
    )
    options = f'type = "{rng.choice(["link", "response"])}", weights = "{weights}"'
    yield step(
        f"e <- emmeans::emmeans(m, {specs}, {options}); e",
        f'e = emmeans(m, "{specs}", {options}); e',
    )
    call = f'contrast(e, "{rng.choice(METHODS)}")'
    yield step(f"summary(emmeans::{call}, infer = TRUE)", f"summary({call}, infer=True)")
    yield step("pairs(emmeans::regrid(e))", "pairs(regrid(e))")
    yield step("emmeans::joint_tests(m)", "joint_tests(m)")
    comparison = rng.choice(["difference", "lnratioavg"])
    for call in (
        'avg_predictions(m, variables = "a")',
        f'avg_comparisons(m, comparison = "{comparison}")',
        'avg_slopes(m, variables = "x", by = "b")',
    ):
        exact = f'marginaleffects::{call[:-1]}, newdata = d, numderiv = "richardson")'
        r = f"as.data.frame({exact})[{both(NUMBERS)[0]}]"
        yield step(r, f"{call}.to_frame()[{both(NUMBERS)[1]}]", "R=")


if __name__ == "__main__":
    compare(lesson, int(sys.argv[1]))
