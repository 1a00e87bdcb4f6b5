"""The layouts in which R, statsmodels, pandas, NumPy and spreadsheets print coefficients."""

import csv
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from derive.errors import InputError

from ..data import cells
from ..design import Design
from .fit import GIVEN, ROUNDED_ONCE, ROUNDED_TWICE, robust_note

NOT_ESTIMATED = ("NA", "#N/A", "(omitted)")
_NO_NUMBER = (*NOT_ESTIMATED, "nan", "NaN", "inf", "-inf", "Inf", "-Inf", "#NUM!", "#DIV/0!")
_HEADER = re.compile(r"\b(estimate|coef|coefficients?)\b\W+(std|standard)\W+err", re.IGNORECASE)
_STARS = re.compile(r"\s(\*{1,3}|\.)\s*$")
_COMMENT = re.compile(r"^\s*#+>?(?!N/A|NUM!|DIV/0!)")  # as knitr, reprex and scripts quote output
_COVARIANCE = re.compile(r"Covariance Type:\W*([\w-]+)")
_ARRAY = re.compile(r"\s*(?:array\()?\[([^][]+)\](?:, dtype=\w+)?\)?\s*")
_R_INTERCEPT = "(Intercept)"
_LINEST_ROWS = range(3, 6)  # With fewer, nothing shows that the order is LINEST's.


@dataclass(frozen=True)
class Printout:
    """A cell for each coefficient, and perhaps its name and its standard error."""

    origin: str
    estimates: Sequence[str]
    errors: Sequence[str] | None = None
    names: Sequence[str] | None = None
    slack: Fraction = ROUNDED_ONCE
    notes: Sequence[str] = ()


def recognized(text: str, design: Design) -> Printout | None:
    """By the first layout that fits."""
    lines = [_COMMENT.sub("", line) for line in text.splitlines()]
    found = _summary(lines) or _named_vector(lines) or _series(lines) or _array(lines)
    return found or _linest(lines, design)


def _cells(line: str, separator: str | None) -> list[str]:
    row = next(csv.reader([line], delimiter=separator), []) if separator else line.split()
    return [cell.strip() for cell in row]


def _separator(line: str) -> str | None:
    return next((separator for separator in "\t;," if separator in line), None)


def _is_value(cell: str) -> bool:
    return cell in _NO_NUMBER or cells.is_number(cell.lstrip("< "))


def _summary(lines: Sequence[str]) -> Printout | None:
    """A row for each coefficient: its name, its estimate, its standard error, and more numbers."""
    starts = [i for i, line in enumerate(lines) if _HEADER.search(line)]
    starts = starts or [i for i, line in enumerate(lines) if _is_first_row_of_r(line)]
    if not starts:
        return None
    if len(starts) > 1:
        raise InputError(f"the coefficients hold {len(starts)} summaries; give one")
    first = lines[starts[0]]
    separator, body = _separator(first), lines[starts[0] + bool(_HEADER.search(first)) :]
    if not (rows := _rows_of_summary(body, separator)):
        return None
    # A name can end in a number, as “X Variable 1” does, so the shortest run of numbers counts.
    width = min(map(_values_at_end, rows))
    places = [(row, 1 if separator else len(row) - width) for row in rows]  # of each estimate
    names = [" ".join(row[:i]) for row, i in places]
    estimates, errors = [row[i] for row, i in places], [row[i + 1] for row, i in places]
    slack = ROUNDED_TWICE if "Estimate" in first or _R_INTERCEPT in names else ROUNDED_ONCE
    found = Printout("the coefficients of a printed summary", estimates, errors, names, slack)
    if (kind := _COVARIANCE.search("\n".join(lines))) and kind[1] != "nonrobust":
        return replace(found, errors=None, notes=[robust_note(kind[1])])
    return found


def _rows_of_summary(lines: Sequence[str], separator: str | None) -> list[list[str]]:
    """The cells of the first run of lines that end in two values or more."""
    rows = []
    for line in lines:
        row = [c for c in _cells(_STARS.sub("", line), separator) if c not in ("", "<", "|")]
        if _values_at_end(row) >= 2:
            rows.append(row)
        elif rows:
            break
    return rows


def _values_at_end(row: Sequence[str]) -> int:
    """The first cell is a name, whatever it looks like."""
    return len(list(itertools.takewhile(_is_value, reversed(row[1:]))))


def _is_first_row_of_r(line: str) -> bool:
    """The rows of R's summary are known without their header."""
    row = [cell for cell in _STARS.sub("", line).split() if cell != "<"]
    return len(row) == 5 and row[0] == _R_INTERCEPT and all(map(_is_value, row[1:]))


def _named_vector(lines: Sequence[str]) -> Printout | None:
    """As R prints coef(fit): a line of names over a line of values, as often as the width takes."""
    start = next((i + 1 for i, line in enumerate(lines) if line.strip() == "Coefficients:"), 0)
    rows = [line.split() for line in lines[start:] if line.strip()]
    names, values = rows[::2], rows[1::2]
    is_paired = (
        list(map(len, names)) == list(map(len, values)) and len(names[0] if names else ()) > 1
    )
    flat_names, flat_values = ([cell for row in part for cell in row] for part in (names, values))
    if not is_paired or any(map(_is_value, flat_names)) or not all(map(_is_value, flat_values)):
        return None
    return Printout(GIVEN, flat_values, names=flat_names)


def _series(lines: Sequence[str]) -> Printout | None:
    """As pandas prints statsmodels' params: a name and a value a line, and then the dtype."""
    rows = [line.rsplit(maxsplit=1) for line in lines if line.strip()]
    if len(rows) < 2 or any(len(row) != 2 for row in rows) or not rows[-1][0].endswith("dtype:"):
        return None
    names, values = zip(*rows[:-1], strict=True)
    return Printout(GIVEN, values, names=[name.strip() for name in names])


def _array(lines: Sequence[str]) -> Printout | None:
    """As Python prints a list or an array."""
    if not (inside := _ARRAY.fullmatch(" ".join(lines))):
        return None
    values = re.sub(r"np\.float\d+|[(),]", " ", inside[1]).split()
    return Printout(GIVEN, values)


def _linest(lines: Sequence[str], design: Design) -> Printout | None:
    """Five rows: the coefficients from the last to the intercept, their errors, and statistics.

    It prints an intercept of 0 for a fit without one, and 0 ± 0 for a column that it left out.
    """
    lines = [line for line in lines if line.strip()]
    rows = [[cell for cell in _cells(line, _separator(lines[0])) if cell] for line in lines]
    rows = list(itertools.dropwhile(lambda row: not any(map(cells.is_number, row)), rows))  # labels
    if len(rows) not in _LINEST_ROWS:
        return None
    width, counts = design.k + (not design.intercept), [sum(map(cells.is_number, r)) for r in rows]
    if counts[0] != width or len(rows[1]) != width or max(counts[2:]) != 2:
        return None
    if width == 2 and len(rows) < max(_LINEST_ROWS):  # Any two columns of numbers look like this.
        return None
    estimates, errors = (row[: design.k][::-1] for row in rows[:2])
    if not design.intercept and rows[0][-1].strip("0.,"):
        raise InputError("this output of LINEST has an intercept, and the model has none")
    is_left_out = [not (w + s).strip("0.,") for w, s in zip(estimates, errors, strict=True)]
    estimates = ["NA" if out else w for w, out in zip(estimates, is_left_out, strict=True)]
    return Printout("the output of a spreadsheet's LINEST", estimates, errors)
