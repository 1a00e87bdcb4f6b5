"""Marking a class: one row for each script, whatever is in it, and the slips that they share."""

import collections
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ... import files, limits
from ...document.blocks import (
    Block,
    Bullets,
    Code,
    Document,
    Heading,
    HeadingLink,
    Paragraph,
    Prose,
    Table,
)
from ...document.output import Shown
from ...errors import InputError
from ...progress import track
from ..reasons import Ruling, Why, as_sentence, words
from ..report import Mark, MarkedLine
from .exercise import Exercise
from .piles import mark_script

_KEYS = ("file", "correct", "line", "reached", "reason", "gradient", "answer", "to_read")
_MOST_NAMED = 8  # scripts in a group of slips


@dataclass(frozen=True, repr=False)
class Submission:
    """One row of a mark sheet. `correct` is None for a script that a person must read.

    >>> import derive, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "empty.tex").write_text("")
    ...     row = derive.mark("ols", folder).submissions[0]
    >>> row.correct, row.reason
    (None, 'The file is empty.')
    """

    file: str
    _mark: Mark
    correct = property(lambda row: row._mark.correct)
    line = property(lambda row: row._mark.line)
    reached = property(lambda row: bool(row._mark.reached))
    reason = property(lambda row: row._mark.reason)
    gradient = property(lambda row: row._mark.gradient)
    answer = property(lambda row: row._mark.answer)
    to_read = property(lambda row: list(row._mark.to_read))

    def to_dict(self) -> dict[str, Any]:
        """The row as its JSON has it."""
        return {key: getattr(self, key) for key in _KEYS}

    def __repr__(self) -> str:
        return f"{self.file}: {self._mark._title}"


@dataclass(frozen=True, repr=False)
class MarkSheet(Shown):
    """The marks of a class: `submissions`, in the order of their names.

    >>> import derive, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "a.md").write_text("So $w = (X^TX)^{-1} X^T y$.")
    ...     sheet = derive.mark("ols", folder)
    >>> [(row.correct, row.reached) for row in sheet.submissions]
    [(True, True)]
    """

    submissions: tuple[Submission, ...]

    def _document(self) -> Document:
        records = [row.to_dict() for row in self.submissions]
        for_csv = [
            {**record, "to_read": " ".join(map(str, record["to_read"]))} for record in records
        ]
        headings = [f"{number}. {row.file}" for number, row in enumerate(self.submissions, 1)]
        rows: list[list[Prose]] = [
            [
                HeadingLink(row.file, heading),
                row._mark._title,
                row.gradient or "",
                row.answer or "",
                _what_to_do(row),
            ]
            for row, heading in zip(self.submissions, headings, strict=True)
        ]
        table = Table(["file", "mark", "gradient", "answer", "reason"], rows, "lllll", wraps=True)
        blocks: list[Block] = [Paragraph(self._summary()), table]
        if shared := list(self._shared_slips()):
            blocks += [Heading("Slips that scripts share"), Bullets(shared)]
        scripts = [
            block
            for pair in zip(self.submissions, headings, strict=True)
            for block in _annotated(*pair)
        ]
        appendix = [Heading("The scripts"), *scripts]
        return Document("Marks", blocks, {"submissions": records}, for_csv, appendix=appendix)

    def _summary(self) -> str:
        count = collections.Counter(
            (row.correct, bool(row.correct) and row.reached) for row in self.submissions
        )
        return (
            f"Scripts: {len(self.submissions)}. Correct to the end: {count[True, True]}. "
            f"Correct, but without the minimizer: {count[True, False]}. "
            f"Wrong: {count[False, False]}. "
            f"For you to read: {count[None, False]}."
        )

    def _shared_slips(self) -> Iterator[Prose]:
        """Each slip that more than one script makes, the commonest first."""
        groups: dict[tuple, dict[str, MarkedLine]] = {}
        marks = {row.file: row._mark for row in self.submissions}
        for file, mark in marks.items():
            for line in mark.lines:
                if line.verdict is Ruling.WRONG:
                    groups.setdefault(line._slip, {}).setdefault(file, line)
        for group in sorted(groups.values(), key=len, reverse=True):
            if len(group) > 1:
                file, line = next(iter(group.items()))
                text = next(n.typed for n in marks[file]._text if n.number == line.line).strip()
                names = [f"{name} (line {wrong.line})" for name, wrong in group.items()]
                more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
                yield (
                    f"{len(group)} scripts: ",
                    *words(line._reasons),
                    " The first has “",
                    Code(text[:200]),
                    f"”. See {', '.join(names[:_MOST_NAMED])}{more}.",
                )


def _what_to_do(row: Submission) -> Prose:
    """The reason, but for what the columns beside it say."""
    reasons = (r for r in row._mark._reasons if r.why not in (Why.KNOWN, Why.NOT_KNOWN))
    return "" if row.correct else words(tuple(reasons))


def _annotated(row: Submission, heading: str) -> list[Block]:
    mark = row._mark
    verdict = Paragraph((f"{mark._title}. ", *words(mark._reasons)))
    return [Heading(heading, level=2), verdict, *([mark._script()] if mark._text else [])]


def mark_class(
    exercise: Exercise, paths: Sequence[str | os.PathLike[str]], part: str | None
) -> MarkSheet:
    """Raises InputError only if there is no script at all, or the output would replace one."""
    found = dict(entry for path in paths for entry in _scripts_in(Path(path)))
    if not found:
        raise InputError("there is no file to mark")
    rows = (
        Submission(str(path), _mark_file(exercise, path, root, part))
        for path, root in found.items()
    )
    return MarkSheet(tuple(track(rows, len(found), "Marking")))


def _scripts_in(given: Path) -> Iterable[tuple[Path, Path | None]]:
    """Each file, with the folder that it was found in. Hidden files and folders are left out."""
    if not given.is_dir():
        if not given.exists():
            raise InputError(f"there is no file or folder {given}")
        files.protect(str(given))
        return [(given, None)]
    found = []
    for folder, folders, names in os.walk(given):
        links = [name for name in folders if Path(folder, name).is_symlink()]
        folders[:] = [name for name in folders if not _is_hidden(name)]
        found += [Path(folder, name) for name in (*names, *links) if not _is_hidden(name)]
    return [(path, given) for path in sorted(found) if not _is_earlier_sheet(path)]


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _is_earlier_sheet(path: Path) -> bool:
    """The output may lie among the scripts, but may not replace one."""
    if not (path.is_file() and files.is_output(str(path))):
        return False
    if path.suffix.lower() not in (".csv", ".html", ".htm", ".json"):
        files.protect(str(path))
    return True


def _mark_file(exercise: Exercise, path: Path, root: Path | None, part: str | None) -> Mark:
    try:
        if root is not None and (path.is_symlink() or not path.is_file()):
            raise InputError("this is a link or a device, and not a file of its own")
        return mark_script(exercise, script_text(str(path.absolute())), part)
    except InputError as error:
        cause = as_sentence(error)
    except OSError as error:
        cause = f"The file cannot be read: {error.strerror}."
    except Exception as error:  # One script must not cost the class its marks.
        cause = f"Marking failed with {type(error).__name__}, which is a bug in lsqlab."
    return Mark(None, (Why.REFUSED(cause),), reached=False)


def script_text(path: str) -> str:
    """Raises InputError for a file that is too large, empty or not text."""
    data = files.read_bytes(path, limits.MAX_SCRIPT_MEGABYTES)
    try:
        text = files.decode(data)[0] if data else ""
    except InputError:
        text = "\0"
    if "\0" in text or text.startswith("%PDF"):
        raise InputError("the file is not text; hand in the LaTeX, Markdown or notebook source")
    if not text.strip():
        raise InputError("the file is empty")
    return text
