"""A document as Markdown, with mathematics between dollar signs."""

import base64
import re

from .blocks import (
    Block,
    Bullets,
    Document,
    Equations,
    Figure,
    Heading,
    Listing,
    Marked,
    Math,
    Paragraph,
    Prose,
    Span,
    Table,
    printable,
    spans,
)


def render(document: Document) -> str:
    return "\n\n".join(map(_block, [Heading(document.title, 0), *document.blocks])) + "\n"


def _escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$#&~]", r"\\\g<0>", printable(text))


def _span(span: Span) -> str:
    if isinstance(span, Math):
        return "$" + span.latex.replace(r"\|", r"\Vert ").replace("|", r"\vert ").strip() + "$"
    if isinstance(span, Marked):
        return span.right + (rf"\[{span.wrong}\]" if span.wrong else "") + span.exponent
    return _escape(span)


def _prose(prose: Prose) -> str:
    return "".join(map(_span, spans(prose)))


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * (level + 1)} {_escape(text)}"
        case Paragraph(prose):
            return _prose(prose)
        case Bullets(items):
            return "\n".join(f"- {_prose(item)}" for item in items)
        case Listing(code):
            fence = "`" * max([2, *map(len, re.findall("`+", code))]) + "`"
            return f"{fence}\n{code}\n{fence}"
        case Equations():
            return f"$$\n{block.latex()}\n$$"
        case Table(header, rows, align):
            rule = ["--:" if side == "r" else ":--" for side in align]
            lines = [map(_prose, header), rule, *(map(_prose, row) for row in rows)]
            return "\n".join(f"| {' | '.join(line)} |" for line in lines)
        case Figure(_, caption):
            from .plots import picture

            encoded = base64.b64encode(picture(block, "png")).decode()
            return f"![{_escape(caption)}](data:image/png;base64,{encoded})"
