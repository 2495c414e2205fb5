"""A formula whose right side has a part for each of several equations, as in y ~ x | z."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from glmkit.base.errors import GlmkitError
from glmkit.formulas.syntax import Name, Number, Operation, names_in
from glmkit.formulas.terms import Formula, Terms, expand, updated

UNCHANGED = Formula(None, Name("."))


def joined(parts: Sequence[Formula]) -> Formula:
    right = parts[0].right
    for part in parts[1:]:
        right = Operation("|", (right, part.right))
    return Formula(parts[0].response, right)


@dataclass(frozen=True)
class Parts:
    """How a kind of model reads the bars in its formula."""

    names: tuple[str, ...] = ("",)
    prefixes: tuple[str, ...] = ("",)  # of the names of each part's coefficients
    # Whether the parts are on one footing. If so, a formula with no bar gives each the same terms.
    # If not, it leaves the later ones constant, and only the first one's terms are tested.
    are_alike: bool = True

    def __len__(self) -> int:
        return len(self.names)

    def _given(self, formula: Formula) -> list[Formula]:
        given = formula.split()
        if len(given) > len(self):
            order = " and then those of ".join(f"the {name} part" for name in self.names)
            raise GlmkitError(
                f"The formula {formula} has {len(given)} parts. Write y ~ x | z, with the terms "
                f"of {order}."
            )
        return given

    def _absent(self, first: Formula) -> Formula:
        return first if self.are_alike else Formula(first.response, Number(1))

    def of(self, formula: Formula) -> list[Formula]:
        """A formula for every part."""
        given = self._given(formula)
        return given + [self._absent(given[0])] * (len(self) - len(given))

    def edited(self, olds: Sequence[Terms], change: Formula) -> Formula:
        """Each part of the change acts on its own. One with no bar acts on all that are alike."""
        changes = self._given(change)
        if len(changes) == 1 and self.are_alike:
            starts_afresh = "." not in names_in(change.right)
            changes = changes if starts_afresh else changes * len(olds)
            olds = olds[: len(changes)]
        changes += [Formula(change.response, UNCHANGED.right)] * (len(olds) - len(changes))
        olds = [*olds, *[expand(self._absent(olds[0].formula))] * (len(changes) - len(olds))]
        pairs = zip(olds, changes, strict=True)
        return joined([updated(old.formula, new).simplified() for old, new in pairs])
