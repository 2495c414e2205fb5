"""Passes over the rows: what an algorithm asks for, and who runs it."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any, TypeAlias, TypeVar

import numpy as np

from glmkit.base.calls import progress
from glmkit.base.merging import merge
from glmkit.base.types import Array
from glmkit.engine.blas import single_threaded_blas
from glmkit.engine.block import Block

T = TypeVar("T")
Task: TypeAlias = Callable[[Block], Any]
Steps: TypeAlias = Generator[Task, Any, T]

_MATRIX_ENTRIES_AT_ONCE = 2**22  # over all the algorithms that run together
_MOST_THREADS = 8  # more than memory can feed
_TOO_SMALL_FOR_BLAS_THREADS = 2000  # entries of the design
_WORK_SPACE = 3_000_000  # doubles


def one_pass(task: Task) -> Steps[Any]:
    return (yield task)


def seen_through(view: Callable[[Block], Block], steps: Steps[T]) -> Steps[T]:
    """Run an algorithm on a changed view of each block, such as one with other weights."""
    reply = None
    while True:
        try:
            task = steps.send(reply)
        except StopIteration as finished:
            return finished.value
        reply = yield partial(_on_view, view, task)


def _on_view(view: Callable[[Block], Block], task: Task, block: Block) -> Any:
    return task(view(block))


def _each(tasks: tuple[Task, ...], block: Block) -> tuple[Any, ...]:
    return tuple(task(block) for task in tasks)


def together(algorithms: Iterable[Steps[Any]], width: int = 1) -> Steps[list[Any]]:
    """Run algorithms side by side, so that each pass over the data serves them all.

    Each holds a few matrices of `width` squared, so fewer run at once on a wide design.
    """
    waiting = list(enumerate(algorithms))[::-1]
    at_once = max(2, _MATRIX_ENTRIES_AT_ONCE // max(1, width) ** 2)
    results: list[Any] = [None] * len(waiting)
    running: dict[int, tuple[Steps[Any], Task]] = {}

    def advance(place: int, steps: Steps[Any], reply: Any) -> None:
        try:
            running[place] = steps, steps.send(reply)
        except StopIteration as finished:
            results[place] = finished.value
            running.pop(place, None)

    while True:
        while waiting and len(running) < at_once:
            advance(*waiting.pop(), None)
        if not running:
            return results
        asked = list(running.items())
        replies = yield partial(_each, tuple(task for _, (_, task) in asked))
        for (place, (steps, _)), reply in zip(asked, replies, strict=True):
            advance(place, steps, reply)


def thread_count() -> int:
    """The cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def on_block(task: Task, rows: Block, part: slice) -> Any:
    with np.errstate(all="ignore"), single_threaded_blas():  # each thread sets its own
        return task(rows[part])


class Rows:
    """A source of blocks."""

    count: int

    @contextmanager
    def passes(self) -> Iterator[Callable[[Task], Any]]:
        """A function that maps a task over all blocks and merges the results in their order."""
        raise NotImplementedError
        yield

    def run(self, steps: Steps[T]) -> T:
        """Carry out an algorithm."""
        reply = None
        with np.errstate(all="ignore"), self.passes() as total:
            while True:
                try:
                    task = steps.send(reply)
                except StopIteration as finished:
                    return finished.value
                reply = total(task)

    def total(self, task: Task) -> Any:
        return self.run(one_pass(task))


class MemoryRows(Rows):
    """Rows held in memory, worked on by threads where there is more than one block."""

    def __init__(self, rows: Block) -> None:
        self.rows, self.count = rows, len(rows)
        self._slices = rows.slices()

    def join_blocks(self) -> None:
        """From now on, work on all the rows as one block."""
        self._slices = [slice(0, self.count)]
        self.rows.layout.block_rows = max(self.count, self.rows.layout.block_rows)

    @contextmanager
    def _mapping(self) -> Iterator[Callable[[Task], Iterator[Any]]]:
        # Once glibc has freed an array this large, it reuses the memory of smaller ones, where it
        # would otherwise hand each block's work space back to the system and fault it in again.
        np.empty(_WORK_SPACE)
        pool = ThreadPoolExecutor(thread_count())

        def mapped(task: Task) -> Iterator[Any]:
            results = pool.map(partial(on_block, task, self.rows), self._slices)
            for done, result in enumerate(results, start=1):
                progress(done, len(self._slices))
                yield result

        try:
            with single_threaded_blas():
                yield mapped
        finally:
            pool.shutdown(cancel_futures=True)

    def _alone(self, task: Task) -> Any:
        progress(1, 1)
        return task(self.rows)

    @contextmanager
    def passes(self) -> Iterator[Callable[[Task], Any]]:
        if len(self._slices) > 1:
            with self._mapping() as mapped:
                yield lambda task: reduce(merge, mapped(task))
        elif self.count * self.rows.layout.width > _TOO_SMALL_FOR_BLAS_THREADS:
            with single_threaded_blas():
                yield self._alone
        else:
            yield self._alone

    def gather(self, per_row: Callable[[Block], Array]) -> Array:
        """A value, or a row of values, for every row."""
        if len(self._slices) == 1:
            with np.errstate(all="ignore"):
                return np.array(per_row(self.rows))
        with self._mapping() as mapped:
            return np.concatenate(list(mapped(per_row)))
