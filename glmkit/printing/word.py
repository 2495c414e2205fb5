"""A sheet as a Word document, ruled as journals rule their tables."""

from __future__ import annotations

import os
from typing import IO, Any

from glmkit.base.errors import GlmkitError
from glmkit.printing.export import Line, Sheet

_INDENT, _TEXT_SIZE, _NOTE_SIZE, _SPACE = 12, 10, 9, 2  # points
_RULE_WIDTH = "6"  # eighths of a point
_LABEL_SHARE = 1.25  # of another column's width


def _rule(row: Any, side: str) -> None:
    """python-docx has no call for a cell's borders."""
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    for cell in row.cells:
        properties = cell._tc.get_or_add_tcPr()
        if (borders := properties.find(qn("w:tcBorders"))) is None:
            properties.append(borders := OxmlElement("w:tcBorders"))
        look = {qn("w:val"): "single", qn("w:sz"): _RULE_WIDTH, qn("w:color"): "000000"}
        borders.append(OxmlElement(f"w:{side}", look))


def _add_row(table: Any, line: Line, is_heading: bool = False) -> Any:
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.shared import Pt

    row = table.add_row()
    for place, (cell, text) in enumerate(zip(row.cells, line.cells, strict=True)):
        paragraph = cell.paragraphs[0]
        run = paragraph.add_run(text)
        run.bold, run.font.size = is_heading, Pt(_TEXT_SIZE)
        look = paragraph.paragraph_format
        look.space_before = look.space_after = Pt(_SPACE)
        if place:
            look.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        elif line.indented:
            look.left_indent = Pt(_INDENT)
    return row


def write_docx(sheet: Sheet, path: str | os.PathLike[str] | IO[bytes]) -> None:
    try:
        import docx
        from docx.shared import Emu, Pt, RGBColor
    except ImportError:
        raise GlmkitError('to_docx() needs python-docx: pip install "glmkit[docx]"') from None

    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    if sheet.caption:
        caption = document.add_paragraph(sheet.caption, "Caption")
        caption.runs[0].font.color.rgb = RGBColor(0, 0, 0)
    table = document.add_table(0, len(sheet.headings))
    shares = [_LABEL_SHARE, *[1] * (len(sheet.headings) - 1)]
    width = sum(column.width or 0 for column in table.columns)
    for column, share in zip(table.columns, shares, strict=True):
        column.width = Emu(int(width * share / sum(shares)))
    heading = _add_row(table, Line(sheet.headings), is_heading=True)
    _rule(heading, "top")
    _rule(heading, "bottom")
    for section in sheet.sections:
        rows = [_add_row(table, line) for line in section]
        _rule(rows[-1], "bottom")
    for note in sheet.notes:
        paragraph = document.add_paragraph()
        paragraph.add_run(note).font.size = Pt(_NOTE_SIZE)
        paragraph.paragraph_format.space_after = Pt(0)
    document.save(os.path.expanduser(path) if isinstance(path, str | os.PathLike) else path)
