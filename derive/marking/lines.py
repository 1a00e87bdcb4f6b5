"""The text of a worked solution, as chains of sides with an equals sign between each two."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import InputError
from ..language.tokens import MAX_LENGTH

MAX_LINES = 200

BRACED = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_ENVIRONMENT = r"(?:align|aligned|alignat|flalign|equation|gather|gathered|eqnarray|split|multline)"
_NUMBERING = r"(?:\\q?quad|\\hfill|\t|  |&)[\s&]{0,99}\(\d+(?:\.\d+)?[a-z]?\)(?=[\s$]*(?:$|\\\\))"
_ZERO = re.compile(
    r"(?:\\(?:mathbf|bm|boldsymbol|vec|underline|pmb)\s*)?\{?(?:\\bf\s*)?(?:0\.0|[0𝟎])\}?(?:_\{?\w\}?)?"
)
_DECORATION = re.compile(
    rf"(?<!\\)[%#].*|\\(?:begin|end)\{{{_ENVIRONMENT}\*?\}}(?:\{{\d\}})?"
    rf"|\\(?:label|tag\*?|intertext){BRACED}|\\(?:nonumber|notag)\b|(?<!\\)\\[\[\]()]|\$"
    rf"|^\s*\(?\d+[.)]\s+(?=\S)|{_NUMBERING}"
)
_EQUALS = re.compile(
    rf"\\(?:overset|stackrel){BRACED}\{{=\}}|\\(?:coloneqq|triangleq)\b|:=|(?<![<>!])==?"
)
_NEXT_ROW = re.compile(r"\\\\(?:\[[^\]]*\])?")
_NAMES = r"T|[tT]r|trace|sign|sgn|RSS|MSE|SSE|loss"
_NEXT_EQUATION = re.compile(
    r"\\(?:implies|iff|therefore|(?:Long)?(?:[lL]eft)?[rR]ightarrow)\b|<?=>|[⇒⟹⇔⟺]"
    rf"|[,;][\s&]*\\q?quad\b|(?<![_^])(?<![_^]\{{)\\text(?!\{{\s*(?:{_NAMES})\s*\}}){BRACED}"
)
_INDENT = re.compile(r"\\q?quad\b|\\[,;:! ]|\{\}|&")


class Side(NamedTuple):
    line: int
    text: str


class _Piece(NamedTuple):
    """A row, or its part between two arrows or remarks. Only the first can be a continuation."""

    line: int
    written: str
    is_first: bool

    @property
    def sides(self) -> list[str]:
        return equated(_INDENT.sub(" ", self.written).strip().rstrip(",.;"))


def equated(text: str) -> list[str]:
    """What stands between the equals signs. A zero in any font is "0"."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"the formula has {len(text)} characters; the limit is {MAX_LENGTH}")
    text = re.sub(_NUMBERING, "", text)
    boxed = re.fullmatch(r"[\s$]*\\boxed\s*\{(.*)\}[\s$.]*", text)
    inside = boxed[1] if boxed and text.count("boxed") == 1 and "=" in boxed[1] else text
    sides = map(str.strip, _EQUALS.split(inside))
    return ["0" if _ZERO.fullmatch(side.strip("$. ")) else side for side in sides]


def chains(text: str) -> list[list[Side]]:
    lines = text.splitlines()
    if len(lines) > MAX_LINES or max(map(len, lines), default=0) > MAX_LENGTH:
        raise InputError(f"the limit is {MAX_LINES} lines of {MAX_LENGTH} characters")
    pieces = [piece for piece in _pieces(lines) if piece.sides != [""]]
    found: list[list[Side]] = []
    for piece, following in zip(pieces, [*pieces[1:], None], strict=False):
        first, *others = piece.sides
        if found and _continues(found[-1], piece, following):
            line, start = found[-1][-1]
            found[-1][-1] = Side(line if start else piece.line, f"{start} {first}".strip())
        else:
            found.append([Side(piece.line, first)])
        found[-1] += [Side(piece.line, side) for side in others]
    for first_side, *rest in found:
        if not rest:
            raise InputError(
                f"line {first_side.line} is not an equation; start a remark with % or #"
            )
    return found


def _pieces(lines: list[str]) -> Iterator[_Piece]:
    for number, line in enumerate(lines, start=1):
        for row in _NEXT_ROW.split(_DECORATION.sub(" ", line)):
            for place, part in enumerate(_NEXT_EQUATION.split(row)):
                yield _Piece(number, part, place == 0)


def _continues(chain: list[Side], piece: _Piece, following: _Piece | None) -> bool:
    """Does the piece go on with the last side of the chain, rather than start an equation?"""
    first, *others = piece.sides
    if not first or chain[-1].text[-1:] in ("", "+", "-"):
        return True
    if not piece.is_first or first[0] not in "+-−":
        return False
    if first[0] == "+" or len(chain) == 1 or re.match(r"[\s&]*\\q?quad", piece.written):
        return True
    # A new equation can start with a minus too: then its equals sign is here, or comes next.
    equals_next = following is not None and not following.sides[0] and "&" not in piece.written
    return not others and not equals_next
