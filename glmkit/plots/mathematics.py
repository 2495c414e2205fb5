"""R's mathematical labels, as matplotlib's."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd

from glmkit.formulas.deparse import deparse
from glmkit.formulas.script import parse_statement
from glmkit.formulas.syntax import Call, Name, Node, Operation, Sum, Text
from glmkit.printing.numbers import label_of

_LOWER = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega varphi vartheta"
)
_UPPER = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_SYMBOLS = {name: f"\\{name} " for name in f"{_LOWER} {_UPPER}".split()}
_SYMBOLS |= {"infinity": r"\infty ", "degree": r"\degree ", "partialdiff": r"\partial "}
_OPERATORS = {
    "*": "",
    "~": r"\ ",
    "==": "=",
    "!=": r"\neq ",
    "<=": r"\leq ",
    ">=": r"\geq ",
    "%*%": r"\times ",
    "%+-%": r"\pm ",
    "%~~%": r"\approx ",
    "%~%": r"\sim ",
    "%.%": r"\cdot ",
    "%in%": r"\in ",
    "%->%": r"\rightarrow ",
    "%/%": r"\div ",
}
_ACCENTS = ("hat", "widehat", "bar", "tilde", "sqrt")
_FONTS = ("italic", "bold", "plain", "displaystyle")
_ESCAPES = {mark: f"{{\\{mark}}}" for mark in "#$%_{} "}
_ESCAPES |= {'"': "\u201d", "`": "\u2018"}
_ESCAPES |= {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", "'": "\u2019", "\n": r"\ "}


def _upright(text: str) -> str:
    return rf"\mathrm{{{text.translate(str.maketrans(_ESCAPES))}}}" if text else ""


def _tex(node: Node) -> str:
    match node:
        case Name(name):
            return _SYMBOLS.get(name) or _upright(name)
        case Text(text):
            return _upright(text)
        case Sum((first, *others), signs):
            return _tex(first) + "".join(s + _tex(x) for s, x in zip(signs, others, strict=True))
        case Operation("(", (inner,)):
            return f"({_tex(inner)})"
        case Operation("^", (base, power)):
            return f"{{{_tex(base)}}}^{{{_tex(power)}}}"
        case Operation(operator, (*left, right)):
            sign = _OPERATORS.get(
                operator, operator if operator in "+-/<>|" else _upright(operator)
            )
            return "".join(map(_tex, left)) + sign + _tex(right)
        case Call("[", (base, *subscripts)):
            return f"{{{_tex(base)}}}_{{{','.join(map(_tex, subscripts))}}}"
        case Call("()", (function, *operands)):
            return f"{_tex(function)}({','.join(map(_tex, operands))})"
        case Call("frac", (top, bottom)):
            return rf"\frac{{{_tex(top)}}}{{{_tex(bottom)}}}"
        case Call(function, (inner,)) if function in _ACCENTS:
            return rf"\{function}{{{_tex(inner)}}}"
        case Call(function, operands) if function in ("paste", "{", *_FONTS):
            return "".join(map(_tex, operands))
        case Call(function, operands):
            return f"{_tex(Name(function))}({','.join(map(_tex, operands))})"
    return _upright(deparse(node))


@dataclass(frozen=True)
class Expression:
    """A label that is mathematics. Any other label is text."""

    source: str

    @property
    def tex(self) -> str:
        inner = _tex(parse_statement(self.source))
        return f"${inner}$" if inner else ""

    def __repr__(self) -> str:
        return f"expression({self.source})"


def label_text(label: Any) -> str:
    """As matplotlib must be given it."""
    if isinstance(label, Expression):
        return label.tex
    if pd.api.types.is_list_like(label):  # the lines of a title
        return "\n".join(map(label_text, label))
    return "" if pd.isna(label) else label_of(label).replace("$", r"\$")
