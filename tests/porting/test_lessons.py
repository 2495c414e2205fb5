"""Lessons with R's recorded answers: a statement agrees with R, or it is left."""

import json
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import score

from glmkit.porting import r_process

LESSONS = sorted(Path(__file__).with_name("lessons").iterdir())
LINES_LEFT = {
    "traps_arithmetic": [39],
    "traps_missing": [21],
    "traps_positions": [17, 18, 19, 22],
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.name)
def test_a_lesson_agrees_with_r(lesson, tmp_path, monkeypatch):
    shutil.copytree(lesson, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(r_process, "is_at_hand", lambda: False)
    with pd.option_context("display.max_rows", None), np.printoptions():
        score.port()
        score.run()
    pd.reset_option("^display")
    plt.close("all")
    verdicts = json.loads(Path("verdicts.json").read_text())
    others = {int(line): found for line, found in verdicts.items() if found[0] != "agrees"}
    assert {line: found[0] for line, found in others.items()} == dict.fromkeys(
        LINES_LEFT.get(lesson.name, []), "left"
    ), others
