"""Reading a user's file, for both packages."""

import codecs
import io
import math
import os
import sys
from pathlib import Path

import click

from .errors import InputError
from .invocation import RUNNING
from .progress import progress

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251"]


def read_bytes(path: str, megabytes: int) -> bytes:
    """The contents of a file, or of standard input for "-"."""
    limit = megabytes * 10**6
    protect(path)
    if path == "-" and sys.stdin is None:
        raise InputError("standard input is closed")
    if path == "-" or os.path.getsize(path) <= limit:
        with click.open_file(path, "rb") as file, progress(""):  # The user may be typing.
            if len(data := file.read(limit + 1)) <= limit:
                return data
    raise InputError(f"{path} is larger than {megabytes} MB, the limit")


def protect(path: str) -> None:
    """Refuse an input that the running command would replace with its output."""
    if is_output(path):
        name = "standard input" if path == "-" else path
        raise InputError(f"{name} is an input, and would be lost; choose another output")


def is_output(path: str) -> bool:
    command = RUNNING.get()
    if not (command and command.output and command.output.is_file()):
        return False
    return is_open_as(command.output, 0) if path == "-" else command.output.samefile(path)


def is_open_as(path: Path, descriptor: int) -> bool:
    """Is this the file behind standard input (0), output (1) or error (2)?"""
    try:
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    except OSError:  # There is no such file, or the stream is closed.
        return False


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    encoding = encoding_of(data, encoding)
    return data.decode(encoding).removeprefix("\N{BYTE ORDER MARK}"), encoding


def encoding_of(data: bytes, encoding: str | None = None, cure: str = "save it as UTF-8") -> str:
    """The name of an encoding in which the data are text: the given one, or a usual one."""
    import charset_normalizer

    if encoding:
        try:
            name = codecs.lookup(encoding).name
            text: str | None = io.TextIOWrapper(io.BytesIO(data), encoding).read()
        except LookupError:
            raise InputError(
                f"unknown encoding {encoding!r}; try utf-8, utf-16, cp1252 or cp1251"
            ) from None
        except ValueError:
            name, text = encoding, None
    else:
        matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
        # They come best first, but bytes are hardly ever valid UTF-8 by chance.
        best = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
        name, text = (best.encoding, str(best)) if best else ("", None)
    if text is None or "\0" in text:
        tried = encoding or " or ".join(_ENCODINGS)
        raise InputError(f"the file is not text in {tried}; {cure}")
    return name.replace("_", "-")
