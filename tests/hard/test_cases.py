import json
import runpy
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent
CASES = json.loads((FOLDER / "cases.json").read_text(encoding="utf-8"))
fault = runpy.run_path(str(FOLDER / "check.py"))["fault"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_default_fit_gives_the_true_answer(case):
    assert fault(case, FOLDER) is None
