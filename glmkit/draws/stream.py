"""The stream of uniforms that R's set.seed starts, and the normals made from it.

The generator is the Mersenne Twister (Matsumoto and Nishimura 1998, ACM TOMACS 8, 3).
"""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import NormalDist
from typing import Any

import numpy as np
from scipy import special

from glmkit.base import checks
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array

_WORD = 2**32
_STATE_WORDS = 624
_SCRAMBLING_STEPS = 51  # of the congruential generator, before the first word of the state
_MULTIPLIER = 69069
_LARGEST_SEED = 2**31 - 1
_SMALLEST_UNIFORM = 0.5 / (_WORD - 1)
_FINE = 2**27  # a normal joins two uniforms, since one is too coarse in the tails
_READ_AHEAD = 624
_normal_quantile = NormalDist().inv_cdf


def _twister(seed: int | None) -> np.random.MT19937:
    """The state is filled by the steps s = 69069 s + 1 (mod 2^32)."""
    twister = np.random.MT19937()
    if seed is not None:
        words = []
        for _ in range(_SCRAMBLING_STEPS + _STATE_WORDS):
            seed = (_MULTIPLIER * seed + 1) % _WORD
            words.append(seed)
        key = np.array(words[_SCRAMBLING_STEPS:], dtype=np.uint32)
        twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": _STATE_WORDS}}
    return twister


class Stream:
    """Uniforms and normals, the same whether they are taken singly or many at once."""

    def __init__(self, seed: int | None = None, rounding: bool = False) -> None:
        self.rounding = rounding  # whether samples are drawn as R drew them before 3.6
        self._twister = _twister(seed)
        self._ahead: list[float] = []  # drawn but not yet used, the next one last

    def _fresh(self, count: int) -> Array:
        return np.maximum(self._twister.random_raw(count) / _WORD, _SMALLEST_UNIFORM)

    def uniform(self) -> float:
        if not self._ahead:
            self._ahead = self._fresh(_READ_AHEAD)[::-1].tolist()
        return self._ahead.pop()

    def uniforms(self, count: int) -> Array:
        waiting = [self._ahead.pop() for _ in range(min(count, len(self._ahead)))]
        return np.concatenate([waiting, self._fresh(count - len(waiting))])

    def normal(self) -> float:
        """The normal quantile of (floor(2^27 u1) + u2) / 2^27."""
        return _normal_quantile((int(_FINE * self.uniform()) + self.uniform()) / _FINE)

    def normals(self, count: int) -> Array:
        coarse, fine = self.uniforms(2 * count).reshape(count, 2).T
        return special.ndtri((np.floor(_FINE * coarse) + fine) / _FINE)


class _Shared:
    """The process's own stream, which one thread at a time may draw from."""

    def __init__(self) -> None:
        self.stream = Stream()
        self.lock = threading.RLock()

    def after_fork(self) -> None:
        """A worker gets a fresh stream, as in R, or all would repeat one another's draws."""
        self.lock = threading.RLock()
        self.stream = Stream(rounding=self.stream.rounding)


_shared = _Shared()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared.after_fork)


def _whole_seed(seed: Any) -> int:
    if isinstance(seed, np.random.Generator | np.random.RandomState):
        raise GlmkitError("'seed' takes a whole number, such as seed=1, and not NumPy's generator.")
    return int(checks.number("seed", seed, -_LARGEST_SEED, _LARGEST_SEED, closed=True))


def restart(seed: Any, rounding: bool | None) -> None:
    """Start the shared stream afresh. With None for `rounding`, the sampler stays as it was."""
    number = None if seed is None else _whole_seed(seed)
    with _shared.lock:
        _shared.stream = Stream(number, _shared.stream.rounding if rounding is None else rounding)


@contextmanager
def drawing(seed: Any = None) -> Iterator[Stream]:
    """The shared stream or, given a seed, one apart that leaves the shared one where it was."""
    if seed is None:
        with _shared.lock:
            yield _shared.stream
    else:
        yield Stream(_whole_seed(seed), _shared.stream.rounding)


def restore_stream(stream: Stream) -> None:
    """Make an earlier copy the shared stream again."""
    with _shared.lock:
        _shared.stream = stream
