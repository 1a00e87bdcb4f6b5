"""Text, equations, tables and figures as data. A plain `str` is always text, never markup.

Last come their heights, and which of them stay together on a slide, a page or a screen.
"""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Math:
    latex: str
    text: str


@dataclass(frozen=True)
class Marked:
    """A number whose leading digits are right and whose other digits are wrong."""

    right: str
    wrong: str
    exponent: str = ""


@dataclass(frozen=True)
class Code:
    """Monospaced, with its spaces kept. A table of these sets notes beside lines of a program."""

    text: str


@dataclass(frozen=True)
class HeadingLink:
    """In HTML it leads to the heading whose text is `heading`."""

    text: str
    heading: str


Span = str | Math | Marked | Code | HeadingLink
Prose = Span | tuple[Span, ...]


def spans(prose: Prose) -> tuple[Span, ...]:
    return prose if isinstance(prose, tuple) else (prose,)


def joined(pieces: Iterable[Prose], separator: str) -> tuple[Span, ...]:
    return tuple(span for piece in pieces for span in (separator, *spans(piece)))[1:]


def in_a_list(pieces: Sequence[Prose]) -> tuple[Span, ...]:
    """a, b and c."""
    return joined(filter(None, [joined(pieces[:-1], ", "), *pieces[-1:]]), " and ")


def plain(prose: Prose) -> str:
    """Prose as Unicode text. Wrong digits stand in brackets."""

    def text(span: Span) -> str:
        if isinstance(span, Marked):
            return span.right + (f"[{span.wrong}]" if span.wrong else "") + span.exponent
        return span if isinstance(span, str) else span.text

    return "".join(map(text, spans(prose)))


def printable(text: str) -> str:
    """Spell out control characters, so that a column's name cannot steer a terminal."""
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in text)


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1


@dataclass(frozen=True)
class Paragraph:
    prose: Prose


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Prose]


@dataclass(frozen=True)
class Listing:
    """Commands or code, shown as typed."""

    code: str


@dataclass(frozen=True)
class Note:
    """A numbered line of someone's text, as typed and as `typeset`, with a verdict and a reason."""

    number: int
    typed: str
    typeset: Prose
    verdict: str = ""
    reason: Prose = ""


@dataclass(frozen=True)
class Annotated:
    """A script, shown as typed, with a verdict beside its lines."""

    notes: Sequence[Note]

    def listing(self) -> Listing:
        """For the formats that have no columns of wrapped text."""
        lines = []
        for note in self.notes:
            lines.append(f"{note.number:>4} {note.verdict:<10} | {note.typed}")
            reason = plain(note.reason)
            wrapped = textwrap.wrap(reason, 74, initial_indent="-> ", subsequent_indent="   ")
            lines += [f"{'':15} |   {line}" for line in wrapped]
        return Listing("\n".join(lines))


@dataclass(frozen=True)
class Equations:
    """Displayed lines of mathematics, aligned between their left and right parts."""

    lines: Sequence[tuple[Math, Math]]

    @property
    def rows(self) -> list[str]:
        return [f"{left.latex} &{right.latex}".strip() for left, right in self.lines]

    def latex(self, environment: str = "aligned") -> str:
        body = " \\\\\n".join(self.rows)
        return f"\\begin{{{environment}}}\n{body}\n\\end{{{environment}}}"


@dataclass(frozen=True)
class Table:
    """`align` has one letter, l or r, for each column. If it `wraps`, the last has sentences."""

    header: Sequence[str]
    rows: Sequence[Sequence[Prose]]
    align: str
    wraps: bool = False


@dataclass(frozen=True)
class Series:
    """`style` is points, marks (large), line, curve (no markers), theory, or failures (no y).

    Series of one `group` share a color.
    """

    label: str
    x: Sequence[float]
    y: Sequence[float]
    style: str = "line"
    group: str = ""


@dataclass(frozen=True)
class Plot:
    """`log` names the logarithmic axes: "x", "y", "xy" or "".

    Drawn `to_scale`, a unit is as long on one axis as on the other. `window` limits both axes.
    """

    x_label: str
    y_label: str
    series: Sequence[Series]
    log: str = "xy"
    title: str = ""
    to_scale: bool = False
    window: tuple[float, float] | None = None


@dataclass(frozen=True)
class Figure:
    plots: Sequence[Plot]
    caption: str


@dataclass(frozen=True)
class Cell:
    """Python that a notebook can run. The other formats show it, and then its `output`.

    HTML shows the code of a `folded` cell only on a click.
    """

    code: str
    output: Sequence["Block"] = ()
    folded: bool = False


@dataclass(frozen=True)
class Folded:
    """HTML shows the blocks on a click on `label`. The other formats just show them."""

    label: str
    blocks: Sequence["Block"]


Block = (
    Heading | Paragraph | Bullets | Listing | Annotated | Equations | Table | Figure | Cell | Folded
)


def flattened(blocks: Iterable[Block]) -> Iterator[Block]:
    """For the formats that fold nothing, and show a script or a cell as a plain listing."""
    for block in blocks:
        if isinstance(block, Cell):
            yield from flattened([Listing(block.code), *block.output])
        elif isinstance(block, Folded):
            yield from flattened(block.blocks)
        else:
            yield block.listing() if isinstance(block, Annotated) else block


@dataclass(frozen=True)
class Frame:
    """What belongs under one title on the slides. If it does not fit on one, it takes several."""

    title: Prose
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    """`data` is the JSON, `records` the CSV, and `source` the metadata of a picture.

    The answer comes first in `blocks`, before any heading: a notebook folds the rest away.
    A talk has another order, so `slides`, if given, take the place of the blocks there.
    The `appendix` is too long for any format but those that scroll: HTML and a notebook.
    """

    title: str
    blocks: Sequence[Block]
    data: dict[str, Any] = field(default_factory=dict)
    records: Sequence[dict[str, Any]] = ()
    source: str = ""
    appendix: Sequence[Block] = ()
    slides: Sequence[Frame] = ()


_TEXT_WIDTH = 84  # characters
_ANSWER_HEIGHT = 14  # lines


def passages(blocks: Iterable[Block]) -> list[list[Block]]:
    """The blocks, with each paragraph joined to the display or list that it introduces."""
    found: list[list[Block]] = []
    for block in blocks:
        is_introduced = found and isinstance(found[-1][-1], Paragraph)
        if is_introduced and not isinstance(block, Paragraph | Heading):
            found[-1].append(block)
        else:
            found.append([block])
    return found


def answer_first(blocks: Sequence[Block]) -> list[Block]:
    """A few lines of answer, and the rest folded away."""
    answer = _answer(blocks)
    rest = blocks[len(answer) :]
    return [*answer, Folded("Show the rest", rest)] if rest else answer


def _answer(blocks: Sequence[Block]) -> list[Block]:
    """The first few lines of a result: its first passage, and what fits before a heading."""
    answer: list[Block] = []
    for passage in passages(blocks):
        has_begun = not all(isinstance(block, Heading) for block in answer)
        is_more = isinstance(passage[0], Heading) or height(answer + passage) > _ANSWER_HEIGHT
        if has_begun and is_more:
            break
        answer += passage
    # A whole script or a long table is no answer, even if the first sentence introduces it.
    is_long = height(answer) > 2 * _ANSWER_HEIGHT and len(answer) > 1
    return answer[:-1] if is_long else answer


def height(blocks: Iterable[Block]) -> float:
    """An estimate, in lines of text."""
    return sum(map(_height, blocks))


def _height(block: Block) -> float:
    match block:
        case Paragraph(prose):
            return _text_height(prose)
        case Bullets(items):
            return sum(map(_text_height, items))
        case Equations():
            return 1.3 + sum(map(_row_height, block.rows))
        case Table(rows=rows):
            return len(rows) + 2
        case Listing(code):
            return len(code.splitlines())
        case Annotated():
            return _height(block.listing())
        case Figure():
            return 12
    return 2


def _text_height(prose: Prose) -> float:
    return math.ceil(len(plain(prose)) / _TEXT_WIDTH) + 0.4


def _row_height(row: str) -> float:
    line = 2.7 if r"\sum" in row else 2.1 if r"\frac" in row else 1.3
    breaks_in_tallest_matrix = max(part.count(r"\\") for part in row.split(r"\begin"))
    return breaks_in_tallest_matrix + line
