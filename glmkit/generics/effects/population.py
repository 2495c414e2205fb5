"""The rows over which predictions are averaged, in groups, with some variables set."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.base.types import Array
from glmkit.families.links import LINKS, Link
from glmkit.formulas.columns import as_value
from glmkit.formulas.libraries import as_frame
from glmkit.formulas.syntax import Node, names_in
from glmkit.formulas.values import as_factor
from glmkit.generics.effects.averages import AveragedRows, Averages, OutcomeAverages
from glmkit.generics.effects.grid import Predictors, refuse_columns_of_groups
from glmkit.model.capabilities import HasMeans, Predicts, PredictsJointly
from glmkit.model.model import Model, require
from glmkit.model.quantity import Quantity
from glmkit.rbase.arguments import lined_up, numeric


class Population:
    def __init__(self, model: Model, given: Mapping[str, Any], purpose: str) -> None:
        self.model = require(model, HasMeans, purpose)
        self.purpose = purpose
        self.predictors = Predictors(self.model, purpose)
        by = given["by"]
        self.by = [] if by in (None, True, False) else checks.one_or_more(by)
        self._link: Link | None = None
        self._quantity: Quantity | None = None
        self.outcomes: dict[str, list[str]] = {}  # under their heading, if there are several
        if isinstance(model, PredictsJointly):
            self._choose_quantity(model, given["type"])
        elif checks.choice("type", given["type"], ("response", "link")) == "link":
            self._link = LINKS["identity"]
        self.data, self._weights = self._rows(given["newdata"], given["wts"])

    def _choose_quantity(self, model: PredictsJointly, kind: str) -> None:
        kinds = list(dict.fromkeys(["response", *model.modes, *model.further_types]))
        self._quantity = model.quantity(checks.choice("type", kind.removesuffix("s"), kinds))
        if self._quantity.levels:
            heading = "outcome" if "group" in (*self.by, *self.predictors.names) else "group"
            self.outcomes = {heading: list(self._quantity.levels)}

    def _rows(self, newdata: Any, wts: Any) -> tuple[pd.DataFrame, Array]:
        rows = self.predictors.rows
        wanted = [*self.by, *([wts] if isinstance(wts, str) else [])]
        if newdata is None:
            data = self.predictors.seen.assign(**rows.source_rows(wanted))
        else:
            data = as_frame(newdata, "newdata")
        if strays := [name for name in wanted if name not in data]:
            raise GlmkitError(
                f"The data has no column {quoted(strays)}.{suggestion(strays[0], map(str, data))}"
            )
        if wts is True and newdata is not None:
            raise GlmkitError("wts=True is for the rows of the fit. For newdata, name a column.")
        weights = np.ones(len(data))
        if wts is not None and wts is not False:
            weights = (
                rows.block.prior
                if wts is True
                else numeric(data[wts] if isinstance(wts, str) else lined_up([data, wts])[1], "wts")
            )
        if len(weights) != len(data) or not (weights >= 0).all():
            raise GlmkitError(
                f"'wts' needs a weight of 0 or more for each of the {len(data):,} rows."
            )
        used = [name for name in data if name in self.predictors.seen or name in wanted]
        kept = (weights > 0) & (
            True if newdata is None else data[used].notna().all(axis=1).to_numpy()
        )
        if not kept.any():
            raise GlmkitError("There is no complete row with any weight to average over.")
        return (data[used], weights) if kept.all() else (data.loc[kept, used], weights[kept])

    def groups(self, by: Sequence[str]) -> Iterator[tuple[dict[str, Any], AveragedRows]]:
        """In the order of any outcomes and then of the levels, the first column slowest."""
        outcomes = [{k: level} for k, levels in self.outcomes.items() for level in levels] or [{}]
        for number, outcome in enumerate(outcomes):
            for labels, data, shares in self._split(by):
                yield outcome | labels, self._averages(data, shares, number)

    def _averages(self, data: pd.DataFrame, shares: Array, outcome: int) -> AveragedRows:
        if self._quantity:
            return OutcomeAverages(self.model, data, shares, self._quantity, outcome)
        return Averages(require(self.model, Predicts, self.purpose), data, shares, self._link)

    def _split(self, by: Sequence[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame, Array]]:
        codes = [as_factor(as_value(self.data[name], name)).codes for name in by]
        found = (
            pd.DataFrame(dict(enumerate(codes))).groupby(list(range(len(by)))).indices
            if by
            else {(): slice(None)}
        )
        for key in sorted(found):
            data, weights = self.data.iloc[found[key]], self._weights[found[key]]
            if np.min(key, initial=0) >= 0:
                labels = {name: data[name].iloc[0] for name in by}
                yield labels, data, weights / weights.sum()

    def nodes_with(self, names: Iterable[str]) -> dict[str, Node]:
        nodes, names = self.predictors.rows.info.predictors, set(names)
        return {k: node for k, node in nodes.items() if names.intersection(names_in(node))}

    def mean_at(self, averages: AveragedRows, setting: Mapping[str, Any]) -> Array:
        """The mean prediction and its gradient, with these values given to every row."""
        rows = len(averages.data)
        columns = {
            k: pd.Categorical.from_codes(np.zeros(rows, np.int8), [v]) if isinstance(v, str) else v
            for k, v in setting.items()
        }
        return averages.mean(averages.with_columns(self.nodes_with(setting), columns))

    def is_categorical(self, name: str) -> bool:
        """A factor, or a number that is only 0 or 1."""
        column = self.predictors.seen[name]
        return not self.predictors.is_number(name) or bool(((column == 0) | (column == 1)).all())

    def wanted(self, variables: Any) -> dict[str, Any]:
        """Each variable, with what was said of it, or None."""
        names = self.predictors.known(variables, "variables")
        refuse_columns_of_groups(self.model, names, "variables")
        return {name: variables[name] if isinstance(variables, Mapping) else None for name in names}
