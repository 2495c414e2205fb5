"""Time awkward but ordinary jobs, each as a multiple of the plain job beside it."""

import time
import tracemalloc
import warnings

import numpy as np
import pandas as pd
from workloads import counts

import glmkit as g


def best_time(job):
    times = []
    while len(times) < 3 or sum(times) < 1:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(title, plain, **awkward):
    base = best_time(plain)
    print(f"{title:44} {base:8.4f} s")
    for name, job in awkward.items():
        seconds = best_time(job)
        print(f"  {name.replace('_', ' '):42} {seconds:8.4f} s {seconds / base:5.1f} x", flush=True)


def emptied(frame, levels):
    return frame.assign(y=frame["y"].mask(frame["f0"].cat.codes.isin(levels), 0))


def fits():
    frame, formula = counts((400,), 2)(100_000)
    frame["year"] = np.random.default_rng(0).integers(1990, 2021, len(frame))
    model = g.glm(formula, g.poisson, frame)
    aliased, row = g.update(model, ". ~ . + I(2 * x0)"), frame.head(1)

    def fit(data, more=""):
        return lambda: g.glm(formula + more, g.poisson, data)

    compare(
        "fit: 100,000 rows, 400 levels",
        fit(frame),
        with_30_empty_levels=fit(emptied(frame, range(5, 305, 10))),
        with_the_baseline_among_them=fit(emptied(frame, range(0, 300, 10))),
        with_a_raw_cubic_in_the_year=fit(frame, " + year + I(year^2) + I(year^3)"),
        marginal_effects=lambda: g.marginal_effects(model),
    )
    compare(
        "predict: one row",
        lambda: g.predict(model, row),
        with_an_aliased_column=lambda: g.predict(aliased, row),
    )


def profiles():
    frame, formula = counts((30,), 1)(5000)
    plain, three, baseline = (
        g.glm(formula, g.poisson, emptied(frame, levels))
        for levels in ([], [5, 15, 25], [0, 5, 15])
    )
    compare(
        "confint: 5,000 rows, 30 levels",
        lambda: g.confint(plain),
        with_3_separated_levels=lambda: g.confint(three),
        with_the_baseline_among_them=lambda: g.confint(baseline),
    )


def clusters():
    frame, formula = counts((500,), 2)(100_000)
    model = g.glm(formula, g.poisson, frame.assign(id=np.arange(len(frame)) % 33_000))
    seconds = best_time(lambda: g.vcovCL(model, "~ id"))
    tracemalloc.start()
    g.vcovCL(model, "~ id")
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"{'vcovCL: 33,000 clusters, 500 levels':44} {seconds:8.4f} s {megabytes:5.0f} MB")


def averages():
    frame, formula = counts((8, 4), 3)(1_000_000)
    model = g.glm(formula, g.poisson, frame)
    compare(
        "fit: 1,000,000 rows, 2 factors, 3 numbers",
        lambda: g.glm(formula, g.poisson, frame),
        avg_predictions=lambda: g.avg_predictions(model, "f0"),
        avg_comparisons=lambda: g.avg_comparisons(model),
        avg_slopes=lambda: g.avg_slopes(model),
    )


def tables():
    rng = np.random.default_rng(0)
    a, b = pd.Series(rng.integers(0, 9, 10**7)), pd.Series(rng.choice([*"uvwxy"], 10**7))
    compare("pd.crosstab: 10,000,000 rows", lambda: pd.crosstab(a, b), table=lambda: g.table(a, b))


def draws():
    n = 10**6
    compare(
        "runif: 1,000,000 draws",
        lambda: g.runif(n),
        rnorm=lambda: g.rnorm(n),
        rgamma=lambda: g.rgamma(n, 2),
        rbinom=lambda: g.rbinom(n, 500, 0.3),
        rnbinom=lambda: g.rnbinom(n, 2, mu=30),
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", g.SeparationWarning)
    fits()
    profiles()
    clusters()
    averages()
    tables()
    draws()
