"""Algorithms share their passes, and leave nothing behind."""

import threading
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pytest
import threadpoolctl
from hypothesis import given
from hypothesis import strategies as st
from samples import counts

import glmkit as g
from glmkit.engine import passes
from glmkit.engine.block import Block
from glmkit.engine.layout import Layout


def test_blas_has_its_threads_back_after_overlapping_fits():
    def blas():
        return [
            i["num_threads"] for i in threadpoolctl.threadpool_info() if i["user_api"] == "blas"
        ]

    before, small, large = blas(), counts(200_000), counts(1_000_000)
    for _ in range(5):
        (other := threading.Timer(0.005, g.glm, ("y ~ x + z", g.poisson, large))).start()
        g.glm("y ~ x + z", g.poisson, small)
        other.join()
    assert blas() == before


def test_an_interrupt_leaves_no_thread_or_setting_behind(monkeypatch):
    def interrupt(done, total):
        raise KeyboardInterrupt

    data = {"x": np.arange(100_000.0), "y": np.arange(100_000) % 2}
    before = threading.active_count(), threadpoolctl.threadpool_info()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(passes, "progress", interrupt)
        g.glm("y ~ x", g.binomial, data)
    assert (threading.active_count(), threadpoolctl.threadpool_info()) == before


def powers(most):
    """Sums of powers of the response, one pass for each."""
    sums = []
    for power in range(1, most + 1):
        sums.append((yield lambda block, power=power: (block.y**power).sum()))
    return sums


class Counted(passes.MemoryRows):
    made = 0

    def _alone(self, task):
        self.made += 1
        return super()._alone(task)


def rows_of(y):
    return Counted(Block(Layout([], [], False, False), [], [], np.array(y, dtype=float)))


@given(st.lists(st.integers(0, 5), max_size=6))
def test_together_gives_each_result_in_the_passes_of_the_longest(lengths):
    rows = rows_of([1, 2, 3])
    found = rows.run(passes.together(map(powers, lengths)))
    assert found == [[1 + 2**k + 3**k for k in range(1, most + 1)] for most in lengths]
    assert rows.made == max(lengths, default=0)


def test_a_wide_design_runs_two_at_a_time():
    rows = rows_of([1, 2])
    assert rows.run(passes.together(map(powers, [1] * 6), width=10_000)) == [[3]] * 6
    assert rows.made == 3


def test_a_view_changes_the_rows_of_one_algorithm_alone():
    doubled = passes.seen_through(lambda block: replace(block, y=2 * block.y), powers(2))
    assert rows_of([1, 2]).run(passes.together([doubled, powers(2)])) == [[6, 20], [3, 5]]


def test_blas_has_its_threads_back_after_a_dask_fit():
    before = threadpoolctl.threadpool_info()
    g.fitted(g.glm("y ~ x", g.poisson, dd.from_pandas(counts(5000), npartitions=8))).compute()
    assert threadpoolctl.threadpool_info()[: len(before)] == before
