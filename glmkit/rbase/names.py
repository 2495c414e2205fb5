"""Column names, mended as R's make.names mends them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

_RESERVED = frozenset(
    [
        "if",
        "else",
        "repeat",
        "while",
        "function",
        "for",
        "next",
        "break",
        "in",
        "TRUE",
        "FALSE",
        "NULL",
        "Inf",
        "NaN",
        "NA",
        "NA_integer_",
        "NA_real_",
        "NA_character_",
        "NA_complex_",
    ]
)


def _is_letter(character: str) -> bool:
    """In any alphabet, and so with the vowel marks that some have."""
    return unicodedata.category(character)[0] in "LM"


def _valid(name: str) -> str:
    opens_well = bool(name) and (_is_letter(name[0]) or re.match(r"\.(?!\d)", name))
    kept = (c if _is_letter(c) or c.isdecimal() or c == "_" else "." for c in name)
    mended = ("" if opens_well else "X") + "".join(kept)
    return mended + "." if mended in _RESERVED else mended


def make_names(names: Sequence[str]) -> list[str]:
    """Valid and distinct names. One that needed no mending has the first claim to itself."""
    mended = [_valid(name) for name in names]
    taken, claimed = set(mended), set()
    for j in sorted(range(len(names)), key=lambda j: mended[j] != names[j]):
        stem, count = mended[j], 0
        if stem in claimed:
            while mended[j] in taken:
                count += 1
                mended[j] = f"{stem}.{count}"
        taken.add(mended[j])
        claimed.add(stem)
    return mended
