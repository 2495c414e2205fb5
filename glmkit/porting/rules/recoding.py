"""The tidyverse's functions of vectors and factors."""

from __future__ import annotations

import numpy as np

from glmkit.formulas.syntax import Name, Node, Operation, Verbatim
from glmkit.porting.code import Code, Left
from glmkit.porting.registry import (
    Dots,
    Raw,
    rule,
    templates,
)
from glmkit.porting.rules.grouping import verb
from glmkit.porting.rules.operators import condition
from glmkit.porting.translator import Translator, head_of


@verb("ntile")
def _ntile(t: Translator, x: Code, n: int) -> Code:
    """The larger groups come first."""
    if x.has_gaps or x.type != "number":
        raise Left("ntile() is ported only for numbers without gaps")
    groups = t.py("np.sort(np.arange(len(x)) % n) + 1", x=x, n=n)
    return t.py("g[stats.rankdata(x, 'ordinal').astype(int) - 1]", g=groups, x=x)


@verb("lag lead")
def _lag(t: Translator, x: Code, n: int = 1) -> Code:
    return t.py("pd.Series(x).shift(k)", x=x, k=n if t.calling == "lag" else -n).like(x)


@verb("between", elementwise=True)
def _between(t: Translator, x: Node, left: Node, right: Node) -> Code:
    return t(Operation("&", (Operation(">=", (x, left)), Operation("<=", (x, right)))))


templates(
    {
        "na_if(x, y)": "x.mask(x == y)",
        "coalesce(x, y)": "x.fillna(y)",
    },
    "dplyr",
    elementwise=True,
)
templates({"replace_na(data, replace)": "data.fillna(replace)"}, "tidyr", elementwise=True)
templates(
    {
        "fct_rev(f)": "factor(f, levels(factor(f))[::-1])",
        "fct_drop(f)": "droplevels(f)",
        "fct_inorder(f)": "factor(f, pd.Series(f).dropna().unique())",
        "fct_infreq(f)": "factor(f, table(f).sort_values(ascending=False, kind='stable').index)",
    },
    "forcats",
)


@rule("fct_relevel", "forcats")
def _fct_relevel(t: Translator, f_: Code, dots: Dots) -> Code:
    first = [level for _, node in dots for level in np.ravel(t.constant(node)).tolist()]
    known = t.py("levels(factor(x))" if f_.type != "factor" else "levels(x)", x=f_)
    levels = list(t.fixed(t.py("list(x)", x=known)))
    order = [*(x for x in first if x in levels), *(x for x in levels if x not in first)]
    return t.py("factor(x, k)", x=f_, k=order)


@verb("case_when", elementwise=True)
def _case_when(t: Translator, dots: Dots, default_: Raw | None = None) -> Code:
    cases = [node.operands for _, node in dots if head_of(node) == "~"]
    if len(cases) != len(dots):
        raise Left("case_when() is given something other than formulas")
    if cases[-1][0] in (Verbatim("TRUE"), Name("T")):
        default_ = t(cases.pop()[1])
    tests, values = [condition(t, test) for test, _ in cases], [t(value) for _, value in cases]
    is_text = any(x.type == "text" for x in values)
    values = [
        t.code_of(None) if is_text and x.is_scalar and x.has_gaps else x
        for x in (*values, default_ or t.code_of(np.nan))
    ]
    return t.call("np.select", t.listed(tests), t.listed(values[:-1]), values[-1])


@verb("recode", elementwise=True)
def _recode(t: Translator, x_: Code, dots: Dots) -> Code:
    if not all(name and name[0] != "." for name, _ in dots):
        raise Left("recode() is ported only with named replacements")
    pairs = {float(name) if x_.type == "number" else name: t.constant(node) for name, node in dots}
    if x_.type == "factor":
        return t.py(
            "factor(x, levels(x), [k.get(level, level) for level in levels(x)])", x=x_, k=pairs
        )
    return t.py(
        "pd.Series(x).map(k)" if x_.type == "number" else "pd.Series(x).replace(k)", x=x_, k=pairs
    ).like(x_)
