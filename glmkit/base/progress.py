"""A line on stderr that shows how far a slow call has come."""

from __future__ import annotations

import sys
import time
from typing import Any

DELAY = 2.0  # seconds


def _is_watched() -> bool:
    """Whether stderr is a terminal or a notebook. A log should get no carriage returns."""
    stream = sys.stderr
    if stream is None or getattr(stream, "closed", False):
        return False
    in_notebook = type(stream).__module__.startswith("ipykernel")
    return in_notebook or (hasattr(stream, "isatty") and stream.isatty())


class Progress:
    """Counts passes over the data, since how many an iteration will need is not known."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._started = time.monotonic()
        self._passes = 0
        self._line: Any = None

    def advance(self, done: int, total: int) -> None:
        current = self._passes + 1
        self._passes += done == total
        if time.monotonic() - self._started < DELAY or not _is_watched():
            return
        share = f", {done / total:.0%}" if 0 < done < total else ""
        text = f"{self._title}: pass {current:,} over the data{share}"
        if self._line is None:
            from tqdm import tqdm

            self._line = tqdm(desc=text, leave=False, miniters=0, bar_format="{desc} [{elapsed}]")
        self._line.set_description_str(text, refresh=False)
        self._line.update(0)

    def hide(self) -> None:
        if self._line is not None:
            self._line.close()
            self._line = None
