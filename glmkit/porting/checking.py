"""The ported statements, run in R too, with their printed numbers and assigned values compared."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from glmkit.formulas.syntax import Node
from glmkit.porting import r_process
from glmkit.porting.names import ASSIGNMENTS, root_of, target_and_value
from glmkit.porting.translator import Translator, head_of, unbracketed

_NUMBER = re.compile(r"(?<![\w.\-/:])-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?(?![\w\-/:%.])")
# R's positions and row numbers, the heading of a tibble, bounds, and reports of an optimiser.
_NOT_ANSWERS = re.compile(
    r"\[+[\d, ]+\]+|^\|? *\d+(?= +\S| *\|)"
    r"|^ *(?:#|initial |iter |final  |Signif|Number of iterations|Table:).*"
    r"|< ?[\d.]+(?:e-\d+)?|\(df=\d+\)",
    re.MULTILINE,
)
_ONLY_LOOKS = re.compile(r"\b(?:str|glimpse|class|optim|names)\(")
_RELATIVE, _ZERO = 2e-3, 1e-7
_MOST_NUMBERS, _MOST_SHOWN = 300, 600
_SECONDS_FOR_EACH = 20

# What the manual's page of differences explains.
_DEPARTURES = {
    "Separation": "an estimate is infinite, where R prints wherever it stopped",
    "glmer": "glmer reaches the optimum, which lme4 can miss in the third digit",
}


def _in_brief(values: Any) -> list[float]:
    """Two sums that show any change of the values, or of their order."""
    if str(getattr(values, "dtype", "")) == "category":
        values = pd.Categorical(values).codes + 1
    x = np.nan_to_num(np.ravel(np.asarray(values, dtype=float), order="F"), posinf=0, neginf=0)
    return [float(x @ np.sin(np.arange(1, len(x) + 1))), float(np.sqrt(x @ x))]


def assigned_name(node: Node) -> str:
    node = unbracketed(node)
    return root_of(target_and_value(node)[0]) if head_of(node) in ASSIGNMENTS else ""


def fingerprint_of(t: Translator, node: Node) -> list[Any]:
    """Of each column of numbers that a statement assigned, or of a fit's deviance."""
    value = t.top.values.get(t.top.names.get(assigned_name(node), ""))
    value = (
        getattr(value, "deviance", None)
        if hasattr(value, "formula") and not isinstance(value, pd.DataFrame)
        else value
    )
    found = []
    for part in [
        value,
        *((x for _, x in value.items()) if isinstance(value, pd.DataFrame) else ()),
    ]:
        with suppress(TypeError, ValueError):
            found += [_in_brief(part)] if part is not None else []
    return found


def _numbers(text: str) -> list[tuple[float, float]]:
    """Each with half a unit of its last digit."""
    found = []
    for token in _NUMBER.findall(re.sub(r"\b(?:TRUE|True)\b", "1", text)):
        digits, _, power = token.partition("e")
        found.append(
            (float(token), 0.51 * 10.0 ** min(int(power or 0) - len(digits.partition(".")[2]), 300))
        )
    return found


def _tolerance(value: float, unit: float, own_unit: float) -> float:
    is_count = unit > 0.5 and abs(value) < 100
    return 1e-4 if is_count else max(unit, min(own_unit, 1e-3)) + _RELATIVE * abs(value)


def _unmatched(theirs: str, ours: str) -> list[float]:
    """R's numbers that Python did not show. Each of Python's stands for one."""
    own, lost = _numbers(ours), []
    theirs = (
        re.sub(r"(?m)^[ \d|]+ \n(.* )$", r"= \1", theirs) if "A tibble" not in theirs else theirs
    )
    for value, unit in _numbers(_NOT_ANSWERS.sub(" ", theirs))[:_MOST_NUMBERS]:
        near = [x for x in own if abs(x[0] - value) <= _tolerance(value, unit, x[1])]
        if near:
            own.remove(min(near, key=lambda x: abs(x[0] - value)))
        elif abs(value) > _ZERO:
            lost.append(value)
    return lost


def _difference(statement: Any, printed: str, holds: list[list[float]]) -> str:
    for pair in holds if statement.holds else ():
        if not any(
            np.allclose(own, pair, 0, _RELATIVE * pair[1] + _ZERO) for own in statement.holds
        ):
            return f"R assigns other values to {assigned_name(statement.node)}"
    if _ONLY_LOOKS.search(statement.r) or not _unmatched(printed, statement.printed):
        return ""
    reason = next((words for sign, words in _DEPARTURES.items() if sign in statement.printed), "")
    theirs, ours = printed[:_MOST_SHOWN], statement.printed[:_MOST_SHOWN]
    return f"{reason or 'the numbers differ'}. R shows\n{theirs}\nand Python\n{ours}"


def check(statements: Sequence[Any], files: Sequence[str]) -> int:
    """Mark those that differ, and return how many were compared. R sees copies of the files."""
    ported = [
        x for x in statements if x.python is not None and x.is_run and not x.by_hand and x.node
    ]
    compared = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder, work = Path(scratch, "lesson"), Path(scratch)
        folder.mkdir()
        copy_files(files, Path(), folder)
        for j, statement in enumerate(ported, 1):
            (work / f"{j}.R").write_text(statement.r, encoding="utf-8")
            (work / f"{j}.name").write_text(assigned_name(statement.node) + "\n", encoding="utf-8")
        r_process.run(
            "check.R", [scratch, str(len(ported))], _SECONDS_FOR_EACH * (len(ported) + 1), folder
        )
        for j, statement in enumerate(ported, 1):
            answer = work / f"{j}.printed"
            if answer.exists() and not statement.is_random:
                sums = [
                    list(map(float, line.split()))
                    for line in (work / f"{j}.holds").read_text().splitlines()
                ]
                statement.difference = _difference(
                    statement, answer.read_text(errors="replace"), sums
                )
                compared += 1
    return compared


def copy_files(files: Sequence[str], source: Path, target: Path) -> None:
    """Those that lie within the lesson's folder, to the same places under another."""
    for name in files:
        place = (target / name).resolve()
        if place.is_relative_to(target.resolve()) and not place.exists():
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, place)
