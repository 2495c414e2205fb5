"""Hold BLAS to one thread: our own threads use the cores, and sums then come out the same."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_CHANGING_LIMITS = threading.RLock()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Limit the libraries that still have several threads, and restore just those.

    A limit is per thread in some libraries and process-wide in others, where only the thread that
    set it can lift it. So every thread that computes comes through here, and one that finds the
    limit already set leaves it alone: "restoring" what it found would make the limit permanent.
    """
    limits = ExitStack()
    with _CHANGING_LIMITS:
        libraries = _libraries()
        threaded = [each.filepath for each in libraries.lib_controllers if each.num_threads > 1]
        if threaded:
            limits.enter_context(libraries.select(filepath=threaded).limit(limits=1))
    try:
        yield
    finally:
        with _CHANGING_LIMITS:
            limits.close()
