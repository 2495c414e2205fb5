"""glmkit's own functions, each ported from its signature."""

from __future__ import annotations

import ast
import inspect
import re
from functools import partial
from typing import Any

import numpy as np

from glmkit import exports, graphics
from glmkit.base.keywords import completions
from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import (
    NO_SUBSCRIPT,
    Call,
    Name,
    Node,
    Operation,
    walk,
    with_operands,
)
from glmkit.porting.code import Code, Left
from glmkit.porting.names import as_in_formula, is_identifier
from glmkit.porting.registry import (
    ELEMENTWISE,
    RULES,
    Dots,
    Raw,
    call_of,
    rule,
)
from glmkit.porting.rules.frames import mask_of
from glmkit.porting.rules.functions import callback
from glmkit.porting.rules.indexing import flattened, from_zero, whole
from glmkit.porting.rules.matrices import named_call
from glmkit.porting.rules.text import effect
from glmkit.porting.translator import Translator, head_of, unbracketed


def _names(text: str) -> set[str]:
    return set(text.split())


# Public names that mean something else in R, or nothing.
_NOT_RS = _names(
    "compare calibration odds_ratios rate_ratios gof_test pseudo_r2 brier_score datasets smoother "
    "classification_table marginal_effects plot_fit plot_residuals read_model write_model load "
    "read_csv read_csv2 read_delim read_table data_frame expand_grid GlmkitError"
)
_RENAMED = {
    "dt": "dt_",
    "df": "df_",
    "coefficients": "coef",
    "fitted.values": "fitted",
    "lsmeans": "emmeans",
    "rand": "ranova",
    **{f"read.{name}": f"read_{name}" for name in ("csv", "csv2", "delim", "table")},
    "BreslowDayTest": "breslow_day_test",
    "seq.int": "seq",
    "rep.int": "rep",
    "sample.int": "sample",
    "summary.glm": "summary",
    "sumary": "summary",
    "predict.glm": "predict",
    "plot.roc": "plot",
}
_FITTERS = _names(
    "glm lm glm_nb glmer lmer glmer_nb gam multinom polr zeroinfl hurdle betareg loglm update "
    "glmmTMB geeglm clogit"
)
_ADDERS = _names(
    "lines points abline segments arrows polygon rug text mtext title axis box grid legend "
    "matlines qqline"
)
_PLOTS = _names(
    "plot hist boxplot barplot curve matplot interaction_plot mosaicplot spineplot qqnorm termplot "
    "halfnorm visreg crPlots residualPlot dotplot emmip glm_diag_plots par rootogram "
    "plotResiduals"
)
_NEW_PLOTS = _names("plot hist boxplot barplot matplot qqnorm curve")
# What may be dropped from a plot that will not take it.
_LOOKS = _names(
    "col pch cex lty lwd bg border las main sub xlab ylab color layout pages shade shade.col rug "
    "caption sub.caption id.n labels.id grid density angle print.auc legacy.axes family line adj "
    "srt font panel.first xlim ylim fill lines points cex.id gg bty notch condVar new"
)
_OF_A_FIT = ("fitted", "predict", "resid", "residuals", "rstandard", "rstudent", "hatvalues")
_IN_THE_DATA = ("weights", "subset", "offset", "etastart", "mustart", "id", "waves")
_POSITIONS = ("cf", "parm")
_COUNTS = ("nrow", "ncol", "nsim", "digits")
_SPELLED_OUT = ("link", "variance")
_FILES = ("read_csv", "read_csv2", "read_delim", "read_table", "readRDS", "read_dta")
_KEYWORDS = {"from": "from_", "lambda": "lambda_", "len": "length_out", "along": "along_with"}

ELEMENTWISE.update(
    f"{kind}{law}"
    for kind in "dpq"
    for law in ("norm", "logis", "chisq", "t", "f", "pois", "binom", "nbinom", "gamma")
)
ELEMENTWISE.update(("logit", "ilogit", "inv.logit"))


def _function_named(name: str) -> str | None:
    own = _RENAMED.get(name, name.replace(".", "_"))
    is_ours = own in exports.__all__ or own in graphics.__all__
    return own if is_ours and (name in _RENAMED or own not in _NOT_RS) else None


def _for_name(name: str) -> Any:
    own = _function_named(name)
    return own and partial(ours, own)


RULES["(by signature)"] = _for_name


@rule("~")
def formula_text(t: Translator, e1: Node, e2: Node | None = None) -> Code:
    return t.code_of(deparse(as_in_formula(Operation("~", (e1,) if e2 is None else (e1, e2)))))


@rule("as.formula")
def _as_formula(t: Translator, object: Raw) -> Code:
    return object


@rule("formula")
def _formula(t: Translator, x: Raw) -> Code:
    return x if x.type == "text" else t.call("formula", x)


@rule("reformulate")
def _reformulate(t: Translator, termlabels: Raw, response: Raw | None = None) -> Code:
    return t.py("y + ' ~ ' + ' + '.join(np.atleast_1d(x))", x=termlabels, y=response or "")


def _variables_in(node: Node) -> list[str]:
    """Not the names after a $."""
    if isinstance(node, Name):
        return [node.name]
    operands = getattr(node, "operands", ())
    return [
        name
        for x in (operands[:1] if head_of(node) == "$" else operands)
        for name in _variables_in(x)
    ]


def _with_results_named(t: Translator, node: Node) -> Node:
    """A formula cannot call on a fit, so fitted(m) and its like get names of their own first."""
    if head_of(node) in (*_OF_A_FIT, "jitter"):
        name = t.named(t.plain(t(node)), f"{head_of(node)}_values").text
        t.scope.names[name] = name
        return Name(name)
    return with_operands(node, partial(_with_results_named, t))


def _needed_outside(t: Translator, nodes: list[Node], data: Code | None) -> dict[str, Code]:
    """The variables that R's text names, where Python has them under another name."""
    columns = (
        set(getattr(data.sample, "columns", data.sample if isinstance(data.sample, dict) else ()))
        if data
        else set()
    )
    env: dict[str, Code] = {}
    for node in nodes:
        for table, waiting in t.waiting.columns.items():
            t.waiting.check_columns(
                table, [x for x in waiting if x in t.mentions(node) or "." in t.mentions(node)]
            )
        for name in (x for x in _variables_in(node) if x not in columns and x != "."):
            t.waiting.check_variable(name, in_part=True)
            if not (t.column(name) or t.owner_of(name)):
                continue
            code = t.variable(name, in_part=True)
            is_reordered = (
                data
                and code.form == "series"
                and data.form == "frame"
                and not code.value.index.equals(data.value.index)
            )
            if is_reordered or code.text != name.replace(".", "_"):
                env[name] = t.plain(code) if is_reordered else code
        for part in (x for x in walk(node) if isinstance(x, Call) and t.function_named(x.function)):
            env[part.function] = callback(
                t, Name(part.function), [np.linspace(0.1, 0.9, 9)] * len(part.operands)
            )
    return env


def _places(function: Any, given: Dots) -> list[str]:
    """The parameter that each argument goes to, as far as the signature tells."""
    parameters = inspect.signature(function).parameters
    known = [*parameters, *getattr(function, "passed_on", ())]
    keys = [_KEYWORDS.get(name, name.replace(".", "_")) for name, _ in given]
    named = [
        found[0] if key and len(found := completions(key, known)) == 1 else key for key in keys
    ]
    free = (
        name
        for name, p in parameters.items()
        if p.kind <= p.POSITIONAL_OR_KEYWORD and name not in named
    )
    return [name or next(free, "") for name in named]


def _argument(t: Translator, place: str, node: Any, data: Code | None, texts: list[Node]) -> Code:
    node = unbracketed(node)
    if head_of(node) == "~":
        texts.append(node)
        return t(node)
    if head_of(node) in ("expression", "quote"):
        return t(node)
    if isinstance(node, Name) and not t.owner_of(node.name) and not t.column(node.name):
        if place in _SPELLED_OUT or (place == "fun" and node.name in ("mean", "median")):
            return t.py(f"np.{node.name}") if place == "fun" else t.code_of(node.name)
        if place in ("family", "na_action", "vcov", "vcov_", "FUN") and (
            function := _function_named(node.name)
        ):
            return t.py(function)
        if node.name.startswith("contr."):
            return t.code_of(node.name)
    columns = getattr(data.sample, "columns", ()) if data else ()
    if place in _IN_THE_DATA and set(_variables_in(node)) & set(columns):
        texts.append(node)
        return t.code_of(deparse(as_in_formula(node)))
    if place == "Terms":
        return t.code_of(deparse(node)) if not t.mentions(node) else from_zero(t, t(node))
    code = t(node)
    if (
        isinstance(code.node, ast.Call)
        and code.text.startswith("pd.Series({")
        and place in ("contrasts", "labels", "at")
    ):
        return t.closed(code.node.args[0])
    if place in _POSITIONS and code.type == "number":
        return from_zero(t, code)
    if place == "subset" and code.type == "number":
        raise Left("rows are chosen by numbers that are worked out")
    if place in _COUNTS and code.is_scalar:
        return whole(t, code)
    if place in _IN_THE_DATA and code.form == "series" and data:
        return t.by_position([code], data)[0]
    return t.plain(code) if place in _IN_THE_DATA and code.form == "series" else code


def _data_of(
    t: Translator, own: str, given: Dots, places: list[str]
) -> tuple[Code | None, Node | None]:
    """The table in which formulas are read, and its argument."""
    node = next((x for (_, x), place in zip(given, places, strict=True) if place == "data"), None)
    is_formula = bool(given) and head_of(given[0][1]) == "~"
    if (
        node is None
        and is_formula
        and own in ("plot", "boxplot", "lines", "points", "pairs", "model_matrix")
        and len(given) > 1
        and not given[1][0]
    ):
        node = given[1][1]
    if node is not None:
        has_formula = any(head_of(x) == "~" for _, x in given)
        return t.variable(node.name, in_part=True) if isinstance(node, Name) and has_formula else t(
            node
        ), node
    if own == "update" and given:
        model = t(given[0][1])
        return (
            t.py("x.data", x=model)
            if hasattr(model.sample, "data") and model.sample.data is not None
            else None
        ), None
    return None, None


def _require_same_workspace(t: Translator, own: str, codes: list[Code]) -> None:
    """R looks a fit's loose variables up afresh, where glmkit keeps those that it was fitted to."""
    model, changed = t.since_fits.get(id(codes[0].sample), (None, set()))
    if model is None:
        return
    frames = [x.sample for x in codes[1:] if x.form == "frame"]
    if own == "predict" and not frames:
        return
    text = str(model.formula).partition("~")[2] if own == "predict" else str(model.call)
    columns = {name for frame in (*frames, model.data) for name in getattr(frame, "columns", ())}
    words = set(re.findall(r"[\w.]+(?![\w.]| =)", text)) - columns
    for name in sorted(x for x in changed if {x, x.replace(".", "_")} & words and t.owner_of(x)):
        if t.variable(name, in_part=True).form not in ("frame", "other"):
            raise Left(f"{name} has changed since the fit, and R uses its new value. Fit again")


def _check_meaning(t: Translator, own: str, codes: list[Code]) -> None:
    if own in ("update", "predict") and codes:
        _require_same_workspace(t, own, codes)
    if own in _FITTERS:
        t.waiting.check_fits()

    if own in _FILES and codes and isinstance(path := codes[0].sample, str):
        t.reads(path)


def _as_called(
    t: Translator, own: str, given: Dots, places: list[str], codes: list[Code], env: dict[str, Code]
) -> Code:
    unnamed = [code for (name, _), code in zip(given, codes, strict=True) if not name]
    parameters = inspect.signature(getattr(exports, own, None) or getattr(graphics, own)).parameters
    keeps_names = "named" in parameters  # its keywords are the user's own, as in a table
    named = {
        name if keeps_names and place not in ("useNA", "dnn", "exclude") else place: code
        for (name, _), place, code in zip(given, places, codes, strict=True)
        if name
    }
    if env:
        if "env" not in parameters and own != "update":
            if "data" in named or len(unnamed) > 1:
                raise Left(f"the formula's {next(iter(env))} has another name in Python")
            return t.call(own, *unnamed, **named, data=t.mapping(env))
        named["env"] = t.mapping(env)
    return t.call(own, *unnamed, **named)


def _for_plot(t: Translator, own: str, given: Dots) -> Dots:
    """Note whether it starts a plot or adds to one, and drop its looks on a second try."""
    if own in _ADDERS or "add" in dict(given):
        t.waiting.check_plot()
        t.adds = True
    elif own in _NEW_PLOTS:
        t.waiting.plot = None
    looks = [name for name, _ in given if name in _LOOKS]
    t.has_looks |= bool(looks)
    if not t.plain_looks:
        return given
    t.drop(looks)
    return [(name, node) for name, node in given if name not in looks]


def _lined_up(t: Translator, codes: list[Code], data: Code | None) -> list[Code]:
    """So that the vectors among some arguments meet by position."""
    others = [x for x in codes if x.literal is not None or isinstance(x.node, ast.Lambda)]
    vectors = [x for x in codes if x is not data and x not in others]
    changed = dict(zip(vectors, t.by_position(vectors), strict=True))
    return [changed.get(code, code) for code in codes]


def _shows_no_value(own: str, given: Dots, codes: list[Code]) -> bool:
    if own == "par":  # unless it is asked for a setting
        return not given or bool(given[0][0]) or codes[0].type != "text"
    if own in _PLOTS | _ADDERS:
        return "plot" not in dict(given)
    return own in ("set_seed", "options", "printCoefmat", "dev_off")


def ours(own: str, t: Translator, dots: Dots) -> Code:
    function = getattr(exports, own, None) or getattr(graphics, own)
    is_drawing = own in _PLOTS | _ADDERS
    given = [(name, node) for name, node in dots if node != NO_SUBSCRIPT]
    given = _for_plot(t, own, given) if is_drawing else given
    has_formula = own != "update" and any(head_of(x) == "~" for _, x in given)
    if t.formula_data and has_formula and "data" not in _places(function, given):
        given.append(("data", t.formula_data))
    places = _places(function, given)
    data, data_node = _data_of(t, own, given, places)
    if own in _FITTERS - {"lm"} and data_node and t.waiting.is_seeded and t.may_draw(data_node):
        raise Left("R draws these data twice. Give the sample a name before the fit")

    # A plot of a formula finds its other arguments in the data too.
    own_masks = [mask_of(t, data)] if is_drawing and data and data.form == "frame" else []
    codes, texts = list[Code](), list[Node]()
    with t.setting(as_data=True, masks=[*t.masks, *own_masks], is_shown=False):
        for (_, node), place in zip(given, places, strict=True):
            if head_of(node) == "~" and own not in _FITTERS:
                node = _with_results_named(t, node)
            is_data = node is data_node
            codes.append(data if data and is_data else _argument(t, place, node, data, texts))

    _check_meaning(t, own, codes)
    env = _needed_outside(t, texts, data) if own not in ("emmeans", "emtrends", "emmip") else {}
    if own not in (*_FITTERS, "predict", "seq", "rep"):
        codes = _lined_up(t, codes, data)
    found = _as_called(t, own, given, places, codes, env)
    found.is_effect = _shows_no_value(own, given, codes)
    return found


RULES["(graphics)"] = lambda t, own, given: ours(own, t, given)


@rule("rnorm runif rexp rgamma rpois rbinom rchisq rt rbeta rlnorm rnbinom")
def _draws(t: Translator, dots: Dots) -> Code:
    """One draw is a single value."""
    found = ours(t.calling, t, dots)
    count = next((x for name, x in dots if name == "n"), None) or next(
        x for name, x in dots if not name
    )
    return t.py("x[0]", x=found) if t(count).literal == 1 else found


@rule("set.seed")
def _set_seed(t: Translator, dots: Dots) -> Code:
    t.waiting.stream, t.waiting.is_seeded = None, True
    return ours("set_seed", t, dots)


@rule("table")
def _table(t: Translator, dots: Dots) -> Code:
    """R names a dimension for a bare variable."""
    choices = {name: t(node) for name, node in dots if name in ("useNA", "dnn", "exclude")}
    given = [(name, node) for name, node in dots if name not in choices]
    codes = t.by_position(
        [flattened(t, x) if x.form != "frame" else x for x in (t(node) for _, node in given)]
    )
    names = [
        name or (node.name if isinstance(node, Name) and code.form not in ("frame", "dict") else "")
        for (name, node), code in zip(given, codes, strict=True)
    ]
    if all(map(is_identifier, names)) and len(set(names)) == len(names) and "dnn" not in choices:
        return named_call(t, "table", names, codes, **choices)
    if any(names) and "dnn" not in choices:
        choices["dnn"] = t.code_of(names)
    return t.call("table", *codes, **choices)


@rule("expression quote")
def _expression(t: Translator, dots: Dots) -> Code:
    if t.calling == "quote":
        raise Left("quote() keeps R's own code")
    return t.call("expression", *(deparse(_as_mathematics(node)) for _, node in dots))


def _as_mathematics(node: Node) -> Node:
    if head_of(node) == "()":
        first, *others = map(_as_mathematics, node.operands)  # type: ignore[union-attr]
        return Operation("*", (first, Operation("(", (others[0],))))
    return with_operands(node, _as_mathematics)


@rule("poly ns bs")
def _basis(t: Translator, x: Code, dots: Dots) -> Code:
    text = deparse(call_of(t.calling, [("", Name("x")), *dots]))
    return t.call("with_", t.mapping({"x": x}), text)


@rule("read.dta")
def _read_foreign(t: Translator, file: Raw) -> Code:
    t.reads(file.sample)
    return t.call("read_dta", file, convert_factors=True)


@rule("read_csv read_tsv read_csv2 read_delim read_table", "readr")
def _readr(
    t: Translator,
    file: Raw,
    delim: Raw | None = None,
    col_names: bool = True,
    na: Raw | None = None,
    skip: Raw | None = None,
    show_col_types: bool = True,
) -> Code:
    """Names stay as they are, blanks are missing, and spaces are trimmed."""
    t.reads(file.sample)
    if col_names is not True:
        raise Left(f"{t.calling}() is ported only with a header")
    function = {"read_tsv": "read_delim"}.get(t.calling, t.calling)
    given = {"sep": delim, "skip": skip, "header": True if function == "read_table" else None}
    usual = {"check_names": False, "na_strings": na or ["", "NA"], "strip_white": True}
    return t.call(function, file, **{k: x for k, x in given.items() if x}, **usual)


@rule("read_excel read_xlsx", "readxl")
def _read_excel(t: Translator, path: Raw) -> Code:
    t.reads(path.sample)
    return t.call("pd.read_excel", path)


@rule("write.csv write_csv")
def _write_csv(t: Translator, x: Code, file: Raw, row_names: bool = True) -> Code:
    return t.writing(
        t.method(x, "to_csv", file, index=row_names and t.calling == "write.csv", na_rep="NA")
    )


@rule("test", "emmeans")
def _test(t: Translator, object: Raw) -> Code:
    return t.call("summary", object, infer=[False, True])


@rule("simulate")
def _simulate(t: Translator, dots: Dots) -> Code:
    """R's is a data frame, with a column for each draw."""
    found = ours("simulate", t, dots)
    return t.py("pd.DataFrame(x)", x=found) if found.form == "matrix" else found


@rule("layout")
def _layout(t: Translator, mat: Code) -> Code:
    """Only an even grid, filled by columns or by rows."""
    cells = np.atleast_2d(t.fixed(t.plain(mat)))
    for name, order in (("mfcol", cells.T), ("mfrow", cells)):
        if np.array_equal(order.ravel(), np.arange(1, cells.size + 1)):
            return effect(t.call("par", **{name: list(cells.shape)}))
    raise Left("layout() is ported only for an even grid")
