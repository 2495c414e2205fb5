"""Results that have one entry for each part of the model."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from glmkit.base.calls import method_of
from glmkit.printing import grid
from glmkit.printing.arrays import RFrame, RList, Vector
from glmkit.printing.numbers import format_numbers
from glmkit.printing.options import fewer_digits
from glmkit.rbase.frames import numbered
from glmkit.tables.margins import as_data_frame

TITLES = {"cond": "Conditional model:", "zi": "Zero-inflation model:", "disp": "Dispersion model:"}


def _has_entries(part: Any) -> bool:
    return part is not None and len(list(part)) > 0


def coefficient_lines(values: Vector) -> str:
    return grid.named_vector(list(values.index), format_numbers(values, fewer_digits(3)), gap=2)


class ByPart(RList):
    """`cond`, `zi` and `disp`. The print leaves out those that are empty, or `hidden`."""

    hidden: tuple[str, ...] = ()
    text_of: Callable[[Any], str] = repr

    @classmethod
    def of(
        cls,
        parts: Mapping[str, Any],
        hidden: tuple[str, ...] = (),
        text_of: Callable[[Any], str] = repr,
    ) -> ByPart:
        made = cls(parts)
        made.hidden, made.text_of = hidden, text_of
        return made

    def _shown(self) -> dict[str, Any]:
        return {k: part for k, part in self.items() if _has_entries(part) and k not in self.hidden}

    def __repr__(self) -> str:
        return "\n".join(
            f"\n{TITLES[k]}\n{self.text_of(part)}" for k, part in self._shown().items()
        )

    def to_frame(self) -> pd.DataFrame:
        """One part after another, with its name in the column `component`."""
        frames = {
            k: part if isinstance(part, pd.DataFrame) else part.to_frame()
            for k, part in self._shown().items()
        }
        if not frames:
            return pd.DataFrame({"component": []})
        table = pd.concat(
            map(pd.DataFrame, frames.values()), keys=list(frames), names=["component", None]
        )
        table = table.reset_index("component")
        return table.set_axis(numbered(len(table))) if table.index.dtype.kind == "i" else table


class GroupsByPart(ByPart):
    """Of ranef() and coef(). As in R, one part prints alone."""

    def __repr__(self) -> str:
        shown = {name: RList(part) for name, part in self._shown().items()}
        return repr(shown["cond"] if list(shown) == ["cond"] else RList(shown))


@method_of(as_data_frame, ByPart)
def _as_frame(x: ByPart) -> RFrame:
    return RFrame(x.to_frame())
