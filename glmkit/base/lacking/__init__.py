"""Arguments that R's functions document and ours lack: why, and which values do no harm."""

from __future__ import annotations

from functools import cache

from glmkit.base.lacking import of_data, of_effects, of_models, of_plots
from glmkit.base.lacking.fate import Lacking


@cache
def other_arguments_of(function: str) -> dict[str, Lacking]:
    return {
        name: fate
        for module in (of_data, of_effects, of_models, of_plots)
        for functions, names, fate in module.TABLE
        if function in functions.split()
        for name in names.split()
    }
