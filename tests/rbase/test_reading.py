import io
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glmkit as g

FILES = Path(__file__).parents[1] / "conformance" / "data" / "files"
CLEAN = {"site": ["a", "b b", "None"], "dose": [0.5, 1.25, 2.0], "n": [3, 7, 12]}


@pytest.mark.parametrize(
    "text",
    [
        "site,dose,n\r\na,0.5,3\r\nb b,1.25,7\r\nNone,2,12\r\n\r\n",
        "\ufeffsite;dose;n\na;0,5;3\nb b;1,25;7\nNone;2;12",
        "site\tdose\tn\na\t0.5\t3\nb b\t1.25\t7\nNone\t2\t12",
        "sep=;\nsite;dose;n\na;0.5;3\nb b;1.25;7\nNone;2;12",
        "Trial 4,,\n,,\nsite,dose,n\na,0.5,3\nb b,1.25,7\nNone,2,12",
        "Trial 4\nExported, May\n\nsite,dose,n\na,0.5,3\nb b,1.25,7\nNone,2,12",
        "Trial, May\nsite;dose;n\na;0,5;3\nb b;1,25;7\nNone;2;12",
        "site,dose,n,\na,0.5,3,\nb b,1.25,7,\nNone,2,12,\n,,,\n,,,",
        "site,dose,n\na,0.5,3,\nb b,1.25,7,\nNone,2,12,",
        '"site", "dose","n"\n"a"," 0.5",3\n"b b",1.25 ,7\nNone,2e0,+12',
    ],
)
def test_an_ordinary_export_gives_the_clean_table(text, tmp_path):
    path = tmp_path / "trial.csv"
    path.write_bytes(text.encode())
    with path.open(encoding="utf-8") as opened:
        for d in (g.read_csv(path), g.read_csv(text=text), g.read_csv(opened)):
            assert d.to_dict("list") == CLEAN and list(d.index) == [1, 2, 3]


@pytest.mark.parametrize(
    ("text", "arguments", "words"),
    [
        ("a,b\n" + "1,2\n" * 7 + "1,2,3", {}, "line 9 did not have 2"),
        ("a,b\n1,2\n1,2,3\n4,5", {}, "line 3"),
        ('a,b\n1,"x\n2,y', {}, "line 2 is never closed"),
        ("a\nx,1\nx,2", {}, "duplicate 'row.names'.*line 3"),
        ("a,b\n1,2\nx,3", {"colClasses": "numeric"}, "'a'.*'x' in line 3"),
        ("a;b\n1.234;2\n5.678;3", {}, "dec="),
        ("a;b,c\n1;2,3\n4;5,6", {}, "sep="),
        ("a\n1,5\n2,5", {}, "read_csv2"),
        ("a\n1", {"na_values": "x"}, "na_strings"),
        ("a\n1", {"index_col": 0}, "row_names"),
        ("a\n1", {"header": 0}, "True or False"),
        ("a\n1", {"row_names": 0}, "from 1"),
        ("\n", {}, "no lines"),
    ],
)
def test_a_faulty_file_is_refused_by_its_cause(text, arguments, words):
    with pytest.raises(g.GlmkitError, match=words):
        g.read_csv(text=text, **arguments)


def test_text_in_another_encoding_names_the_argument():
    with pytest.raises(g.GlmkitError, match="fileEncoding"):
        g.read_csv2(FILES / "kaefer.csv")


@given(
    st.lists(
        st.tuples(st.text('ab ,;"#\n', min_size=1).map("x{}".format), st.integers(-99, 99)),
        min_size=1,
        max_size=5,
    )
)
@settings(max_examples=40)
def test_what_pandas_writes_is_read_back(rows):
    d = pd.DataFrame(rows, columns=["word", "n"])
    assert g.read_csv(io.StringIO(d.to_csv(index=False))).to_dict("list") == d.to_dict("list")


@given(st.lists(st.text("a1._ é%", max_size=3), min_size=1, max_size=6))
@settings(max_examples=40)
def test_mended_names_are_distinct_and_need_no_backticks(names):
    d = g.read_table(text=" ".join(["1"] * len(names)), col_names=names)
    assert d.columns.is_unique
    assert all(repr(g.formula(f"~ `{name}`")) == f"~{name}" for name in d.columns)


def test_r_files_say_which_reader_they_need():
    with pytest.raises(g.GlmkitError, match="Use load"):
        g.readRDS(FILES / "course.rda")
    with pytest.raises(g.GlmkitError, match="Use readRDS"):
        g.load(FILES / "clinic.rds")
    with pytest.raises(g.GlmkitError, match="not data saved by R"):
        g.readRDS(FILES / "nests.csv")


def test_frames_that_do_not_fit_together_are_refused():
    with pytest.raises(g.GlmkitError, match="a has 3, b has 2"):
        g.data_frame(a=[1, 2, 3], b=[1, 2])
    with pytest.raises(g.GlmkitError, match="'a', 'b'"):
        g.rbind(g.data_frame(a=1), g.data_frame(b=1))


def test_a_frame_can_be_grown_in_a_loop():
    grown = g.data_frame()
    for k in range(3):
        grown = g.rbind(grown, g.data_frame(k=k, f=g.factor([f"l{2 - k}"])))
    assert list(grown.index) == [1, 2, 3] and g.levels(grown["f"]) == ["l2", "l1", "l0"]


@pytest.mark.parametrize(
    "text",
    [
        "region,,\nnorth,a,unknown\nsouth,b,2",
        "dose,resp\nctl,low,none\nb,hi,2\nc,hi,3",
        "free text\ngood,fast,cheap\nslow,late,rude",
        "resp\nctl,none\nb,2\nc,3",
    ],
)
def test_a_line_that_could_be_a_title_or_a_header_is_left_to_the_user(text):
    with pytest.raises(g.GlmkitError, match="skip=0 or skip=1"):
        g.read_csv(text=text)
    assert len(g.read_csv(text=text, skip=1)) == text.count("\n") - 1


_CELLS = st.sampled_from(["a", "b c", "x;y", "", "NA", "1", "2.5", "<1", str(10**18 + 1)])


@given(
    st.integers(1, 4).flatmap(
        lambda k: st.lists(st.lists(_CELLS, min_size=k, max_size=k), min_size=2, max_size=5)
    )
)
@settings(max_examples=300)
def test_no_guess_costs_a_row_of_an_even_table(rows):
    rows = [["id", *["u", "v", "w"][: len(rows[0]) - 1]], *rows, ["z"] * len(rows[0])]
    lines = [",".join(row) for row in rows]
    d = g.read_csv(text="\n".join(lines))
    assert list(d.columns) == rows[0] and len(d) == len(list(filter(None, lines))) - 1


def test_long_ids_beside_a_decimal_stay_apart():
    d = g.read_csv(text=f"id\n{10**17}\n{10**17 + 1}\n1.5")
    assert d["id"].nunique() == 3
