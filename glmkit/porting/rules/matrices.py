"""Matrices."""

from __future__ import annotations

import numpy as np

from glmkit.formulas.syntax import Name, Node
from glmkit.porting.code import Code, Left
from glmkit.porting.names import is_identifier
from glmkit.porting.registry import Dots, Raw, call_of, rule, templates
from glmkit.porting.rules.indexing import flattened
from glmkit.porting.rules.operators import as_number
from glmkit.porting.translator import Translator, head_of, unbracketed
from glmkit.printing.unnamed import is_unnamed

templates(
    {
        "det(x)": "np.linalg.det(x)",
        "chol(x)": "np.linalg.cholesky(x).T",
        "ginv(X)": "np.linalg.pinv(X)",
        "kronecker %x%(X, Y)": "np.kron(X, Y)",
        "%o%(X, Y)": "np.outer(X, Y)",
        "cov2cor(V)": "V / np.sqrt(np.outer(np.diag(V), np.diag(V)))",
        "lower.tri(x)": "np.tri(*x.shape, -1, dtype=bool)",
        "upper.tri(x)": "~np.tri(*x.shape, dtype=bool)",
    }
)


def _transposed_vector(t: Translator, node: Node) -> Code | None:
    node = unbracketed(node)
    if head_of(node) != "t":
        return None
    inner = t.vector(node.operands[0])
    return inner if np.ndim(inner.value) == 1 else None


def _factor_of_product(t: Translator, x: Code) -> Code:
    """pandas would line up the inner labels, which R never does."""
    x = as_number(t, x)
    return x if x.form == "matrix" else t.plain(x)


@rule("%*%")
def _product(t: Translator, x: Node, y: Node) -> Code:
    a = _transposed_vector(t, x) or t.vector(x)
    if (row := _transposed_vector(t, y)) and not a.is_2d:
        return t.call("np.outer", a, row)
    b = t.vector(y)
    if a.is_scalar or b.is_scalar:
        raise Left("%*% is given one number")
    if (
        a.form == b.form == "matrix"
        and set(a.value.columns) == set(b.value.index)
        and list(a.value.columns) != list(b.value.index)
    ):
        b = t.plain(b)
    return t.py("a @ b", a=_factor_of_product(t, a), b=_factor_of_product(t, b))


@rule("crossprod tcrossprod")
def _crossprod(t: Translator, x: Node, y: Node | None = None) -> Code:
    if t.calling == "crossprod":
        return _product(t, call_of("t", [("", x)]), y or x)
    return _product(t, x, call_of("t", [("", y or x)]))


@rule("t")
def _transpose(t: Translator, x: Code) -> Code:
    if x.form == "frame":
        return t.py("m.T", m=_as_matrix(t, x))
    return t.py("x.T" if x.is_2d else "rbind(x)", x=x)


@rule("solve")
def _solve(t: Translator, a: Code, b: Code | None = None) -> Code:
    if b:
        return t.call("np.linalg.solve", a, b)
    if a.is_scalar:
        return t.py("1 / x", x=a)
    if a.is_pandas and not is_unnamed(a.value.columns):
        a = t.named(a, "square") if t.can_emit else a
        return t.py("matrix(np.linalg.inv(x), len(x), dimnames=[x.columns, x.index])", x=a)
    return t.call("np.linalg.inv", a)


@rule("as.matrix data.matrix")
def _as_matrix(t: Translator, x: Code) -> Code:
    if x.form == "frame":
        if any(kind.kind not in "biuf" for kind in x.value.dtypes):
            raise Left("as.matrix() of columns that are not all numbers is text")
        if len({kind.kind == "b" for kind in x.value.dtypes}) > 1:
            x = t.py("x.astype(float)", x=x)
        return t.py("matrix(x.to_numpy(), len(x), dimnames=[x.index, x.columns])", x=x)
    return x if x.is_2d else t.call("cbind", x)


@rule("nrow ncol NROW NCOL dim")
def _size(t: Translator, x: Node) -> Code:
    code = (
        t.variable(x.name, in_part=True)
        if isinstance(x, Name) and t.calling == "nrow"
        else t.vector(x)
    )
    if np.ndim(code.value) < 2 and t.calling != "NROW":
        raise Left(f"{t.calling}() of a vector is NULL in R")
    return t.py(
        {"dim": "np.array(x.shape)", "ncol": "x.shape[1]", "NCOL": "x.shape[1]"}.get(
            t.calling, "len(x)"
        ),
        x=code,
    )


@rule("rownames colnames row.names")
def _labels(t: Translator, x: Raw) -> Code:
    if not x.is_pandas or not x.is_2d:
        raise Left(f"{t.calling}() is asked of a matrix whose names were not kept")
    return t.py("list(x.columns)" if t.calling == "colnames" else "list(x.index.astype(str))", x=x)


@rule("dimnames")
def _dimnames(t: Translator, x: Raw) -> Code:
    return t.py("x.dimnames" if x.form == "table" else "[list(axis) for axis in x.axes]", x=x)


@rule("cbind rbind")
@rule("bind_cols", "dplyr")
def _bind(t: Translator, dots: Dots) -> Code:
    """R names a bare variable's column for it."""
    function = "rbind" if t.calling == "rbind" else "cbind"
    codes = [t(node) for _, node in dots]
    names = [
        name
        or (
            node.name
            if isinstance(node, Name) and code.sample is not None and np.ndim(code.sample) < 2
            else ""
        )
        for (name, node), code in zip(dots, codes, strict=True)
    ]
    frame = next((x for x in codes if x.sample is not None and np.ndim(x.sample) == 2), None)
    if function == "cbind":
        # A column has no names in R, so the rows take those of any other vector.
        frame = frame or next((x for x in codes if x.form == "series" and not x.rows), None)
        codes = t.by_position(codes, frame if frame and frame.is_pandas else None)
        first = next((x for x in codes if x.is_pandas), None)
        codes = [
            x
            if x is first
            or first is None
            or not (x.is_pandas and x.is_2d)
            or x.value.index.equals(first.value.index)
            else t.py("x.set_axis(y.index)", x=x, y=first)
            for x in codes
        ]
    return named_call(t, function, names, codes)


def named_call(
    t: Translator, function: str, names: list[str], codes: list[Code], **choices: Code
) -> Code:
    """Keywords where only the last are named by identifiers, and else a dict for each name."""
    start = len(names)
    while start and is_identifier(names[start - 1]) and names.count(names[start - 1]) == 1:
        start -= 1
    unnamed = [
        t.mapping({name: x}) if name else x for name, x in zip(names[:start], codes, strict=False)
    ]
    return t.call(
        function, *unnamed, **dict(zip(names[start:], codes[start:], strict=True)), **choices
    )


@rule("sweep")
def _sweep(t: Translator, x: Code, MARGIN: int, STATS: Code, FUN: str = "-") -> Code:
    if FUN not in ("+", "-", "*", "/") or not x.is_2d:
        raise Left("sweep() is ported only for arithmetic on a matrix")
    spread = "np.asarray(v)[:, None]" if MARGIN == 1 else "np.asarray(v)[None, :]"
    return t.py(f"x {FUN} np.broadcast_to({spread}, x.shape)", x=x, v=flattened(t, STATS))
