"""What a saved vector's class makes of its values. A class that is not known here is refused."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.formulas.contrasts import KeptContrasts
from glmkit.formulas.values import Dates
from glmkit.rbase.reading.r_objects import Saved

# Under these classes a model in R takes the values as they are stored.
_PLAIN = {
    *("AsIs", "numeric", "double", "integer", "character", "logical", "matrix", "array"),
    *("table", "xtabs", "ts", "mts", "zoo", "difftime", "hms", "Duration", "units", "noquote"),
    *("glue", "labelled", "haven_labelled", "avector", "impute", "poly", "ns", "bs", "basis"),
    *("vctrs_vctr", "pillar_num", "pillar_char", "pillar_vctr", "pseries", "scalar"),
}


def _kept_contrasts(saved: Saved, levels: list[str]) -> KeptContrasts | None:
    given = saved.attributes.get("contrasts")
    if given is None:
        return None
    cells = given.cells("A factor's contrast matrix")
    if cells.dtype == object:
        return KeptContrasts(tuple(levels), title=cells[0])
    rows = cells.reshape(len(levels), -1, order="F").tolist()
    headings = given.attributes["dimnames"].items()[1] if "dimnames" in given.attributes else None
    names = None if headings is None or headings.is_null else tuple(headings.cells("A name"))
    return KeptContrasts(tuple(levels), rows=tuple(map(tuple, rows)), names=names)


def _factor(saved: Saved, cells: Any) -> pd.Categorical:
    given = saved.attribute("levels")
    gap = "<NA>" if "NA" in given else "NA"  # as addNA() leaves it among the levels
    levels = [gap if pd.isna(level) else level for level in given]
    categories = pd.Index(levels, name=_kept_contrasts(saved, levels))
    codes = np.nan_to_num(cells).astype(int) - 1
    return pd.Categorical.from_codes(codes, categories, "ordered" in saved.attribute("class"))


def _finite(cells: Any) -> Any:
    """R prints an infinite date as Inf, which NumPy has no form for."""
    return np.where(np.isfinite(cells), cells, np.nan)


def _dates(saved: Saved, cells: Any) -> Any:
    return np.floor(_finite(cells)).view(Dates).as_datetimes().astype("datetime64[s]")


def _times(saved: Saved, cells: Any) -> Any:
    zone = next(iter(saved.attribute("tzone")), "") or "UTC"
    zone = re.sub(r"^(?:UTC|GMT)(?=[+-]\d+$)", "Etc/GMT", zone)  # both count hours west
    microseconds = np.round(_finite(cells) * 1e6)
    stamps = pd.DatetimeIndex(microseconds.astype("datetime64[us]"), tz="UTC")
    return stamps.tz_convert(zone).array


def _long_integers(saved: Saved, cells: Any) -> Any:
    """bit64 keeps each in the bits of a double, with the least one for NA."""
    whole = saved.doubles().view(np.int64)
    gaps = whole == np.iinfo(np.int64).min
    return pd.arrays.IntegerArray(whole, gaps) if gaps.any() else whole


def _without_declared_gaps(saved: Saved, cells: Any) -> Any:
    """SPSS's codes for missing values, which haven keeps among the data."""
    declared = pd.Series(cells).isin(saved.attribute("na_values")).to_numpy()
    if ends := saved.attribute("na_range"):
        known = pd.Series(cells).dropna()
        declared = declared | np.isin(range(len(cells)), known.index[known.between(*ends)])
    return np.where(declared, np.nan, cells) if declared.any() else cells


_READERS: dict[str, Callable[[Saved, Any], Any]] = {
    "factor": _factor,
    "Date": _dates,
    "POSIXct": _times,
    "integer64": _long_integers,
    "haven_labelled_spss": _without_declared_gaps,
    "labelled_spss": _without_declared_gaps,
}


def values_of(saved: Saved, name: str) -> Any:
    classes = saved.attribute("class")
    known = next((kind for kind in classes if kind in _READERS), None)
    if known is None and (strange := [kind for kind in classes if kind not in _PLAIN]):
        raise GlmkitError(
            f"{name} has the class {strange[0]!r}, whose values cannot be read as they are stored. "
            "In R, make it plain with as.numeric(), as.character() or as.POSIXct(), and save again."
        )
    cells = saved.cells(name)
    return _READERS[known](saved, cells) if known else cells
