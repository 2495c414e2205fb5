"""The s() terms of a formula, and the parametric formula that they leave."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from glmkit.base.errors import GlmkitError, listing, quoted
from glmkit.data.source import Reading
from glmkit.formulas.deparse import deparse
from glmkit.formulas.evaluate import Scope
from glmkit.formulas.syntax import Call, Node, Verbatim
from glmkit.formulas.terms import Formula, change_of, expand, updated
from glmkit.formulas.values import Factor, numbers

BASES = ("tp", "cr", "cc", "re")
_NEAREST_BASES = {
    **dict.fromkeys(("ts", "ds", "gp", "sos", "so"), 'bs = "tp"'),
    **dict.fromkeys(("cs", "ps", "bs", "ad"), 'bs = "cr"'),
    "cp": 'bs = "cc"',
    **dict.fromkeys(("fs", "sz", "mrf"), 's(x, by = group) with s(group, bs = "re")'),
}
_ARGUMENTS = ("k", "bs", "fx", "by", "sp")


def is_smooth(node: Node) -> bool:
    return isinstance(node, Call) and node.function in ("s", "mgcv::s")


@dataclass(frozen=True)
class SmoothTerm:
    node: Call

    def __post_init__(self) -> None:
        for name in filter(None, self.node.names):
            if name not in _ARGUMENTS:
                raise self.error(
                    f"s() takes only {listing(_ARGUMENTS)}, not '{name}'. Leave it out, or "
                    "change k or bs."
                )
        if not self.variables:
            raise self.error("s() needs a variable, as in s(x).")

    def error(self, words: str) -> GlmkitError:
        return GlmkitError(f"In {deparse(self.node)}: {words}")

    @property
    def variables(self) -> list[Node]:
        return [x for name, x in zip(self.node.names, self.node.operands, strict=True) if not name]

    @property
    def label(self) -> str:
        return f"s({','.join(map(deparse, self.variables))})"

    def argument(self, name: str) -> Node | None:
        given = dict(zip(self.node.names, self.node.operands, strict=True)).get(name)
        return None if given in (Verbatim("NA"), Verbatim("NULL")) else given

    @property
    def by(self) -> Node | None:
        return self.argument("by")

    def setting(self, name: str, scope: Scope) -> list[Any]:
        """The values of an argument other than `by`. There are none if it was not given."""
        node = self.argument(name)
        if node is None:
            return []
        value = scope.variable(node)
        if isinstance(value, Factor):
            return [value.levels[code] for code in value.codes]
        return numbers(value).tolist()

    def basis_name(self, scope: Scope) -> str:
        name, *others = self.setting("bs", scope) or ["tp"]
        if name not in BASES or others:
            nearest = f" The nearest is {_NEAREST_BASES[name]}." if name in _NEAREST_BASES else ""
            raise self.error(f"bs must be one of {quoted(BASES)}, not {name!r}.{nearest}")
        return str(name)


@lru_cache(maxsize=64)
def separated(formula: Formula) -> tuple[Formula, tuple[SmoothTerm, ...]]:
    """The parametric formula and the smooth terms."""
    if "." in formula.names:
        raise GlmkitError(
            "gam() cannot tell which columns a '.' should smooth. List the terms, as in y ~ "
            "s(x) + z."
        )
    terms, smooths = expand(formula), []
    for label, term in zip(terms.labels, terms.terms, strict=True):
        own = [
            node
            for node in (terms.variables[v] for v in term)
            if isinstance(node, Call) and is_smooth(node)
        ]
        if own and len(term) > 1:
            raise GlmkitError(
                f"A smooth cannot be crossed, as in {label}. For a curve in each group write g "
                "+ s(x, by = g)."
            )
        smooths += own
    parametric = updated(formula, change_of("-", smooths)).simplified() if smooths else formula
    return parametric, tuple(map(SmoothTerm, smooths))


def reading_of(formula: Formula) -> Reading:
    parametric, smooths = separated(formula)
    return Reading([parametric], [x for term in smooths for x in (*term.variables, term.by) if x])
