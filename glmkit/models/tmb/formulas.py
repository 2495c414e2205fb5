"""The three formulas, as fixed parts and random terms."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from glmkit.base.errors import GlmkitError
from glmkit.data.memory import RowsInMemory
from glmkit.data.source import Reading
from glmkit.formulas.deparse import deparse
from glmkit.formulas.parts import Parts
from glmkit.formulas.syntax import Call, Node, Number, Sum, walk
from glmkit.formulas.terms import Formula, as_formula
from glmkit.models.grouped.setup import TermSetup
from glmkit.models.grouped.terms import RandomSyntax, reading_with, separated

PARTS = Parts(("cond", "zi", "disp"), ("", "zi~", "disp~"), are_alike=False)
USUAL = {"ziformula": "~0", "dispformula": "~1"}


def _without_offsets(right: Node) -> Node:
    if isinstance(right, Call) and right.function == "offset":
        return Number(1)
    if not isinstance(right, Sum):
        return right
    return Sum(tuple(map(_without_offsets, right.operands)), right.operators)


def one_sided(settings: Mapping[str, Any], name: str) -> Formula:
    formula = as_formula(settings.get(name, USUAL[name]), name)
    if formula.response is not None:
        raise GlmkitError(f"'{name}' has no response: write \"~{deparse(formula.right)}\".")
    return formula


@dataclass(frozen=True)
class Formulas:
    """The right sides of the zero part and of the dispersion. One with no parameter is 0."""

    zi: Node = Number(0)
    disp: Node = Number(0)

    def parts(self, formula: Formula) -> tuple[list[Formula], list[tuple[int, RandomSyntax]]]:
        """The fixed formulas, and each random term with its equation."""
        if any(isinstance(x, Call) and x.function == "s" for x in walk(formula.right)):
            raise GlmkitError(
                'glmmTMB() here has no s(). Use ns(x, 4), or gam() with s(g, bs = "re").'
            )
        copied = _without_offsets(formula.right)
        fixed, random = [], list[tuple[int, RandomSyntax]]()
        others = (
            Formula(None, right).with_dot(None, copied).right for right in (self.zi, self.disp)
        )
        for equation, right in enumerate([formula.right, *others]):
            own, terms = separated(Formula(formula.response, right), splits_double_bars=False)
            fixed.append(own)
            random += [(equation, term) for term in terms]
        return fixed, random

    def __call__(self, formula: Formula) -> Reading:
        fixed, random = self.parts(formula)
        return reading_with(fixed, [term for _, term in random])

    def terms(self, rows: RowsInMemory) -> list[TermSetup]:
        """In the order written."""
        numbered = enumerate(self.parts(rows.source.formula)[1], len(PARTS))
        return [TermSetup.of(rows, part, term, equation) for part, (equation, term) in numbered]
