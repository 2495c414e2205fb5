"""R's colours: its names, which are those of the X11 window system, and its palette."""

from __future__ import annotations

import json
import re
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError, suggestion
from glmkit.base.types import Array
from glmkit.formulas.values import parsed_number

PALETTE = ("#000000", "#DF536B", "#61D04F", "#2297E6", "#28E2E5", "#CD0BBC", "#F5C710", "#9E9E9E")
_CLEAR = "#FFFFFF00"
_HEX = re.compile("#(?:[0-9a-fA-F]{2}){3,4}")


@cache
def _named() -> dict[str, str]:
    names = json.loads(files(__package__).joinpath("x11_colours.json").read_text())
    return {**names, "transparent": _CLEAR, "na": _CLEAR}


def _as_hex(colour: Any, name: str) -> str:
    if pd.isna(colour):
        return _CLEAR
    text = str(colour)
    if _HEX.fullmatch(text):
        return text
    if known := _named().get(text.lower().replace(" ", "")):
        return known
    number = float(colour) if isinstance(colour, bool | np.bool_) else parsed_number(text)
    if not 0 <= number < np.inf:
        raise GlmkitError(
            f"'{name}' has the invalid color {text!r}.{suggestion(text, _named())} Give a name, a "
            "hex string, a number or a factor."
        )
    return PALETTE[(int(number) - 1) % len(PALETTE)] if number >= 1 else _CLEAR


def as_codes(given: Any) -> pd.Series:
    """One value or many. A factor stands for its codes, from 1."""
    values = pd.Series(given if pd.api.types.is_list_like(given) else [given])
    if values.dtype == "category":
        return (values.cat.codes + 1).where(values.notna())
    return values


def colours_of(given: Any, name: str = "col") -> Array:
    """Colours by red, green, blue and opacity, each from 0 to 1."""
    places, distinct = pd.factorize(as_codes(given), use_na_sentinel=False)
    texts = (_as_hex(colour, name)[1:].ljust(8, "F") for colour in distinct)
    return np.array([list(bytes.fromhex(text)) for text in texts]).reshape(-1, 4)[places] / 255


def hex_of(channels: Array) -> list[str]:
    """From rows of three or four."""
    return ["#" + bytes(row).hex().upper() for row in (255 * channels + 0.5).astype(np.uint8)]
