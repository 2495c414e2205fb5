"""Files that R wrote, with what R says that they hold. saved/make.R makes both."""

import contextlib
import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glmkit as g

SAVED = Path(__file__).parent / "saved"
VECTORS = json.loads((SAVED / "vectors.json").read_text(encoding="utf-8"))
COEFFICIENTS = json.loads((SAVED / "contrasts.json").read_text())


def told(values):
    column = pd.Series(values)
    if column.dtype.kind == "M":
        texts = [str(x)[:19].removesuffix(" 00:00:00") for x in column]
    elif column.dtype.kind == "f":
        texts = [f"{x:.15g}".replace("inf", "Inf") for x in column]
    else:
        texts = [str(x).upper() if column.dtype.kind == "b" else str(x) for x in column]
    return [None if gap else text for text, gap in zip(texts, column.isna(), strict=True)]


@pytest.mark.parametrize("path", sorted(SAVED.glob("vectors*.rd?")), ids=lambda path: path.name)
def test_every_vector_holds_what_it_holds_in_r(path):
    found = g.load(path) if path.suffix == ".rda" else g.readRDS(path)
    assert {name: told(values) for name, values in found.items()} == VECTORS


@pytest.mark.parametrize("path", sorted(SAVED.glob("refused_*")), ids=lambda path: path.stem)
def test_what_cannot_be_read_as_stored_is_refused_by_its_cause(path):
    with pytest.raises(g.GlmkitError, match="class|type|a list|too many") as refusal:
        g.readRDS(path)
    assert "damaged" not in str(refusal.value)


@pytest.mark.parametrize("name", ["data_table", "grouped"])
def test_other_packages_frames_are_plain_frames(name):
    assert g.readRDS(SAVED / f"{name}.rds").to_dict("list") == {"g": ["a", "b"], "n": [2, 1]}


@pytest.mark.parametrize("factor", COEFFICIENTS)
def test_saved_contrasts_give_rs_coefficients(factor):
    d = g.readRDS(SAVED / "contrasts.rds")
    assert list(d.index) == [6, 5, 4, 3, 2, 1]
    for data in (d, d.sort_values("y").assign(z=1), pickle.loads(pickle.dumps(d))):
        m = g.lm(f"y ~ {factor}", data)
        assert g.coef(m).to_dict() == pytest.approx(COEFFICIENTS[factor])
        assert np.allclose(g.predict(m, d), g.fitted(m)[d.index])


def test_saved_contrasts_give_way_as_in_r():
    d = g.readRDS(SAVED / "contrasts.rds")
    assert np.asarray(g.contrasts(d["sum"])).tolist() == [[1, 0], [0, 1], [-1, -1]]
    assert g.coef(g.lm("y ~ sum", d, contrasts={"sum": "contr.treatment"})).index[1] == "sumb"
    assert g.coef(g.lm("y ~ sum", d.assign(sum=g.relevel(d["sum"], "b")))).index[1] == "suma"
    assert g.coef(g.lm("y ~ factor(sum)", d)).index[1] == "factor(sum)b"
    with pytest.warns(g.GlmkitWarning, match="contrasts dropped from factor sum"):
        g.lm("y ~ sum", d, subset='sum != "c"')


@pytest.mark.parametrize("name", ["bare.rds", "bare_text.rds", "contrasts.rds"])
def test_a_file_that_is_cut_short_anywhere_is_refused(name):
    content = (SAVED / name).read_bytes()
    assert len(g.readRDS(io.BytesIO(content))) > 1
    for length in range(len(content)):
        with pytest.raises(g.GlmkitError):
            g.readRDS(io.BytesIO(content[:length]))


@given(st.data())
@settings(max_examples=100)
def test_a_changed_byte_gives_no_other_error(data):
    content = bytearray((SAVED / "vectors.rds").read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    with contextlib.suppress(g.GlmkitError):
        assert len(g.readRDS(io.BytesIO(content))) == len(VECTORS)
