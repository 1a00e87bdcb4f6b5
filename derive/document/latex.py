"""A document as LaTeX that needs only the packages of a base installation."""

import re
import textwrap
import unicodedata

from .blocks import (
    Block,
    Bullets,
    Document,
    Equations,
    Heading,
    Listing,
    Marked,
    Math,
    Paragraph,
    Prose,
    Span,
    Table,
    plain,
    printable,
    spans,
)

_GREEK_NAMES = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho
sigma tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"""
GREEK = dict(zip(_GREEK_NAMES.split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", strict=True))
SUPERSCRIPTS = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺ᵀ", [*"0123456789-+", r"\top "], strict=True))
SUBSCRIPTS = dict(zip("₀₁₂₃₄₅₆₇₈₉ⱼₜ₊", "0123456789jt+", strict=True))
_AS_MATH = {
    **{letter: "\\" + name for name, letter in GREEK.items()},
    **{c: c for c in "<>|"},
    **{c: f"_{{{low}}}" for c, low in SUBSCRIPTS.items()},
    "−": "-", "×": r"\times", "·": r"\cdot", "≈": r"\approx", "≤": r"\le", "≥": r"\ge",
    "≠": r"\ne", "‖": r"\|", "→": r"\to", "√": r"\surd", "∞": r"\infty", "±": r"\pm",
    "∇": r"\nabla", "°": r"^\circ", "\\": r"\backslash", "~": r"\sim", "½": r"\frac12",
}  # fmt: skip
_ESCAPES = {
    **{c: f"${{{math}}}$" for c, math in _AS_MATH.items()},
    **{c: "\\" + c for c in "#$%&_{}"},
    "^": r"\^{}", "[": "{[}", "]": "{]}", "*": "{*}", '"': "''", "`": r"\`{}",
    "–": "--", "“": "``", "”": "''", "…": r"\dots{}",
}  # fmt: skip

# Characters that fit across the page, with room to spare.
_EQUATION_WIDTH, _TABLE_WIDTH, _LISTING_WIDTH = 72, 84, 88

_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[margin=2.2cm]{geometry}
\usepackage{amsmath,amssymb,graphicx,longtable,iftex}
\ifPDFTeX
%s\else\usepackage{fontspec}\fi
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.5em}
\allowdisplaybreaks
\raggedright
\begin{document}
"""


def render(document: Document, standalone: bool = False) -> str:
    blocks = [Heading(document.title, 0), *document.blocks]
    body = re.sub(r"\n\n(?=\\begin\{align)", "\n", "\n\n".join(filter(None, map(_block, blocks))))
    if not standalone:
        return body + "\n"
    # pdflatex stops at a letter that it has no font for, so such a letter prints as its code.
    codes = "".join(
        f"\\DeclareUnicodeCharacter{{{ord(c):04X}}}{{{{\\tiny[U+{ord(c):04X}]}}}}\n"
        for c in sorted(set(body))
        if not _in_base_fonts(c)
    )
    return _PREAMBLE % codes + body + "\n\\end{document}\n"


def _in_base_fonts(character: str) -> bool:
    accented_latin = ord(character) < 256 and unicodedata.normalize("NFD", character)[0].isascii()
    return accented_latin or character in "ßæÆøØ"


def _escape(text: str) -> str:
    def replace(found: re.Match[str]) -> str:
        if found[1]:
            return f"$^{{{''.join(SUPERSCRIPTS[c] for c in found[1])}}}$"
        return _ESCAPES.get(found[0], found[0])

    return re.sub(f"([{''.join(SUPERSCRIPTS)}]+)|.", replace, printable(text))


def _span(span: Span) -> str:
    if isinstance(span, Math):
        return f"${span.latex}$"
    if isinstance(span, Marked):
        wrong = rf"\underline{{{span.wrong}}}" if span.wrong else ""
        return rf"\texttt{{{span.right}{wrong}{span.exponent}}}"
    return _escape(span)


def _prose(prose: Prose) -> str:
    return "".join(map(_span, spans(prose)))


def _shrunk(box: str) -> str:
    """The box, scaled down only if it is wider than the line."""
    width = r"\ifdim\width>\linewidth\linewidth\else\width\fi"
    return f"\\noindent\\resizebox{{{width}}}{{!}}{{{box}}}"


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"\\{'sub' * level}section*{{{_escape(text)}}}"
        case Paragraph(prose):
            return _prose(prose)
        case Bullets(items):
            body = "".join(f"\\item {_prose(item)}\n" for item in items)
            return f"\\begin{{itemize}}\n{body}\\end{{itemize}}"
        case Listing(code):
            return _listing(code)
        case Equations(lines):
            left, right = (max(len(m.text) for m in side) for side in zip(*lines, strict=True))
            if left + right <= _EQUATION_WIDTH:
                return block.latex("align*")
            return _shrunk(f"$\\displaystyle {block.latex()}$")
        case Table():
            return _table(block)
    return ""  # One file holds no picture.


def _listing(code: str) -> str:
    def typed(c: str) -> str:
        return rf"\char{ord(c)}{{}}" if c in "\\{}#$%&_^~[]*-" else r"\ " if c == " " else c

    lines = [
        piece
        for line in code.splitlines()
        for piece in textwrap.wrap(printable(line), _LISTING_WIDTH, subsequent_indent="    ")
    ]
    body = "\\\\\n".join(r"\mbox{}" + "".join(map(typed, line)) for line in lines)
    return f"{{\\ttfamily\\footnotesize {body}\\par}}"


def _table(table: Table) -> str:
    cells = [table.header, *table.rows]
    width = sum(max(len(plain(c)) for c in column) + 3 for column in zip(*cells, strict=True))
    header, *rows = (" & ".join(map(_prose, row)) + " \\\\\n" for row in cells)

    def environment(name: str, part: list[str]) -> str:
        body = f"\\hline\n{header}\\hline\n{''.join(part)}\\hline\n"
        return f"\\begin{{{name}}}{{{table.align}}}\n{body}\\end{{{name}}}"

    if width <= _TABLE_WIDTH:
        return environment("longtable", rows)
    # A scaled box cannot break across pages, so a wide table goes in parts.
    parts = (rows[start : start + 30] for start in range(0, len(rows), 30))
    return "\n\n".join(_shrunk(environment("tabular", part)) for part in parts)
