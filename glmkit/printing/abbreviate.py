"""R's abbreviations of names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

_VOWELS = "aeiou"


def _abbreviated(name: str, length: int) -> str:
    """Letters go from the right, and never from the start of a word. Spaces go last."""
    letters = list(name.strip())
    rules: list[tuple[Callable[[str], bool], bool]] = [
        (_VOWELS.__contains__, True),
        (_VOWELS.__contains__, False),
        (str.islower, True),
        (str.islower, False),
        (bool, False),
    ]
    for may_go, only_at_end in rules:
        for j in range(len(letters) - 1, 0, -1):
            if len(letters) - letters.count(" ") <= length:
                break
            is_inside = " " not in letters[j - 1 : j + 1]
            is_at_end = j + 1 == len(letters) or letters[j + 1] == " "
            if is_inside and may_go(letters[j]) and (is_at_end or not only_at_end):
                del letters[j]
    short = "".join(letters)
    return short.replace(" ", "") if len(short) > length else short


def abbreviate(names: Sequence[str], length: int) -> list[str]:
    """Names that would collide are shortened less."""
    short = {name: _abbreviated(name, length) for name in names}
    for longer in range(length + 1, max(map(len, names), default=0) + 1):
        counts = Counter(short.values())
        short |= {
            name: _abbreviated(name, longer) for name, own in short.items() if counts[own] > 1
        }
    return [short[name] for name in names]
