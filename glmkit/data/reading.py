"""From a source to its rows."""

from __future__ import annotations

from glmkit.data.design_info import ResponseReader
from glmkit.data.memory import RowsInMemory
from glmkit.data.partitions import PartitionedRows
from glmkit.data.rows import ModelRows
from glmkit.data.source import Source
from glmkit.formulas.libraries import is_lazy


def read_rows(source: Source, read_response: ResponseReader | None = None) -> ModelRows:
    kind = PartitionedRows if is_lazy(source.table) else RowsInMemory
    return kind(source, read_response)
