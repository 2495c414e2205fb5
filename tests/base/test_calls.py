"""Warnings and the progress line."""

import io
import subprocess
import sys
import threading
import warnings

from samples import counts, crabs

import glmkit as g
from glmkit.base import progress


def test_every_troubled_fit_in_a_loop_warns():
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("default")
        for _ in range(5):
            g.glm("y ~ width", g.binomial, crabs, maxit=1)
    assert len(said) == 5


def test_a_long_call_needs_no_stderr(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    slow = {"pause": lambda x: threading.Event().wait(2.2) or x}
    assert g.glm("y ~ pause(x)", g.poisson, counts(), env=slow).converged


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_slow_work_shows_its_passes_apart_from_the_results(monkeypatch, capsys):
    m = g.glm("y ~ width + spine", g.binomial, crabs)
    g.step(m)
    quick = capsys.readouterr()
    monkeypatch.setattr(progress, "DELAY", 0)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    g.step(m)
    assert capsys.readouterr().out == quick.out and quick.err == ""
    assert "step: pass " in terminal.getvalue()


def test_a_log_gets_no_progress(monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY", 0)
    g.glm("y ~ width", g.binomial, crabs)
    assert capsys.readouterr().err == ""


def test_a_share_of_a_pass_is_shown(monkeypatch):
    monkeypatch.setattr(progress, "DELAY", 0)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    line = progress.Progress("glm")
    line.advance(1, 4)
    line.hide()
    assert "glm: pass 1 over the data, 25%" in terminal.getvalue()


def test_importing_loads_nothing_until_a_name_is_used():
    program = """
import sys, glmkit as gk
from concurrent.futures import ThreadPoolExecutor
assert gk.__version__ and not hasattr(gk, "__wrapped__") and "pandas" not in sys.modules
with ThreadPoolExecutor(4) as pool:
    assert all(pool.map(lambda name: getattr(gk, name), ["glm", "Model", "datasets", "gam"]))
assert set(gk.__all__) <= set(dir(gk))
"""
    subprocess.run([sys.executable, "-c", program], check=True)
