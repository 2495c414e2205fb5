from pathlib import Path

import check
import pytest
import transcript

CASES = Path(__file__).parent / "cases"


@pytest.mark.parametrize(
    "path", transcript.find([CASES]), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_glmkit_prints_what_r_printed(path):
    outcomes = list(check.outcomes(path))
    faults = [
        f"{path.name}:{step.line}: {step.python}\n{fault}" for step, fault in outcomes if fault
    ]
    assert outcomes and not faults, "\n\n".join(faults)
