"""Text that was probably not meant as a factor: numbers typed loosely, and near-twin levels."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

from glmkit.base.errors import GlmkitError, listing
from glmkit.base.types import Array

_PLAIN = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_COMMA = re.compile(r"\s*[-+−]?(\d+|\d{1,3}(\.\d{3})+)?,\d+\s*")
_GROUPED = re.compile(r"\s*[-+−]?\d{1,3}([,.'’ \u00a0\u202f]\d{3})+([.,]\d+)?\s*")
_DRESSED = re.compile(r"\s*[-−–—(]?\s?[$€£¥]?\s?[-−–]?\.?\d[\d.,]*\s?[%$€£¥]?[-)]?\s*")
_ODD_MINUS = re.compile(r"\s*([−–—].*|[$€£¥]\s?[−–].*|\(.*\)|.*\.\d+-)\s*")
_WITH_UNIT = re.compile(r"\s*-?\d[\d.,]*\s?[^\W\d_]{1,6}\.?\s*")
_MOST_CODES = 12


def _cure(name: str, awkward: Sequence[str]) -> str:
    if any(_COMMA.fullmatch(cell) or _GROUPED.fullmatch(cell) for cell in awkward):
        fix = (
            "It has decimal commas or thousands separators: read the file with decimal=',' or "
            "thousands=',' (or '.'), whichever it uses"
        )
    elif any(map(_ODD_MINUS.fullmatch, awkward)):
        fix = "Write its negative numbers with the keyboard's - in front, then use pd.to_numeric"
    elif awkward:
        fix = "Mend those cells, or list them as missing when reading the file"
    else:
        fix = "Convert it with pd.to_numeric"
    return f"{fix}. If the values are meant as levels, write factor({name})."


def refuse_numbers_as_text(
    name: str, levels: Sequence[str], counts: Array, where: Callable[[str], str] = lambda _: ""
) -> None:
    """Refuse text that is mostly numbers, unless it is a few codes such as "1", "2" and "3+"."""
    if not re.search(r"\d", "".join(levels)):
        return
    present = {level: count for level, count in zip(levels, counts, strict=True) if count}
    patterns = (_PLAIN, _COMMA, _GROUPED, _DRESSED)
    numeric = [level for level in present if any(p.fullmatch(level) for p in patterns)]
    measured = [level for level in present if _WITH_UNIT.fullmatch(level)]
    # "10 mg" and "20 mg" are doses to compare, but dozens of values in one unit are a measurement.
    if (
        len(measured)
        > _MOST_CODES * len({re.sub(r"[-\d.,\s]", "", level) for level in measured})
        > 0
    ):
        numeric += measured
    if 2 * sum(present[level] for level in numeric) <= sum(present.values()):
        return
    # A cell in a dropped row, such as a row of units, is still what made the column text.
    awkward = [level for level in levels if not _PLAIN.fullmatch(level)]
    words = [level for level in awkward if not re.search(r"\d", level)]
    separators = any(_COMMA.fullmatch(cell) or _GROUPED.fullmatch(cell) for cell in awkward)
    typos = set(awkward) - set(numeric) and any("." in level for level in numeric)
    negative = [cell for cell in numeric if _ODD_MINUS.fullmatch(cell)]
    numbered_items = all(re.fullmatch(r"\(\d+\)", cell) for cell in numeric)  # (1), (2), (3)
    signs = negative and not numbered_items
    if not (words or separators or signs or typos or len(numeric) > _MOST_CODES):
        return
    in_the_way = sorted(awkward, key=lambda level: level in numeric) or numeric
    cells = [f"{cell!r}{where(cell)}" for cell in in_the_way[:4]] + in_the_way[4:]
    raise GlmkitError(
        f"{name} is text, though most of it is numbers, and would become a factor with "
        f"{len(present):,} levels. {'In the way' if awkward else 'It holds'}: "
        f"{listing(cells, 4)}. {_cure(name, awkward)}"
    )


def _tidied(level: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", level).casefold().split())


@lru_cache(maxsize=32)
def level_warnings(name: str, levels: tuple[str, ...]) -> tuple[str, ...]:
    """Name the levels that differ only in case, spaces or Unicode form, and any that is blank."""
    alike = defaultdict(list)
    for level in levels:
        alike[_tidied(level)].append(repr(level))
    twins = [" and ".join(group) for key, group in alike.items() if len(group) > 1 and key]
    meant = f"or write factor({name}) if that is meant."
    warnings = []
    if twins:
        warnings.append(
            f"{name} has levels that differ only in case, spaces or Unicode form: "
            f"{listing(twins)}. Merge them with "
            f".str.normalize('NFKC').str.lower().str.split().str.join(' '), {meant}"
        )
    if "" in alike:
        warnings.append(
            f"{name} has a blank level, {alike[''][0]}. Replace it with None if it is a missing "
            f"value, {meant}"
        )
    return tuple(warnings)
