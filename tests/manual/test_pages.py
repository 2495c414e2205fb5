"""Run the examples in the README and the manual. With --renew, rewrite their output and pictures.

A page is one notebook, and each `python` block is a cell. A `text` block straight after it is
what the cell shows, and an image straight after it is what the cell draws.
"""

import io
import re
import warnings
from contextlib import redirect_stdout
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from check import run_cell

import glmkit
from glmkit.formulas import callables

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
EXAMPLE = re.compile(
    r"```python\n(?P<code>(?:(?!```).)*)```\n"
    r"(?:\n```text\n(?P<shown>(?:(?!```).)*)```\n|\n!\[[^\]]*\]\((?P<picture>[^)]+)\))?",
    re.DOTALL,
)


def read(page):
    return page.read_text(encoding="utf-8")


def shown_by(code, namespace):
    """A cell's warnings, prints and value, or the message with which it is refused."""
    if "# refused" in code:
        with pytest.raises(glmkit.GlmkitError) as refusal:
            run_cell(code, namespace)
        return f"GlmkitError: {refusal.value}\n"
    with warnings.catch_warnings(record=True) as caught, redirect_stdout(io.StringIO()) as printed:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", glmkit.GlmkitWarning)
        value = run_cell(code, namespace)
    parts = [f"{warning.category.__name__}: {warning.message}" for warning in caught]
    parts += [printed.getvalue(), "" if value is None else repr(value)]
    lines = "\n".join(part for part in parts if part).strip("\n").splitlines()
    return "".join(f"{line.rstrip()}\n" for line in lines)


@pytest.mark.parametrize("page", [p for p in PAGES if "```python" in read(p)], ids=lambda p: p.stem)
def test_examples_show_what_the_page_says(page, request, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    namespace, renew = {}, request.config.getoption("--renew")

    def rerun(example):
        plt.close("all")
        shown = shown_by(example["code"], namespace)
        if example["picture"]:
            assert plt.gcf().axes
            if renew:
                plt.savefig(page.parent / example["picture"], dpi=80, bbox_inches="tight")
        if example["shown"] is None:
            return example[0]
        return f"```python\n{example['code']}```\n\n```text\n{shown}```\n"

    fresh = EXAMPLE.sub(rerun, read(page))
    if renew:
        page.write_text(fresh, encoding="utf-8")
    assert fresh == read(page)


def test_links_lead_somewhere():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\(([^)#:]+)[)#]", read(page))
    ]
    assert links and [link for link in links if not link.exists()] == []


def test_the_index_and_the_reference_list_every_public_name_once():
    index = read(DOCS / "from-r.md").partition("## Every name")[2].partition("\n## ")[0]
    functions = [name for name in glmkit.__all__ if not name.endswith(("Error", "Warning"))]
    assert sorted(re.findall(r"`(\w+)`", index)) == sorted(functions)
    reference = re.findall(r"::: glmkit\.(?!graphics|sklearn)(\w+)", read(DOCS / "reference.md"))
    assert set(reference) == set(glmkit.__all__)


@pytest.mark.parametrize(
    "name",
    [
        "vglm",
        "glmnet",
        "uniroot",
        "svyglm",
        "pool",
        "clmm",
        "coxph",
        "check_model",
        "plot_model",
        "r.squaredGLMM",
        "margins",
        "stargazer",
        "ROCR",
    ],
)
def test_a_common_function_that_we_lack_has_a_substitute(name):
    assert name in read(DOCS / "from-r.md").partition("## Not supported")[2]
    with pytest.raises(AttributeError, match=r"\. Use "):
        getattr(glmkit, name.replace(".", "_"))


def test_the_manual_lists_what_a_formula_can_call_and_credits_the_data():
    assert [name for name in callables.TABLE if f"`{name}`" not in read(DOCS / "formulas.md")] == []
    assert all(source in read(DOCS / "data.md") for source in glmkit.datasets.catalog()["source"])
