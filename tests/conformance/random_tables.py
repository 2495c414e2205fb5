"""Compare seeded random tables and tests with live R.

python tests/conformance/random_tables.py 300
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
PER_FILE = 50


def both(values):
    """A vector as R and as Python write it."""
    text = ", ".join(repr(value) for value in np.asarray(values).tolist())
    return f"c({text})", f"[{text}]"


def step(r, python=None, mark="R>"):
    """The port is the R line with Python's names, unless it is given."""
    if python is None:
        python = r.replace("TRUE", "True").replace("FALSE", "False")
        for name in ("test", "table", "level", "equal", "trend", "data", "frame", "vars"):
            python = python.replace(f".{name}", f"_{name}")
    return f"{mark} {r}\n>>> {python}\n"


def assignment(name, values):
    r, python = both(values)
    return step(f"{name} <- {r}", f"{name} = {python}")


def options(rng):
    side = rng.choice(["two.sided", "less", "greater"])
    return f'alternative = "{side}", conf.level = {rng.choice([0.8, 0.95, 0.99])}'


def typed_table(rng, shape):
    counts = rng.poisson(rng.choice([2, 6, 40, 900]) * rng.uniform(0.3, 2, np.prod(shape))) + 1
    labels = {
        name: [str(rng.choice(["a", "mid", "rather long"])) + str(k) for k in range(size)]
        for name, size in zip(("A", "second", "C", "D"), shape, strict=False)
    }
    listed = ", ".join(f"{name} = {both(levels)[0]}" for name, levels in labels.items())
    r = f"t <- as.table(array({both(counts)[0]}, {both(shape)[0]}, list({listed}))); t"
    return counts, step(r, f"t = as_table(array({both(counts)[1]}, {list(shape)}, {labels})); t")


def two_ways(rng):
    shape = (2, 2) if rng.random() < 0.5 else tuple(rng.integers(2, 5, 2).tolist())
    counts, first = typed_table(rng, shape)
    correct, margin = rng.choice(["TRUE", "FALSE"]), rng.integers(1, 3)
    yield first
    yield from map(step, ["addmargins(t)", f"prop.table(t, {margin})", "summary(t)", "ftable(t)"])
    yield step(f"chisq.test(t, correct = {correct})")
    yield step("chisq.test(t)$stdres", "chisq_test(t).stdres", "R=")
    if shape == (2, 2) or counts.sum() < 100:
        call = f"fisher.test(t, {options(rng)})" if shape == (2, 2) else "fisher.test(t)"
        yield step(f"{call}$p.value", step(call).split(">>> ")[1].strip() + ".p_value", "R=")
    if shape[0] == shape[1]:
        yield step(f"mcnemar.test(t, correct = {correct})")
    if shape[1] == 2:
        yield step(f"prop.test(t, correct = {correct}, {options(rng)})")


def three_ways(rng):
    yield typed_table(rng, tuple(rng.integers(2, 4, rng.integers(3, 5)).tolist()))[1]
    yield from map(step, ["ftable(t)", "ftable(t, row.vars = 2)", "as.data.frame(t)", "summary(t)"])
    yield step("s <- margin.table(t, c(3, 1, 2)); s", "s = margin_table(t, [3, 1, 2]); s")
    yield step(f"mantelhaen.test(s, {options(rng)})")
    model = rng.choice(["~ A + second + C", "~ A * second + C", "~ C * (A + second)"])
    yield step(f"{{ m <- MASS::loglm({model}, t); c(m$lrt, m$pearson, m$df) }}",
               f'm = loglm("{model}", t); [m.lrt, m.pearson, m.df]', "R=")  # fmt: skip


def counts(rng):
    n = int(rng.choice([5, 23, 400, 100_003]))
    x, p = int(rng.binomial(n, rng.uniform())), round(rng.uniform(0.05, 0.95), 2)
    yield step(f"binom.test({x}, {n}, {p}, {options(rng)})")
    yield step(f"prop.test({x}, {n}, {p}, {options(rng)})")
    yield step(f"poisson.test({x}, {n}, {p}, {options(rng)})")
    yield assignment("events", rng.poisson(9, 2)) + assignment("years", rng.integers(40, 99, 2))
    yield step(f"poisson.test(events, years, {options(rng)})")
    yield assignment("hits", rng.integers(1, 20, 4)) + assignment("n", rng.integers(20, 50, 4))
    yield from map(step, ["prop.trend.test(hits, n)", "prop.test(hits, n)", "chisq.test(hits)"])
    for law, given in (("binom", f"{n}, {p}"), ("pois", n * p), ("nbinom", f"{n / 7}, {p}")):
        yield step(f"d{law}({x}, {given}, log = TRUE)", mark="R=")
        yield step(f"p{law}({x}, {given})", mark="R=")
        yield step(f"q{law}({round(rng.uniform(), 3)}, {given})", mark="R=")


def measurements(rng):
    n, scale = int(rng.integers(6, 40)), 10.0 ** rng.integers(-4, 7)
    for name in "xy":
        yield assignment(name, [float(f"{v:.4g}") for v in scale * rng.normal(1, 1, n)])
    yield assignment("g", rng.choice(["u", "V", "w w"], n))
    yield from map(step, ["summary(x)", "quantile(y)", f"t.test(x, {options(rng)})"])
    yield step(f"t.test(x, y, {rng.choice(['paired', 'var.equal'])} = TRUE, {options(rng)})")
    yield step("t.test(x, y)")
    yield step("d <- data.frame(x, y, g = factor(g), big = x > y); summary(d)",
               "d = data_frame(x, y, g=factor(g), big=np.array(x) > y); summary(d)")  # fmt: skip
    yield step("tapply(x, g, sd)", 'tapply(x, g, "sd")')
    yield step("aggregate(y ~ g + big, d, median)", 'aggregate("y ~ g + big", d, "median")')
    yield step("xtabs(~ g + big, d)", 'xtabs("~ g + big", d)')


def lesson(seed):
    kinds = (two_ways, two_ways, three_ways, counts, measurements)
    return kinds[seed % len(kinds)](np.random.default_rng(seed))


def compare(steps_of, count):
    with tempfile.TemporaryDirectory() as folder:
        for first in range(0, count, PER_FILE):
            seeds = range(first, min(first + PER_FILE, count))
            steps = (each for seed in seeds for each in steps_of(seed))
            path = Path(folder, f"from_{first}.txt")
            path.write_text("\n".join(steps))
            subprocess.run([sys.executable, HERE / "record.py", path], check=True)
        subprocess.run([sys.executable, HERE / "check.py", folder], check=False)


if __name__ == "__main__":
    compare(lesson, int(sys.argv[1]))
