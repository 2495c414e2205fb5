"""Tables of counts, from columns or from a formula."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.caller import Caller
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Data, ForEachRow
from glmkit.formulas.values import to_pandas
from glmkit.model.call import ModelCall, spelled
from glmkit.model.settings import NaAction
from glmkit.printing.labelled import LabelledArray
from glmkit.rbase.arguments import numeric
from glmkit.rbase.vectors import keeps_gaps
from glmkit.tables.accepted import is_table
from glmkit.tables.cells import Cells, named_columns
from glmkit.tables.margins import as_data_frame
from glmkit.tables.variables import Variables, sides_of, under_na_action


@public
def table(
    *columns: Any, dnn: Any = None, useNA: str | None = None, exclude: Any = np.nan, **named: Any
) -> Any:
    """Count the rows at each combination of some values.

    Parameters
    ----------
    *columns, **named
        Vectors, data frames or dicts. Series with the same row labels are lined up by them.
    dnn : list of str, optional
        The names of the dimensions. By default they are the keywords, a frame's columns or the
        variables named in the call.
    useNA : {"no", "ifany", "always"}
        When to count the gaps. By default "no", unless `exclude` leaves them in.
    exclude : one value, list or None
        The values not to count.

    Returns
    -------
    Series, DataFrame or LabelledArray
        For one way, two, or more. Its labels are text.

    Examples
    --------
    >>> table(datasets.load("warpbreaks")[["wool", "tension"]])
        tension
    wool L M H
       A 9 9 9
       B 9 9 9
    """
    gaps = useNA or ("ifany" if keeps_gaps(exclude) else "no")
    gaps = checks.choice("useNA", gaps, ("no", "ifany", "always"))
    cells = Cells.of(named_columns(columns, named), gaps, exclude=exclude)
    if dnn is not None:
        names = list(map(str, checks.one_or_more(dnn)))
        if len(names) != len(cells.names):
            raise GlmkitError(f"'dnn' has {len(names)} names for {len(cells.names)} dimensions.")
        cells = replace(cells, names=names)
    return cells.arranged(cells.totals()).handed_over()


def _summed(cells: Cells, left: Variables, na_rm: bool) -> LabelledArray:
    if not left:
        return cells.arranged(cells.totals())
    columns = (numeric(to_pandas(value), name) for name, value in left)
    sums = [cells.totals(np.where(np.isnan(x), 0, x) if na_rm else x) for x in columns]
    if len(left) > 1:
        cells = replace(
            cells, labels=[*cells.labels, tuple(k for k, _ in left)], names=[*cells.names, ""]
        )
    return cells.arranged(np.concatenate(sums))


@public
def xtabs(
    formula: Any = "~ .",
    data: Data | None = None,
    subset: ForEachRow | None = None,
    na_rm: bool = False,
    addNA: bool = False,
    drop_unused_levels: bool = False,
    na_action: NaAction | str | None = None,
    exclude: Any = np.nan,
) -> Any:
    """Cross-tabulate by a formula.

    Parameters
    ----------
    formula : str
        The dimensions are on the right. Any left side, one column or ``cbind``, is summed.
    data, subset
        As in `glm`. A table is taken as `as_data_frame` gives it.
    na_rm : bool
        Whether to pass over gaps on the left, which otherwise leave their cells blank.
    addNA : bool
        Whether gaps on the right get a level.
    drop_unused_levels : bool
    na_action : optional
        `na_omit` leaves out every row that has a gap.
    exclude : one value, list or None
        As in `table`.

    Examples
    --------
    >>> xtabs("breaks ~ wool + tension", datasets.load("warpbreaks"))
        tension
    wool   L   M   H
       A 401 216 221
       B 254 259 169
    """
    shown = {"formula": formula, "data": data, "subset": subset}
    shown |= {"na.rm": na_rm or None, "addNA": addNA or None}
    shown |= {"drop.unused.levels": drop_unused_levels or None}
    left, right = sides_of(formula, as_data_frame(data) if is_table(data) else data, subset)
    left, right = under_na_action(left, right, na_action)
    gaps = "ifany" if addNA or keeps_gaps(exclude) else "no"
    cells = Cells.of(right, gaps, drop_unused_levels, exclude)
    result = _summed(cells, left, na_rm).handed_over()
    arguments = {k: spelled(k, v, Caller()) for k, v in shown.items() if v is not None}
    # Set past pandas, so that what is made from the table does not inherit its call.
    object.__setattr__(result, "_call", ModelCall("xtabs", arguments))
    return result
