"""The teacher's own R, which supplies data sets and checks a port."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import as_file, files
from pathlib import Path

_SECONDS_FOR_DATA = 60


def is_at_hand() -> bool:
    return shutil.which("Rscript") is not None


def run(script: str, arguments: Sequence[str], seconds: float, folder: Path | None = None) -> None:
    """One of our own scripts. What it leaves unwritten is how its caller learns of a failure."""
    with as_file(files(__package__) / script) as path, suppress(subprocess.TimeoutExpired):
        command = ["Rscript", "--no-save", "--no-restore", str(path), *arguments]
        subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds
        )


def write_data_set(name: str, packages: Sequence[str], path: Path) -> None:
    run("data_set.R", [name, str(path), *packages], _SECONDS_FOR_DATA)
