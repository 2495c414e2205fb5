"""The order of text in R's English locale, which is the Unicode collation's, on any machine."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache

_SIGNS = "\t\n\v\f\r _-‐–—,;:!¡?¿.·'‘’\"“”«»()[]{}§¶@*/\\&#%‰`´^°©®+±÷×<=>¬|¦~−≤≥¤¢$£¥€"
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304"
_END = r"\s*([-+]?(?:inf|\d+\.?\d*(?:e[-+]?\d+)?))\s*"
_INTERVAL = re.compile(rf"[(\[]{_END},{_END}[)\]]", re.IGNORECASE)

# Letters that Unicode does not decompose, but that sort as if it did.
_SPELLED = {
    "ß": "s\u036fs",
    "æ": "a\u036fe",
    "œ": "o\u036fe",
    "ø": "o\u0338",
    "ł": "l\u0335",
    "đ": "d\u0335",
    "ð": "d\u036f",
    "ı": "i\u036f",
    "й": "й",
}


@cache
def _weights(character: str) -> tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...]]:
    """A character's weights at three levels: letter, accent and case."""
    lower = character.lower()
    letters, accents = [], []
    for part in _SPELLED.get(lower) or unicodedata.normalize("NFKD", lower):
        if unicodedata.combining(part):
            accents.append(_ACCENTS.find(part) + 1 or ord(part))
            continue
        rank = 1 << 22 if part.isalnum() else 1 << 8
        letters.append(_SIGNS.find(part) + 1 or rank + ord(part))
        accents.append(0)
    return tuple(letters), tuple(accents), (int(character != lower),) * len(letters)


@lru_cache(maxsize=4096)
def collation_key(text: str) -> tuple[object, ...]:
    weights = [_weights(character) for character in unicodedata.normalize("NFC", text)]
    return *([w for weight in weights for w in weight[level]] for level in range(3)), text


def collated(labels: Iterable[str]) -> list[str]:
    return sorted(labels, key=collation_key)


def in_natural_order(labels: Iterable[str]) -> list[str]:
    """Labels as text sorts, unless all are intervals such as (5, 10], which go by their ends."""
    labels = list(labels)
    ends = [found for found in map(_INTERVAL.fullmatch, labels) if found]
    if len(ends) < len(labels):
        return collated(labels)
    return [found[0] for found in sorted(ends, key=lambda x: (float(x[1]), float(x[2])))]
