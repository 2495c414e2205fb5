"""Short names for array types."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]

EPSILON = float(np.finfo(float).eps)


class HasColumns(Protocol):
    """A table of pandas, Polars, Arrow or Dask."""

    @property
    def columns(self) -> Any: ...


# What users give to many public functions.
Numbers: TypeAlias = ArrayLike  # one or several, recycled as in R
Data: TypeAlias = HasColumns | Mapping[str, Any]
ForEachRow: TypeAlias = str | ArrayLike  # values, or R's code that gives them from the data
Covariance: TypeAlias = str | ArrayLike | Callable[..., Any]  # as in coeftest()
Names: TypeAlias = str | Sequence[str]
