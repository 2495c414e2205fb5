"""R's table of influence measures."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from glmkit.base.calls import method_of, public
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.generics.checks.influence import Influence, each_row
from glmkit.generics.summary import summary
from glmkit.model.call import ModelCall
from glmkit.model.capabilities import Leverage
from glmkit.model.model import Model, require
from glmkit.printing import grid
from glmkit.printing.arrays import Matrix, frame_text
from glmkit.printing.numbers import format_numbers
from glmkit.printing.options import fewer_digits, settings
from glmkit.printing.reports import Report
from glmkit.rbase.names import make_names

# Letters go from the end of a name in this order, but never the first of a word.
_EXPENDABLE: tuple[Callable[[str], bool], ...] = (
    "aeiou".__contains__,
    str.islower,
    lambda c: c != " ",
)


def _shortened(name: str, length: int) -> str:
    letters = list(name.strip())
    for expendable in _EXPENDABLE:
        for word_ends_only in (True, False):
            for i in range(len(letters) - 1, 0, -1):
                if len(letters) - letters.count(" ") <= length:
                    break
                at_end = i == len(letters) - 1 or letters[i + 1] == " "
                skip = word_ends_only and (not at_end or expendable is _EXPENDABLE[-1])
                if expendable(letters[i]) and letters[i - 1] != " " and not skip:
                    del letters[i]
    for i in range(len(letters) - 1, 0, -1):
        if letters[i] == " " and len(letters) > length:
            del letters[i]
    return "".join(letters)


def abbreviated(names: list[str]) -> list[str]:
    """Names cut to four characters, or to as many more as keep them distinct."""
    short = [_shortened(name, 4) for name in names]
    for length in range(5, max(map(len, names), default=0) + 1):
        counts = Counter(short)
        short = [
            _shortened(n, length) if counts[s] > 1 else s for n, s in zip(names, short, strict=True)
        ]
    return short


@dataclass(frozen=True, repr=False, eq=False)
class InfluenceMeasures(Report):
    infmat: Matrix
    is_inf: Matrix
    call: ModelCall

    def to_frame(self) -> pd.DataFrame:
        return self.infmat.to_frame().assign(inf=self.is_inf.any(axis=1).to_numpy())

    def _text(self) -> str:
        marks = np.where(self.is_inf.any(axis=1), "*", " ")
        table = self.infmat.assign(inf=marks)
        table.columns = make_names(list(table.columns))
        call = " ".join(repr(self.call).split("\n"))
        return f"Influence measures of\n\t {call} :\n\n{frame_text(table, fewer_digits(4))}"


@dataclass(frozen=True, repr=False, eq=False)
class InfluentialRows(Report):
    """The rows that some measure stars."""

    infmat: Matrix
    is_inf: Matrix
    call: ModelCall

    def to_frame(self) -> pd.DataFrame:
        return self.infmat.to_frame()

    def _text(self) -> str:
        call = " ".join(repr(self.call).split("\n"))
        heading = f"Potentially influential observations of\n\t {call} :\n"
        if self.infmat.empty:
            return heading + "NONE"
        rounded = self.infmat.to_numpy().round(max(2, settings.digits - 5))
        numbers = np.reshape(format_numbers(rounded.ravel()), rounded.shape)
        cells = np.char.add(numbers, np.where(self.is_inf, "_*", ""))
        rows = [str(label) for label in self.infmat.index]
        return f"{heading}\n{grid.matrix(rows, list(self.infmat), cells.T.tolist(), right=False)}"


@method_of(summary, InfluenceMeasures)
def _starred(measures: InfluenceMeasures) -> InfluentialRows:
    starred = measures.is_inf.any(axis=1).to_numpy()
    return InfluentialRows(measures.infmat[starred], measures.is_inf[starred], measures.call)


@public
def influence_measures(model: Model) -> InfluenceMeasures:
    """All the deletion measures in one table, with influential rows starred.

    Parameters
    ----------
    model : Model

    Returns
    -------
    InfluenceMeasures
        With `infmat`, the numbers, and `is_inf`, which of them pass R's limits.

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> table = influence_measures(m).to_frame()
    >>> table.index[table["inf"]].tolist()
    [9, 14, 21, 23]
    """
    model = require(model, Leverage, "influence_measures()")
    influence = Influence.of(model, "influence_measures()")
    dispersion = model.dispersion()
    model.in_memory("influence_measures()")

    def measures(block: Block) -> Array:
        parts = influence.dfbetas, influence.dffits, influence.covariance_ratio
        cook = influence.cook(block, dispersion)
        return np.column_stack([*(part(block) for part in parts), cook, influence.hat(block)])

    names = ["1_" if name == "(Intercept)" else name for name in influence.names]
    headings = [*(f"dfb.{name}" for name in abbreviated(names)), "dffit", "cov.r", "cook.d", "hat"]
    table = each_row(model, measures, headings)
    left_out = table["hat"].isna().to_numpy()
    table.iloc[left_out, [*range(len(names)), -1]] = 0.0
    table.loc[left_out, "cov.r"] = 1.0
    values = table.to_numpy()
    k = model.rank
    n = int((table["hat"] > 0).sum())
    flags = [
        np.abs(values[:, :k]) > 1,
        np.abs(values[:, k]) > 3 * np.sqrt(np.divide(k, n - k)),
        np.abs(1 - values[:, k + 1]) > np.divide(3 * k, n - k),
        special.fdtr(k, n - k, values[:, k + 2]) > 0.5,
        values[:, k + 3] > np.divide(3 * k, n),
    ]
    return InfluenceMeasures(
        table, Matrix(np.column_stack(flags), table.index, headings), model.call
    )
