"""Making, converting and rearranging vectors, and functions of each element."""

from __future__ import annotations

import ast
from dataclasses import replace

import numpy as np
import pandas as pd

from glmkit.formulas.syntax import Call, Name, Node
from glmkit.porting.code import Code, Left
from glmkit.porting.registry import Dots, Raw, call_of, rule, templates
from glmkit.porting.rules.assigning import unshared
from glmkit.porting.rules.indexing import flattened, whole
from glmkit.porting.rules.operators import as_number, condition, met
from glmkit.porting.rules.text import as_text
from glmkit.porting.translator import Translator, head_of
from glmkit.porting.waiting import draws_in

_SAME_IN_NUMPY = "exp sqrt abs log2 log10 log1p expm1 sin cos tan tanh sinh cosh floor sign trunc"
_UFUNCS = {name: name for name in _SAME_IN_NUMPY.split()} | {
    "ceiling": "ceil",
    "asin": "arcsin",
    "acos": "arccos",
    "atan": "arctan",
    "atanh": "arctanh",
}
templates({f"{name}(x)": f"np.{ufunc}(x)" for name, ufunc in _UFUNCS.items()}, elementwise=True)
templates(
    {
        "gamma(x)": "special.gamma(x)",
        "lgamma(x)": "special.gammaln(x)",
        "digamma(x)": "special.digamma(x)",
        "trigamma(x)": "special.polygamma(1, x)",
        "factorial(x)": "special.factorial(x)",
        "lfactorial(x)": "special.gammaln(x + 1)",
        "lchoose(n, k)": "np.log(special.comb(n, k))",
        "beta(a, b)": "special.beta(a, b)",
        "lbeta(a, b)": "special.betaln(a, b)",
        "invlogit inv.logit expit(x)": "plogis(x)",
        "is.finite(x)": "np.isfinite(x)",
        "is.infinite(x)": "np.isinf(x)",
        "xor(x, y)": "x ^ y",
        "dbeta(x, shape1, shape2)": "stats.beta.pdf(x, shape1, shape2)",
        "pbeta(q, shape1, shape2)": "stats.beta.cdf(q, shape1, shape2)",
        "qbeta(p, shape1, shape2)": "stats.beta.ppf(p, shape1, shape2)",
        "dexp(x, rate)": "stats.expon.pdf(x, scale=1 / rate)",
        "pexp(q, rate)": "stats.expon.cdf(q, scale=1 / rate)",
        "dunif(x, min, max)": "stats.uniform.pdf(x, min, max - min)",
        "dlnorm(x, meanlog, sdlog)": "stats.lognorm.pdf(x, sdlog, scale=np.exp(meanlog))",
        "pgeom(q, prob)": "pnbinom(q, 1, prob)",
        "dgeom(x, prob)": "dnbinom(x, 1, prob)",
        "dhyper(x, m, n, k)": "stats.hypergeom.pmf(x, m + n, m, k)",
        "phyper(q, m, n, k)": "stats.hypergeom.cdf(q, m + n, m, k)",
        "pcauchy(q)": "stats.cauchy.cdf(q)",
    },
    elementwise=True,
)
templates(
    {
        "is.null(x)": "x is None",
        "isTRUE(x)": "bool(np.size(x) == 1 and np.all(x == True))",
        "seq_len(length_out)": "np.arange(1, length_out + 1)",
        "nlevels(x)": "len(levels(x))",
        "cumprod(x)": "np.cumprod(np.asarray(x, float))",
        "cummax(x)": "np.maximum.accumulate(np.asarray(x))",
        "union(x, y)": "pd.unique(np.append(x, y))",
        "intersect(x, y)": "pd.unique(x[np.isin(x, y)])",
        "setdiff(x, y)": "pd.unique(x[~np.isin(x, y)])",
        "sequence(nvec)": "np.hstack([np.arange(1, n + 1) for n in nvec])",
        "ppoints(n)": "(np.arange(1, n + 1) - (0.375 if n <= 10 else 0.5)) "
        "/ (n + (0.25 if n <= 10 else 0))",
        "findInterval(x, vec)": "np.searchsorted(vec, x, side='right')",
        "as.ordered(x)": "ordered(x)",
    }
)


@rule("is.na", elementwise=True)
def _is_na(t: Translator, x: Code) -> Code:
    return t.py("x.isna()" if x.is_pandas else "pd.isna(x)", x=x).like(x)


@rule("is.nan", elementwise=True)
def _is_nan(t: Translator, x: Node) -> Code:
    code = t.vector(x)
    if code.has_gaps and any(t(Name(name)).has_gaps for name in t.mentions(x)):
        raise Left("NA and NaN are the same in Python. Use is.na()")
    return t.py("np.isnan(x)", x=code).like(code)


@rule("choose", elementwise=True)
def _choose(t: Translator, n: Code, k: Code) -> Code:
    if not n.always(lambda value: np.all(value >= 0) and np.all(value % 1 == 0)):
        raise Left("choose() is ported only from a count")
    return t.call("special.comb", *met(t, n, k))


@rule("c")
def _combine(t: Translator, dots: Dots) -> Code:
    items = [(name, t(node)) for name, node in dots]
    items = [(name, x) for name, x in items if x.literal is not None or x.sample is not None]
    codes = [x for _, x in items]
    if not codes:
        return t.code_of(None)
    if all(isinstance(x.node, ast.Constant) or x.is_scalar for x in codes):
        return _of_singles(t, items)
    if any(
        x.form in ("other", "dict", "frame") or (x.form == "list" and x.value and not x.type)
        for x in codes
    ):
        if len(codes) == 2 and all(x.form == "list" for x in codes):
            return t.py("a + b", a=codes[0], b=codes[1])
        raise Left("c() joins lists or results")
    if len(codes) == 1:
        return flattened(t, codes[0])
    if "factor" in {x.type for x in codes}:
        raise Left("c() joins factors")
    if {"text", "number"} <= {x.type for x in codes}:
        raise Left("c() joins text and numbers")
    if any(x.has_names for x in codes) and all(
        x.has_names or (name and x.is_scalar) for name, x in items
    ):
        return t.call(
            "pd.concat",
            t.listed(
                [t.py("pd.Series({k: x})", k=name, x=x) if x.is_scalar else x for name, x in items]
            ),
        )
    parts = [as_number(t, x) if x.is_nullable else flattened(t, x) for x in codes]
    return t.call("np.append", *parts) if len(parts) == 2 else t.call("np.hstack", t.listed(parts))


def _of_singles(t: Translator, items: list[tuple[str, Code]]) -> Code:
    names, codes = zip(*items, strict=True)
    if any(x.type == "text" for x in codes):
        codes = tuple(
            x if x.type == "text" else t.code_of(None) if x.has_gaps else as_text(t, x)
            for x in codes
        )
    if all(names) and len(set(names)) == len(names):
        return t.call("pd.Series", t.mapping(dict(zip(names, codes, strict=True))))
    if any(names):
        return t.call("pd.Series", t.listed(codes), list(names))
    return codes[0] if len(codes) == 1 else t.listed(codes)


@rule("list")
def _list(t: Translator, dots: Dots) -> Code:
    items = [unshared(t, t.vector(node) if not t.as_data else t(node), node) for _, node in dots]
    names = [name or j for j, (name, _) in enumerate(dots, 1)]
    return (
        t.mapping(dict(zip(names, items, strict=True)))
        if any(name for name, _ in dots)
        else t.listed(items)
    )


@rule("append")
def _append(t: Translator, x: Node, values: Node) -> Code:
    return _combine(t, [("", x), ("", values)])


@rule("numeric double integer logical character")
def _zeros(t: Translator, length: Code | None = None) -> Code:
    count = whole(t, length) if length else 0
    filling = {"logical": "np.full(n, False)", "character": "np.full(n, '', object)"}
    return t.py(filling.get(t.calling, "np.zeros(n)"), n=count)


@rule("vector")
def _vector(t: Translator, mode: str = "logical", length: Code | None = None) -> Code:
    count = whole(t, length) if length else 0
    empty = {"list": "[None] * n", "character": "np.full(n, '', object)"}
    return t.py(empty.get(mode, "np.zeros(n)"), n=count)


@rule("log", elementwise=True)
def _log(t: Translator, x: Code, base: Code | None = None) -> Code:
    return t.py("np.log(x) / np.log(b)" if base else "np.log(x)", x=x, b=base).like(x)


@rule("round", elementwise=True)
def _round(t: Translator, x: Code, digits: Code | None = None) -> Code:
    if not digits:
        return t.py("np.round(x)", x=x).like(x)
    if x.type == "number" and x.form in ("scalar", "array", "series") and digits.is_scalar:
        # NumPy scales first, and so takes 0.15, which is stored as 0.1499..., up to 0.2.
        values, count = np.ravel(np.asarray(x.sample, float)), int(digits.sample)
        exact = [round(value, count) for value in values.tolist()]
        if not np.array_equal(exact, values.round(count), equal_nan=True):
            each = {"scalar": "round(float(x), k)", "series": "x.map(lambda v: round(v, k))"}
            template = each.get(x.form, "np.array([round(v, k) for v in x.tolist()])")
            return t.py(template, x=x, k=whole(t, digits)).like(x)
    is_pandas = x.is_pandas or x.form in ("table", "other")
    return t.py("x.round(k)" if is_pandas else "np.round(x, k)", x=x, k=whole(t, digits)).like(x)


@rule("signif", elementwise=True)
def _signif(t: Translator, x: Code, digits: int = 6) -> Code:
    rounded = f"float(f'{{v:.{int(digits)}g}}')"
    return t.py(
        f"x.map(lambda v: {rounded})"
        if x.is_pandas
        else f"np.vectorize(lambda v: {rounded})(x)[()]",
        x=x,
    )


@rule("pmin pmax", elementwise=True)
def _parallel(t: Translator, x: Code, y: Code, na_rm: bool = False) -> Code:
    function = t.calling.replace("p", "f") if na_rm else f"{t.calling[1:]}imum"
    return t.call(f"np.{function}", *met(t, x, y))


@rule("ifelse", elementwise=True)
@rule("if_else", "dplyr", elementwise=True)
def _ifelse(t: Translator, test: Code, yes: Code, no: Code) -> Code:
    if test.is_scalar and yes.is_scalar and no.is_scalar:
        return t.py("a if c else b", c=test, a=yes, b=no)
    if test.is_scalar:
        return t.py("np.ravel(a if c else b)[0]", c=test, a=yes, b=no)
    for branch, is_needed in ((yes, np.any), (no, lambda value: not np.all(value))):
        if draws_in(branch) and not test.always(is_needed):
            raise Left("R makes no draws for a branch that no element takes")
    if test.is_2d:
        return t.py("np.where(c, a, b)", c=test, a=yes, b=no)
    if t.calling == "if_else" and "factor" in (yes.type, no.type):
        raise Left("if_else() chooses among factors")
    sides = [
        x
        if x.is_scalar or len(x.value) in (1, len(test.value))
        else t.py("np.resize(x, len(c))", x=x, c=test)
        for x in (yes, no)
    ]
    return t.call("ifelse", *t.by_position([test, *sides])).like(test)


@rule("length")
def _length(t: Translator, x: Raw) -> Code:
    if x.form == "other":
        raise Left("length() of a result counts R's own fields")
    templates = {"frame": "x.shape[1]", "null": "0", "scalar": "np.size(x)"}
    return t.py(
        templates.get(
            x.form, "np.size(x)" if x.form in ("matrix", "grid", "cube", "table") else "len(x)"
        ),
        x=x,
    )


@rule("seq_along")
def _seq_along(t: Translator, along_with: Raw) -> Code:
    return t.py("np.arange(1, n + 1)", n=_length(t, along_with))


@rule("as.numeric as.double as.integer", elementwise=True)
def _as_numeric(t: Translator, x: Node) -> Code:
    if isinstance(x, Call) and x.function == "[" and t(x.operands[0]).type == "factor":
        codes = call_of(t.calling, [("", x.operands[0])])
        return t(replace(x, operands=(codes, *x.operands[1:])))
    code = t.vector(x)
    if code.type == "text":
        t.refuse_labels(x)
    return _as_number(t, code)


def _as_number(t: Translator, x: Code) -> Code:
    is_integer = t.calling == "as.integer"
    if x.type == "factor":
        codes = t.py(
            "x.cat.codes.astype(int) + 1" if x.form == "series" else "x.codes.astype(int) + 1", x=x
        )
        return (
            t.py("np.where(pd.isna(x), np.nan, k)", x=x, k=codes) if x.has_gaps else codes.like(x)
        )
    if x.form == "frame" and min(x.value.shape) > 1:
        raise Left("a data frame is made numbers")
    if x.type == "text":
        x = t.py("pd.to_numeric(x, errors='coerce')", x=x).like(x)
    elif str(getattr(x.value, "dtype", "")).startswith("datetime"):
        raise Left("a date is made a number")
    elif x.is_scalar:
        return t.py("int(x)" if is_integer else "float(x)", x=x)
    elif x.type == "logical" and not x.is_2d:
        return as_number(t, x)
    x = t.plain(x) if x.has_names else flattened(t, x)
    return t.py("np.trunc(x)", x=x).like(x) if is_integer and not x.is_whole else x


@rule("as.logical", elementwise=True)
def _as_logical(t: Translator, x: Code) -> Code:
    if x.type not in ("number", "logical") or x.has_gaps:
        raise Left("as.logical() is ported only for numbers without gaps")
    return t.py("x != 0", x=x).like(x)


@rule("as.factor", elementwise=True)
def _as_factor(t: Translator, x: Code) -> Code:
    return x if x.type == "factor" else t.call("factor", x).like(x)


@rule("as.vector unname drop")
def _as_vector(t: Translator, x: Code) -> Code:
    if t.calling != "as.vector" and x.is_2d:
        return t.py(
            "np.squeeze(np.asarray(x))[()]" if t.calling == "drop" else "np.asarray(x)", x=x
        )
    if x.form == "frame":
        raise Left("as.vector() of a data frame is a list")
    return t.py("np.asarray(x)", x=x) if x.form in ("series", "extension") else flattened(t, x)


@rule("is.numeric is.factor is.character is.logical is.data.frame is.matrix")
def _is_of_kind(t: Translator, x: Raw) -> Code:
    tests = {
        "is.numeric": "pd.api.types.is_numeric_dtype(pd.Series(x)) and pd.Series(x).dtype != bool",
        "is.factor": "str(getattr(x, 'dtype', '')) == 'category'",
        "is.character": "pd.api.types.infer_dtype(pd.Series(x)) == 'string'",
        "is.logical": "pd.api.types.is_bool_dtype(pd.Series(x))",
        "is.data.frame": "type(x) is pd.DataFrame",
        "is.matrix": "np.ndim(x) == 2 and type(x) is not pd.DataFrame",
    }
    return t.py(tests[t.calling], x=x)


@rule("class")
def _class(t: Translator, x: Raw) -> Code:
    if t.varies or not t.is_shown:
        raise Left("class() is ported only where it is printed")
    return t.py("x.dtype" if x.form in ("series", "array", "extension") else "type(x)", x=x)


@rule("which")
def _which(t: Translator, x: Node) -> Code:
    test = condition(t, x)
    if t.is_shown and test.has_names:
        return t.py("pd.Series(np.flatnonzero(x) + 1, x.index[x])", x=test)
    return t.py("np.flatnonzero(x) + 1", x=flattened(t, test))


@rule("which.max which.min")
def _which_extreme(t: Translator, x: Code) -> Code:
    """Where it is printed, it has its label too, which may be the number of another row."""
    end = t.calling.removeprefix("which.")
    if t.is_shown and x.form == "series":
        return t.py(f"pd.Series({{x.idx{end}(): x.arg{end}() + 1}})", x=x)
    return t.py(f"np.nanarg{end}(x) + 1", x=flattened(t, x))


@rule("rev")
def _rev(t: Translator, x: Code) -> Code:
    if x.is_scalar:
        return x
    if x.form == "frame":
        return t.py("x.iloc[:, ::-1]", x=x)
    return t.py("x.iloc[::-1]" if x.form == "series" else "x[::-1]", x=flattened(t, x))


def sort_key(t: Translator, x: Code) -> Code:
    """Text goes in R's order, which is that of its levels."""
    return t.call("factor", x) if x.type == "text" else x


@rule("sort")
def _sort(t: Translator, x: Code, decreasing: bool = False) -> Code:
    x = flattened(t, x)
    if x.type == "text":
        return t.py(
            "np.asarray(pd.Series(factor(x)).dropna().sort_values(ascending=k))",
            x=x,
            k=not decreasing,
        )
    x = t.py("pd.Series(x)", x=x) if x.form == "extension" else x
    if x.form == "series":
        known = t.py("x.dropna()", x=x) if x.has_gaps else x
        return t.method(
            known, "sort_values", **({"ascending": False} if decreasing else {}), kind="stable"
        )
    known = t.py("x[~np.isnan(x)]", x=x) if x.has_gaps else x
    return t.py("np.sort(x)[::-1]" if decreasing else "np.sort(x)", x=known)


@rule("order")
def _order(t: Translator, dots: Dots, decreasing: bool = False) -> Code:
    if named := [name for name, _ in dots if name]:
        raise Left(f"order() is not ported with the argument {named[0]}")
    keys = [sort_key(t, t.vector(node)) for _, node in dots]
    keys = [_as_number(t, x) if x.type in ("factor", "logical") else flattened(t, x) for x in keys]
    keys = [
        t.py("-np.asarray(x)" if decreasing else "np.asarray(x)", x=x)
        if decreasing or x.is_pandas
        else x
        for x in keys
    ]
    if len(keys) == 1:
        return t.py("np.argsort(x, kind='stable') + 1", x=keys[0])
    return t.py("np.lexsort(x) + 1", x=t.listed(keys[::-1]))


@rule("rank")
def _rank(t: Translator, x: Code, ties_method: str = "average") -> Code:
    if x.has_gaps or x.type != "number" or ties_method not in ("average", "min", "max", "first"):
        raise Left("rank() is ported only for numbers without gaps")
    return t.method(
        t.py("pd.Series(x)", x=x),
        "rank",
        **({} if ties_method == "average" else {"method": ties_method}),
    )


@rule("unique")
def _unique(t: Translator, x: Code) -> Code:
    if x.is_2d:
        return t.py("x.drop_duplicates()", x=x)
    return t.py("x.unique()" if x.type == "factor" else "pd.unique(np.asarray(x))", x=x)


@rule("duplicated")
def _duplicated(t: Translator, x: Code) -> Code:
    return t.py(
        "x.duplicated()" if x.is_pandas else "pd.Series(x).duplicated().to_numpy()", x=x
    ).like(x)


@rule("match")
def _match(t: Translator, x: Code, table: Code) -> Code:
    if not table.always(lambda value: pd.Index(np.ravel(value)).is_unique):
        raise Left("match() is ported only where no value repeats in its table")
    found = t.py("pd.Index(y).get_indexer(np.atleast_1d(x)) + 1", x=x, y=table)
    if not found.always(np.all):
        raise Left("match() finds nothing for some value")
    return t.py("x[0]", x=found) if x.is_scalar else found


@rule("cumsum")
def _cumsum(t: Translator, x: Code) -> Code:
    x = as_number(t, flattened(t, x))
    return t.py(
        "x.cumsum(skipna=False)" if x.form == "series" and x.has_gaps else "np.cumsum(x)", x=x
    ).like(x)


@rule("diff")
def _diff(t: Translator, x: Code, lag: int = 1) -> Code:
    x = as_number(t, x)
    if x.is_pandas:
        return t.py("x.diff(k).iloc[k:]", x=x, k=lag) if lag > 1 else t.py("x.diff().iloc[1:]", x=x)
    return t.py("np.diff(x, axis=0)" if lag == 1 else "x[k:] - x[:-k]", x=x, k=lag)


@rule("head tail")
def _ends(t: Translator, x: Code, n: Code | None = None) -> Code:
    count = whole(t, n) if n else t.code_of(6)
    if x.form == "other" and hasattr(x.value, "to_frame"):
        x = t.py("x.to_frame()", x=x)
    if x.is_pandas:
        return t.method(x, t.calling, count).like(x)
    if not count.always(bool):
        raise Left(f"{t.calling}() is asked for no element")
    return t.py("x[:n]" if t.calling == "head" else "x[-n:]", x=x, n=count)


@rule("names")
def _names(t: Translator, node: Node) -> Code:
    is_of_places = head_of(node) in ("which", "which.max", "which.min")
    with t.setting(is_shown=t.is_shown or is_of_places):  # which then keep their labels
        x = t(node)
    if x.form == "frame":
        return t.py("list(x.columns)", x=x)
    if x.form == "dict":
        return t.py("list(x)", x=x)
    if x.form == "other" and t.is_shown:
        return t.py("[name for name in dir(x) if not name.startswith('_')]", x=x)
    if x.form != "series":
        raise Left("names() is asked of a vector whose names were not kept")
    return t.py("list(x.index)" if x.has_names else "list(x.index.astype(str))", x=x)


@rule("interaction")
def _interaction(t: Translator, f: Code, g: Code) -> Code:
    return t.py("with_({'f': f, 'g': g}, 'interaction(f, g)')", f=t.plain(f), g=t.plain(g))


@rule("reorder")
def _reorder(t: Translator, x: Code, X: Code, FUN: Node = Name("mean")) -> Code:
    if FUN not in (Name("mean"), Name("median")):
        raise Left("reorder() is ported only by the mean or the median")
    return t.py("factor(x, tapply(y, x, f).sort_values(kind='stable').index)", x=x, y=X, f=FUN.name)


@rule("all.equal identical")
def _all_equal(t: Translator, target: Code, current: Code) -> Code:
    found = t.py("np.allclose(x, y, rtol=1.5e-8)", x=target, y=current)
    if t.calling == "identical" or not found.always(bool):
        raise Left(f"{t.calling}() depends on R's last digits and attributes")
    return found
