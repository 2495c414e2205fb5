"""What is left and what waits, documents, the command line, and text that must stay text."""

import ast
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glmkit as g
from glmkit.porting import checking, r_process, trial
from glmkit.porting.command import main, port_cell

GROUPS = "library(dplyr); data.frame(g = c(2, 1, 2, 1), v = c(1, 2, 3, 5))"


@pytest.fixture(autouse=True, scope="module")
def among_the_documents(tmp_path_factory):
    folder = tmp_path_factory.mktemp("documents")
    shutil.copytree(Path(__file__).with_name("documents"), folder, dirs_exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(r_process, "is_at_hand", lambda: False)
        yield


def last_value(text):
    result, variables = g.port(text=text), {}
    assert not result.left, result
    *first, last = ast.parse(
        "\n".join([result.imports, *(x.python for x in result.statements)])
    ).body
    with np.printoptions(), np.errstate(all="ignore"):
        exec("\n".join(map(ast.unparse, first)), variables)
        return eval(ast.unparse(last), variables)


@pytest.mark.parametrize(("fitter", "columns"), [("lmer", 5), ("lme4::lmer", 3)])
def test_lmertests_fits_get_their_tests(fitter, columns):
    fit = (
        f"m <- {fitter}(weight ~ 1 + (1 | feed), data.frame(weight = sin(1:30) + 1:3, feed = 1:3))"
    )
    text = f"library(lmerTest); {fit}; coef(summary(update(m, REML = FALSE)))"
    assert last_value(text).shape == (1, columns)


def test_each_statement_fares_as_its_comment_says():
    before = set(Path().rglob("*"))
    statements = g.port("unportable.R").statements
    for statement in statements:
        comment = statement.above.rpartition("\n\n")[2]
        assert (statement.python is not None) == ("# PORTED" in comment), statement
        assert (statement.waits_for is not None) == ("# WAITS" in comment), statement
    assert len(statements) == 29
    assert set(Path().rglob("*")) == before


def test_a_notebook_is_run_and_keeps_its_prose(capsys):
    assert main(["port", "seedlings.Rmd"]) == 1  # an exercise has a gap
    assert "23 of 24 statements ported; not checked" in capsys.readouterr().out
    cells = json.loads(Path("seedlings.ipynb").read_text())["cells"]
    prose = "".join("".join(x["source"]) for x in cells if x["cell_type"] == "markdown")
    outputs = [output for cell in cells for output in cell.get("outputs", ())]
    for words in ("8 trays and 196 seedlings", "**1.41**", "= 1.413$", "0, 20, 40, 60", "0.451"):
        assert words in prose
    assert "error" not in {output["output_type"] for output in outputs}
    assert "0.6792" in json.dumps(outputs)
    assert sum("image/png" in output.get("data", ()) for output in outputs) >= 2


def test_an_output_is_replaced_only_by_force(capsys):
    command = ["port", "drying.ipynb", "-o", "drying.py"]
    Path("drying.py").write_text("mine")
    assert main(command) == 2
    assert Path("drying.py").read_text() == "mine"
    assert main([*command, "--force"]) == 0
    with np.printoptions():
        exec(Path("drying.py").read_text(), {})
    assert main(["port", "nowhere.R"]) == 2
    assert "There is no file nowhere.R" in capsys.readouterr().err


def test_a_script_prints_and_has_what_its_prose_loaded(capsys):
    Path("inline.Rmd").write_text("There are `r nrow(trees)`.\n```{r}\nmax(trees$Height)\n```\n")
    g.port("inline.Rmd").write("inline.py")
    with np.printoptions():
        exec(Path("inline.py").read_text(), {})
    assert capsys.readouterr().out == "87\n"
    assert "There are 31." in Path("inline.py").read_text()


@pytest.mark.parametrize(
    "layer", ["geom_boxplot()", "geom_col()", "stat_summary(fun = mean, geom = 'point')"]
)
def test_a_plot_on_its_side_is_written_upright_and_turned(layer):
    plot = f"ggplot(warpbreaks, aes(breaks, tension)) + {layer} + xlab('Breaks')"
    _, shown, kept = g.port(text=f"library(ggplot2)\n{plot}\np <- {plot}").statements
    for part in ('aes("tension", "breaks")', 'ylab("Breaks")', "coord_flip()"):
        assert part in shown.python
    assert "coord_flip" in kept.reason


def test_porting_leaves_no_trace():
    g.set_seed(1)
    options, figures = g.options(), plt.get_fignums()
    assert not g.port(text="options(digits = 3); set.seed(2); plot(runif(3))").left
    assert (g.options(), plt.get_fignums()) == (options, figures)
    assert g.runif(1)[0] == pytest.approx(0.2655087)  # R's first after set.seed(1)


def test_a_cell_is_ported_against_the_notebooks_variables():
    x, written = np.array([1.0, 2.0]), []
    shell = SimpleNamespace(user_ns={"x": x}, user_ns_hidden={})
    shell.set_next_input = lambda text, replace: written.append(text)
    port_cell(shell, "x[2] <- 5")
    assert written[0].endswith("x[1] = 5")
    assert x.tolist() == [1, 2]


def test_an_endless_statement_is_left(monkeypatch):
    monkeypatch.setattr(trial, "SECONDS", 0.2)
    endless, after = g.port(text="while (TRUE) x <- 1\n1 + 1").statements
    assert (endless.reason, after.python) == ("it ran for over 0.2 seconds", "1 + 1")


def test_the_check_misses_no_number_and_minds_no_rounding():
    assert checking._unmatched("[1] 1.235 2.500", "array([1.23456, 2.5])") == []
    assert checking._unmatched("[1] 2.5 2.5 3.1", "array([2.5, 3.2])") == [2.5, 3.1]


@pytest.mark.parametrize(
    ("text", "expected"),  # from R
    [
        (
            "a <- data.frame(k = factor(c(2, 10))); b <- data.frame(k = c(10, 2), v = c(5, 7))\n"
            "merge(a, b)$v",
            [5, 7],
        ),
        ("f <- plogis; f(0)", 0.5),
        (
            "d <- data.frame(y = c(1, 2, 6)); m <- lm(y ~ 1, d[3:1, , drop = FALSE])\n"
            "r <- d$y - fitted(m); r['1']",
            3,
        ),
        (
            "library(tidyr); d <- expand.grid(a = factor(1:2), b = 'z', c = factor(1:2))\n"
            "d$v <- 1:4; pivot_wider(d, names_from = b, values_from = v)$z",
            [1, 2, 3, 4],
        ),
        (f"{GROUPS} |> summarise(s = sum(v), .by = g) |> pull(s)", [4, 7]),
        (f"{GROUPS} |> group_by(g) |> slice_max(v) |> pull(v)", [5, 3]),
        (f"{GROUPS} |> summarise(across(v, list(a = min, b = max))) |> pull(v_b)", 5),
        ("library(tidyr); crossing(a = c(2, 1, 2), b = 3:4)$a", [1, 1, 2, 2]),
        (
            "a <- array(1:8, c(2, 2, 2), list(x = c('a', 'b'), y = c('c', 'd'), z = c('e', 'f')))\n"
            "apply(a, c(3, 1), function(v) v[1] / v[2])",
            [[1 / 3, 2 / 4], [5 / 7, 6 / 8]],
        ),
        (
            "a <- array(1:8, c(2, 2, 2), list(x = c('a', 'b'), y = c('c', 'd'), z = c('e', 'f')))\n"
            "sapply(1:2, function(k) a['a', 'd', k])",
            [3, 7],
        ),
        ("x <- c(1, 2); f <- function(v = x) { v[1] <- 9; v }; f(); x", [1, 2]),
        ("library(dplyr); mutate(data.frame(w = 1:2), d = cumsum(w))$d", [1, 3]),
        ("library(dplyr); ntile(c(5, 1, 4, 2, 3), 2)", [2, 1, 2, 1, 1]),
        ("library(dplyr); data.frame(w = 1:2) %>% mutate(n = nrow(.)) %>% pull(n)", [2, 2]),
        ("library(dplyr); filter(data.frame(v = c(1, NA, 3)), v != 1)$v", [3]),
        ("x <- c(a = 1, b = 3); names(x)[2] <- 'c'; x[names(which.max(x))]", [3]),
        ("f <- factor(c(10, 30, 20)); as.numeric(f[2])", 3),
        ("diff(c(4, 2, 8, 6) > 3)", [-1, 1, 0]),
        ("crossprod(c(4, 2, 8, 6) > 3)", 3),
        ("c(3, 1, NA) %in% c(1, NA)", [0, 1, 1]),
        ("round(c(0.15, 0.35), 1)", [0.1, 0.3]),
        ("1:2 %/% 0", [np.inf, np.inf]),
        ("w <- c(4, 2); s <- 0; for (e in w) { w[2] <- 100; s <- s + e }; s", 6),
        ("library(dplyr); nrow(filter(data.frame(v = c(1, NA, 3)), !between(v, 2, 4)))", 1),
        ("library(dplyr); top_n(data.frame(v = c(2, 1, 3)), 2, v)$v", [2, 3]),
        ("B <- matrix(1:4, 2); diag(B) <- 0; B", [[0, 3], [2, 0]]),
        ("fivenum(c(1, 2, 4, 8))", [1, 1.5, 3, 6, 8]),
        ("mean(c(1, 2, 4, 8, 30), trim = 0.2)", 14 / 3),
        ("which.max(c(a = 1, b = 3))", [2]),
        ("pchisq(c(0, 3), 0, lower.tail = FALSE)", [1, 0]),
        ("m <- glm(c(1, 3) ~ 1, poisson); f <- family(m)$linkinv; f(coef(m))", [2]),
        ("g <- c('a', 'b'); m <- lm(c(1, 3) ~ 1); xtabs(fitted(m) ~ g)", [2, 2]),
    ],
)
def test_values_are_rs(text, expected):
    np.testing.assert_allclose(np.asarray(last_value(text), float), expected)


@pytest.mark.parametrize(
    "text",
    [
        "f <- factor(c(10, 30)); e <- f[2]; as.numeric(e)",
        "f <- factor(c(10, 30)); sapply(f, as.numeric)",
        "f <- factor(c(10, 30)); levels(f[1])",
        "sapply(c(3, NA), function(z) z != 1)",
        "x <- c(1, NA); is.nan(x)",
        "tail(1:3, 0)",
        "x <- 1:3; y <- c(1, 3, 4); m <- lm(y ~ x); y[1] <- 9; update(m)",
        "k <- 1; m <- lm(Height ~ I(Girth^k), trees); k <- 2; predict(m, trees)",
        f"{GROUPS} |> group_by(g) |> mutate(r = rnorm(1))",
        f"{GROUPS} |> summarise(a = mean(rnorm(3)), b = 2 * a)",
        "set.seed(1); glm(Height ~ 1, data = trees[sample(31, replace = TRUE), ])",
        "ifelse(1:2 > 0, 1, runif(2))",
        "for (k in 1:2) print(substr('abc', 1, k))",
        "sapply(c(TRUE, FALSE), function(k) sort(1:2, decreasing = k)[1])",
        "x <- NA; if (x) 1 else 2",
        "x <- 1; x + { x <- 5; 1 }",
        "library(ggplot2); for (k in 1:2) print(ggplot(trees, aes(1, 1)) + geom_point(shape = k))",
        "library(dplyr); data.frame(g = 1:2, k = 2:1) |> group_by(g) |> mutate(z = k %in% g)",
    ],
)
def test_what_python_would_answer_otherwise_is_left(text):
    *first, last = g.port(text=text).statements
    assert all(statement.python is not None for statement in first)
    assert last.python is None and "raised" not in last.reason


@pytest.mark.parametrize(
    "text",
    [
        "x <- 1; x <- unknown(); if (FALSE) x <- 3; x",
        "a <- 1; a <- unknown(); f <- function() { a <- function() 1; 2 }; f(); a",
        "set.seed(unknown()); runif(1)",
        "x <- 1; { x <- 2; write.csv(trees, 'made.csv') }; x",
        "n <- length(write.csv(trees, 'made.csv')); n",
        "write.csv(trees, 'data/seedlings.csv'); read.csv('data/seedlings.csv')",
        "s <- 0; for (a in c(1, 5)) for (i in a:3) s <- s + 1; s",
        "library(ggplot2); s <- unknown(); ggplot(trees) + labs(title = s)",
    ],
)
def test_nothing_runs_on_stale_values_and_no_file_is_written(text):
    assert g.port(text=text).statements[-1].python is None
    assert not Path("made.csv").exists()


TOKENS = "x y 1 2.5 'a' NA ( ) [ ] { } , + - ^ : $ <- ~ ! %in% c( if( for(i function(x) \n ;"


@settings(max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(TOKENS.split(" ")), max_size=9))
def test_any_text_gives_python_or_a_reason(tokens):
    for statement in g.port(text="x <- c(1, 2)\n" + " ".join(tokens)).statements:
        assert statement.reason or compile(statement.python, "cell", "exec")


@settings(max_examples=40, deadline=None)
@given(st.text("ab'\"\\{}#%\n ()é", max_size=12))
def test_a_string_stays_the_same_string(words):
    assert last_value(f"x <- {json.dumps(words)}\ny <- paste0(x, 1)\ny") == words + "1"
