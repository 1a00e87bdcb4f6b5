"""Coefficients as text: a plain list, or what R, statsmodels or a spreadsheet printed."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from derive.errors import InputError
from derive.files import decode

from ..data import cells
from ..data.coefficients import coefficient_texts, order_by_name
from ..data.dataset import Dataset
from ..data.workbooks import is_workbook
from ..exact.rational import from_fractions
from .fit import GIVEN, ROUNDED_ONCE, Fit, Numbers, numbers
from .printouts import NOT_ESTIMATED, Printout, recognized


def read_printed(contents: bytes, data: Dataset) -> Fit:
    columns = data.design.columns
    found = None if is_workbook(contents) else recognized(decode(contents)[0], data.design)
    found = found or Printout(GIVEN, coefficient_texts(contents, columns))
    if len(found.estimates) != len(columns):
        raise InputError(
            f"there are {len(found.estimates)} coefficients for {len(columns)} columns: "
            f"{', '.join(columns)}"
        )
    order = order_by_name(found.names, columns) if found.names else range(len(columns))
    mark = cells.settled_mark([*found.estimates, *(found.errors or ())]) or _only_mark(found)
    estimates = [found.estimates[i] for i in order]
    missing = tuple(j for j, cell in enumerate(estimates) if cell in NOT_ESTIMATED)
    texts = ["0" if j in missing else _plain(cell, mark) for j, cell in enumerate(estimates)]
    errors = _standard_errors(found, order, mark)
    data = replace(data, notes=[*data.notes, *found.notes])
    w = as_printed(texts, found.slack)
    return Fit(w, data, found.origin, standard_errors=errors, missing=missing)


def _standard_errors(found: Printout, order: Sequence[int], mark: str) -> Numbers | None:
    """None unless each is a number."""
    if not found.errors:
        return None
    texts = [text for i in order if (text := cells.plain(found.errors[i], mark))]
    return as_printed(texts, found.slack) if len(texts) == len(order) else None


def as_printed(texts: Sequence[str], slack: Fraction = ROUNDED_ONCE) -> Numbers:
    """Plain decimal texts, each with the unit of its last printed place.

    The zeros at the end of 123500 may only fill it up, if no other number shows more digits.
    """
    values = numbers(texts).values
    parts = [Decimal(text).as_tuple() for text in texts]
    shown = [len("".join(map(str, part.digits)).rstrip("0")) for part in parts]

    def place(j: int) -> int:
        filling = len(parts[j].digits) - max(shown) if parts[j].exponent == 0 and shown[j] else 0
        return int(parts[j].exponent) + max(filling, 0)

    units = from_fractions(Fraction(10) ** place(j) for j in range(len(texts)))
    return Numbers(values, units, slack)


def _only_mark(found: Printout) -> str:
    for cell in found.estimates:
        if "," in cell:
            raise InputError(f"the coefficient {cell} is ambiguous; write it with a decimal point")
    return "."


def _plain(cell: str, mark: str) -> str:
    if (text := cells.plain(cell, mark)) is None:
        raise InputError(f"the coefficient “{cell[:40]}” is not a number")
    return text
