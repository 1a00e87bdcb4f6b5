"""A cell's text as an exact number, in either convention for the decimal mark."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from .. import limits
from ..exact.rational import Array, Exact

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", ".", "—", "<na>", "#н/д"}
MARKS = {"point": ".", "comma": ","}

_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")
_SPACES = " '’\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_TRUTHS = {"true": "1", "false": "0"}
_OTHER = {".": ",", ",": "."}


def _pattern(mark: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{_OTHER[mark]}{_SPACES}])\d{{3}}(?:(?P=gap)\d{{3}})*"
    unsigned = rf"(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[-+]?(?:{unsigned})(?:[eE][-+]?\d+)?", re.ASCII)


_NUMBER = {mark: _pattern(mark) for mark in _OTHER}
_PLAIN_COLUMN = re.compile(r"(?:-?\d{1,40}+(?:\.\d{0,40}+)?+(?:[eE][-+]?\d{1,2}+)?+\n)*+", re.ASCII)


def plain(cell: str, mark: str) -> str | None:
    """The number as Python writes it, or None if the cell is none under this decimal mark."""
    if not (found := _NUMBER[mark].fullmatch(cell.translate(_SIGNS))):
        return _TRUTHS.get(cell.lower())
    return (found[0].replace(found["gap"], "") if found["gap"] else found[0]).replace(mark, ".")


def is_number(cell: str) -> bool:
    return any(plain(cell, mark) for mark in _NUMBER)


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def are_plain(cells: Sequence[str]) -> bool:
    """Is each cell already as Python writes it, and within the limits? One quick pass."""
    text = "\n".join(cells) + "\n"
    return text.count("\n") == len(cells) and bool(_PLAIN_COLUMN.fullmatch(text))


def settled_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first cell that is a number under only one."""
    for cell in cells:
        if "," in cell or "." in cell:
            marks = [mark for mark in _NUMBER if plain(cell, mark)]
            if len(marks) == 1:
                return marks[0]
    return None


def past_limit(number: str) -> str | None:
    if len(number) > limits.CELL_LENGTH:
        return f"it is longer than {limits.CELL_LENGTH} characters, the limit"
    if abs(int(number.lower().partition("e")[2] or 0)) > limits.CELL_EXPONENT:
        return f"its exponent is past the limit of {limits.CELL_EXPONENT}"
    return "it is beyond the range of float64" if np.isinf(float(number)) else None


def exact_table(columns: Sequence[Sequence[str]]) -> Exact:
    """Columns of plain decimal text, side by side."""
    parts = list(map(_digits_and_places, columns))
    most = max(0, *(int(places.max()) for _, places in parts))
    least = min(int(places.min()) for _, places in parts)
    powers = np.array([10**i for i in range(most - least + 1)], object)
    return Exact(np.array([digits * powers[most - places] for digits, places in parts]).T, 10**most)


def _digits_and_places(numbers: Sequence[str]) -> tuple[Array, Array]:
    """1.25e-3 is 125 with 5 decimal places. The whole column is searched at once, for speed."""
    text = " ".join(numbers).encode().lower() + b" "
    ends, points, marks = (np.flatnonzero(np.frombuffer(text, "u1") == c) for c in b" .e")
    with_point, with_exponent = np.searchsorted(ends, points), np.searchsorted(ends, marks)
    ends[with_exponent] = marks
    places = np.zeros(len(numbers), int)
    places[with_point] = ends[with_point] - points - 1
    words = text.replace(b".", b"").replace(b"e", b" ").split()
    integers = np.fromiter(map(int, words), object, len(words))
    exponents = with_exponent + np.arange(1, len(marks) + 1)
    places[with_exponent] -= integers[exponents].astype(int)
    return np.delete(integers, exponents), places
