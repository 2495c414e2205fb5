"""Tables of effects, which say above their rows what outcome they are effects on."""

from __future__ import annotations

from collections.abc import Sequence

from glmkit.formulas.design import Design
from glmkit.printing.arrays import Matrix, frame_text
from glmkit.printing.reports import paragraph


def event_line(name: str, levels: tuple[str, ...]) -> str:
    if len(levels) == 2:
        return f'Event modelled: {name} is "{levels[1]}", not "{levels[0]}"'
    return f'Event modelled: {name} is anything but "{levels[0]}"'


def event_of(design: Design) -> str:
    """A line that says which level of a factor response is the success, or nothing."""
    variable = design.variables[0]
    return (
        event_line(design.terms.frame_names[0], variable.levels)
        if variable.kind == "factor"
        else ""
    )


class Effects(Matrix):
    """A matrix of effects that says, above its rows, which outcome they are on."""

    _metadata = ["event", "notes"]
    event = ""
    notes: Sequence[str] = ()

    @property
    def _constructor(self) -> type[Effects]:
        return type(self)

    def _body(self) -> str:
        return frame_text(self)

    def __repr__(self) -> str:
        notes = (paragraph(note) for note in self.notes)
        return "\n".join(filter(None, [self.event, self._body(), *notes]))
