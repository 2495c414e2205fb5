"""The random terms of a formula, and the fixed formula that they leave."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce

from glmkit.base.errors import GlmkitError
from glmkit.data.source import Reading
from glmkit.formulas.deparse import deparse, frame_name
from glmkit.formulas.syntax import Call, Node, Number, Operation, Sum, call, total, with_operands
from glmkit.formulas.terms import Formula, expand

_STRUCTURES = (
    *("ar1", "ou", "cs", "toep", "exp", "gau", "mat", "rr"),
    *("homdiag", "hetar1", "homcs", "homtoep", "propto", "equalto"),
)
_PLAIN_STRUCTURES = ("us", "diag")


@dataclass(frozen=True)
class RandomSyntax:
    """One term (effects | a:b), after any / and || have been spelled out."""

    effects: Node
    factors: tuple[Node, ...]
    is_diagonal: bool = False  # whether its effects are independent

    @property
    def name(self) -> str:
        return ":".join(map(frame_name, self.factors))

    @property
    def variables(self) -> tuple[Node, ...]:
        """Numbers and text are labels here."""
        return tuple(call("as.factor", factor) for factor in self.factors)

    @property
    def node(self) -> Node:
        return _bar(self.effects, reduce(lambda a, b: Operation(":", (a, b)), self.factors))

    def __str__(self) -> str:
        return f"({deparse(self.effects)} {'||' if self.is_diagonal else '|'} {self.name})"


def _groupings(node: Node) -> list[tuple[Node, ...]]:
    """a/b is b:a and a. The finest comes first."""
    match node:
        case Operation("(", (inner,)):
            return _groupings(inner)
        case Operation(":", (left, right)):
            return [a + b for a in _groupings(left) for b in _groupings(right)]
        case Operation("/", (left, right)):
            outer = _groupings(left)
            return [inner + outer[0] for inner in _groupings(right)] + outer
        case Sum() | Operation() | Number():
            raise GlmkitError(
                f"{deparse(node)} cannot be a grouping. Write g, a:b or a/b, or give each "
                "factor its own term."
            )
    return [(node,)]


def _bar(effects: Node, grouping: Node) -> Node:
    return Operation("(", (Operation("|", (effects, grouping)),))


def bracketed(right: Node) -> Node:
    """y ~ 1 | g is y ~ (1 | g). In y ~ x + 1 | g, the brackets were more likely meant for 1 | g."""
    match right:
        case Operation("|" | "||", (Sum((first, *_)), _)) if not isinstance(first, Number):
            return right
        case Operation("|" | "||", _):
            return Operation("(", (right,))
    return right


def uncorrelated_spelled_out(node: Node) -> Node:
    """(x || g) is ((1 | g) + (0 + x | g))."""
    match node:
        case Operation("(", (Operation("||", (effects, grouping)),)):
            terms = expand(Formula(None, effects))
            slopes = [total([Number(0), terms.node(j)]) for j in range(len(terms.terms))]
            bars = [
                _bar(x, grouping) for x in ([Number(1), *slopes] if terms.intercept else slopes)
            ]
            return Operation("(", (total(bars),))
        case Sum() | Operation("(", _):
            return with_operands(node, uncorrelated_spelled_out)
    return node


def _without_random(node: Node, found: list[RandomSyntax]) -> Node | None:
    match node:
        case Operation("(", (Operation("|" | "||" as bar, (effects, grouping)),)):
            found += [
                RandomSyntax(effects, factors, bar == "||") for factors in _groupings(grouping)
            ]
            return None
        case Call(function, (Operation("|", sides),)) if function in _PLAIN_STRUCTURES:
            bar = "||" if function == "diag" else "|"
            return _without_random(Operation("(", (Operation(bar, sides),)), found)
        case Call(function, (Operation("|", _), *_)) if function in _STRUCTURES:
            raise GlmkitError(
                f"{deparse(node)} is not offered. Use (x | g) for any covariance, or (x || g) "
                "for none."
            )
        case Operation("(", (inner,)):
            left = _without_random(inner, found)
            return None if left is None else Operation("(", (left,))
        case Sum(operands, signs):
            signed = zip(("+", *signs), operands, strict=True)
            kept = [(sign, x if sign == "-" else _without_random(x, found)) for sign, x in signed]
            terms = [(sign, x) for sign, x in kept if x is not None]
            terms = [("+", Number(1)), *terms] if terms and terms[0][0] == "-" else terms
            if len(terms) < 2:
                return terms[0][1] if terms else None
            return Sum(tuple(x for _, x in terms), tuple(sign for sign, _ in terms[1:]))
    return node


@lru_cache(maxsize=64)
def separated(
    formula: Formula, splits_double_bars: bool = True
) -> tuple[Formula, tuple[RandomSyntax, ...]]:
    """The fixed formula and the random terms. (x || g) is two to lme4, and one to glmmTMB."""
    found: list[RandomSyntax] = []
    right = bracketed(formula.right)
    fixed = _without_random(uncorrelated_spelled_out(right) if splits_double_bars else right, found)
    return Formula(formula.response, fixed or Number(1)), tuple(dict.fromkeys(found))


def reading_of(formula: Formula) -> Reading:
    fixed, random = separated(formula)
    if not random:
        expand(formula, [])  # which knows what to say of a bar with no brackets
        raise GlmkitError(
            "No random effects terms specified in formula. Add one, such as (1 | group), or "
            "use glm() or lm()."
        )
    if any(term.is_diagonal for term in random):
        raise GlmkitError("diag() is for glmmTMB(). Here write (x || g).")
    return reading_with([fixed], random)


def reading_with(fixed: Sequence[Formula], random: Sequence[RandomSyntax]) -> Reading:
    effects = [Formula(None, term.effects) for term in random]
    return Reading([*fixed, *effects], [node for term in random for node in term.variables])
