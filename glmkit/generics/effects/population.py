"""The rows over which predictions are averaged, in groups, with some variables set."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.base.types import Array
from glmkit.formulas.columns import as_value
from glmkit.formulas.libraries import as_frame
from glmkit.formulas.syntax import Node, names_in
from glmkit.formulas.values import as_factor
from glmkit.generics.effects.averages import Averages
from glmkit.generics.effects.grid import Predictors, refuse_columns_of_groups
from glmkit.model.capabilities import Predicts
from glmkit.model.model import Model, require
from glmkit.rbase.arguments import lined_up, numeric

_MOST_OUTCOMES = 1001


class Population:
    def __init__(self, model: Model, given: Mapping[str, Any], purpose: str) -> None:
        self.model = require(model, Predicts, purpose).for_groups(
            given["re_form"], given["marginal"]
        )
        self.purpose = purpose
        self.predictors = Predictors(self.model, purpose)
        by = given["by"]
        self.by = [] if isinstance(by, bool) else checks.one_or_more(by)
        kinds = list(dict.fromkeys(["response", *self.model.types, *self.model.modes]))
        self.quantity = self.model.quantity(checks.choice("type", given["type"], kinds))
        if len(self.quantity.levels) > _MOST_OUTCOMES:
            raise GlmkitError(
                f"That is {len(self.quantity.levels):,} outcomes, and the most that {purpose} "
                f"averages is {_MOST_OUTCOMES:,}. Use predict() for those that you want."
            )
        heading = "outcome" if "group" in (*self.by, *self.predictors.names) else "group"
        self.outcomes = [{heading: level} for level in self.quantity.levels] or [{}]
        self.data, self._weights = self._rows(given["newdata"], given["wts"])

    def _typical(self, name: str, column: pd.Series) -> Any:
        """The commonest value of a factor or a 0/1 column. Else the mean, whole if all are."""
        is_measured = name in self.predictors.seen and not self.is_categorical(name)
        if not is_measured or name in self.model.columns_of_groups:
            codes = pd.factorize(column)[0]
            commonest = np.bincount(codes[codes >= 0]).argmax()
            return column.iloc[[int(np.argmax(codes == commonest))]].array
        mean = self.predictors.mean(name)
        is_whole = column.dtype.kind != "M" and (column.dropna() % 1 == 0).all()
        return (mean.round() if is_whole else mean).array

    def _rows(self, newdata: Any, wts: Any) -> tuple[pd.DataFrame, Array]:
        rows = self.predictors.rows
        wanted = [*self.by, *([wts] if isinstance(wts, str) else [])]
        if newdata is None:
            data = self.predictors.seen.assign(**rows.source_rows(wanted))
        elif isinstance(newdata, str):
            checks.choice("newdata", newdata, ["mean"])
            seen = self.predictors.seen.assign(**rows.source_rows(wanted))
            others = seen.drop(columns=self.by, errors="ignore")
            typical = pd.DataFrame(
                {name: self._typical(name, x) for name, x in others.items()}, [0]
            )
            groups = seen[[name for name in self.by if name in seen]].drop_duplicates()
            data = groups.merge(typical, how="cross") if groups.size else typical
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

    def groups(self, by: Sequence[str]) -> Iterator[tuple[dict[str, Any], Averages]]:
        """In the order of the levels, the first column slowest."""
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
                yield labels, Averages(self.model, self.quantity, data, weights / weights.sum())

    def nodes_with(self, names: Iterable[str]) -> dict[str, Node]:
        nodes, names = self.predictors.rows.info.predictors, set(names)
        return {k: node for k, node in nodes.items() if names.intersection(names_in(node))}

    def mean_at(self, averages: Averages, setting: Mapping[str, Any]) -> Array:
        """The mean prediction and its gradient, with these values given to every row."""
        rows = len(averages.data)
        columns = {
            k: pd.Categorical.from_codes(np.zeros(rows, np.int8), [v]) if isinstance(v, str) else v
            for k, v in setting.items()
        }
        return averages.mean_with(self.nodes_with(setting), columns)

    def is_categorical(self, name: str) -> bool:
        """A factor, or a number that is only 0 or 1."""
        column = self.predictors.seen[name]
        return not self.predictors.is_number(name) or bool(((column == 0) | (column == 1)).all())

    def wanted(self, variables: Any) -> dict[str, Any]:
        """Each variable, with what was said of it, or None."""
        refuse_columns_of_groups(self.model, checks.one_or_more(variables), "variables")
        names = self.predictors.known(variables, "variables")
        return {name: variables[name] if isinstance(variables, Mapping) else None for name in names}
