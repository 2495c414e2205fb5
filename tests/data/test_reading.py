"""Rows and designs are read with no family."""

import dask.dataframe as dd
import numpy as np
from samples import counts

import glmkit as g
from glmkit.data.arguments import snapshot_of
from glmkit.data.reading import read_rows
from glmkit.data.source import Reading, Source
from glmkit.formulas.terms import as_formula


def test_each_part_of_a_formula_has_its_design_on_the_same_rows():
    d = counts(40).assign(k=list("ab") * 20, z=lambda d: d["z"].mask(d.index == 3))
    formula = as_formula("y ~ x + k | z + offset(x)")
    expected = [g.model_matrix(part, d.dropna()).sum() for part in ("~ x + k", "~ z")]

    def column_sums(block):
        return tuple(part.matrix().sum(axis=1) for part in (block, *block.parts))

    for table in (d, dd.from_pandas(d, npartitions=3)):
        rows = read_rows(
            Source(formula, snapshot_of(table), reading_of=lambda f: Reading(f.split()))
        )
        for found, wanted in zip(rows.total(column_sums), expected, strict=True):
            np.testing.assert_allclose(found, wanted)
        assert rows.total(lambda b: [(b.offset is None, b.parts[0].offset is None)])[0] == (
            True,
            False,
        )
