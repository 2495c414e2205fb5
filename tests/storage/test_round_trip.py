import contextlib
import gzip
import inspect
import io
import json
import os
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stored_models import (
    CONSTANTS,
    ENV,
    FITS,
    answers,
    bits,
    fitted,
    predictions,
    read,
    table,
    text_of,
)

import glmkit as g

pytestmark = pytest.mark.usefixtures("quietly")
every_model = pytest.mark.parametrize("name", FITS)
FORMAT_1 = Path(__file__).parent / "format_1"
STORED = sorted(Path(__file__).parent.glob("format_*/*.json"))


def as_stored(name):
    """Thin plate splines move when they are first stored, by as much as test_leaks.py allows."""
    return read(text_of(fitted(name))) if name == "gam" else fitted(name)


def test_a_gam_keeps_all_but_the_last_digits_of_its_predictions():
    m, new = fitted("gam"), table()
    skipped = len(predictions(m, new))
    pairs = list(zip(answers(as_stored("gam"), new), answers(m, new), strict=True))
    assert all(bits(ours) == bits(theirs) for ours, theirs in pairs[skipped:])
    before, after = (g.predict(fit, new, se_fit=True) for fit in (m, as_stored("gam")))
    assert (abs(after.fit - before.fit) <= 0.01 * before.se_fit).all()


def test_a_gam_of_an_old_file_loses_its_data_when_it_is_written_again():
    old = g.read_model(FORMAT_1 / "gam.json")
    assert holds((FORMAT_1 / "gam.json").read_text(), table()["x"]) > 30
    assert holds(text_of(old), table()["x"]) <= 2


@every_model
def test_a_model_that_was_read_answers_the_same_to_the_last_bit(name):
    m, new = as_stored(name), table().iloc[3:40]
    for ours, theirs in zip(answers(read(text_of(m)), new), answers(m, new), strict=True):
        assert bits(ours) == bits(theirs)


@every_model
def test_writing_what_was_read_gives_the_same_file(name):
    text = text_of(fitted(name))
    assert text_of(read(text)) == text
    assert repr(g.summary(pickle.loads(pickle.dumps(read(text))))) == repr(g.summary(read(text)))


def test_every_kind_of_model_has_a_fixture():
    kinds = {type(g.read_model(path, ENV)) for path in STORED}
    exported = {
        x
        for x in (getattr(g, name) for name in dir(g))
        if isinstance(x, type) and issubclass(x, g.Model)
    }
    assert kinds == exported - {g.Model}


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_file_of_any_format_opens_and_predicts_as_a_new_fit_does(path):
    """These files are never written again. Every release must read them."""
    old, d = g.read_model(path, ENV), table()
    data = d[["visits", "x", "g"]] if path.stem == "tweedie" else d
    for new in (fitted(path.stem), g.update(old, data=data, env=ENV | CONSTANTS)):
        assert old.parameters.names == new.parameters.names
        assert bool(old.robust) == bool(new.robust)
        assert g.regression_table(old).fit["AIC"].size == 1
        assert g.summary(old).to_frame().shape == g.summary(new).to_frame().shape
        found, expected = ([*predictions(m, d), m.parameters.values][0] for m in (old, new))
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-6)


def test_another_process_predicts_the_same(tmp_path):
    for name in FITS:
        fitted(name).save(tmp_path / name)
    program = (
        "import sys, glmkit as g; from stored_models import *; from pathlib import Path\n"
        "read = [g.read_model(Path(sys.argv[1], name), ENV) for name in FITS]\n"
        "print(json.dumps([list(map(bits, predictions(m, table()))) for m in read]))"
    )
    here = Path(__file__).parent
    paths = os.pathsep.join(map(str, [here, here.parent, here.parent.parent]))
    command = [sys.executable, "-W", "ignore", "-c", program, tmp_path]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": paths})
    expected = [[list(bits(x)) for x in predictions(as_stored(name), table())] for name in FITS]
    assert json.loads(output) == expected


@every_model
def test_the_file_is_strict_json_and_names_nothing_of_ours(name):
    text = text_of(fitted(name))
    assert json.loads(text, parse_constant=pytest.fail)["format"] == 2
    assert not re.search(r"glmkit\.|__|nmatrix|IrlsModel|TwoPart|NegBin|DesignInfo", text)


def holds(text, values):
    """How many of some numbers are in a file."""
    stored = np.array(re.findall(r"-?\d+\.\d+(?:e[-+]\d+)?", text), dtype=float)
    return int(np.isin(values, stored).sum())


def test_no_row_is_stored():
    d = table().set_axis([f"patient {j}" for j in range(60)]).assign(secret="diagnosis")
    d["who"] = [f"name {j}" for j in range(60)]
    d.loc[d.index[0], ["g", "size"]] = "left out", np.nan
    beside, weights = np.sqrt(d["t"].to_numpy()), d["z"].to_numpy() / 7
    formula = "size ~ poly(x, 3) + g + halved(z) + beside + I(who == 'x') + I(n - mean(t))"
    m = g.lm(formula, d, weights=weights, na_action=g.na_exclude, env=ENV | {"beside": beside})
    text = text_of(m)
    assert not re.search("patient|secret|diagnosis|name \\d|left out", text)
    assert holds(text, np.concatenate([d["x"], d["z"], d["t"], d["size"], weights])) == 0
    assert holds(text, beside) == 1  # its median
    new = d.iloc[1:4].assign(beside=beside[1:4])
    assert g.predict(read(text), new).equals(g.predict(m, new))
    with pytest.raises(g.GlmkitError, match="'beside' not found: newdata has no such column"):
        g.predict(read(text), d.iloc[1:4])
    with pytest.raises(g.GlmkitError, match=r"'weights' was given as a vector.*Pass weights="):
        g.update(read(text), data=d)
    assert g.update(read(text), data=d, weights=weights).deviance == m.deviance


@pytest.mark.parametrize(
    ("formula", "rows"),
    [
        ("size[y == 1] ~ x[y == 1]", None),
        ("c(size, z) ~ c(x, t)", None),
        ("size ~ rep(x, 2)[1:60]", None),
        ("count ~ z:series", slice(10, 30)),
        ("count ~ x[n]", slice(10, 30)),
        ("count ~ I(n - mean(x))", slice(10, 30)),
    ],
)
def test_data_from_beside_the_table_is_not_stored(formula, rows):
    d = table()
    env = {name: d[name].to_numpy() for name in ("size", "x", "y", "z", "t")} | {"series": d["x"]}
    data = None if rows is None else d[["count", "z", "n"]][rows]
    text = text_of(g.lm(formula, data, env=env))
    assert holds(text, d[["size", "x", "z", "t"]].to_numpy().ravel()) <= 1  # a median


def test_the_file_does_not_grow_with_the_rows():
    many = pd.concat([table()] * 100, ignore_index=True)
    assert len(text_of(FITS["transforms"](many))) < 1.1 * len(text_of(fitted("transforms")))


def test_a_summary_that_would_list_each_residual_omits_them():
    m = g.lm("size ~ x", table().iloc[:6])
    text = text_of(m)
    assert holds(text, m.residuals) == 0
    before, after = repr(g.summary(m)), repr(g.summary(read(text)))
    assert "Residuals:\n(they were not stored with the model)\n" in after
    assert after.partition("Coefficients")[2] == before.partition("Coefficients")[2]


@every_model
def test_whatever_needs_rows_names_update(name):
    m = read(text_of(fitted(name)))
    predicting = () if name == "clogit" else (g.fitted, g.predict)
    for function in (*predicting, g.model_matrix, lambda m: m.data, g.model_frame):
        with pytest.raises(g.GlmkitError, match=re.escape("update(m, data=d)")):
            function(m)


@pytest.mark.parametrize("name", ["glm", "separated", "lm", "polr", "hurdle", "gam", "lmer"])
def test_no_function_gives_a_read_model_another_answer(name):
    """Each public function of one model answers as before, or refuses."""
    m, stored = fitted(name), read(text_of(fitted(name)))
    compared = 0
    for function in (getattr(g, name) for name in g.__all__):
        first = (
            list(inspect.signature(function).parameters.values())[:2]
            if inspect.isfunction(function)
            else []
        )
        if (
            not first
            or first[0].name != "model"
            or any(x.default is x.empty and x.kind is x.POSITIONAL_OR_KEYWORD for x in first[1:])
        ):
            continue
        with contextlib.suppress(g.GlmkitError):
            found = function(stored)
            as_stored = {"method": "wald"} if function in (g.odds_ratios, g.rate_ratios) else {}
            assert repr(found) == repr(function(m, **as_stored)), function
            compared += 1
    assert compared > 8


def test_functions_and_links_must_be_given_again():
    text = text_of(fitted("constants"))
    for name in ENV:
        with pytest.raises(g.GlmkitError, match=re.escape(f"read_model(path, env={{{name!r}: ")):
            g.read_model(io.StringIO(text), {k: v for k, v in ENV.items() if k != name})
    with pytest.raises(g.GlmkitError, match="must be a function"):
        g.read_model(io.StringIO(text), ENV | {"halved": 2})


def test_a_function_that_looks_across_rows_stays_refused():
    env = {"centred": lambda x: x - x.mean()}
    text = text_of(g.lm("size ~ centred(x)", table(), env=env))
    with pytest.raises(g.GlmkitError, match="looks across rows"):
        g.predict(g.read_model(io.StringIO(text), env), {"x": [1, 2]})


def test_text_may_come_back_as_a_categorical_in_another_order():
    d = table()
    m = g.lm("size ~ as.numeric(as.factor(g)) + h + I(h == 'u'):x", d)
    new = d.assign(g=pd.Categorical(d["g"], ["c", "b", "a"]), h=pd.Categorical(d["h"], ["v", "u"]))
    assert g.predict(read(text_of(m)), new).equals(g.predict(m, d))


def test_many_levels_and_many_rows_keep_their_last_bits():
    d = pd.concat([table()] * 40, ignore_index=True)
    d["level"] = (np.arange(len(d)) * 7 % 101).astype(str)
    d["level"] = "l" + d["level"]
    m = g.glm("count ~ level + x * g", g.poisson, d)
    stored = read(text_of(m))
    assert list(map(bits, predictions(stored, d))) == list(map(bits, predictions(m, d)))


def test_a_model_of_partitions_is_written_and_scores_partitions():
    dd = pytest.importorskip("dask.dataframe")
    d = table()
    lazy = dd.from_pandas(d, 3)
    m = g.lm("size ~ scale(x) + factor(w) + interaction(g, h) + I(z - mean(z))", lazy)
    stored = read(text_of(m))
    assert repr(g.summary(stored)) == repr(g.summary(m))
    assert list(map(bits, predictions(stored, d[:5]))) == list(map(bits, predictions(m, d[:5])))
    np.testing.assert_allclose(g.predict(stored, lazy).compute(), g.predict(m, d))


_TERMS = ["x", "g", "x:h", "poly(z, 2)", "ns(t, 2)", "factor(w)", "scale(n)", "grade", "0", "g:h"]
_RESPONSES = [("y", g.binomial("cloglog")), ("count", g.poisson), ("size", g.Gamma("log"))]


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from(_TERMS), min_size=1, max_size=4),
    st.sampled_from(_RESPONSES),
    st.integers(14, 60),
)
def test_any_glm_comes_back_whole(terms, response, rows):
    d = table()[:rows]
    m = g.glm(f"{response[0]} ~ {' + '.join(terms)}", response[1], d)
    stored = read(text_of(m))
    assert repr(g.summary(stored)) == repr(g.summary(m))
    assert list(map(bits, predictions(stored, d))) == list(map(bits, predictions(m, d)))


def test_open_files_of_text_and_of_bytes(tmp_path):
    m = g.lm("größe ~ x", table().rename(columns={"size": "größe"}))
    for opener, mode in ((open, ""), (open, "b"), (gzip.open, "b"), (gzip.open, "t")):
        with opener(tmp_path / "m", "w" + mode) as file:
            g.write_model(m, file)
        with opener(tmp_path / "m", "r" + mode) as file:
            assert repr(g.read_model(file)) == repr(m)


def test_a_write_that_fails_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "m.json"
    path.write_text("old")
    with pytest.raises(g.GlmkitError, match="A fitted model is needed for write_model"):
        g.write_model(g.summary(fitted("glm")), path)

    def full(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        fitted("glm").save(path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="permissions and links")
def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    path, link = tmp_path / "m.json", tmp_path / "latest.json"
    path.touch(0o600)
    link.symlink_to(path)
    fitted("glm").save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert repr(g.read_model(path)) == repr(fitted("glm"))


def test_threads_that_write_one_path_leave_a_whole_file(tmp_path):
    models = [fitted(name) for name in FITS]

    def write_and_read(m):
        m.save(tmp_path / "m.json")
        return repr(g.read_model(tmp_path / "m.json", ENV))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, models)) <= set(map(repr, models))


@pytest.mark.skipif(os.name != "posix", reason="named pipes")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(pipe.read_text)
        fitted("glm").save(pipe)
    assert received.result() == text_of(fitted("glm"))
    assert pipe.is_fifo()
