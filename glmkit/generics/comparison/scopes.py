"""Which terms may leave or join a model. A term never goes before those that contain it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.formulas.parse import parse
from glmkit.formulas.syntax import Node, Operation, total
from glmkit.formulas.terms import Formula, Terms, as_formula, updated
from glmkit.model.formula_model import FromFormula

Key = frozenset[str]


def is_formula(scope: Any) -> bool:
    if isinstance(scope, str):
        return getattr(parse(scope), "operator", "") == "~"
    return isinstance(scope, Formula | FromFormula)


def scope_terms(model: FromFormula, scope: Any) -> Terms:
    """The terms of a scope: a formula in which a dot is the model, a model, or labels."""
    if len(model.tested_parts) > 1:
        raise GlmkitError(
            f"A scope cannot say which part of {model.full_formula} it is for. Leave it out, or "
            'compare with lrtest(m, update(m, ". ~ . + x | .")).'
        )
    if is_formula(scope):
        right = (scope.terms.formula if isinstance(scope, FromFormula) else as_formula(scope)).right
    else:
        labels = [scope] if isinstance(scope, str) else scope
        if (
            not isinstance(labels, Collection)
            or not all(isinstance(x, str) for x in labels)
            or not len(labels)
        ):
            raise GlmkitError(
                f"'scope' must be a formula such as \"~ . + x\", or a list of terms, not {scope!r}."
            )
        right = total([Operation("(", (parse(label),)) for label in labels])
    return updated(model.terms.formula, Formula(None, right))


def in_given_order(model: FromFormula, scope: Any) -> list[tuple[Key, Node, str]]:
    """Each term of a scope, with its expression and its label. A list keeps its own order."""
    parts = [scope] if is_formula(scope) or isinstance(scope, str) or not scope else scope
    found = (
        scope_terms(model, part) for part in (parts if isinstance(parts, Collection) else [parts])
    )
    return [(t.keys[j], t.node(j), t.labels[j]) for t in found for j in range(len(t.terms))]


def droppable(terms: Terms, kept: Collection[Key] = ()) -> list[int]:
    free = [j for j, key in enumerate(terms.keys) if key not in kept]
    crossed = [terms.keys[j] for j in free if len(terms.keys[j]) > 1]
    return [j for j in free if not any(terms.keys[j] < other for other in crossed)]


def droppable_in(model: FromFormula, kept: Collection[Key] = ()) -> list[int]:
    """Numbered through the parts of the model's formula."""
    found, before = [], 0
    for terms in model.tested_parts:
        found += [before + term for term in droppable(terms, kept)]
        before += len(terms.terms)
    return found


def addable(terms: Terms, upper: Terms) -> list[tuple[Key, Node, str]]:
    present = set(terms.keys)
    if lacking := [
        x for x, key in zip(terms.labels, terms.keys, strict=True) if key not in upper.keys
    ]:
        raise GlmkitError(
            f"upper scope has term {quoted(lacking)} not included in model: the scope must hold "
            'all of the model\'s terms. Start it with a dot, as in "~ . + x".'
        )
    new = [j for j, key in enumerate(upper.keys) if key not in present]
    first = (j for j in new if not any(upper.keys[k] < upper.keys[j] for k in new))
    return [(upper.keys[j], upper.node(j), upper.labels[j]) for j in first]


def positions(terms: Terms, wanted: Sequence[tuple[Key, Node, str]], complaint: str) -> list[int]:
    for key, _, label in wanted:
        if key not in terms.keys:
            raise GlmkitError(
                f"{complaint}: {label!r} is not a term of the "
                f"model.{suggestion(label, terms.labels)}"
            )
    return [terms.keys.index(key) for key, _, _ in wanted]
