"""Summaries add up to the summary of all rows, however the rows are divided."""

from functools import reduce

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from glmkit.base.merging import Span, merge


def summary_of(values):
    if not len(values):
        return None
    return np.array([len(values), values.sum()]), Span.of(values), dict.fromkeys(set(values), 1)


@given(st.lists(st.integers(-9, 9), min_size=1), st.lists(st.integers(0, 12), max_size=4))
def test_any_division_of_the_rows_merges_to_the_whole(items, cuts):
    values = np.array(items)
    parts = np.split(values, sorted(cuts))
    sums, span, seen = reduce(merge, map(summary_of, parts))
    assert sums.tolist() == [len(items), sum(items)]
    assert (span.low, span.high) == (min(items), max(items))
    assert seen == {v: sum(v in part for part in parts) for v in items}


def test_a_gap_spoils_a_range_as_in_r():
    assert np.isnan((Span.of(np.array([1.0, np.nan])) + Span.of(np.array([2.0]))).ends).all()
