"""A mixed model and its groups' effects, in the model file."""

from __future__ import annotations

from typing import Any

import numpy as np

from glmkit.data.design_info import DesignInfo
from glmkit.formulas.deparse import frame_name
from glmkit.formulas.terms import Formula
from glmkit.models.grouped.effects import EffectsInfo, Grouping, RandomTerm
from glmkit.models.mixed.fitting import GLMER, LMER
from glmkit.models.mixed.model import Mixed
from glmkit.storage.entries import Entry, Field, read_fields, written_fields
from glmkit.storage.kinds import Kind, Shared, register

_FIELDS = (
    Field("deviance", "deviance", Entry.number),
    Field("criterion", "criterion", Entry.number),
    Field("reml", "is_restricted", Entry.flag),
    Field("quadrature_points", "points", Entry.whole),
    Field("saturated_criterion", "saturated", Entry.number),
    Field("theta", "shape", Entry.number, is_optional=True),
    Field("sigma", "sigma", Entry.positive),
    Field("converged", "converged", Entry.flag),
    Field("notes", "remarks", Entry.texts),
)


def _written_term(term: RandomTerm) -> dict[str, Any]:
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


def _read_term(entry: Entry, info: DesignInfo, part: int) -> RandomTerm:
    grouping = _read_grouping(entry, info)
    columns = info.designs[part].names
    entry.require(columns, "a term with effects")
    modes, deviations = (
        entry[key].matrix(len(columns), len(grouping)).T.copy() for key in ("modes", "deviations")
    )
    factor = entry["relative_factor"].matrix(len(columns), len(columns))
    return RandomTerm(
        part, grouping, columns, factor, entry["least_spread"].number(), modes, deviations
    )


def _with_effects(entry: Entry, info: DesignInfo, formula: Formula) -> DesignInfo:
    terms = entry["random_terms"].items(len(info.designs) - 1)
    entry["random_terms"].require(terms, "one or more terms")
    parts = [term["part"].whole(1, len(terms)) for term in terms]
    entry["random_terms"].require(len(set(parts)) == len(parts), "terms of different parts")
    random = [_read_term(term, info, part) for term, part in zip(terms, parts, strict=True)]
    return EffectsInfo.including(info, random)


def _written(model: Mixed) -> dict[str, Any]:
    return written_fields(_FIELDS, model) | {
        "covariance_root": model.root,
        "covariance_root_given_theta": model.root_given_theta,
        "sequential_effects": model.effects,
        "random_terms": [_written_term(term) for term in model.random],
    }


def _read(entry: Entry, shared: Shared) -> Mixed:
    shared.require_names(shared.rows.info.design.names)
    size = len(shared.parameters)
    given_theta = "covariance_root" + "_given_theta" * ("covariance_root_given_theta" in entry)
    return Mixed(
        root_given_theta=entry[given_theta].matrix(size),
        **shared.fields(),
        **read_fields(_FIELDS, entry),
        root=entry["covariance_root"].matrix(size),
        effects=entry["sequential_effects"].numbers(size),
    )


register(Kind("mixed", Mixed, [GLMER, LMER], _written, _read, _with_effects))
