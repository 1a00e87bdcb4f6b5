"""The parser's cursor, and the reading of one name from a run of letters."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NoReturn

from ..invocation import option
from .letters import ACCENTS, LETTERS, Role, is_letter, letter_name
from .operators import FUNCTIONS, SPELLINGS
from .spellings import Place
from .syntax import Name
from .tokens import FONT, Text, Token, one_formula, token_at

_FORMULA_SYNTAX = re.compile(
    r"@|\*\*|\.T\b|(?<![\\{])\b(?:sumsq|norm1|inv|solve|dot|outer|ones|eye|sum|mean)\("
)
# Those of LaTeX and amsmath that are not symbols.
_STANDARD_COMMANDS = """
    sin cos tan cot sec csc arcsin arccos arctan coth lg lim limsup liminf sup inf dim ker deg gcd
    hom Pr bmod pmod mod binom dbinom tbinom choose atop substack overset stackrel sideset prescript
    check breve acute grave mathring dddot widecheck overleftarrow underleftarrow xrightarrow
    xleftarrow mathnormal mathord mathpunct mathopen mathclose mathchoice text textbf textit emph
    mbox hbox vbox makebox parbox raisebox scalebox rule footnote cite item par noindent intertext
    begin end matrix pmatrix cases genfrac rlap llap root hfil vspace
""".split()  # noqa: SIM905
_MARKS = {r"\ast": "*", r"\cdot": ".", r"\bullet": ".", r"\star": "*", "·": "."}


@dataclass(frozen=True)
class Vocabulary:
    """The names that have a meaning, without their shapes. It decides where a word ends.

    A bracket after one of `functions` holds arguments. One after an unknown may too, as in ŵ(λ).
    In a loss (`is_loss`), a decorated letter may be a new name, as gᵟ is.
    With `has_inner_numbers`, a number may stand between two factors, as in ½ 2Xᵀy.
    """

    symbols: Collection[str] = ()
    unknowns: Collection[str] = ()
    functions: Collection[str] = ()
    has_inner_numbers: bool = False
    is_loss: bool = False


def is_formula_syntax(text: str) -> bool:
    """Is it written as NumPy code is, rather than as on a blackboard?"""
    return bool(_FORMULA_SYNTAX.search(text))


class Scanner:
    """Tokens are read on demand, so that one letter or digit can be taken from a longer run."""

    def __init__(self, text: Text, vocabulary: Vocabulary) -> None:
        self.source, self.vocabulary = one_formula(text), vocabulary
        self.text = self.source.text
        self.is_formula_syntax = is_formula_syntax(self.text)
        self.move_to(0)

    def move_to(self, offset: int) -> None:
        self.offset, self.next = offset, token_at(self.source, offset)
        if (
            self.next.text.isalpha()
            and self.next.text.isascii()
            and self.next.text in self.vocabulary.symbols
        ):
            self.next = replace(self.next, kind="letters")  # A declared name beats a word of ours.

    def take(self, *kinds: str) -> Token | None:
        if (token := self.next).kind not in kinds:
            return None
        self.move_to(token.end)
        return token

    def take_command(self, *commands: str) -> Token | None:
        return self.take("command") if self.next.text in commands else None

    def take_text(self, pattern: str) -> re.Match[str] | None:
        """Read characters and not tokens: the ^T over a Σ is no transpose."""
        if found := re.compile(pattern).match(self.text, self.next.start):
            self.move_to(found.end())
        return found

    def expect(self, kind: str) -> Token:
        found = repr(self.next.text) if self.next.text else "the end"
        wanted = "the end of the formula" if kind == "end" else repr(kind)
        return self.take(kind) or self.fail(f"expected {wanted}, but found {found}")

    def fail(self, message: str, at: Place | None = None) -> NoReturn:
        raise (at or self.next.at).error(message)

    def raw_argument(self) -> str:
        """The text of one argument of a LaTeX command, without its braces."""
        start = self.next.start
        if not self.text.startswith("{", start):
            if font := self.take_text(FONT.pattern):
                return f"{font[0]}{{{self.raw_argument()}}}"
            found = self.take_text(r"\\[A-Za-z]+|\S") or self.fail("an argument is missing here")
            return found[0]
        depth = 0
        for brace in re.compile(r"\\.|[{}]").finditer(self.text, start):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if depth == 0:
                self.move_to(brace.end())
                return self.text[start + 1 : brace.start()]
        self.fail("this brace is never closed")

    def label(self) -> str:
        """A subscript as plain text: _{\\text{train}} is "train", and _{i,\\cdot} is "i,."."""
        written = FONT.sub("", self.raw_argument())
        words = re.sub(
            r"\\[A-Za-z]+|[^ -~]", lambda w: _MARKS.get(w[0], letter_name(w[0])), written
        )
        words = re.sub(r"[\s{}]|\\[,;! _]", "", words)
        return re.sub(r"^([xy]|[A-Z][a-z]*)_(?=[a-z]$)", r"\1", words)  # σ_{yᵢ} is entry i of σ_y.

    def function_name(self) -> str | None:
        """Take the next token if it spells one of our functions."""
        token = self.next
        if token.kind not in ("letters", "command", "words"):
            return None
        word = words_of(token) if token.kind == "words" else token.text.lstrip("\\")
        digit = "1" if self.text.startswith("norm1", token.start) else ""
        if word + digit not in SPELLINGS or word in self.vocabulary.symbols:
            return None
        self.move_to(token.end + len(digit))
        return SPELLINGS[word + digit]

    def name(self) -> Name:
        """Xw is X times w, unless that is one name. So the longest known name is taken first."""
        token = self.next
        if token.kind == "words":
            self.move_to(token.end)
            return Name(token.at, words_of(token), rf"\mathrm{{{words_of(token)}}}")
        if token.kind == "command":
            return self._greek_letter(token)
        word = self._first_word(token)
        self.move_to(token.start + len(word))
        letter = letter_name(word)
        spelled = "lambda" if letter == "lam" else letter
        name = Name(token.at, letter, f"\\{spelled}" if letter in LETTERS else word)
        return self._with_ending(name) if word == token.text else name

    def _greek_letter(self, token: Token) -> Name:
        letter = letter_name(token.text)
        if letter not in LETTERS and letter not in self.vocabulary.symbols:
            self.fail(_why_not(token.text))
        self.move_to(token.end)
        command = "\\lambda" if letter == "lam" else f"\\{letter}"
        latex = token.text if token.text.startswith("\\var") else command
        name = Name(token.at, letter, latex if letter in LETTERS else "")
        return self._with_ending(name, digits_belong=token.text[0] != "\\")  # not in \frac\lambda2

    def _first_word(self, token: Token) -> str:
        run, symbols = token.text, (*self.vocabulary.symbols, *self.vocabulary.functions)
        stems = {re.split(r"[_\d]", name)[0] for name in symbols} | {"I"}
        if run in stems or is_letter(letter_name(run)):
            return run
        known = "|".join(sorted(stems | {"lambda"}, key=len, reverse=True))
        if re.fullmatch(f"(?>{known})+", run):
            return re.findall(known, run)[0]
        # Ax and XBZ are products, but RSS and loss are names, which must be declared.
        is_product = len(run) == 2 or re.fullmatch(
            r"[A-Z]{2}[a-z]|(?=.*X)[A-Z]{3}|([A-Z])[A-Z]\1", run
        )
        if is_product and not self.is_formula_syntax:
            return run[0]
        if self.text.startswith("(", token.end) and run.islower():
            self.fail(f"unknown function {run}; the functions are {', '.join(FUNCTIONS)}")
        return run

    def _with_ending(self, name: Name, digits_belong: bool = True) -> Name:
        """The rest of a name that is typed and not typeset: w0, X_train, y_bar."""
        ending = re.compile(r"([0-9]*)(?:_([A-Za-z0-9]+))?").match(self.text, self.offset)
        assert ending is not None
        digits, word = ending.groups()
        is_known = name.letter + ending[0] in self.vocabulary.symbols
        if digits and not (digits_belong or is_known):
            return name
        if word in ACCENTS:
            self.move_to(ending.end())
            return replace(name, below=digits, accent=word)
        if word and (is_known or _is_label(word) or self.is_formula_syntax):
            self.move_to(ending.end())
            if digits:
                return replace(name, letter=name.letter + digits, latex="", below=word)
            return replace(name, below=word)
        self.move_to(self.offset + len(digits))
        return replace(name, below=digits)


def _is_label(word: str) -> bool:
    """As in x_ref and x_prior. But y_ilog is yᵢ log, and x_ijw starts with an index too."""
    is_index = word[0] in Role.INDEX and (len(word) < 4 or word[1:] in (*SPELLINGS, *LETTERS))
    return len(word) > 2 and word.islower() and not is_index


def _why_not(command: str) -> str:
    """Only a command that LaTeX does not have can be one of the writer's macros."""
    from latex2mathml.symbols_parser import convert_symbol  # It reads a table of 4,000 symbols.

    if convert_symbol(command) or command[1:] in _STANDARD_COMMANDS:
        return f"{command} is not supported in a formula"
    return f"{command} is not understood; if it is a macro of yours, give {option('macros')}"


def words_of(token: Token) -> str:
    """The letters of \\text{RSS} or \\operatorname{tr}."""
    return re.sub(r"\\[A-Za-z]+|[^A-Za-z]", "", token.text)
