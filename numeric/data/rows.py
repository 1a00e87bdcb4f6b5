"""A file as rows of text. Libraries do the decoding and the splitting."""

import csv
import io
import re
import zipfile
from collections import Counter
from dataclasses import dataclass

from derive.errors import InputError
from derive.files import decode

from .. import limits
from .cells import is_number

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_SAMPLE_CHARACTERS, _SAMPLE_LINES = 20_000, 40


@dataclass(frozen=True)
class Rows:
    """The rows that are not empty, each with its line in the file. `form` says how it was read."""

    cells: list[list[str]]
    lines: list[int]
    form: str
    separator: str = ""


def is_workbook(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def rows_of(data: bytes, encoding: str | None = None) -> Rows:
    if is_workbook(data):
        return _sheet(data)
    text, encoding = decode(data, encoding)
    lines = io.StringIO(text.lstrip("\N{BYTE ORDER MARK}"), newline=None).readlines()
    separator = _separator(lines)
    numbered = _aligned(lines) if separator == " " else _split(lines, separator)
    return _filled(numbered, f"{encoding}, separated by {_SEPARATORS[separator]}", separator)


def _filled(numbered: list[tuple[int, list[str]]], form: str, separator: str = "") -> Rows:
    kept = [(line, row) for line, row in numbered if any(map(str.strip, row))]
    if not kept:
        raise InputError("the file is empty")
    return Rows([row for _, row in kept], [line for line, _ in kept], form, separator)


def _separator(lines: list[str]) -> str:
    import clevercsv

    filled = [re.sub(" +", " ", line.strip(" \n")) for line in lines[:200] if line.strip()]
    later = filled[len(filled) // 3 :]  # A title has no separators, or other ones.
    sample = later[: min(_SAMPLE_LINES, 2 + _SAMPLE_CHARACTERS // len(later[0]))] if later else []
    text = "\n".join(sample)[: 5 * _SAMPLE_CHARACTERS]
    dialect = clevercsv.Sniffer().sniff(text, list(_SEPARATORS)) if text else None
    sniffed = dialect.delimiter if dialect and dialect.delimiter else ","
    if sniffed != ",":
        return sniffed
    # The sniffer does not know that a comma can belong to a number, as in 1,5;2,5.
    return max(_SEPARATORS, key=lambda separator: _digits_in_numbers(sample, separator))


def _digits_in_numbers(lines: list[str], separator: str) -> int:
    """How many digits end up in numbers, if this separator makes a table of the lines."""
    rows = [row for _, row in _split(lines, separator)]
    numbers = [cell for row in rows for cell in row if is_number(cell.strip())]
    is_table = len(set(map(len, rows))) == 1 and len(numbers) >= 2 * len(rows)
    return sum(map(str.isdigit, "".join(numbers))) if is_table or separator == "," else 0


def _split(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        return [(reader.line_num, row) for row in reader]
    except csv.Error:
        raise InputError(
            f"line {reader.line_num}: a cell is too long; is a quote not closed?"
        ) from None


def _aligned(lines: list[str]) -> list[tuple[int, list[str]]]:
    """Split at every space, or only at wider gaps if that makes more rows alike.

    Names and grouped thousands can hold single spaces.
    """
    lines = [line.strip().removeprefix("# ") for line in lines]
    at_any = _split([line.replace("\t", " ") for line in lines], " ")
    at_wide = _split([re.sub(r"\s{2,}", "\t", line) for line in lines], "\t")

    def alike(rows: list[tuple[int, list[str]]]) -> int:
        return max(Counter(len(row) for _, row in rows if len(row) > 1).values(), default=0)

    if alike(at_any) == alike(at_wide) > 0:
        line, row = next((line, row) for line, row in reversed(at_wide) if len(row) > 1)
        for cell in (cell for cell in row if " " in cell and is_number(cell)):
            raise InputError(
                f"line {line}: {cell} is ambiguous, since it can be one number or several; "
                "add a header, or save the table with another separator"
            )
    return max(at_any, at_wide, key=alike)


def _sheet(data: bytes) -> Rows:
    import python_calamine

    try:
        if data.startswith(b"PK"):
            unpacked = sum(
                entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()
            )
            if unpacked > 4e6 * limits.FILE_MEGABYTES:
                raise InputError(
                    f"the workbook unpacks to over {4 * limits.FILE_MEGABYTES} MB, the limit"
                )
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = python_calamine.SheetVisibleEnum.Visible
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
        sheets = map(book.get_sheet_by_name, names)
        sheet = next((sheet for sheet in sheets if sheet.height), None)
    except (python_calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"the file cannot be read as a workbook: {error}") from None
    if sheet is None:
        raise InputError("the workbook is empty")
    rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    others = f", one of {len(book.sheet_names)}" * (len(book.sheet_names) > 1)
    return _filled(list(enumerate(rows, start=1)), f"sheet “{sheet.name}”{others}")


def _text(cell: object) -> str:
    """A float's shortest form is what was typed. As 125e-2 no decimal mark can change it."""
    if not isinstance(cell, float):
        return str(cell)
    mantissa, _, exponent = repr(cell).removesuffix(".0").partition("e")
    whole, _, places = mantissa.partition(".")
    return f"{whole}{places}e{int(exponent or 0) - len(places)}" if places or exponent else whole
