"""Small published tables for teaching, each with its source."""

from __future__ import annotations

import json
from importlib.resources import files
from typing import Any

import pandas as pd

from glmkit.base.errors import GlmkitError, quoted, suggestion

__all__ = ["catalog", "load"]


def _entries() -> dict[str, Any]:
    return json.loads(files(__name__).joinpath("catalog.json").read_text(encoding="utf-8"))


def catalog() -> pd.DataFrame:
    """List the data sets.

    Returns
    -------
    DataFrame
        A `description` and a `source` for each name.

    Examples
    --------
    >>> datasets.catalog().loc["beetles", "source"]
    'Bliss (1935), Annals of Applied Biology 22, 134-167'
    """
    return pd.DataFrame.from_dict(_entries(), orient="index")[
        ["description", "source"]
    ].rename_axis("name")


def load(name: str) -> pd.DataFrame:
    """Load a data set, with its factors' levels in the source's order.

    Parameters
    ----------
    name : str
        One of those in `catalog`.

    Returns
    -------
    DataFrame
        A fresh copy, with its rows labelled as in R.

    Examples
    --------
    >>> datasets.load("lizards").shape
    (23, 7)
    """
    entries = _entries()
    if not isinstance(name, str) or name not in entries:
        raise GlmkitError(
            f"data set {name!r} not found.{suggestion(str(name), entries)} There are "
            f"{quoted(entries, 60)}."
        )
    factors = entries[name]["factors"]
    dtypes = {
        column: pd.CategoricalDtype(f["levels"], f["ordered"]) for column, f in factors.items()
    }
    with files(__name__).joinpath(f"{name}.csv").open(encoding="utf-8") as file:
        frame = pd.read_csv(file, dtype=dtypes, keep_default_na=False, na_values=["", "NA"])
    if entries[name].get("row_names"):
        return frame.set_index(frame.columns[0]).rename_axis(None)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
