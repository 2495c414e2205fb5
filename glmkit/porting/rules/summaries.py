"""Summaries of a vector. R's give NA for a gap, where pandas' pass over it."""

from __future__ import annotations

from glmkit.formulas.syntax import Node
from glmkit.porting.code import Code, Left
from glmkit.porting.registry import Dots, call_of, rule, templates
from glmkit.porting.rules.indexing import flattened
from glmkit.porting.rules.operators import as_number
from glmkit.porting.translator import Translator

# By R's name, pandas'.
REDUCTIONS = {name: name for name in ("sum", "mean", "median", "min", "max", "var", "prod")}
REDUCTIONS["sd"] = "std"


def _reduced(t: Translator, name: str, x: Code, na_rm: bool) -> Code:
    x, method = flattened(t, x), REDUCTIONS[name]
    if x.type in ("text", "factor") or x.form in ("dict", "other", "null"):
        raise Left(f"{name}() is given something other than numbers")
    if x.is_nullable or (name == "prod" and not x.is_scalar):
        x = t.py("x.astype(float)", x=x)
    if x.form == "series":
        keeps_gaps = not na_rm and (t.varies or x.has_gaps)
        return t.method(x, method, **({"skipna": False} if keeps_gaps else {}))
    function = f"np.nan{method}" if na_rm else f"np.{method}"
    return t.call(function, x, **({"ddof": 1} if name in ("sd", "var") else {}))


@rule("sum prod min max")
def _of_all(t: Translator, dots: Dots, na_rm: bool = False) -> Code:
    return _reduced(
        t,
        t.calling,
        t.vector(dots[0][1] if len(dots) == 1 else call_of("c", [("", x) for _, x in dots])),
        na_rm,
    )


@rule("mean median sd")
def _of_one(t: Translator, x: Code, *, na_rm: bool = False, trim: float = 0) -> Code:
    if trim:
        if x.has_gaps or t.calling != "mean" or trim >= 0.5:
            raise Left("trim= is ported only for a mean without gaps")
        return t.call("stats.trim_mean", x, trim)
    if x.form == "frame":
        raise Left(f"{t.calling}() of a data frame is NA or an error in R")
    return _reduced(t, t.calling, x, na_rm)


@rule("range")
def _range(t: Translator, dots: Dots, na_rm: bool = False) -> Code:
    x = t.vector(dots[0][1] if len(dots) == 1 else call_of("c", dots))
    return t.py(
        "np.array([np.nanmin(x), np.nanmax(x)])" if na_rm else "np.quantile(x, [0, 1])", x=x
    )


@rule("any all")
def _any(t: Translator, x: Code, na_rm: bool = False) -> Code:
    if x.is_nullable:
        return t.method(x, t.calling, skipna=na_rm)
    return t.call(f"np.{t.calling}", t.plain(x))


@rule("var cov cor")
def _moments(
    t: Translator,
    x: Code,
    y: Code | None = None,
    na_rm: bool = False,
    use: str = "everything",
    method: str = "pearson",
) -> Code:
    skips = na_rm or not "everything".startswith(use)
    if t.calling == "var" and y is None and not x.is_2d:
        return _reduced(t, "var", x, skips)
    name = "corr" if t.calling == "cor" else "cov"
    ranks = (
        {}
        if "pearson".startswith(method)
        else {"method": "kendall" if method[0] == "k" else "spearman"}
    )
    if y is None:
        if x.has_gaps and not skips:
            raise Left(f"{t.calling}() of columns with gaps is partly NA")
        table = x if x.is_pandas else t.py("pd.DataFrame(x)", x=x)
        table = t.py("x.dropna()", x=table) if skips and not use.startswith("p") else table
        return t.method(table, name, **ranks)
    if x.is_2d or y.is_2d:
        raise Left(f"{t.calling}() of two matrices is not ported")
    if skips or ranks:
        if not skips and (x.has_gaps or y.has_gaps):
            raise Left("a rank correlation has gaps")
        a, b = (t.py("pd.Series(np.asarray(x, float))", x=each) for each in (x, y))
        return t.method(a, name, b, **ranks)
    return t.py("np.corrcoef(x, y)[0, 1]" if name == "corr" else "np.cov(x, y)[0, 1]", x=x, y=y)


@rule("rowSums colSums rowMeans colMeans")
def _margins(t: Translator, x: Code, na_rm: bool = False) -> Code:
    if not x.is_2d:
        raise Left(f"{t.calling}() is ported only for two dimensions")
    method, axis = t.calling[3:-1].lower(), int(t.calling.startswith("row"))
    if x.is_pandas:
        return t.method(
            x, method, axis=axis, **({"skipna": False} if not na_rm and x.has_gaps else {})
        )
    return t.call(f"np.nan{method}" if na_rm else f"np.{method}", x, axis=axis)


@rule("weighted.mean")
def _weighted_mean(t: Translator, x: Code, w: Code) -> Code:
    return t.call("np.average", x, weights=w)


@rule("ave")
def _ave(t: Translator, x: Code, by: Code, *, FUN: Node | None = None) -> Code:
    name = getattr(FUN, "name", "") if FUN else "mean"
    if name not in REDUCTIONS or x.has_gaps or by.has_gaps:
        raise Left("ave() is ported only for plain summaries without gaps")
    return t.py(
        "pd.Series(np.asarray(x)).groupby(np.asarray(g)).transform(f).to_numpy()",
        x=as_number(t, x),
        g=by,
        f=REDUCTIONS[name],
    )


@rule("first last", "dplyr")
def _first(t: Translator, x: Code) -> Code:
    t.takes_elements_of(x)
    return t.py("np.asarray(x)[k]", x=x, k=0 if t.calling == "first" else -1)


templates(
    {
        "IQR(x)": "np.ptp(np.quantile(x, [0.25, 0.75]))",
        "mad(x)": "1.4826 * np.median(np.abs(x - np.median(x)))",
        "fivenum(x)": "boxplot(x, range=0, plot=False).stats.ravel()",
        "anyNA(x)": "np.asarray(pd.isna(x)).any()",
    }
)
templates(
    {
        "n_distinct(x)": "pd.Series(x).nunique(dropna=False)",
    },
    "dplyr",
)
