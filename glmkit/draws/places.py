"""Random places in a population, counted from 0."""

from __future__ import annotations

import numpy as np

from glmkit.base.types import Array
from glmkit.draws.stream import Stream

_PIECE_BITS = 16


def _place_below(stream: Stream, n: int) -> int:
    """Random bits, 16 from each uniform, until they make a number below n."""
    if stream.rounding:
        return int(n * stream.uniform())
    bits = (n - 1).bit_length()
    while True:
        joined = 0
        for _ in range(bits // _PIECE_BITS + 1):
            joined = (joined << _PIECE_BITS) + int(stream.uniform() * 2**_PIECE_BITS)
        place = joined % 2**bits
        if place < n:
            return place


def equally_likely(stream: Stream, n: int, size: int, replace: bool) -> list[int]:
    if replace:
        return [_place_below(stream, n) for _ in range(size)]
    moved: dict[int, int] = {}  # the last item fills each gap; the population is never laid out
    chosen = []
    for left in range(n, n - size, -1):
        place = _place_below(stream, left)
        chosen.append(moved.get(place, place))
        moved[place] = moved.get(left - 1, left - 1)
    return chosen


def _sift_down(heap: list[int], chances: list[float], parent: int, end: int) -> None:
    item = heap[parent]
    while (child := 2 * parent + 1) < end:
        if child + 1 < end and chances[heap[child + 1]] < chances[heap[child]]:
            child += 1
        if chances[item] <= chances[heap[child]]:
            break
        heap[parent], parent = heap[child], child
    heap[parent] = item


def _falling_order(chances: list[float]) -> Array:
    """A heapsort, since the order in which it leaves ties decides the draws."""
    n = len(chances)
    heap = list(range(n))
    for parent in reversed(range(n // 2)):
        _sift_down(heap, chances, parent, n)
    for end in range(n - 1, 0, -1):
        heap[0], heap[end] = heap[end], heap[0]
        _sift_down(heap, chances, 0, end)
    return np.array(heap)


def weighted(stream: Stream, chances: Array, size: int, replace: bool) -> list[int]:
    """Each place inverts one uniform over the chances, which sum to 1, in falling order."""
    order = _falling_order(chances.tolist())[: np.count_nonzero(chances)]
    falling = chances[order]
    if replace:
        return order[np.searchsorted(np.cumsum(falling)[:-1], stream.uniforms(size))].tolist()
    chosen = []
    for u in stream.uniforms(size):
        cumulative = np.cumsum(falling)
        found = np.searchsorted(cumulative[:-1], u * cumulative[-1])
        chosen.append(int(order[found]))
        order = np.delete(order, found)
        falling = np.delete(falling, found)
    return chosen
