"""A cell's text as an exact number, in either convention for the decimal mark."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .. import limits
from ..exact.decimals import Decimals, from_integers
from ..exact.rational import Exact, joined

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", ".", "—", "<na>", "#н/д"}
MARKS = {"point": ".", "comma": ","}

# Only these are folded. Unicode's own folding would also turn 10² into 102.
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_FOLDED = _FULL_WIDTH | str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")
_SPACES = " '’\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_TRUTHS = {"true": "1", "false": "0"}
_OTHER = {".": ",", ",": "."}
_ERROR = re.compile(r"#[\w/ ]{2,20}[!?]|#{3,}|Err:\d{3}")  # as in #DIV/0!, in any language
_CURRENCY = re.compile(
    r"(?:[A-Z]{1,2}\$|\\\$|[$¢£¥฿₠-⃀￠￡￥￦円元]|USD|EUR|GBP|CHF|JPY|CNY|RUB|INR|CAD|AUD|PLN|SEK|NOK|DKK"
    r"|CZK|BRL|UAH|zł|Kč|kr\.?|руб\.?|р\.|грн\.?)"
)
_MONEY = [
    re.compile(rf"(?P<sign>[-+]?)\s*(?P<currency>{_CURRENCY.pattern})\s*(?P<rest>.+)"),
    re.compile(rf"(?P<sign>)(?P<rest>.*[\d)])\s*(?P<currency>{_CURRENCY.pattern})"),
]


def _pattern(mark: str) -> re.Pattern[str]:
    """No one groups thousands before an exponent, so 1.022e+02 has one reading."""
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{_OTHER[mark]}{_SPACES}])\d{{3}}(?:(?P=gap)\d{{3}})*"
    ungrouped = rf"(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    return re.compile(rf"[-+]?(?:{ungrouped}|{grouped}(?:[{mark}]\d*)?)", re.ASCII)


_NUMBER = {mark: _pattern(mark) for mark in _OTHER}


class Amount(NamedTuple):
    """A cell as a ledger has it: ($1,200) is -1,200 in the currency $, and is bracketed."""

    text: str
    currency: str = ""
    bracketed: bool = False


def amount(cell: str) -> Amount:
    """`text` has a minus for the brackets, so a cell with both is no number."""
    text = cell if cell.isascii() else cell.translate(_FOLDED)
    if len(text) > limits.CELL_LENGTH or not (text.endswith(")") or _CURRENCY.search(text)):
        return Amount(text)
    text, outer = _unbracketed(text)
    money = _MONEY[0].fullmatch(text) or _MONEY[1].fullmatch(text)
    text, inner = _unbracketed(money["rest"] if money else text)
    sign = (money["sign"] if money else "") + "-" * (outer + inner)
    return Amount(sign + text, money["currency"] if money else "", outer or inner)


def _unbracketed(text: str) -> tuple[str, bool]:
    bracketed = text.startswith("(") and text.endswith(")")
    return text[1:-1].strip() if bracketed else text, bracketed


def plain(cell: str, mark: str) -> str | None:
    """The number as Python writes it, or None if the cell is none under this decimal mark."""
    found = _NUMBER[mark].fullmatch(cell) or _NUMBER[mark].fullmatch(amount(cell).text)
    if not found:
        return _TRUTHS.get(cell.lower())
    return (found[0].replace(found["gap"], "") if found["gap"] else found[0]).replace(mark, ".")


def is_number(cell: str) -> bool:
    return bool(plain(cell, ".") or plain(cell, ","))


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_error(cell: str) -> bool:
    """Is this what a spreadsheet shows where a formula failed?"""
    return bool(_ERROR.fullmatch(cell))


def settled_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first cell that is a number under only one."""
    for cell in cells:
        if "," in cell or "." in cell or not cell.isascii():
            marks = [mark for mark in _NUMBER if plain(cell, mark)]
            if len(marks) == 1:
                return marks[0]
    return None


def past_limit(number: str) -> str | None:
    if len(number) > limits.CELL_LENGTH:
        return f"it is longer than {limits.CELL_LENGTH} characters, the limit"
    if abs(int(number.lower().partition("e")[2] or 0)) > limits.CELL_EXPONENT:
        return f"its exponent is past the limit of {limits.CELL_EXPONENT}"
    return "it is beyond the range of float64" if math.isinf(float(number)) else None


def exact_column(numbers: Iterable[str]) -> Decimals:
    """Plain decimal text as a vector: 1.25e-3 is 125 × 10⁻⁵."""
    integers, exponents = [], []
    for number in numbers:
        mantissa, _, exponent = number.lower().partition("e")
        whole, _, fraction = mantissa.partition(".")
        integers.append(int(whole + fraction))
        exponents.append(int(exponent or 0) - len(fraction))
    return from_integers(integers, exponents)


def exact_table(columns: Sequence[Sequence[str]]) -> Exact:
    """Columns of plain decimal text, side by side."""
    return joined([exact_column(column)[:, None] for column in columns])
