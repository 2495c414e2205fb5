"""Factors whose levels have a meaning only within those of others."""

from __future__ import annotations

import itertools

import numpy as np

from glmkit.base.types import Array
from glmkit.generics.effects.grid import Predictors


def _decides(inner: Array, outer: Array) -> bool:
    """Whether each of the inner codes goes with just one of the outer."""
    partner = np.zeros(inner.max() + 1, dtype=outer.dtype)
    partner[inner] = outer
    return bool((partner[inner] == outer).all())


def nesting_of(predictors: Predictors) -> dict[str, list[str]]:
    """The factors that each is nested in: by the data, or as in the formula a / b."""
    factors = [name for name in predictors.covariates if not predictors.is_number(name)]
    nesting: dict[str, list[str]] = {}
    for inner, outer in itertools.permutations(factors, 2):
        own = [term for term in predictors.terms if inner in term]
        stands_alone = any(outer in term and inner not in term for term in predictors.terms)
        by_formula = bool(own) and stands_alone and all(outer in term for term in own)
        codes, others = predictors.codes(inner), predictors.codes(outer)
        by_data = _decides(codes, others)
        if (by_formula or by_data) and not _decides(others, codes):
            nesting.setdefault(inner, []).append(outer)
    return nesting
