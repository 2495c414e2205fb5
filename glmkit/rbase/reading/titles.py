"""Title lines above a table's header. They are passed over only where that is plain to see."""

from __future__ import annotations

import itertools
import re
from collections import Counter

from glmkit.base.errors import GlmkitError, quoted
from glmkit.rbase.reading.columns import is_number
from glmkit.rbase.reading.records import Record

LINES_LOOKED_AT = 100
_LETTER = re.compile(r"[^\W\d_]")
_GAPS = ("", "na", "n/a", "nan", "null")


def _is_gap(cell: str) -> bool:
    return cell.strip().casefold() in _GAPS


def _is_figure(cell: str) -> bool:
    """A number, a date, a price or the like."""
    return is_number(cell) or (any(map(str.isdigit, cell)) and not _LETTER.search(cell))


def _columns_below(records: list[Record]) -> list[tuple[str, tuple[str, ...]]]:
    """Each cell of the first record, with the cells beneath it."""
    first, *rest = (record.fields for record in records[:LINES_LOOKED_AT])
    return list(zip(first, itertools.zip_longest(*rest, fillvalue=""), strict=False))


def _filled_width(record: Record) -> int:
    return max((j + 1 for j, cell in enumerate(record.fields) if cell.strip()), default=0)


def _could_be_header(records: list[Record]) -> bool:
    """Whether the first record is words, none of which comes again beneath it."""
    columns = _columns_below(records)[: _filled_width(records[0])]
    if columns and not columns[0][0].strip():  # as over row names
        columns = columns[1:]
    return bool(columns) and all(
        _LETTER.search(word) and not (_is_gap(word) or is_number(word) or word in cells)
        for word, cells in columns
    )


def heads_figures(records: list[Record]) -> bool:
    """Whether the first record is words, with nothing but figures beneath one of them."""
    filled = (
        [x for x in cells if not _is_gap(x)] for word, cells in _columns_below(records) if word
    )
    return _could_be_header(records) and any(x and all(map(_is_figure, x)) for x in filled)


def _usual_width(records: list[Record]) -> int:
    """The commonest number of filled fields, and of a tie the largest."""
    counts = Counter(filter(None, map(_filled_width, records[:LINES_LOOKED_AT])))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _is_set_off(above: list[Record], table: list[Record]) -> bool:
    """Whether a blank line parts some lines from the table, which is not itself double-spaced."""
    has_blank = not _filled_width(above[-1]) or table[0].line > above[-1].line + 1
    return has_blank and table[1].line == table[0].line + 1


def _is_phrase(above: list[Record]) -> bool:
    """Whether each line has one cell, and the first has several words, as few names have."""
    cells = [[cell.strip() for cell in record.fields if cell.strip()] for record in above]
    return all(len(own) <= 1 for own in cells) and " " in "".join(next(filter(None, cells), []))


def below_titles(records: list[Record]) -> list[Record]:
    """The records from the header on.

    A title is narrower than the table. So is a header that leaves some columns unnamed, or stands
    over row names, and taking that for a title would cost the first row.
    """
    width = _usual_width(records)
    above = list(itertools.takewhile(lambda x: _filled_width(x) < width, records[:LINES_LOOKED_AT]))
    table = records[len(above) :]
    if not above or len(table) < 2:
        return records
    if not _could_be_header(table):
        if _is_phrase(above) and width > 2:  # as over a header of years
            raise _two_headers(above[0], table[0])
        return records
    first_could_head = _filled_width(above[0]) and len(above[0].fields) >= width - 1
    signs = [
        heads_figures(table),
        _is_set_off(above, table),
        _is_phrase(above) or not first_could_head,
    ]
    if sum(signs) >= 2:
        return table
    if len(above[0].fields) == width - 1 and not any(signs[:2]):  # over row names, as R writes it
        return records
    raise _two_headers(above[0], table[0])


def _two_headers(first: Record, second: Record) -> GlmkitError:
    return GlmkitError(
        f"The header could be line {first.line}, {quoted(first.fields, 4)}, or line "
        f"{second.line}, {quoted(second.fields, 4)}. Say which: skip={first.line - 1} or "
        f"skip={second.line - 1}."
    )
