"""Finding the mathematics in a LaTeX, Markdown, notebook or plain file, and where it stands.

The kind of file is told from its contents. No other file is ever opened.
"""

import bisect
import html
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from ... import limits
from ...document.blocks import Math, Note, Span
from ...errors import InputError
from ...language.macros import Macros, read_macros
from ...language.spellings import GROUP, Source
from ...language.tokens import Token, source_of, tokens_of
from ...work import count_work


class Standing(Enum):
    DISPLAYED = auto()
    BARE = auto()  # a line of a file that has no delimiters, which counts as displayed
    IN_A_SENTENCE = auto()
    LOOSE = auto()  # in backticks or among words, so that its ends are only guessed


@dataclass(frozen=True)
class MathPassage:
    """One stretch of mathematics. `part` counts the headings above it."""

    tokens: Sequence[Token]
    standing: Standing
    is_after_words: bool = False
    part: int = 0


@dataclass(frozen=True)
class Script:
    """`numbers` has the line in the file for each line of text, and `shown` what stands there."""

    passages: Sequence[MathPassage]
    numbers: Sequence[int]
    shown: tuple[Note, ...]


def read_script(text: str, macros: Macros, part: str | None = None) -> Script:
    """The whole script, or what stands under the heading `part`.

    Raises InputError for one that is past a limit or lacks that heading.
    """
    cells = _notebook_cells(text) or [list(enumerate(re.split(r"\r\n?|\n", text), start=1))]
    numbers = [number for cell in cells for number, _ in cell]
    typed = "".join(f"{line}\n" for cell in cells for _, line in cell)
    if len(typed) > (limit := limits.MAX_SCRIPT_CHARACTERS):
        raise InputError(f"the text is longer than {limit:,} characters, the limit")
    whole, span, start = Source.of(typed), range(len(typed)), 0
    is_latex = not cells[1:] and bool(_DOCUMENT.search(typed))
    passages: list[MathPassage] = []
    headings: list[Heading] = []
    typeset: dict[int, list[Span]] = {}
    for cell in cells:
        source = whole[start : (start := start + sum(len(line) + 1 for _, line in cell))]
        for pattern, plain in _LATEX if is_latex else _MARKDOWN:
            source = source.sub(pattern, plain)
        if not is_latex and re.search(r"(?<!\\)\\\\[\])]", source.text):  # Backslashes are doubled.
            source = source.sub(r"\\(\\(?!\[[-\d.]+[a-z]{2}\])[^\sA-Za-z])", "#1")  # not \\[2pt]
        if body := is_latex and _BODY.search(source.text):
            macros |= read_macros(source.text[: body.start()])
            source = source[slice(*body.span(1))]
            span = range(source.place(0).offset, source.place(len(source.text)).offset)
        tokens = tokens_of(source.sub(_INNER_DOLLARS, "#1"), macros)
        macros |= read_macros(source.text)  # As in Jupyter, they hold in the cells after it.
        headings += _headings(source)
        passages += (found := list(_passages(tokens, may_be_bare=not is_latex)))
        typeset |= _typeset(tokens, found)
    span = _under(part, headings, span.stop) if part else span
    starts = [offset for offset, _, _ in headings]
    places = ((passage, passage.tokens[0].at.offset) for passage in passages)
    passages = [replace(p, part=bisect.bisect(starts, at)) for p, at in places if at in span]
    return Script(passages, numbers, tuple(_shown(whole[span.start : span.stop], typeset, numbers)))


def _notebook_cells(text: str) -> list[list[tuple[int, str]]]:
    """The lines of each text cell, with their numbers in the file.

    A notebook saved as one long line has no use for those, so its lines of text are counted.
    """
    if not re.match(r'\s*\{\s*"', text):
        return []
    lines, count = text.strip().split("\n"), itertools.count(1)
    # A JSON parser keeps no places, so each string that is a value takes its line with it.
    value = re.compile(r'("(?:[^"\\]|\\.)*+"\s*:)|"((?:[^"\\]|\\.)*+)"')
    numbered = [
        value.sub(lambda found, n=n: found[1] or f'"{n} {found[2]}"', line)  # type: ignore[misc]
        for n, line in enumerate(text.split("\n"), start=1)
    ]
    try:
        cells = json.loads("\n".join(numbered))["cells"]
        sources = [cell["source"] for cell in cells if not cell["cell_type"].endswith("code")]
        return [
            [
                (int(number) if lines[1:] else next(count), line)
                for piece in ([source] if isinstance(source, str) else source)
                for number, words in [piece.split(" ", 1)]
                for line in words.removesuffix("\n").split("\n")
            ]
            for source in sources
        ] or [[(1, "")]]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError("this starts like a notebook, but cannot be read as one") from None


# What is no part of the text. Each entry is a pattern, and what takes its place.

_DOCUMENT = re.compile(r"^[ \t]*\\(documentclass|begin\s*\{document\})", re.M)
_BODY = re.compile(r"\\begin\s*\{document\}(.*?)(?:\\end\s*\{document\}|\Z)", re.S)
_INNER_DOLLARS = r"(?<![$\\])\$( +| *[-+=] *)\$(?!\$)"  # $a$ = $b$ is one formula.
_CODE = (
    r"(?s)\\begin\{(verbatim|lstlisting|minted|comment|tikzpicture|filecontents)\*?\}"
    r".*?(?:\\end\{\1\*?\}|\Z)|\\iffalse\b.*?(?:\\fi\b|\Z)|<!--.*?(?:-->|\Z)|\\verb(\W)[^\n]*?\2"
)
_FENCE = r"(?ms)^[ \t>]*(`{3,}+|~{3,}+)"
_REST_OF_FENCE = r"[^`\n]*\n(.*?)(?:^[ \t>]*\1[`~]*|\Z)"
_HTML_TAG = r"</?(?:[abipu]|br|em|h\d|li|t[dr]|div|img|[a-z]{4,})(?: +[\w-]+ ?=[^<>$\n]*| */?)>"
_LATEX: list = [(r"(?<!\\)((?:\\\\)*+)%.*", "#1"), (_CODE, " ")]
# Markdown, reStructuredText and pieces of LaTeX are mixed freely, so they are read alike.
_MARKDOWN: list = [
    (r"(?m)^[ \t]*:(?:label|name|nowrap|no-wrap|class):.*\n", ""),
    (rf"{_FENCE} ?\{{?(?:latex|math(?=[^`]*\$)){_REST_OF_FENCE}", "#2"),
    (rf"{_FENCE} ?\{{?math{_REST_OF_FENCE}", r"\[#2\]"),
    (r"(?m)^(\S.*\n)~{3,}$", "#1---"),  # This underlines a heading, and is no fence.
    (_FENCE + _REST_OF_FENCE, "\n"),
    (r"(?m)^([ \t]*+)\.\. math::(.*+(?:\n(?:[ \t]*+\n)*+\1[ \t]++\S.*+)*+)", r"\[#2\]"),
    (r"(?::math:|\{math\})`([^`]*)`|\$`([^`\n]*)`\$", r"\(#1#2\)"),
    (r"(?<!`)(?:(`[^`\n$]*[=@][^`\n$]*`)|`[^`\n']*`)", "#1 "),  # Such code may be an answer.
    (_CODE + r"|\{% *highlight\b.*?\{% *endhighlight *%\}", " "),
    (r"(?m)^[ \t]*%.*\n|^(?:[ \t]*>)+(?= |$)", ""),
    (r"(?<!\\)%", r"\%"),  # Outside a formula it starts no comment.
    (_HTML_TAG + r"|https?:\S+", " "),
    (r"&(?:amp|lt|gt|nbsp|#39);", lambda found: html.unescape(found[0])),
    (r"(?<!\\)\\(?=[_*^])", ""),  # what a writer escapes, to get a formula past Markdown
]

# Parts. A heading is its offset in the text, its level and its title.

Heading = tuple[int, int, str]
# From the highest level to the lowest. The last two are labels, as in "Problem 2." and "(b)".
_HEADINGS = [
    rf"\\chapter\*?\s*({GROUP})",
    rf"^# +(.+)|\\section\*?\s*({GROUP})|^(\w.*)\n={{3,}}$",
    rf"^## +(.+)|\\subsection\*?\s*({GROUP})|^(\w.*)\n-{{3,}}$",
    rf"^### +(.+)|\\subsubsection\*?\s*({GROUP})",
    rf"^#{{4,6}} +(.+)|\\paragraph\*?\s*({GROUP})",
    r"\\(?:begin\{)?((?i:\w*problem|question|exercise)\b\}?(?:\[[^\]\n]*\]|\{[^}\n]*\})?)"
    r"|^(?:[ \t*_{]|\\[a-z]+)*+([^\W\d_]+\.? ?\d+(?:\.\d+)*[a-z]?)(?=[.:)*}]| ?\(| *$)",
    r"^(?:[ \t*_{]|\\[a-z]+)*+(\(?[a-h]\))(?=[*}]| +\w| *$)|\\(?:item|part)\b(\[[^\]\n]*\]|)",
]


def _headings(source: Source) -> list[Heading]:
    return sorted(
        (source.place(found.start()).offset, level, _title(found[found.lastindex or 0]))
        for level, pattern in enumerate(_HEADINGS)
        for found in re.finditer(pattern, source.text, re.M)
    )


def _title(text: str) -> str:
    return " ".join(re.findall(r"\w+(?:\.\w+)*", re.sub(r"\\[A-Za-z]+", " ", text).casefold()))


def _under(part: str, headings: Sequence[Heading], end: int) -> range:
    """From the heading that is `part`, or has it as whole words, to the next as high."""
    fitting = {
        offset: (title != _title(part), level)
        for offset, level, title in headings
        if title and f" {_title(part)} " in f" {title} "
    }
    best = [offset for offset, rank in fitting.items() if rank == min(fitting.values())]
    if len(best) != 1:
        how_many = "more than one heading" if best else "no heading"
        raise InputError(f"the script has {how_many} with “{part}” in it")
    later = (at for at, level, _ in headings if at > best[0] and level <= fitting[best[0]][1])
    return range(best[0], next(later, end))


# Mathematics between delimiters, and without them

_CLOSERS = {"$$": "$$", "$": "$", r"\[": r"\]", r"\(": r"\)"}
_CODE_NAME = re.compile(r"(?!theta|beta|grad)[a-z_.]{4}")  # as in `fit_intercept=False`
_WORD = re.compile(r"(?!lam\b)[(\[*_]*[^\W\d_][^\W\d_A-Z]+[)\].,:;!?*_]*|i\.e\.,?|\(?\d+[.)]|#.*")


def _passages(tokens: Sequence[Token], may_be_bare: bool) -> Iterator[MathPassage]:
    count_work(len(tokens))
    formulas, position, is_inline = list(_delimited(tokens)), 0, False
    for start, end in [*formulas, (len(tokens), len(tokens))]:
        prose, formula, position = tokens[position:start], tokens[start + 1 : end], end + 1
        yield from _inside_words(prose)
        yield from _undelimited(prose, is_expected=not formulas) if may_be_bare else ()
        if sum(len(token.text) for token in formula) > (limit := limits.MAX_DISPLAY_CHARACTERS):
            raise InputError(f"a formula has over {limit:,} characters, the limit; is it closed?")
        if formula := _without_comments(formula):
            is_after_words = is_inline or any(token.text.isalnum() for token in prose)
            is_inline = tokens[start].text in ("$", r"\(") and not _stands_alone(tokens, start, end)
            standing = Standing.IN_A_SENTENCE if is_inline else Standing.DISPLAYED
            if "multline" in tokens[start].text:  # It is one equation, broken anywhere.
                formula = [token for token in formula if token.kind != "line break"]
            yield MathPassage(formula, standing, is_after_words)
            yield from _inside_words(formula)


def _delimited(tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
    """The places of each opening delimiter and of its closing one."""
    end = -1
    for start, opener in enumerate(tokens):
        if start <= end or not (opener.kind == "rows" or opener.text in _CLOSERS):
            continue
        closer = _CLOSERS.get(opener.text) or r"\end{" + re.split("[{}]", opener.text)[1] + "}"
        is_inline = closer in ("$", r"\)")
        for place in range(start + 1, len(tokens) + 1):
            count_work()
            text = tokens[place].text if place < len(tokens) else "\n\n"
            # A formula in a sentence ends with its paragraph, so a stray $ spoils no more.
            if is_inline and text.isspace() and text.count("\n") > 1:
                break
            if text.replace(" ", "") == closer or place == len(tokens):
                yield start, (end := place)
                break


def _without_comments(formula: Sequence[Token]) -> list[Token]:
    """Inside a formula, % starts a comment in Markdown too."""
    lines = (line for _, line in itertools.groupby(formula, key=lambda token: token.at.line))
    kept = (itertools.takewhile(lambda t: t.at.text[t.at.offset] != "%", line) for line in lines)
    return [token for line in kept for token in line]


def _stands_alone(tokens: Sequence[Token], start: int, end: int) -> bool:
    """Is this $…$ a line of its own, after which no sentence runs on?"""
    text, first = tokens[start].source.text, tokens[start].start
    after = re.compile(r"[ \t.,;\\]*(?:\Z|\n[ \t]*(?:\Z|\n|\$|\\))")
    starts_line = not text[text.rfind("\n", 0, first) + 1 : first].strip(" \t-*")
    return starts_line and bool(after.match(text, tokens[end].end))


def _inside_words(tokens: Sequence[Token]) -> Iterator[MathPassage]:
    r"""The formulas in \text{since $a = b$}."""
    for token in tokens:
        if token.kind == "words" and re.search(r"\$|\\[(\[]", token.text):
            inside = token.source[token.start + token.text.index("{") + 1 : token.end - 1]
            for passage in _passages(tokens_of(inside), may_be_bare=False):
                yield replace(passage, standing=Standing.IN_A_SENTENCE, is_after_words=True)


def _undelimited(prose: Sequence[Token], is_expected: bool) -> Iterator[MathPassage]:
    """The runs of symbols between the words of each line. Among delimited formulas they need =."""
    for _, line in itertools.groupby(prose, key=lambda token: token.at.line):
        before_comment = itertools.takewhile(lambda token: token.text != "#", line)
        groups = itertools.groupby(before_comment, key=lambda t: t.kind == "space" or t.text == "`")
        chunks = [list(chunk) for is_space, chunk in groups if not is_space]
        texts = ["", *("".join(token.text for token in chunk) for chunk in chunks), ""]
        is_word = [_is_word(*texts[i : i + 3]) for i in range(len(chunks))]
        runs = itertools.groupby(zip(is_word, chunks, strict=True), key=lambda pair: pair[0])
        pieces = [[t for _, chunk in run for t in chunk] for words, run in runs if not words]
        is_whole = is_expected and len(pieces) == 1 and not is_word[-1]
        for piece in pieces:
            kinds = {token.kind for token in piece}
            has_algebra = "(" in kinds and bool(kinds & {"^", "@"})
            is_lone = is_whole and not any(is_word) and kinds & {"+", "-", "transpose", "@", "frac"}
            is_code = not is_whole and _CODE_NAME.match(source_of(piece).text)
            is_equation = kinds & {"=", "defines", "becomes"} and not is_code
            if (has_algebra or is_lone or is_equation) and kinds - {"=", "-", "+", "|"}:
                yield MathPassage(piece, Standing.BARE if is_whole else Standing.LOOSE)


def _is_word(before: str, chunk: str, after: str) -> bool:
    """Beside an operator, Xw and loss are mathematics. "1." numbers a line, or ends a formula."""
    is_operand = before.endswith((*"=+-−*/@(",)) or after.startswith((*"=+−*/@",)) or after == "-"
    if chunk[0].isdigit() or chunk[1:2].isdigit():
        return not before and not is_operand and bool(_WORD.fullmatch(chunk))
    is_product = len(chunk) == 2 and not chunk.islower() and before and not _WORD.fullmatch(before)
    return bool(_WORD.fullmatch(chunk)) and not is_product and (not is_operand or chunk[-1] == ":")


# The script as it is shown

_ONLY_LAYOUT = re.compile(r"(?:[\s$>]|\\[\[\]\\]|\\(?:begin|end|label)\{[^{}]*\})*")
_NOT_TYPESET = ("&", "line break", "rows", "end of rows", "delimiter", "look")
_DEPTHS = {"{": 1, "array": 1, "begin environment": 1}
_DEPTHS |= {"}": -1, "end of array": -1, "end environment": -1}


def _typeset(tokens: Sequence[Token], passages: Sequence[MathPassage]) -> dict[int, list[Span]]:
    """The prose and the formulas of each line. A group or a matrix stays whole, on its first."""
    delimited = (Standing.DISPLAYED, Standing.IN_A_SENTENCE)
    latex = (p for p in passages if p.standing in delimited or "\\" in source_of(p.tokens).text)
    formulas = {token.at.offset for passage in latex for token in passage.tokens}
    runs: list[tuple[int, bool, list[str]]] = []
    depth = 0
    for token in tokens:
        place = token.at.line, token.at.offset in formulas
        if not runs or (runs[-1][:2] != place and not (depth > 0 and place[1])):
            runs.append((*place, []))
            depth = 0
        if token.kind not in _NOT_TYPESET or (depth > 0 and token.kind != "look"):
            runs[-1][2].append(token.text)
        depth += _DEPTHS.get(token.kind, 0) * place[1]
    lines: dict[int, list[Span]] = {line: [] for line, is_formula, _ in runs if is_formula}
    for line, is_formula, texts in runs:
        if line in lines and (text := re.sub(r"\s+", " ", "".join(texts))).strip():
            lines[line].append(Math(text.strip(), text) if is_formula else text)
    return lines


def _shown(
    text: Source, typeset: Mapping[int, list[Span]], numbers: Sequence[int]
) -> Iterator[Note]:
    lines = enumerate(text.text.split("\n"), start=text.place(0).line)
    kept = [(place, line) for place, line in lines if not _ONLY_LAYOUT.fullmatch(line)]
    for number, same in itertools.groupby(kept, key=lambda pair: numbers[pair[0] - 1]):
        places, typed = zip(*same, strict=True)
        spans = (s for p, line in zip(places, typed, strict=True) for s in typeset.get(p, [line]))
        yield Note(number, " ".join(typed), tuple(spans))
