"""Random terms and their groups' effects, in the model file."""

from __future__ import annotations

from typing import Any

import numpy as np

from glmkit.data.design_info import DesignInfo
from glmkit.formulas.deparse import frame_name
from glmkit.formulas.terms import Formula
from glmkit.models.grouped.effects import EffectsInfo, Grouping, RandomTerm
from glmkit.storage.entries import Entry


def written_term(term: RandomTerm) -> dict[str, Any]:
    grouping = term.grouping
    return {
        "part": term.part,
        "grouping": grouping.name,
        "variables": grouping.variables,
        "groups": grouping.cells.T,
        "relative_factor": term.factor,
        "least_spread": term.least_spread,
        "modes": term.modes.T,
        "deviations": term.deviations.T,
        "equation": term.equation,
        "diagonal": term.is_diagonal,
    }


def _read_grouping(entry: Entry, info: DesignInfo) -> Grouping:
    factors = [name for name in map(frame_name, info.request.bare) if info.variables[name].levels]
    variables = tuple(name.choice(factors) for name in entry["variables"].items())
    levels = tuple(info.variables[name].levels for name in variables)
    given = entry["groups"].items(len(variables))
    entry["groups"].require(given, "a list for each variable")
    count = len(given[0].items())
    cells = np.column_stack(
        [x.positions(len(own), count) for x, own in zip(given, levels, strict=True)]
    )
    entry["groups"].require(0 < count == len(np.unique(cells, axis=0)), "groups that differ")
    return Grouping(entry["grouping"].text(), variables, levels, cells)


def _read_term(entry: Entry, info: DesignInfo, part: int, fixed_parts: int) -> RandomTerm:
    grouping = _read_grouping(entry, info)
    columns = info.designs[part].names
    entry.require(columns, "a term with effects")
    modes, deviations = (
        entry[key].matrix(len(columns), len(grouping)).T.copy() for key in ("modes", "deviations")
    )
    factor = entry["relative_factor"].matrix(len(columns), len(columns))
    equation = entry["equation"].whole(0, fixed_parts - 1) if "equation" in entry else 0
    is_diagonal = "diagonal" in entry and entry["diagonal"].flag()
    least_spread = entry["least_spread"].number()
    return RandomTerm(
        part, grouping, columns, factor, least_spread, modes, deviations, equation, is_diagonal
    )


def with_effects(
    entry: Entry, info: DesignInfo, formula: Formula, fixed_parts: int = 1
) -> DesignInfo:
    count = len(info.designs)
    entry["random_terms"].require(count >= max(fixed_parts, 2), "the terms of the formula's parts")
    terms = entry["random_terms"].items(count - fixed_parts)
    parts = [term["part"].whole(fixed_parts, count - 1) for term in terms]
    entry["random_terms"].require(len(set(parts)) == len(parts), "terms of different parts")
    random = [
        _read_term(term, info, part, fixed_parts) for term, part in zip(terms, parts, strict=True)
    ]
    equations = [term.equation for term in random]
    entry["random_terms"].require(equations == sorted(equations), "in the order of their equations")
    return EffectsInfo.including(info, random, fixed_parts=fixed_parts)
