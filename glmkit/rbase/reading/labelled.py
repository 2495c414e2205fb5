"""read_dta() and as_factor(): data whose categories are numbers with labels."""

from __future__ import annotations

import struct
from typing import Any

import pandas as pd

from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError
from glmkit.formulas.value_labels import labels_of_column, note_labels, with_labels
from glmkit.formulas.values import to_pandas
from glmkit.rbase.frames import numbered
from glmkit.rbase.vectors import factor


@public
def as_factor(x: Any) -> Any:
    """Turn labelled codes into a factor, as haven does.

    Parameters
    ----------
    x : column, vector or data frame
        A labelled column gets a level for each label, and for each code without one. Of a frame,
        the labelled columns are converted. Text gets its levels in the order of their appearance.

    Examples
    --------
    >>> levels(as_factor(["low", "high", "low"]))
    [1] "low"  "high"
    """
    if isinstance(x, pd.DataFrame):
        converted = x.copy()
        for name in x.columns.intersection(list(x.attrs)):
            if labels := labels_of_column(x[name], warn):
                converted[name] = to_pandas(with_labels(x[name], labels))
            del converted.attrs[name]
        return converted
    if isinstance(x, pd.Series) and (labels := labels_of_column(x, warn)):
        return pd.Series(to_pandas(with_labels(x, labels)), x.index, name=x.name)
    column = pd.Series(x)
    if column.dtype == "category":
        return x
    is_text = pd.api.types.infer_dtype(column) == "string"
    return factor(x, column.dropna().unique().tolist() if is_text else None)


@public
def read_dta(file: Any, convert_factors: bool = False) -> pd.DataFrame:
    """Read a Stata file as haven does: codes stay numbers, and `as_factor` knows their labels.

    Parameters
    ----------
    file : path, URL or file
    convert_factors : bool
        Whether each column whose values all have labels becomes a factor, as in foreign's
        `read.dta`.

    Examples
    --------
    >>> import io
    >>> file = io.BytesIO()
    >>> data_frame(arm=[0, 1]).to_stata(file, value_labels={"arm": {0: "a", 1: "b"}})
    >>> levels(as_factor(read_dta(io.BytesIO(file.getvalue()))["arm"]))
    [1] "a" "b"
    """
    try:
        with pd.read_stata(file, iterator=True) as reader:
            frame = reader.read(convert_categoricals=False, preserve_dtypes=False)
            # pandas has no public way to tell which set of labels belongs to a column.
            sets, set_names = reader.value_labels(), reader._lbllist
    except (ValueError, struct.error) as error:
        raise GlmkitError(f"The file is not one of Stata's, or is damaged: {error}") from None
    frame.index = numbered(len(frame))
    for name, set_name in zip(list(frame.columns), set_names, strict=True):
        labels = {int(code): label for code, label in sets.get(set_name, {}).items()}
        if labels and convert_factors and frame[name].dropna().isin(labels).all():
            frame[name] = to_pandas(with_labels(frame[name], labels))
        elif labels:
            note_labels(frame, name, labels)
    return frame
