"""A file of coefficients: one number a line, or rows of a name and a value."""

import re
from collections.abc import Sequence

from derive.errors import InputError
from derive.files import decode

from ..exact.rational import Exact
from . import cells
from .layout import Grid
from .rows import is_workbook, rows_of
from .tables import decimal_mark, folded, numbers_in

_CONSTANTS = {"const", "(intercept)", "constant", "_cons"}


def read_coefficients(data: bytes, columns: Sequence[str]) -> Exact:
    numbered, separator = _rows(data)
    if len(numbered) == len(columns) + 1 and _is_header(numbered[0][1]):
        numbered = numbered[1:]
    if len(numbered) != len(columns):
        raise InputError(
            f"there are {len(numbered)} coefficients for {len(columns)} columns: "
            f"{', '.join(columns)}"
        )
    for line, row in numbered:
        if len(row) > 2:
            raise InputError(
                f"line {line} of the coefficients has {len(row)} cells; give a value, or a name "
                "and a value"
            )
    if all(len(row) == 2 for _, row in numbered):
        numbered = _in_order(numbered, columns)
    grid = Grid(
        ["coefficient"], [[row[-1] for _, row in numbered]], [line for line, _ in numbered], []
    )
    mark = decimal_mark(grid, [0], separator)
    return cells.exact_table([numbers_in(grid, 0, mark)])[:, 0]


def _rows(data: bytes) -> tuple[list[tuple[int, list[str]]], str]:
    if not is_workbook(data):
        lines = [(i, line.strip()) for i, line in enumerate(decode(data)[0].splitlines(), start=1)]
        lines = [(i, line) for i, line in lines if line]
        if len(lines) > 1 and all(
            re.fullmatch(rf"{j},\d+", line) for j, (_, line) in enumerate(lines)
        ):
            raise InputError(
                "the coefficients are ambiguous: 0,5 can be a number, or an index and a value"
            )
        if lines and all(cells.is_number(line) for _, line in lines[len(lines) > 1 :]):
            return [(i, [line]) for i, line in lines], ""
    rows = rows_of(data)
    stripped = ([cell.strip() for cell in row] for row in rows.cells)
    return list(zip(rows.lines, stripped, strict=True)), rows.separator


def _is_header(row: list[str]) -> bool:
    is_value = cells.is_number(row[-1]) or row[-1].lower().lstrip("+-") in ("nan", "na", "inf")
    return not is_value or row == ["", "0"]


def _in_order(
    numbered: list[tuple[int, list[str]]], columns: Sequence[str]
) -> list[tuple[int, list[str]]]:
    """By name where the names are the columns'; a name in another column's place is refused."""
    wanted = list(map(folded, columns))
    names = [folded(row[0]) for _, row in numbered]
    names = ["intercept" if name in _CONSTANTS - set(wanted) else name for name in names]
    if names != wanted and sorted(names) == sorted(set(wanted)):
        return [numbered[names.index(name)] for name in wanted]
    for (line, row), name, column in zip(numbered, names, columns, strict=True):
        if name in wanted and name != folded(column):
            raise InputError(
                f"line {line} of the coefficients is named {row[0]}, where {column} is expected"
            )
    return numbered
