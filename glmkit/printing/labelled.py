"""Tables and arrays: a Series for one way, a DataFrame for two, and a labelled array for more."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.lib.mixins import NDArrayOperatorsMixin

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.printing.array_text import Labels, array_text
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.indexing import LabelError, filling, places_of, refuse_positions
from glmkit.printing.numbers import label_of
from glmkit.printing.unnamed import is_unnamed, unnamed_axis


def _text_of(label: object) -> str:
    return "<NA>" if pd.isna(label) is True else label_of(label)


def labels_of(index: pd.Index) -> Labels:
    """An axis's labels as R's text, or None where they only stand for positions."""
    return None if is_unnamed(index) else [_text_of(label) for label in index]


class LabelledArray(NDArrayOperatorsMixin):
    """Cells of any number of ways, with R's labels and print.

    It has `.loc`, `.iloc`, `.shape`, `.dimnames`, arithmetic, `round` and NumPy's ufuncs.
    """

    __pandas_priority__ = 5000

    def __init__(
        self, values: Array, labels: Sequence[Labels], names: Labels = None, is_table: bool = False
    ) -> None:
        self.values = values
        self.labels = list(labels)
        self.names = None if names is None else list(names)
        self.is_table = is_table

    @classmethod
    def of_pandas(cls, x: pd.Series | pd.DataFrame, is_table: bool) -> LabelledArray:
        names = [axis.name for axis in x.axes]
        named = any(name is not None for name in names)
        titles = ["" if name is None else str(name) for name in names] if named else None
        labels = [labels_of(index) for index in x.axes]
        return cls(x.to_numpy(), labels, titles, is_table)

    def handed_over(self) -> Any:
        """What a user gets: a pandas object for one way or two."""
        if self.ndim > 2:
            return self
        if self.labels == [None]:
            return self.values
        kinds = (OneWayTable, TwoWayTable) if self.is_table else (OneWay, TwoWay)
        return kinds[self.ndim - 1](self.values, *self.axes, copy=True)

    def like(self, values: Array) -> LabelledArray:
        return LabelledArray(values, self.labels, self.names, self.is_table)

    def on_axes(self, values: Array, axes: Sequence[int]) -> LabelledArray:
        """Other values, labelled as some of these dimensions are."""
        names = None if self.names is None else [self.names[axis] for axis in axes]
        return LabelledArray(values, [self.labels[axis] for axis in axes], names, self.is_table)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def ndim(self) -> int:
        return self.values.ndim

    @property
    def axes(self) -> list[pd.Index]:
        names = dict(enumerate(self.names or ()))
        return [
            (unnamed_axis(size, axis) if labels is None else pd.Index(labels)).rename(
                names.get(axis)
            )
            for axis, (labels, size) in enumerate(zip(self.labels, self.shape, strict=True))
        ]

    @property
    def dimnames(self) -> Any:
        """The labels: a dict where each dimension has a name of its own, else a list."""
        if self.names and all(self.names) and len(set(self.names)) == self.ndim:
            return dict(zip(self.names, self.labels, strict=True))
        return list(self.labels)

    @dimnames.setter
    def dimnames(self, given: Any) -> None:
        lists = [None] * self.ndim if given is None else list(given)
        if isinstance(given, Mapping):
            lists = list(given.values())
        labels = [None if x is None else list(map(_text_of, _several(x))) for x in lists]
        sizes = [n if x is None else len(x) for x, n in zip(labels, self.shape, strict=False)]
        if len(labels) != self.ndim or tuple(sizes) != self.shape:
            counts = [x and len(x) for x in labels]
            raise GlmkitError(
                f"length of 'dimnames' not equal to array extent: they have {counts} labels, "
                f"and the dimensions are {list(self.shape)}."
            )
        self.labels = list(labels)
        self.names = list(map(str, given)) if isinstance(given, Mapping) else None

    @property
    def T(self) -> LabelledArray:
        return self.on_axes(self.values.T, range(self.ndim)[::-1])

    @property
    def loc(self) -> _Indexer:
        return _Indexer(self, by_label=True)

    @property
    def iloc(self) -> _Indexer:
        return _Indexer(self, by_label=False)

    def _is_mask(self, keys: Any) -> bool:
        return getattr(keys, "shape", None) == self.shape and np.asarray(keys).dtype == bool

    def __getitem__(self, keys: Any) -> Any:
        if self._is_mask(keys):
            return self.values.T[np.asarray(keys, dtype=bool).T]
        refuse_positions(keys if isinstance(keys, tuple) else (keys,), self.axes)
        return self.loc[keys]

    def __setitem__(self, keys: Any, given: Any) -> None:
        if self._is_mask(keys):
            mask = np.asarray(keys, dtype=bool).T  # R takes the cells with the first way fastest
            values = filling(given, [int(mask.sum())])
            self.values = self.values.astype(np.result_type(self.values, values))
            self.values.T[mask] = values
        else:
            refuse_positions(keys if isinstance(keys, tuple) else (keys,), self.axes)
            self.loc[keys] = given

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Any]:
        return (self.iloc[k] for k in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.values)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.array(self.values, dtype=dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        options.pop("out", None)  # so `t += 1` rebinds, as in R
        for other in inputs:
            if isinstance(other, LabelledArray) and other.shape != self.shape:
                raise GlmkitError(f"non-conformable arrays: {self.shape} and {other.shape}.")
        operands = [filling(x, self.shape) if np.ndim(x) == 1 else np.asarray(x) for x in inputs]
        with np.errstate(all="ignore"):
            result = getattr(ufunc, method)(*operands, **options)
        return self.like(result) if np.shape(result) == self.shape else result

    def round(self, decimals: int = 0, out: None = None) -> LabelledArray:
        return self.like(self.values.round(decimals))

    def __round__(self, ndigits: int = 0) -> LabelledArray:
        return self.round(ndigits)

    def sum(self, axis: int | tuple[int, ...] | None = None, **_: Any) -> Any:
        """The total, or the totals over NumPy's `axis`, which counts from 0."""
        totals = self.values.sum(axis)
        if not np.ndim(totals):
            return totals
        return self.on_axes(totals, np.delete(range(self.ndim), axis or 0).tolist()).handed_over()

    def __repr__(self) -> str:
        return array_text(self.values, self.labels, self.names, self.is_table)


def _several(labels: Any) -> Any:
    return labels if pd.api.types.is_list_like(labels) else [labels]


class _Indexer:
    """Each subscript picks along its own dimension, and a single one drops that dimension."""

    def __init__(self, array: LabelledArray, by_label: bool) -> None:
        self._array, self._by_label = array, by_label

    def _places(self, keys: Any) -> list[Any]:
        array = self._array
        keys = keys if isinstance(keys, tuple) else (keys,)
        if len(keys) > array.ndim:
            raise LabelError(f"incorrect number of dimensions: {len(keys)}, for {array.ndim} ways.")
        keys += (slice(None),) * (array.ndim - len(keys))
        return [
            np.arange(len(index))[places_of(key, index) if self._by_label else key]
            for key, index in zip(keys, array.axes, strict=True)
        ]

    def __getitem__(self, keys: Any) -> Any:
        places = self._places(keys)
        kept = [axis for axis, picked in enumerate(places) if np.ndim(picked)]
        block = self._array.values[np.ix_(*map(np.atleast_1d, places))]
        if not kept:
            return block.item()
        part = self._array.on_axes(block.reshape([len(places[axis]) for axis in kept]), kept)
        part.labels = [
            None if labels is None else [labels[k] for k in places[axis]]
            for labels, axis in zip(part.labels, kept, strict=True)
        ]
        if len(kept) == 1:
            return part.values if part.labels[0] is None else Vector(part.values, part.labels[0])
        return part.handed_over()

    def __setitem__(self, keys: Any, values: Any) -> None:
        places = self._places(keys)
        given = filling(values, [len(picked) for picked in places if np.ndim(picked)])
        block = given.reshape([np.size(picked) for picked in places])
        cells = self._array.values.astype(np.result_type(self._array.values, given))
        cells[np.ix_(*map(np.atleast_1d, places))] = block
        self._array.values = cells


class _Ways:
    """What the pandas forms of a labelled array add."""

    is_table: ClassVar[bool] = False

    @property
    def _constructor(self) -> Any:
        return type(self)

    @property
    def dimnames(self) -> Any:
        """The labels: a dict where each dimension has a name of its own, else a list."""
        return LabelledArray.of_pandas(self, self.is_table).dimnames

    @dimnames.setter
    def dimnames(self, given: Any) -> None:
        array = LabelledArray.of_pandas(self, self.is_table)
        array.dimnames = given
        for attribute, axis in zip(("index", "columns"), array.axes, strict=False):
            setattr(self, attribute, axis)

    def __repr__(self) -> str:
        is_number = [dtype.kind in "biuf" for dtype in pd.DataFrame(self).dtypes]
        if any(is_number) and not all(is_number):  # no longer a matrix, as after reset_index()
            return super().__repr__()
        return repr(LabelledArray.of_pandas(self, self.is_table))


class OneWay(_Ways, Vector):
    """An array of one way."""

    __pandas_priority__ = 3600


class OneWayTable(OneWay):
    """A table of one way."""

    is_table = True
    __pandas_priority__ = 3700


class TwoWay(_Ways, Matrix):
    """A matrix whose dimensions may have names."""

    __pandas_priority__ = 4600


class TwoWayTable(TwoWay):
    """A table of two ways."""

    is_table = True
    __pandas_priority__ = 4700


def lettered(array: LabelledArray) -> list[list[str]]:
    """The labels, with R's A, B, ..., Z, A1, B1, ... where there are none."""
    return [
        [f"{chr(ord('A') + k % 26)}{k // 26 or ''}" for k in range(size)]
        if labels is None
        else list(labels)
        for labels, size in zip(array.labels, array.shape, strict=True)
    ]
