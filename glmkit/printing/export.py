"""A table of text as plain text, HTML, LaTeX and Markdown. Every cell stays text in each."""

from __future__ import annotations

import html
import itertools
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from glmkit.printing import grid
from glmkit.printing.escaping import latex_text, markdown_text, one_line
from glmkit.printing.reports import paragraph

_LATEX_NOTE_WIDTH = 72


class Line(NamedTuple):
    cells: Sequence[str]  # the label first
    indented: bool = False


@dataclass(frozen=True)
class Sheet:
    """Headings, sections of lines with a rule after each, and notes."""

    headings: Sequence[str]
    sections: Sequence[Sequence[Line]]
    notes: Sequence[str]
    caption: str = ""

    def text(self) -> str:
        def cells(line: Line) -> list[str]:
            return ["  " * line.indented + one_line(line.cells[0]), *line.cells[1:]]

        blocks = [
            [list(self.headings)],
            *([cells(line) for line in part] for part in self.sections),
        ]
        widths = [
            max(map(grid.text_width, column))
            for column in zip(*itertools.chain(*blocks), strict=True)
        ]
        lines = [paragraph(self.caption), ""] if self.caption else []
        for block in blocks:
            lines += [
                "  ".join(grid.pad(x, widths[j], j > 0) for j, x in enumerate(row)).rstrip()
                for row in block
            ]
            lines.append("-" * (sum(widths) + 2 * len(widths) - 2))
        return "\n".join([*lines, *map(paragraph, self.notes)])

    def html(self) -> str:
        def row(line: Line, tag: str) -> str:
            styles = [
                "text-align:left" + ";padding-left:2em" * line.indented,
                *["text-align:right"] * len(line.cells),
            ]
            pairs = zip(styles, line.cells, strict=False)
            return (
                "<tr>"
                + "".join(
                    f'<{tag} style="{s};white-space:nowrap">{html.escape(x)}</{tag}>'
                    for s, x in pairs
                )
                + "</tr>"
            )

        rule = 'style="border-bottom:1px solid"'
        # The classes keep a notebook's MathJax from reading dollar signs as mathematics.
        lines = [
            '<table class="tex2jax_ignore mathjax_ignore" style="border-collapse:collapse" '
            'cellpadding="5">'
        ]
        if self.caption:
            look = 'style="caption-side:top;text-align:left"'
            lines.append(f"<caption {look}>{html.escape(self.caption)}</caption>")
        lines.append(f"<thead {rule}>{row(Line(self.headings), 'th')}</thead>")
        for section in self.sections:
            lines += [f"<tbody {rule}>", *(row(line, "td") for line in section), "</tbody>"]
        notes = "<br>".join(map(html.escape, self.notes))
        small = 'style="text-align:left;font-size:smaller"'
        cell = f'<td colspan="{len(self.headings)}" {small}>{notes}</td>'
        return "\n".join([*lines, f"<tfoot><tr>{cell}</tr></tfoot>", "</table>"])

    def latex(self) -> str:
        def row(line: Line) -> str:
            return "\\quad " * line.indented + " & ".join(map(latex_text, line.cells)) + " \\\\"

        count = len(self.headings)
        lines = [
            f"\\begin{{tabular}}{{l{'r' * (count - 1)}}}",
            "\\toprule",
            row(Line(self.headings)),
        ]
        for section in self.sections:
            lines += ["\\midrule", *map(row, section)]
        # A note's line cannot break, and so would widen the table past the page.
        notes = (
            f"\\multicolumn{{{count}}}{{l}}{{\\footnotesize {latex_text(line)}}} \\\\"
            for note in self.notes
            for line in textwrap.wrap(note, _LATEX_NOTE_WIDTH, break_on_hyphens=False)
        )
        lines += ["\\bottomrule", *notes, "\\end{tabular}"]
        if self.caption:
            opening = ["\\begin{table}", "\\centering", f"\\caption{{{latex_text(self.caption)}}}"]
            lines = [*opening, *lines, "\\end{table}"]
        return "\n".join(lines)

    def markdown(self) -> str:
        def row(line: Line) -> str:
            return (
                "| " + "&emsp;" * line.indented + " | ".join(map(markdown_text, line.cells)) + " |"
            )

        lines = [row(Line(self.headings)), "|:--|" + "--:|" * (len(self.headings) - 1)]
        lines += map(row, itertools.chain(*self.sections))
        caption = [markdown_text(self.caption)] if self.caption else []
        return "\n\n".join([*caption, "\n".join(lines), *map(markdown_text, self.notes)])
