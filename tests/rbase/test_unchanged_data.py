"""Data that change on the way in: text files, R's files, column types and labels."""

import base64
import io
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

import glmkit as gk

# What R 4.5's saveRDS() wrote.
FILES = {
    # data.frame(dose = 3:1, y = c(5, 6, 9))
    "three to one": (
        "H4sIAAAAAAAAA4vgYmBgYGZgYWVmYGYFMhlYQ0PcdC2AYsJADhMQv4PSjAwsDJxAmi85P7cgMbkkPjOvpDi1EE2W"
        "JSmxOBUqxgsWh9D/QDpBVjlwMIABjN7/gQEGEGpEoGokoLQSTAkLsl2seYm5qcVAhgDYQqgDUvKBDoCwGSvRdSTn"
        "JBbDdMAEuVISSxL10oqAhqEp5yzKL9eDWQLyBVMDkPj///9fkGsBTPC2UDsBAAA="
    ),
    # 2020:2011
    "years down": (
        "H4sIAAAAAAAAA4vgYmBgYGZgYWVmYGYFMhlYQ0PcdC2AjHdAzATEjAwsDJxAmi85P7cgMbkkPjOvpDi1EE2WJSmx"
        "OBUqxgsWh9D/QDpBVjioMICBw/wJYHr/BwYY+AcA5XvIJYUAAAA="
    ),
    # data.frame(g = as.character(c(1, 2, NA)))
    "text with a gap": (
        "H4sIAAAAAAAAA4vgYmBgYGZgYWVmYGYFMhlYQ0PcdC2AYsJADiMQvwNiJjCbhYETSPOnpKalFhWlpsQXlxRl5qWj"
        "SbMkJRanQsV4oUYIAPE/qBgfyD77Dwxg4AChGOrBfPZFSHoYIHpYkM1mzUvMTS2GGggTZExHU8VZlF+uB1MJMo6p"
        "AUj8////L7pxyTmJxejGcaUkliTqpRUB9YNcAAAC3eg0IAEAAA=="
    ),
    # data.frame(id = as.character(c(99999L, 100000L)))
    "text of integers": (
        "H4sIAAAAAAAAA4vgYmBgYGZgYWVmYGYFMhlYQ0PcdC2AYsJADiMQvwNiJjCbhYETSPOnpKalFhWlpsQXlxRl5qWj"
        "SbMkJRanQsV4oUYIAPE/JDEmBsa2+UC8AEkNA0QNC7JZrHmJuanFUANggkyZKWjKOIvyy/VgSsHmNwCJ////Y5iX"
        "nJNYjG4eV0piSaJeWhFQP8gJABJ6RqYRAQAA"
    ),
    # y = 1:5, x = haven::labelled_spss(c(1, 2, -99, 4, 6), c(Refused = -99), na_values = -99)
    "declared missing": (
        "H4sIAAAAAAAAA32PwQ6CMAyGCwwVEg2JHnwJOXvTkw9gNPFGpox4mGAYoN58NB7Ju4nYwRaFGEm2lr/f33Y7FwAs"
        "ILYFlo0p2NvNajZHbYw/Jp6RFBcPqL8lqDhQ0VNxogpg/eTLXdnmp5oncoYBBByMPU73jAscLLsY2tWh7JieGELg"
        "fYn9NYtywUJMXx3eiWlQUJ7Xnr+ND5wK3ZgocXykBYuDejPOwkCcEWlKo3ZJqW5xyFIRyFs/K0zyPWef1cxKDTEV"
        "Ydx0cu0unyYXXz94KC13vKqqejYg0a20wQ1pRv0oRYsc+AZzS+mg4QEAAA=="
    ),
    # y = c(1, 2, 4), g = factor(0:2), with contrasts(d$g) <- contr.sum(3)
    "sum contrasts": (
        "H4sIAAAAAAAAA6VQzYrCMBCeNqmo4Cr4HHr2piefwAVvS2zTItQWkqB48818I9kX2I2TdLJrczWQzN83M1++/RgA"
        "GPCMAcvQhexzt12sMDfHIMX74QDrb/BnA2Rn5ACb+AEACeHR56mPOYzQDmp5lrVG70GIUJkWspRKyeJLG3VsqqjM"
        "D0JLyk1ogVv7+5JjxCKJcNDhekSyvBZa05A/dqXITasi6ChvG6OENghPnQCDIEA49ygO9f98byArjieiRxo524MM"
        "EdKIk3QMg/akWGo7y+x7crzevjRh8cw3dsnkGpwqlke1l2Vo8X+64WOt/emA3EYqjwthxLJU2OK2PwEjcir9dQIA"
        "AA=="
    ),
    # data.frame(x = lubridate::hms(c("01:02:03", "04:05:06")))
    "periods": (
        "H4sIAAAAAAAAA4vgYmBgYGZgYWVmYGYFMhlYQ0PcdC2AYsJADiMDIzMfkGZy4GAAAwcJBihgYQLLszBwgjiVqYlF"
        "QBqslgEDoKhlzc3PK8kgUjFzSmIlkUpZMvJL4W6w/wB1rwBWtWy5mXmlJakw1Q5QNQ4i2F2cnJNYXAxUJ4BsREBq"
        "UWZ+CppS9oLE5OzEdJDJyIo5c0qTijJTEsFW/oNgVCvyEnNTi9F0MVZAVLH9R5PgApqUqJdWBNSDZg5nUX65Hsws"
        "XpDfGoDE////wZYCAL8ZIKPtAQAA"
    ),
    # the byte 0x80 and " 5", marked as latin1
    "euro": ("H4sIAAAAAAAAA4vgYmBgYGZgYWVmYGYFMhlYQ0PcdC2ADAEgZmRgcOAEKWhQMAUAf6548ioAAAA="),
}


def saved(name):
    return gk.readRDS(io.BytesIO(base64.b64decode(FILES[name])))


def sites():
    rng = np.random.default_rng(0)
    site, x = np.arange(200) % 10, rng.normal(size=200)
    y = x + rng.normal(size=10)[site] + rng.normal(size=200)
    return pd.DataFrame({"site": [f"site{i}" for i in site], "x": x, "y": y})


# R's files


def test_descending_column_of_an_r_file_keeps_its_values():
    """R stores 3:1 as a start and a step, and it reads back as 3, 2, 1."""
    assert saved("three to one")["dose"].tolist() == [3, 2, 1]


def test_descending_vector_of_an_r_file_keeps_its_length():
    """2020:2011 has ten years."""
    assert saved("years down").tolist() == list(range(2020, 2010, -1))


def test_text_made_from_numbers_keeps_its_gaps():
    """as.character(NA) is missing, and no level."""
    assert saved("text with a gap")["g"].isna().tolist() == [False, False, True]


def test_text_made_from_integers_is_written_out():
    """The label is the one that the saved frame had in R."""
    assert saved("text of integers")["id"].tolist() == ["99999", "100000"]


def test_declared_missing_codes_are_not_data():
    """The row with -99 is left out of the fit, as in R with haven."""
    m = gk.lm("y ~ x", saved("declared missing"))
    assert gk.coef(m)["x"] == pytest.approx(0.8135593)


def test_saved_factor_keeps_its_contrasts():
    """A factor that was saved with sum contrasts is fitted with them, as in R."""
    m = gk.lm("y ~ g", saved("sum contrasts"))
    assert gk.coef(m).tolist() == pytest.approx([7 / 3, -4 / 3, -1 / 3])


def test_periods_are_not_cut_down_to_their_seconds():
    """A lubridate period is read with its hours and minutes, or the class is refused."""
    try:
        x = saved("periods")["x"]
    except gk.GlmkitError:
        return
    seconds = x.dt.total_seconds() if x.dtype.kind == "m" else x
    assert seconds.tolist() == [3723, 14706]


def test_text_marked_latin1_is_read_as_windows_1252():
    """R reads the byte 0x80 of such text as the euro sign."""
    assert saved("euro").tolist() == ["\u20ac 5"]


# Text files


def test_header_is_kept_when_rows_end_in_spare_commas():
    """Empty fields at the end of each row do not turn the header into a title."""
    d = gk.read_csv(text="site,count\nnorth,12,,\nsouth,15,,\neast,9,,\n")
    assert d["site"].tolist() == ["north", "south", "east"]
    assert d["count"].tolist() == [12, 15, 9]


def test_header_is_kept_when_some_columns_have_no_name():
    """Unnamed columns are X and X.1, as in R, and no row is lost."""
    d = gk.read_csv(text="region,,\nnorth,12,3\nsouth,15,4\neast,9,5\n")
    assert list(d.columns) == ["region", "X", "X.1"]
    assert len(d) == 3


def test_header_is_kept_above_row_names():
    """A header that is one field short stands over row names, as in R."""
    d = gk.read_csv(text="dose,resp\nctl,low,<1\nb,hi,2\nc,hi,3")
    assert list(d.columns) == ["dose", "resp"]
    assert list(d.index) == ["ctl", "b", "c"]


def test_unquoted_commas_do_not_cost_the_header_and_a_row():
    """Rows that are longer than the header are refused, as in R, or all read under it."""
    text = "id,score,comment\n1,5,good, fast, cheap\n2,3,slow, late, rude\n3,4,fine, ok, meh\n"
    try:
        d = gk.read_csv(text=text)
    except gk.GlmkitError:
        return
    assert list(d.columns[:2]) == ["id", "score"]
    assert d["score"].tolist() == [5, 3, 4]


def test_one_column_is_not_split_at_semicolons():
    """A header with no semicolon has one column, whose cells stay whole as in R."""
    d = gk.read_csv(text="symptoms\ncough;fever\nrash;itch\nache;chill\n")
    assert d["symptoms"].tolist() == ["cough;fever", "rash;itch", "ache;chill"]


def test_read_csv2_reads_one_column_of_decimal_commas():
    """In read_csv2 a comma is the decimal mark, however few the columns."""
    assert gk.read_csv2(text="dose\n1,5\n2,5\n3,5")["dose"].tolist() == [1.5, 2.5, 3.5]


def test_read_table_keeps_a_field_in_single_quotes_whole():
    """'New York' is one field, as in R, and half of it does not become a row name."""
    d = gk.read_table(text="g y\n'New York' 1\n'San Jose' 2", header=True)
    assert d["g"].tolist() == ["New York", "San Jose"]


def test_very_long_field_is_read():
    """A field of 140,000 characters is text like any other, and no unclosed quote."""
    d = gk.read_csv(text="a,b\n1," + "x" * 140_000)
    assert len(d["b"].iloc[0]) == 140_000


@pytest.mark.parametrize(
    ("first", "last_row"), [(10**17, ",1\n"), (10**19, "")], ids=["with a blank", "20 digits"]
)
def test_long_ids_never_merge(first, last_row):
    """Twenty ids that differ in the file are twenty levels after reading."""
    d = gk.read_csv(text="id,y\n" + "".join(f"{first + i},1\n" for i in range(20)) + last_row)
    assert d["id"].iloc[:20].nunique() == 20
    assert len(gk.levels(gk.factor(d["id"].iloc[:20]))) == 20


# Column types and labels


def test_intervals_from_pandas_get_treatment_contrasts():
    """A Categorical of Intervals is coded as R codes cut(wt, c(1, 2.5, 3.5, 6))."""
    cars = gk.datasets.load("mtcars")
    m = gk.lm("mpg ~ band", cars.assign(band=pd.cut(cars["wt"], [1, 2.5, 3.5, 6])))
    assert gk.coef(m).tolist() == pytest.approx([28.0875, -8.356730769, -13.3875])


def test_integers_in_new_rows_match_levels_that_came_from_integers():
    """The table that was made categorical for the fit can be scored as it was read."""
    d = pd.DataFrame({"zone": [1, 1, 2, 2, 5, 5], "y": [1.0, 3, 4, 6, 9, 11]})
    m = gk.lm("y ~ zone", d.astype({"zone": "category"}))
    assert gk.predict(m, d).tolist() == pytest.approx([2, 2, 5, 5, 10, 10])


def test_polr_does_not_order_a_polars_categorical_by_the_alphabet():
    """Such a column has no order, so it is refused as text is, or the fit warns of the order."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    grade = np.array(["low", "mid", "high"])[np.digitize(x + rng.logistic(size=200), [-1, 1])]
    d = pl.DataFrame({"x": x, "grade": pl.Series(grade, dtype=pl.Categorical)})
    with warnings.catch_warnings(), pytest.raises((gk.GlmkitError, gk.GlmkitWarning)):
        warnings.simplefilter("error", gk.GlmkitWarning)
        gk.polr("grade ~ x", d)


@pytest.mark.parametrize("slip", ["site3 ", ""], ids=["stray space", "blank"])
def test_messy_group_labels_warn_as_those_of_a_fixed_factor_do(slip):
    """A label with a stray space, or a blank one, does not become a group in silence."""
    d = sites()
    d.loc[[3, 13, 23], "site"] = slip
    with pytest.warns(gk.GlmkitWarning, match="site"):
        gk.lm("y ~ x + site", d)
    with pytest.warns(gk.GlmkitWarning, match="site"):
        gk.lmer("y ~ x + (1 | site)", d)


def test_na_omit_drops_the_incomplete_rows_of_a_frame():
    """na_omit(d) keeps the complete rows with their labels, as in R."""
    kept = gk.na_omit(gk.datasets.load("airquality"))
    assert kept.shape == (111, 6)
    assert list(kept.index[:6]) == [1, 2, 3, 4, 7, 8]


@pytest.mark.parametrize(
    ("text", "arguments", "expected"),
    [
        ('"a","b"\n"1",5,\n"2",6,', {}, {"a": [5, 6]}),
        ("a,b\n1,5,\n2,6,", {"sep": ","}, {"a": [5, 6]}),
        ('"body mass"\n"ann","none"\n"bob","1"', {}, {"body.mass": ["none", "1"]}),
        ("a,b\n1,3\n,", {"sep": ",", "na_strings": None}, {"a": [1, np.nan]}),
    ],
)
def test_a_file_that_r_wrote_is_read_as_r_reads_it(text, arguments, expected):
    table = gk.read_csv(text=text, **arguments)
    np.testing.assert_equal({name: table[name].tolist() for name in expected}, expected)


def test_a_comma_inside_a_name_is_no_separator():
    assert gk.read_csv2(text='"1";"Smith, J"\n"2";"Doe, K"', header=False).shape == (2, 2)
    assert gk.read_delim(text="name, first\nSmith, J\nDoe, K").shape == (2, 1)


def test_a_title_over_a_header_of_years_is_asked_about():
    with pytest.raises(gk.GlmkitError, match="skip=1"):
        gk.read_csv(text="Sales by year,,\nregion,2019,2020\nN,1,2")
