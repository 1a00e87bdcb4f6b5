"""A document for the terminal."""

import io
import shutil
import textwrap

import rich.box
import rich.console
import rich.table
import rich.text
from rich.cells import cell_len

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
    Table,
    plain,
    printable,
    spans,
)

_NO_BREAK = "\N{NO-BREAK SPACE}"  # keeps a formula on one line


def render(document: Document, color: bool = False) -> str:
    blocks = [Heading(document.title, level=0), *document.blocks]
    return "\n\n".join(filter(str.strip, (_block(block, color) for block in blocks))) + "\n"


def _block(block: Block, color: bool) -> str:
    match block:
        case Heading(text, level):
            text = printable(text)
            return f"{text}\n{'=-~'[level] * cell_len(text)}"
        case Paragraph(prose):
            return _wrapped(prose)
        case Bullets(items):
            return "\n".join(_wrapped(item, "  • ") for item in items)
        case Listing(code):
            return "\n".join("    " + printable(line) for line in code.splitlines())
        case Equations(lines):
            width = max(cell_len(left.text) for left, _ in lines)
            return "\n".join(
                f"{' ' * (4 + width - cell_len(left.text))}{left.text} {right.text}"
                for left, right in lines
            )
        case Table():
            return _table(block, color)
    return ""  # A terminal shows no figure.


def _wrapped(prose: Prose, bullet: str = "") -> str:
    pieces = ((printable(plain(span)), isinstance(span, Math)) for span in spans(prose))
    lines = textwrap.fill(
        "".join(text.replace(" ", _NO_BREAK) if whole else text for text, whole in pieces),
        width=min(max(shutil.get_terminal_size((100, 24)).columns, 40), 100),
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return lines.replace(_NO_BREAK, " ")


def _cell(prose: Prose) -> rich.text.Text:
    cell = rich.text.Text(printable(plain(prose)))
    if isinstance(prose, Marked):
        cell.highlight_regex(r"\[.*\]", "red")
    return cell


def _table(table: Table, color: bool) -> str:
    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
    for name, side in zip(table.header, table.align, strict=True):
        grid.add_column(_cell(name), justify="right" if side == "r" else "left")
    if table.wraps:
        grid.columns[-1].max_width, grid.columns[-1].overflow = 60, "fold"
    for row in table.rows:
        grid.add_row(*map(_cell, row))
    out = io.StringIO()
    # The console is wide because a number that is cut short or folded would mislead.
    wide = rich.console.Console(
        file=out, width=100_000, height=25, force_terminal=color, force_jupyter=False
    )
    wide.print(grid)
    return "\n".join("  " + line.rstrip() for line in out.getvalue().splitlines())
