"""Text and printing. A number becomes text as in R, which is checked on the values themselves."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from glmkit.formulas.syntax import Node
from glmkit.porting.code import Code, Left
from glmkit.porting.registry import Dots, Raw, call_of, rule
from glmkit.porting.rules.indexing import flattened
from glmkit.porting.translator import Translator
from glmkit.printing.numbers import format_number

_PASTE_DIGITS, _CAT_DIGITS = 15, 7
_CONVERSION = re.compile(r"%(?:%|[-+ 0]*\d*(?:\.\d+)?([dfegsi]))")


def effect(code: Code) -> Code:
    code.is_effect = True
    return code


def _format_of(code: Code, digits: int) -> str:
    """Python's format for single values like these, where it writes them as R does."""
    if code.type in ("text", "factor") or (
        code.type == "number" and code.is_whole and digits == _CAT_DIGITS
    ):
        return ""
    if code.type != "number":
        raise Left("this is not ported as text")

    def agrees(values: Any) -> bool:
        return all(f"{x:.{digits}g}" == format_number(float(x), digits) for x in np.ravel(values))

    if digits == _PASTE_DIGITS and not code.always(agrees):
        raise Left("R writes this number in another form than Python does")
    return "" if code.is_whole else f".{digits}g"


def _f_string(t: Translator, pieces: Sequence[tuple[Code, str]]) -> Code:
    def build(*nodes: Any) -> ast.expr:
        parts: list[Any] = []
        for node, (code, form) in zip(nodes, pieces, strict=True):
            if isinstance(code.literal, str):
                parts.append(ast.Constant(code.literal))
            elif isinstance(node, ast.JoinedStr) and not hasattr(node, "assumed"):
                parts += node.values
            else:
                spec = ast.JoinedStr([ast.Constant(form)]) if form else None
                parts.append(ast.FormattedValue(node, -1, spec))
        is_plain = all(isinstance(part, ast.Constant) for part in parts)
        return ast.Constant("".join(x.value for x in parts)) if is_plain else ast.JoinedStr(parts)

    return t.built(build, [code for code, _ in pieces])


def _as_words(t: Translator, code: Code) -> Code:
    if code.type != "logical":
        return code
    return t.py("str(x).upper()" if code.is_scalar else "np.where(x, 'TRUE', 'FALSE')", x=code)


def _pasted(t: Translator, codes: Sequence[Code], sep: str, digits: int) -> Code:
    """One string of single values, or a list of strings of vectors."""
    codes = [
        flattened(t, _as_words(t, x)) for x in codes if x.literal is not None or x.form != "null"
    ]
    vectors = [
        x for x in codes if x.literal is None and not x.is_scalar or isinstance(x.literal, list)
    ]
    names = [t.spellings.unused(name) for name in "uvwabcde"[: len(vectors)]]
    pieces = []
    for code in codes:
        form = "" if isinstance(code.literal, str) else _format_of(code, digits)
        if code in vectors:
            if code.has_gaps:
                raise Left("NA is pasted, which R writes as text")
            code = Code(ast.Name(names[vectors.index(code)], ast.Load()), lambda: None)
        pieces += [(code, form), (t.code_of(sep), "")]
    words = _f_string(t, pieces[:-1])
    if not vectors:
        return words
    longest = max(vectors, key=lambda x: len(x.sample))
    vectors = [
        x if len(x.sample) == len(longest.sample) else t.py("np.resize(x, len(y))", x=x, y=longest)
        for x in vectors
    ]
    over = vectors[0] if len(vectors) == 1 else t.call("zip", *vectors, strict=True)
    target: Any = ast.parse(f"{', '.join(names)} = 0").body[0].targets[0]  # type: ignore[attr-defined]
    return t.closed(ast.ListComp(words.node, [ast.comprehension(target, over.node, [], 0)]))


def as_text(t: Translator, x: Raw) -> Code:
    return _pasted(t, [x], "", _PASTE_DIGITS)


@rule("paste paste0", elementwise=True)
@rule("str_c", "stringr")
def _paste(t: Translator, dots: Dots, sep: str | None = None, collapse: str | None = None) -> Code:
    joint = (" " if t.calling == "paste" else "") if sep is None else sep
    found = _pasted(t, [t(node) for _, node in dots], joint, _PASTE_DIGITS)
    return found if collapse is None or found.is_scalar else t.py("s.join(x)", s=collapse, x=found)


@rule("as.character", elementwise=True)
def _as_character(t: Translator, x: Code) -> Code:
    if x.type == "text":
        return x
    if x.type == "factor":
        return t.py("x.astype(object)" if x.form == "series" else "np.asarray(x)", x=x).like(x)
    return as_text(t, x)


@rule("cat message writeLines")
def _cat(t: Translator, dots: Dots, sep: str | None = None) -> Code:
    usual = {"cat": " ", "message": "", "writeLines": "\n"}[t.calling]
    joint = usual if sep is None else sep
    if any(name in ("file", "con", "fill") for name, _ in dots):
        raise Left(f"{t.calling}() to a file is not ported")
    codes = []
    for code in (t(node) for _, node in dots):
        is_single = isinstance(code.literal, str) or code.is_scalar
        codes.append(
            code if is_single else t.py("s.join(x)", s=joint, x=_pasted(t, [code], "", _CAT_DIGITS))
        )
    ending = "" if t.calling == "cat" else "\n"
    if (
        codes
        and isinstance(codes[-1].literal, str)
        and codes[-1].literal.endswith("\n")
        and not ending
    ):
        last, ending = codes.pop().literal[:-1], "\n"
        codes += [t.code_of(last)] if last else []
    words = _pasted(t, codes, joint, _CAT_DIGITS)
    return effect(t.call("print", words, **({} if ending else {"end": ""})))


@rule("sprintf", elementwise=True)
def _sprintf(t: Translator, fmt: str, dots: Dots) -> Code:
    kinds = [kind for kind in _CONVERSION.findall(fmt) if kind]
    if len(kinds) != len(dots) or "%" in _CONVERSION.sub("", fmt):
        raise Left("this format of sprintf() is not ported")
    codes = [t.vector(node) for _, node in dots]
    if any(x.has_gaps for x in codes):
        raise Left("NA is formatted, which R writes as text")
    codes = [
        as_text(t, x) if kind == "s" and x.type != "text" else x
        for kind, x in zip(kinds, codes, strict=True)
    ]
    if all(x.is_scalar for x in codes):
        return t.py(
            "f % x", f=fmt, x=t.built(lambda *items: ast.Tuple(list(items), ast.Load()), codes)
        )
    return t.py(
        "[f % row for row in np.broadcast(*x, 0) for row in [row[:-1]]]"
        if len(codes) > 1
        else "[f % v for v in x[0]]",
        f=fmt,
        x=t.listed(codes),
    )


@rule("format formatC prettyNum")
def _format(
    t: Translator,
    x: Code,
    digits: int | None = None,
    nsmall: int = 0,
    format: str | None = None,
    scientific: bool | None = None,
) -> Code:
    """By whichever of Python's formats gives R's text."""
    if x.type != "number" or not x.is_scalar or (t.calling != "format" and format != "f"):
        raise Left(f"{t.calling}() is ported only for one number")
    if format == "f":
        return _f_string(t, [(x, f".{int(4 if digits is None else digits)}f")])
    count = int(digits or _CAT_DIGITS)

    def agrees(form: str, value: float) -> bool:
        return f"{value:{form}}" == format_number(float(value), count, nsmall=int(nsmall))

    for form in (f".{count}g", f".{int(nsmall)}f", ".0f"):
        if scientific is None and x.always(partial(agrees, form)):
            return _f_string(t, [(x, form)])
    raise Left("R writes this number in another form than Python does")


def _on_text(t: Translator, x: Code, method: str, **parts: Any) -> Code:
    """pandas' methods of text, on one string too."""
    if x.type not in ("text", "factor"):
        x = t.as_array(as_text(t, x))
    column = (
        x if x.form == "series" and x.type == "text" else t.py("pd.Series(x, dtype=object)", x=x)
    )
    found = t.py(f"x.str{method}", x=column, **parts).like(x)
    return t.py("x.iloc[0]", x=found) if x.is_scalar else found


@rule("nchar toupper tolower trimws", elementwise=True)
def _of_text(t: Translator, x: Code) -> Code:
    method = {"nchar": "len", "toupper": "upper", "tolower": "lower", "trimws": "strip"}[t.calling]
    if x.is_scalar and x.type == "text":
        return t.py("len(x)" if method == "len" else f"x.{method}()", x=x)
    return _on_text(t, x, f".{method}()")


@rule("substr substring", elementwise=True)
def _substring(t: Translator, x: Code, start: int, stop: int | None = None) -> Code:
    ends = {"a": max(int(start) - 1, 0), "b": stop and int(stop)}
    return (
        t.py("x[a:b]", x=x, **ends)
        if x.is_scalar and x.type == "text"
        else _on_text(t, x, "[a:b]", **ends)
    )


def _pattern(pattern: str, fixed: bool) -> str:
    if not fixed and re.search(r"\[:\w+:\]|\\[<>]", pattern):
        raise Left("this regular expression is R's own")
    return re.escape(pattern) if fixed else pattern


@rule("gsub sub", elementwise=True)
def _replace(t: Translator, pattern: str, replacement: str, x: Code, fixed: bool = False) -> Code:
    if re.search(r"\\[^1-9]", replacement):
        raise Left("this replacement is R's own")
    count = ", n=1" if t.calling == "sub" else ""
    return _on_text(
        t, x, f".replace(a, b{count}, regex=True)", a=_pattern(pattern, fixed), b=replacement
    )


@rule("grepl grep", elementwise=True)
def _contains(
    t: Translator, pattern: str, x: Code, fixed: bool = False, value: bool = False
) -> Code:
    found = _on_text(t, x, ".contains(a, na=False)", a=_pattern(pattern, fixed))
    if t.calling == "grepl":
        return found
    return t.py("np.asarray(x)[k]" if value else "np.flatnonzero(k) + 1", x=x, k=found)


@rule("strsplit")
def _split(t: Translator, x: Code, split: str, fixed: bool = False) -> Code:
    if not split or x.has_gaps or not (fixed or split == re.escape(split) or split in " ,-"):
        raise Left("strsplit() is ported only at a plain separator")
    return t.py("[v.removesuffix(s).split(s) for v in np.atleast_1d(x).tolist()]", x=x, s=split)


@rule("str_detect", "stringr", elementwise=True)
def _detect(t: Translator, string: Node, pattern: Node) -> Code:
    return t(call_of("grepl", [("", pattern), ("", string)]))


@rule("file.path here")
def _path(t: Translator, dots: Dots) -> Code:
    return _pasted(t, [t(node) for _, node in dots], "/", _PASTE_DIGITS)


def shown(t: Translator, code: Code) -> Code:
    """From inside a block, where a notebook shows nothing unasked."""
    if code.is_effect:
        return code
    if t.rule_for("(is a plot)")(t, code):
        drawn = t.py("x.show()", x=code)
        drawn.node.tried = t.py("x.draw()", x=code).node
        return effect(drawn)
    return effect(t.call("print", code))


@rule("print show")
def _print(t: Translator, x: Node, dots: Dots) -> Code:
    own = [(name, node) for name, node in dots if name and "correlation".startswith(name)]
    t.drop([name or "digits" for name, node in dots if (name, node) not in own])
    if own and getattr(x, "function", "") == "summary":
        x = call_of("summary", [*zip(x.names, x.operands, strict=True), *own])  # type: ignore[union-attr]
    return shown(t, t(x))


@rule("kable pander kbl datatable gt flextable qflextable tab_df nice_table")
def _table(t: Translator, x: Code, dots: Dots, digits: Raw | None = None) -> Code:
    t.drop([name or "format" for name, _ in dots])
    is_rounded = digits is not None and digits.is_scalar and x.is_pandas
    return t.py("x.round(k)", x=x, k=digits) if is_rounded else x


@rule("kable_styling kable_classic kable_paper add_header_above column_spec row_spec scroll_box")
@rule("noquote")
def _styled(t: Translator, x: Raw, dots: Dots) -> Code:
    t.drop([f"{t.calling}()"])
    return x
