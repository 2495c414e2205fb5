"""The formula, with all that turns new data into rows of its designs."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from glmkit.data.design_info import DesignInfo, designs_of
from glmkit.data.source import Source
from glmkit.data.trimming import needed_only
from glmkit.formulas.frame import Request
from glmkit.formulas.syntax import Member, Name
from glmkit.formulas.terms import expand
from glmkit.formulas.variables import Variable
from glmkit.model.call import PER_ROW_ARGUMENTS
from glmkit.model.settings import na_action_name
from glmkit.model.specification import Fitter
from glmkit.storage.entries import Entry
from glmkit.storage.expressions import read_expression, read_formula, written_expression
from glmkit.storage.learned import (
    read_column_levels,
    read_transforms,
    still_evaluated,
    written_column_levels,
    written_transforms,
)
from glmkit.storage.surroundings import read_surroundings, written_surroundings
from glmkit.storage.variables import read_variable, written_variable
from glmkit.storage.withholding import without_unneeded


def written_designs(source: Source, info: DesignInfo, withheld: Collection[str]) -> dict[str, Any]:
    source, info = needed_only(source, info)
    info = without_unneeded(info, withheld)
    request, state = info.request, info.learned
    parts = [x for node in request.variables.values() for x in still_evaluated(node, state)]
    names = dict.fromkeys(node.name for node in parts if isinstance(node, Name | Member))
    return {
        "given": written_expression(source.formula.node),
        "parts": [written_expression(terms.formula.node) for terms in request.parts],
        "other_variables": [written_expression(node) for node in request.bare],
        "per_row": [
            {"argument": name.strip("()"), "expression": written_expression(node)}
            for name, node in source.extras.items()
        ],
        "subset": source.subset and written_expression(source.subset),
        "na_action": source.na_action,
        "data_columns": sorted(info.columns),
        "data_rows": info.available,
        "variables": [written_variable(name, x) for name, x in info.variables.items()],
        "column_levels": written_column_levels(state, names),
        "transforms": written_transforms(state, set(parts)),
        **written_surroundings(source, info),
    }


def read_source(entry: Entry, fitter: Fitter, env: Mapping[str, Any]) -> Source:
    formula = read_formula(entry["given"])
    entry["given"].require(formula.response, "a formula with a response")
    arguments = [name for name in PER_ROW_ARGUMENTS if name != "subset"]
    extras = {
        f"({x['argument'].choice(arguments)})": read_expression(x["expression"])
        for x in entry["per_row"].items()
    }
    return Source(
        formula,
        env=dict(env),
        outside=read_surroundings(entry, env),
        extras=extras,
        subset=entry["subset"].optional(read_expression),
        na_action=na_action_name(entry["na_action"].text()),
        reading_of=fitter.reading_of,
    )


def _read_request(entry: Entry, source: Source) -> Request:
    parts = [expand(read_formula(part)) for part in entry["parts"].items()]
    entry["parts"].require(
        parts and parts[0].formula.response, "formulas, the first with a response"
    )
    bare = tuple(map(read_expression, entry["other_variables"].items()))
    return Request(
        parts[0], source.extras, source.subset, further_parts=tuple(parts[1:]), bare=bare
    )


def _read_variables(entry: Entry, request: Request) -> dict[str, Variable]:
    variables = {x["name"].text(): read_variable(x) for x in entry.items()}
    entry.require(variables.keys() == request.variables.keys(), "those of the formula")
    for terms in request.parts:
        for name in {terms.frame_names[v] for term in terms.terms for v in term}:
            is_coded = variables[name].coding is not None
            entry.require(is_coded == variables[name].is_categorical, f"a coding for {name}")
    return variables


def read_designs(entry: Entry, source: Source, rows: int) -> DesignInfo:
    request = _read_request(entry, source)
    variables = _read_variables(entry["variables"], request)
    designs = designs_of(request, variables)
    return DesignInfo(
        request,
        source.outside,
        read_column_levels(entry["column_levels"]) | read_transforms(entry["transforms"]),
        variables,
        designs,
        layouts=tuple(design.layout(rows) for design in designs),
        columns=frozenset(entry["data_columns"].texts()) | _wanted_as_columns(entry, source),
        available=entry["data_rows"].whole(1),
        read_response=None,
    )


def _wanted_as_columns(entry: Entry, source: Source) -> set[str]:
    """The vectors that stood beside the data were not stored, so newdata must bring them."""
    return {name for name in entry["vectors"].texts() if name not in source.outside}
