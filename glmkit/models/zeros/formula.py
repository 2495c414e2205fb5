"""A formula of two parts, y ~ x | z."""

from __future__ import annotations

from collections.abc import Sequence

from glmkit.base.errors import GlmkitError
from glmkit.data.source import Reading
from glmkit.formulas.syntax import Operation, names_in
from glmkit.formulas.terms import Formula, Terms, updated

PARTS = ("count", "zero")


def both_parts(formula: Formula) -> list[Formula]:
    """With no bar, the two parts have the same terms."""
    parts = formula.split()
    if len(parts) > len(PARTS):
        raise GlmkitError(
            f"The formula {formula} has {len(parts)} parts. Write y ~ x | z, with the terms of the "
            "count part and then those of the zero part."
        )
    return parts * (len(PARTS) // len(parts))


def reading_of(formula: Formula) -> Reading:
    return Reading(both_parts(formula))


def joined(parts: Sequence[Formula]) -> Formula:
    rights = [part.right for part in parts]
    return Formula(parts[0].response, Operation("|", tuple(rights)) if rights[1:] else rights[0])


def edited_parts(parts: Sequence[Terms], change: Formula) -> Formula:
    """Each part of the change acts on its own, and a change with no bar on both."""
    changes = both_parts(change)
    if len(change.split()) == 1 and (len(parts) == 1 or "." not in names_in(change.right)):
        return updated(parts[0].formula, change).simplified()
    olds = parts[0], parts[-1]
    return joined(
        [updated(old.formula, new).simplified() for old, new in zip(olds, changes, strict=True)]
    )
