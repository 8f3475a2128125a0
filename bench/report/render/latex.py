"""A whole LaTeX document, through tabulate. Its tables need only booktabs."""

import re
import unicodedata
from dataclasses import replace

from tabulate import DataRow, TableFormat, tabulate

from bench.report.table import Document, Entry, Table, fitted, printable

WIDTH = 104
ROWS_PER_PAGE = 45
PREAMBLE = r"""\documentclass{article}
\usepackage[a4paper,margin=18mm]{geometry}
\usepackage{booktabs}
\setlength{\tabcolsep}{4pt}
\setlength{\parindent}{0pt}
\setlength{\parskip}{4pt}
\begin{document}
\raggedright\small"""

_REPLACEMENTS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    # At the start of a row, these would be read as arguments of the line break before it.
    **{character: "{" + character + "}" for character in "[*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "’": "'",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "–": r"\textendash{}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
}
_ACCENTED = re.compile("(?![ÐÞðþ÷])[À-ÿ]")
_ROW = DataRow("", "&", r"\\")
_BARE_ROWS = TableFormat(None, None, None, None, _ROW, _ROW, 1, None)


def render(document: Document) -> str:
    blocks = [PREAMBLE, rf"\section*{{{escape(document.title)}}}"]
    for table in document.tables:
        for part in fitted(table, WIDTH):
            blocks.append(rf"\subsection*{{{escape(part.title)}}}")
            for start in range(0, len(part.rows), ROWS_PER_PAGE):
                blocks.append(_table(replace(part, rows=part.rows[start : start + ROWS_PER_PAGE])))
            blocks.append(escape(part.caption))
    blocks += [r"\medskip", *map(escape, document.notes), r"\end{document}"]
    return "\n\n".join(filter(None, blocks)) + "\n"


def escape(text: str) -> str:
    """A character that pdflatex has no glyph for is written as its code point."""

    def typeset(character: str) -> str:
        known = character.isascii() or _ACCENTED.match(character)
        return _REPLACEMENTS.get(character, character if known else f"(U+{ord(character):04X})")

    escaped = "".join(map(typeset, unicodedata.normalize("NFC", printable(text))))
    return re.sub("-(?=-)", "-{}", escaped)


def _table(table: Table) -> str:
    headings = [*table.keys, *(column.label for column in table.columns)]
    outline = list(table.outline())
    rows = [
        [*map(escape, keys), *(_entry(row[column]) for column in table.columns)]
        for keys, row, _ in outline
    ]
    heading, *body = tabulate(
        [list(map(escape, headings)), *rows], tablefmt=_BARE_ROWS, disable_numparse=True
    ).splitlines()
    lines = [rf"\begin{{tabular}}{{{'l' * len(table.keys)}{'r' * len(table.columns)}}}"]
    lines += [r"\toprule", *_group_headings(table), heading, r"\midrule"]
    for line, (_, _, starts_band) in zip(body, outline, strict=True):
        lines += [r"\midrule", line] if starts_band else [line]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _group_headings(table: Table) -> list[str]:
    if not table.is_grouped:
        return []
    names, rules, before = [""] * len(table.keys), "", len(table.keys)
    for name, columns in table.groups:
        names.append(rf"\multicolumn{{{len(columns)}}}{{c}}{{{escape(name)}}}")
        rules += rf"\cmidrule(lr){{{before + 1}-{before + len(columns)}}}"
        before += len(columns)
    return [" & ".join(names) + r" \\", rules]


def _entry(entry: Entry) -> str:
    text = escape(entry.text)
    return {"plain": text, "paper": rf"\textit{{{text}}}", "winner": rf"\textbf{{{text}}}"}[
        entry.style
    ]
