import contextlib
import io
import json
import pickle
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stored_models import ENV, fitted, predictions, read, sealed, table, text_of

import glmkit as g

pytestmark = pytest.mark.usefixtures("quietly")
TEXTS = {
    path.stem: path.read_text() for path in (Path(__file__).parent / "format_1").glob("*.json")
}
names = st.sampled_from(sorted(TEXTS))
scalars = st.sampled_from(
    [
        None,
        True,
        False,
        -1,
        0,
        1,
        2,
        3,
        10**6,
        10**400,
        0.0,
        -2.5,
        1e300,
        "",
        "x",
        "NaN",
        "Inf",
        "y ~ g",
    ]
)
anything = st.recursive(
    scalars | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


def places_in(value):
    """Each container with one of its keys. Of a list, only the ends."""
    keys = value if isinstance(value, dict) else {0, len(value) - 1} if value else ()
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


def read_and_use(text):
    """Anything but a GlmkitError fails the test."""
    with contextlib.suppress(g.GlmkitError):
        m = read(text)
        assert isinstance(m, g.Model)
        assert repr(m)
        assert repr(g.summary(m))
        assert predictions(m, table()[:5])


@settings(max_examples=150, deadline=2000)
@given(names, st.data())
def test_damage_to_the_bytes_is_refused_or_changes_nothing(name, data):
    whole = TEXTS[name].encode()
    start = data.draw(st.integers(0, len(whole)))
    stop = start + data.draw(st.integers(0, 20) | st.just(len(whole)))
    harmed = whole[:start] + data.draw(st.binary(max_size=3) | st.just(b"7")) + whole[stop:]
    with contextlib.suppress(g.GlmkitError):
        assert text_of(g.read_model(io.BytesIO(harmed), ENV)) == text_of(read(TEXTS[name]))


@settings(max_examples=400, deadline=2000)
@given(names, st.data())
def test_any_edit_behind_a_good_checksum_gives_a_model_or_our_error(name, data):
    content = json.loads(TEXTS[name])
    places = list(places_in(content["model"]))
    container, key = places[data.draw(st.integers(0, len(places) - 1))]
    other, other_key = places[data.draw(st.integers(0, len(places) - 1))]
    if data.draw(st.booleans()):
        container[key] = data.draw(anything | st.just(json.loads(json.dumps(other[other_key]))))
    else:
        del container[key]
    read_and_use(sealed(content))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "damaged: it is cut short"),
        (TEXTS["glm"][:900], "damaged: it is cut short"),
        (TEXTS["glm"].replace('"iterations": ', '"iterations": 1'), "damaged: it has changed"),
        (TEXTS["glm"].replace('"format": 1', '"format": 3'), "newer format 3.*Upgrade"),
        (TEXTS["glm"].replace('"format": 1', '"format": "1"'), "damaged: .*format should be"),
        ('{"format": 1, "learner": {}}', "another program's JSON"),
        ("[1, 2]", "another program's JSON"),
        ("x,y\n1,2", "not JSON"),
        ("[" * 100_000, "not JSON"),
    ],
    ids=range(9),
)
def test_a_bad_file_says_what_is_wrong(text, words):
    with pytest.raises(g.GlmkitError, match=words):
        read(text)


def test_a_pickle_is_not_opened():
    with pytest.raises(g.GlmkitError, match=r"not a model file.*pickle\.load"):
        g.read_model(io.BytesIO(pickle.dumps(fitted("glm"))))


def test_spacing_the_order_of_keys_and_the_writer_may_change():
    content = json.loads(TEXTS["gam"]) | {"written_by": "0.0.1"}
    assert repr(read(json.dumps(content, indent=4, sort_keys=True))) == repr(read(TEXTS["gam"]))


def test_no_code_from_the_file_is_run(tmp_path):
    marker = tmp_path / "ran"
    for call in (f"open('{marker}', 'w')", f"np.save('{marker}', z)"):
        text = TEXTS["glm"].replace("log(z)", call.replace("'", '\\"'))
        with pytest.raises(g.GlmkitError, match="could not find function"):
            g.predict(read(sealed(json.loads(text))), table())
    assert not list(tmp_path.iterdir())
