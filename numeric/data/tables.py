"""A saved table as a Dataset: choose the columns, and read each cell's exact decimal text."""

import itertools
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from derive.errors import InputError, unknown_name

from .. import limits
from ..exact.rational import Exact
from ..problem import Problem
from . import cells
from .dataset import Dataset, writing_of
from .layout import Grid, grid_of, lines_text
from .rows import rows_of


@dataclass(frozen=True)
class Reading:
    """The options of the command line that say how to read a table."""

    target: str | None = None
    columns: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    header: int | None = None
    drop_missing: bool = False


def read_table(data: bytes, title: str, how: Reading) -> Dataset:
    rows = rows_of(data, how.encoding)
    grid = grid_of(rows, how.header)
    used = selection(grid.names, how)
    limits.check_shape(len(grid.lines), len(used) - 1)
    notes = list(grid.notes)
    if unused := [name for j, name in enumerate(grid.names) if j not in used]:
        notes.append(f"Left out the column{'s' * (len(unused) > 1)} {', '.join(unused)}.")
    if how.drop_missing:
        grid, dropped = _without_missing(grid, used)
        notes += [f"Left out {lines_text(dropped)}, for a missing cell."] if dropped else []
    mark = cells.MARKS[how.decimal] if how.decimal else decimal_mark(grid, used, rows.separator)
    texts = [numbers_in(grid, j, mark) for j in used]
    Z = cells.exact_table(texts)
    *names, target = (grid.names[j] for j in used)
    form = rows.form + ", with decimal commas" * (mark == ",")
    return Dataset(
        Problem(Z[:, :-1], Z[:, -1:], intercept=True, names=tuple(names)),
        title,
        target,
        writings=[writing_of(column) for column in texts],
        notes=[f"Read {len(Z):,} rows ({form}).", *notes],
        warnings=_warnings(Z, names, grid.lines[-1], [writing_of(c).finest_place for c in texts]),
    )


def selection(names: Sequence[str], how: Reading) -> list[int]:
    """The indices of the features, and last that of the target."""
    wanted = (
        []
        if how.columns is None
        else [how.columns]
        if how.columns in names
        else how.columns.split(",")
    )
    features = [index_of(name, names) for name in wanted]
    target = len(names) - 1 if how.target is None else index_of(how.target, names)
    if target in features:
        raise InputError(
            f"{names[target]} is the target, and cannot be in --columns too; name a --target"
        )
    used = [*(features or [j for j in range(len(names)) if j != target]), target]
    if len(used) < 2:
        raise InputError(f"the table has one column, {names[0]}; it needs a feature and a target")
    for name, same in itertools.groupby(sorted(names[j] for j in used)):
        if len(list(same)) > 1:
            raise InputError(f"two columns are named {name}")
    return used


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def index_of(name: str, names: Sequence[str]) -> int:
    found = [j for j, other in enumerate(names) if other == name.strip()]
    found = found or [j for j, other in enumerate(names) if folded(other) == folded(name)]
    if not found:
        raise unknown_name("column", name, names)
    if len(found) > 1:
        raise InputError(
            f"the name {name} fits several columns: {', '.join(names[j] for j in found)}"
        )
    return found[0]


def _without_missing(grid: Grid, used: list[int]) -> tuple[Grid, list[int]]:
    whole = [
        not any(map(cells.is_missing, row))
        for row in zip(*(grid.columns[j] for j in used), strict=True)
    ]
    if not any(whole):
        raise InputError("every row has a missing cell; leave the empty column out with --columns")
    columns = [list(itertools.compress(column, whole)) for column in grid.columns]
    dropped = [line for line, kept in zip(grid.lines, whole, strict=True) if not kept]
    return Grid(
        grid.names, columns, list(itertools.compress(grid.lines, whole)), grid.notes
    ), dropped


def decimal_mark(grid: Grid, used: list[int], separator: str) -> str:
    """1,234 can be either of two numbers, and so can 1.234 between semicolons or tabs."""
    doubtful = ",." if separator in (";", "\t") else ","
    texts = ("".join(grid.columns[j]) for j in used)
    if not any(mark in text for text in texts for mark in doubtful):
        return "."
    in_order = (grid.columns[j] for j in dict.fromkeys([*used, *range(len(grid.columns))]))
    if mark := cells.settled_mark(itertools.chain.from_iterable(in_order)):
        return mark
    for j in used:
        for line, cell in zip(grid.lines, grid.columns[j], strict=True):
            if (point := cells.plain(cell, ".")) != (comma := cells.plain(cell, ",")):
                raise InputError(
                    f"line {line}, column {grid.names[j]}: {cell} is ambiguous, since it can be "
                    f"{point} or {comma}; give --decimal point or --decimal comma"
                )
    return "."


def numbers_in(grid: Grid, j: int, mark: str) -> list[str]:
    """The cells of a column as plain decimal text."""
    column = grid.columns[j]
    if mark == "." and cells.are_plain(column):
        return column
    numbers = []
    for line, cell in zip(grid.lines, column, strict=True):
        number = cells.plain(cell, mark)
        if fault := cells.past_limit(number) if number else _fault(cell, column, mark):
            shown = f"“{cell[:40]}” cannot be used: " * bool(cell)
            raise InputError(f"line {line}, column {grid.names[j]}: {shown}{fault}")
        numbers.append(str(number))
    return numbers


def _fault(cell: str, column: list[str], mark: str) -> str:
    if cells.is_missing(cell):
        return "the value is missing; --drop-missing leaves such rows out"
    if cells.is_number(cell):
        return f"the decimal mark elsewhere is “{mark}”"
    if not any(map(cells.is_number, column)):
        return "the column holds text; choose the numeric ones with --columns and --target"
    return "it is not a number"


def _warnings(Z: Exact, names: list[str], last_line: int, places: list[int]) -> list[str]:
    n, found = len(Z), []
    rest, last = Exact(Z.top[:-1].sum(axis=0), Z.bottom).fractions(), Z[-1].fractions()
    # A total may have been formed before the cells were rounded.
    slack = [
        min(n**0.5 * 10.0**place * (place < 0), abs(x) / 1000)
        for place, x in zip(places, last, strict=True)
    ]
    sums = [
        abs(a - b) <= s + abs(b) / 10**12 for a, b, s in zip(rest, last, slack, strict=True) if b
    ]
    if n > 3 and sum(sums) >= max(2, len(sums) / 2):
        found.append(
            f"Line {last_line} is the sum of the rows above it. If it is a total, delete it."
        )
    for name, column in zip(names, Z.top.T, strict=False):
        first = column[0] // Z.bottom
        if (
            len(names) > 1
            and n > 5
            and first in (0, 1)
            and all(column == np.arange(first, first + n, dtype=object) * Z.bottom)
        ):
            found.append(
                f"The column {name} counts the rows. If it is an index, leave it out with "
                "--columns."
            )
    return found
