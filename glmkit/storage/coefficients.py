"""The estimates, with what is known of those that are aliased or infinite."""

from __future__ import annotations

from typing import Any

import numpy as np

from glmkit.engine.free_directions import FreeDirections
from glmkit.formulas import limits
from glmkit.model.parameters import Parameters
from glmkit.storage.entries import Entry


def written_directions(free: FreeDirections | None) -> dict[str, Any] | None:
    if free is None:
        return None
    return {"directions": free.directions, "scale": free.scale, "centre": free.centre}


def read_directions(entry: Entry, size: int) -> FreeDirections | None:
    if entry.value is None:
        return None
    directions = entry["directions"].matrix(size)
    return FreeDirections(directions, entry["scale"].numbers(size), entry["centre"].numbers(size))


def written_parameters(parameters: Parameters) -> dict[str, Any]:
    infinite = list(parameters.infinite)
    return {
        "names": parameters.names,
        "estimates": parameters.estimates,
        "terms": parameters.terms,
        "aliased": parameters.aliased,
        "infinite": infinite,
        "stopped_at": parameters.values[infinite],
        "aliased_directions": written_directions(parameters.aliasing),
        "infinite_directions": written_directions(parameters.separation),
    }


def read_parameters(entry: Entry) -> Parameters:
    names = entry["names"].texts()
    size = len(names)
    estimates = entry["estimates"].numbers(size)
    aliased = entry["aliased"].positions(size)
    infinite = entry["infinite"].positions(size)
    lost = sorted([*aliased, *infinite])
    is_accounted_for = lost == np.flatnonzero(~np.isfinite(estimates)).tolist()
    entry["estimates"].require(is_accounted_for, "finite unless aliased or infinite")
    values = np.where(np.isfinite(estimates), estimates, 0.0)
    values[infinite] = entry["stopped_at"].finite(len(infinite))
    return Parameters(
        names,
        values,
        aliased=tuple(aliased.tolist()),
        infinite=dict(zip(infinite.tolist(), estimates[infinite].tolist(), strict=True)),
        terms=tuple(entry["terms"].positions(limits.TERMS * 2, size).tolist()),
        aliasing=read_directions(entry["aliased_directions"], size),
        separation=read_directions(entry["infinite_directions"], size),
    )
