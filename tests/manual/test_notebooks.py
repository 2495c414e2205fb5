"""The lessons, and what a user sees in a real kernel."""

import os
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

LESSONS = sorted((Path(__file__).resolve().parents[2] / "notebooks").glob("*.ipynb"))
CELLS = {
    "setup": "from glmkit import *\nimport numpy as np\ncrabs = datasets.load('crabs')\n"
    "m = glm('y ~ width', binomial, crabs)",
    "model": "m",
    "report": "summary(m)",
    "vector": "np.exp(coef(m))",
    "matrix": "vcov(m).round(3)",
    "table": "anova(m)",
    "frame": "crabs",
    "underscore": "glm('y ~ width', binomial, _).call",
    "function": "def fit(shells):\n    return glm('y ~ width', binomial, shells)\nfit(crabs).call",
    "loop": "for half in (crabs[:90], crabs[90:]):\n    print(glm('y ~ 1', binomial, half).call)",
    "warning": "x = 1\nhalves = glm('I(y / 2) ~ width', binomial, crabs)",
    "panels": "plot(m)",
    "curve": "plot_fit(m, 'width')",
    "own plot": "import matplotlib.pyplot as plt\nplt.plot(fitted(m));",
    "graphics": "from glmkit.graphics import *\npar(mfrow=[1, 2])",
    "grid": "plot('y ~ width', crabs)\nh = hist(crabs['width'])\nh",
    "added": "abline(v=25)\nrug(crabs['width'])",
    "kept": "h",
    "alone": "print(par('mfrow'))\nbarplot([1, 2])",
    "extension": "%load_ext glmkit",
    "ported": "%%port\nmean(crabs$width[-1])",
    "help": "print(get_ipython().object_inspect_text('glm'))",
    "completion": "print(get_ipython().kernel.do_complete('m.df_', 5)['matches'])",
}


def execute(notebook):
    # Unix sockets in place of TCP ports, which parallel runs would race for.
    client = NotebookClient(notebook, timeout=120, record_timing=False)
    client.km = client.create_kernel_manager()
    client.km.transport = "ipc" if os.name == "posix" else "tcp"
    return client.execute()


def seen(cell):
    """A cell's text, apart from warnings, which name the kernel's process; and its pictures."""
    streams = [out.text for out in cell.outputs if out.get("name") == "stdout"]
    values = [out.data["text/plain"] for out in cell.outputs if out.output_type == "execute_result"]
    pictures = sum("image/png" in out.get("data", {}) for out in cell.outputs)
    return "".join(streams + values), pictures


@pytest.fixture(autouse=True, scope="module")
def inline_plots_in_a_scratch_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MPLBACKEND", raising=False)
        patch.chdir(tmp_path_factory.mktemp("kernel"))
        yield


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_gives_its_saved_output(path):
    saved, fresh = nbformat.read(path, 4), execute(nbformat.read(path, 4))
    for old, new in zip(saved.cells, fresh.cells, strict=True):
        if old.cell_type == "code":
            assert seen(new) == seen(old), old.source


@pytest.fixture(scope="module")
def cells():
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS.values())))
    return dict(zip(CELLS, execute(notebook).cells, strict=True))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("model", "Call:  glm(formula = y ~ width, family = binomial, data = crabs)"),
        ("report", "(Intercept) -12.3508     2.6287  -4.698 2.62e-06 ***"),
        ("vector", " (Intercept)        width"),
        ("matrix", "(Intercept)       6.910 -0.267"),
        ("table", "Analysis of Deviance Table"),
    ],
)
def test_a_value_shows_as_r_text_once(cells, name, text):
    (output,) = cells[name].outputs
    assert list(output.data) == ["text/plain"] and text in output.data["text/plain"]


@pytest.mark.parametrize(
    ("name", "data"), [("underscore", "crabs"), ("function", "shells"), ("loop", "half")]
)
def test_the_call_has_the_users_name_for_the_data(cells, name, data):
    assert f"data = {data})" in seen(cells[name])[0]


def test_a_warning_points_at_the_users_line(cells):
    text = "".join(output.text for output in cells["warning"].outputs)
    assert ":2: GlmkitWarning: non-integer #successes" in text and "halves = glm(" in text


@pytest.mark.parametrize("name", ["panels", "curve", "own plot"])
def test_a_plot_shows_once(cells, name):
    assert seen(cells[name])[1] == 1


def test_help_and_completion_are_useful(cells):
    assert "family" in seen(cells["help"])[0] and "Examples" in seen(cells["help"])[0]
    assert "df_residual" in seen(cells["completion"])[0]


def test_a_later_cell_adds_to_the_figure_and_shows_it_again(cells):
    assert [seen(cells[name]) for name in ("graphics", "grid", "added")] == [
        ("", 0),
        ("", 1),
        ("", 1),
    ]
    assert "$counts" in seen(cells["kept"])[0] and seen(cells["alone"]) == ("[1 1]\n", 1)


def test_pasted_r_is_ported_against_the_notebooks_variables(cells):
    assert seen(cells["ported"])[0].startswith("The cell: 1 of 1 statements ported")
