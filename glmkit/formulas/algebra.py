"""The algebra of terms, done by formulaic on placeholder names."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any, TypeAlias

from formulaic.parser import DefaultOperatorResolver
from formulaic.parser.types import Factor, OrderedSet, Term

from glmkit.base.errors import GlmkitError
from glmkit.formulas import limits

TermSet: TypeAlias = Any  # formulaic's OrderedSet of Term


@cache
def _operators() -> dict[str, Any]:
    return {op.symbol: op for op in DefaultOperatorResolver().operators if op.arity == 2}


def single(variable: int) -> TermSet:
    return OrderedSet([Term([Factor(str(variable))])])


def union(sets: Iterable[TermSet]) -> TermSet:
    return _within_limit(OrderedSet(term for terms in sets for term in terms))


def variables_of(terms: TermSet) -> list[tuple[int, ...]]:
    return [tuple(sorted(int(factor.expr) for factor in term.factors)) for term in terms]


def _too_many() -> GlmkitError:
    return GlmkitError(
        f"The formula expands to too many terms; the limit is {limits.TERMS:,}. "
        "Use a lower power, or list the interactions that you need."
    )


def _within_limit(terms: TermSet) -> TermSet:
    if len(terms) > limits.TERMS:
        raise _too_many()
    return terms


class Algebra:
    """The operators, with a budget for one formula's products."""

    def __init__(self) -> None:
        self._budget = limits.TERM_PRODUCTS

    def apply(self, operator: str, left: TermSet, right: TermSet) -> TermSet:
        if operator == "%in%":  # formulaic's own version would add the parent term
            parent = Term(factor for term in right for factor in term.factors)
            operator, right = ":", OrderedSet([parent])
        if operator == "/" and not left:
            return right
        self._budget -= len(left) * len(right) if operator in "*:" else len(left)
        if self._budget < 0:
            raise _too_many()
        return _within_limit(_operators()[operator].to_terms(left, right))

    def power(self, base: TermSet, exponent: int) -> TermSet:
        """Repeated crossing, since formulaic's own power lists every tuple of terms."""
        result = base
        for _ in range(min(exponent, len(base)) - 1):
            result = self.apply(":", base, result)
        return result
