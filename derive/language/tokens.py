"""Formula syntax, LaTeX and pasted Unicode, reduced to one short list of tokens."""

import re
import unicodedata
from dataclasses import dataclass

from ..document.latex import GREEK, SUBSCRIPTS, SUPERSCRIPTS
from ..errors import InputError
from .scope import ACCENT, FUNCTIONS, Scope, spelled_out

MAX_LENGTH = 2000

_FONT = r"\\(?:math(?:bf|rm|it|sf|bb|ds|bfit|cal)|bm|boldsymbol|pmb|vec|text(?:bf|rm|it|sf)?)"
_STYLED = rf"(?:{_FONT}|\\operatorname)\s*"
_END = r"(?![A-Za-z])"
_T = rf"(?:\\(?:top|intercal|prime|T|transpose){_END}|{_STYLED}(?:\{{\s*T\s*\}}|T)|[Tt⊤])"
_PAD = rf"(?:\s|\\!|\\(?:rm|sf){_END})*"
_NAME = r"\\?[A-Za-z]+|[α-ωΑ-Ω]"

# The first pattern that matches wins. A kind that is punctuation stands for itself.
_PATTERNS = [
    ("skip", r"\s+|[$~&]|\\[,;:! \[\]()]|\\hspace\{[^{}]*\}|\\(?:left|right)\."),
    ("skip", rf"\\(?:left|right|[bB]igg?[lrm]?|q?quad|displaystyle|textstyle|rm|limits){_END}"),
    ("skip", rf"\\boxed{_END}"),
    ("transpose", rf"\^\s*(?:{_T}|\{{{_PAD}{_T}\s*\}})|['′’ᵀ]|\.T(?!\w)"),
    ("inverse transpose", rf"\^\s*\{{\s*-\s*{_T}\s*\}}|⁻ᵀ"),
    ("pseudoinverse", rf"\^\s*\{{?\s*(?:\\dagger{_END}|[†+](?!\s*[\d.]))|†"),
    ("optimum", r"\^\s*(?:\*|\\star|\\ast|\{\s*(?:\*|\\star|\\ast)\s*\})"),
    ("raised", f"[{''.join(SUPERSCRIPTS).replace('ᵀ', '')}]+"),
    ("lowered", f"[{''.join(SUBSCRIPTS)}]+"),
    ("ones", rf"(?:{_FONT}|\\mathbbm)\s*(?:\{{\s*1\s*\}}|1)|\{{\\bf\s*1\}}|[𝟏𝟙]"),
    ("trace", rf"{_STYLED}\{{\s*(?:[tT]r|trace)\s*\}}|\\[tT]r{_END}"),
    ("sign", rf"{_STYLED}\{{\s*si?gn\s*\}}|\\si?gn{_END}"),
    ("styled name", rf"{_FONT}\s*\{{\s*(?:\\?[A-Za-z]+)\s*\}}|\{{\\bf\s+[A-Za-z]\}}"),
    ("skip", rf"{_FONT}{_END}|\\bf{_END}"),
    ("accented", ACCENT),
    ("hat", rf"\\(?:hat|widehat){_END}"),
    ("frac", rf"\\[dtc]?frac{_END}"),
    ("sqrt", rf"\\sqrt{_END}|√"),
    ("norm", rf"\\norm{_END}"),
    ("‖", rf"\\\||\|\||[‖∥]|\\[lr]?Vert{_END}"),
    ("|", rf"\||\\[lr]?vert{_END}"),
    ("<", rf"\\langle{_END}|⟨"),
    (">", rf"\\rangle{_END}|⟩"),
    ("·", rf"\\(?:cdot|times){_END}|[·×⋅]"),
    ("**", r"\*\*"),
    ("=", r"==?"),
    ("-", r"[-−–]"),
    ("(", r"\(|\\\{"),
    (")", r"\)|\\\}"),
    ("itself", r"[+*/@^_,{}\[\]]"),
    ("number", r"(?:[0-9]+(?:\.[0-9]+|\.(?![T0-9])(?=.*\S))?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"),
    ("skip", r"\.(?=[\s$]*$)"),
    ("word", _NAME),
]
_TOKEN = re.compile("|".join(f"(?P<p{i}>{pattern})" for i, (_, pattern) in enumerate(_PATTERNS)))
_INDEX = re.compile(
    rf"_\s*\{{\s*(?:{_STYLED}\{{(\w+)\}}|\\?(\w+))\s*\}}|_([A-Za-z0-9]+)|([0-9]+)|([₀-₉]+)"
)
_FUNCTION_WORDS = {name: name for name in FUNCTIONS} | {
    "tr": "trace",
    "Tr": "trace",
    "sqrt": "sqrt",
}


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    at: int


def pointing(message: str, text: str, at: int) -> str:
    """The message, then the formula with a caret under the place."""
    start = max(0, at - 50)
    shown = "".join(c if c.isprintable() else " " for c in text[start : at + 30])
    return f"{message}\n    {shown}\n    {' ' * (at - start)}^"


def tokenize(text: str, scope: Scope) -> list[Token]:
    if len(text) > MAX_LENGTH:
        raise InputError(f"the formula has {len(text)} characters; the limit is {MAX_LENGTH}")
    tokens: list[Token] = []
    at = 0
    while at < len(text):
        found = _TOKEN.match(text, at)
        if not found:
            raise InputError(pointing(f"cannot read {text[at]!r}{_hint(text[at])}", text, at))
        kind, end = _PATTERNS[int(str(found.lastgroup)[1:])][0], found.end()
        if kind in ("word", "styled name"):
            word = re.findall(_NAME, found[0])[-1]
            in_index = "".join(token.kind for token in tokens[-2:]).endswith(("_", "_{", "frac"))
            new, end = _word(word, text, at, end, scope, in_index)
            tokens += new
        elif kind == "accented":
            token, end = _accented(found[0], text, at, scope)
            tokens.append(token)
        elif kind == "pseudoinverse":
            advice = "a pseudoinverse is not supported; write it out, or write ^T for a transpose"
            raise InputError(pointing(advice, text, at))
        elif kind in ("trace", "sign"):
            tokens.append(Token("function", kind, at))
        elif kind != "skip":
            tokens.append(Token(found[0] if kind == "itself" else kind, found[0], at))
        at = end
    return [*tokens, Token("end", "", len(text))]


def _hint(character: str) -> str:
    if character.isalpha() and not character.isascii():
        return f" ({unicodedata.name(character, 'a letter').lower()})"
    return "; the only attribute is .T" if character == "." else ""


def _accented(written: str, text: str, at: int, scope: Scope) -> tuple[Token, int]:
    """\\bar{y} is the symbol y_bar. Undeclared, a hat marks the minimizer."""
    name = spelled_out(written)
    if name in scope.symbols:
        return Token("name", name, at), at + len(written)
    if name.endswith("_hat"):
        return Token("hat", "hat", at), at + written.index("hat") + 3
    raise InputError(pointing(f"{name} is not declared; declare it with --let", text, at))


def _word(
    word: str, text: str, at: int, end: int, scope: Scope, in_index: bool
) -> tuple[list[Token], int]:
    """The tokens of one run of letters, and where they end. Xw is X times w, unless declared."""
    digit = "1" if text[end : end + 1] == "1" and word == "norm" else ""
    function = _FUNCTION_WORDS.get(word + digit)
    if function and word not in scope.symbols:
        return [Token("function", function, at)], end + len(digit)
    if in_index and word[0] == "F" and "F" not in scope.symbols:
        return [Token("name", "F", at)], end if word == "F" else at + 1
    index = _INDEX.match(text, end)
    command = word[0] == "\\"
    stems = [word] if command else [word[:i] for i in range(len(word), 0, -1)]
    for stem in stems:
        whole = stem == word
        if whole and index:
            for name, length in _indexed(spelled_out(stem), index):
                if name in scope.symbols:
                    return [Token("name", name, at)], end + length
        name = spelled_out(stem)
        name = "w" if name == "omega" and name not in scope.symbols else name
        if name in scope.symbols or name == "I":
            if whole and index and name != "I" and not in_index and not (index[4] and command):
                break  # w0 or w_1 is another symbol, not w times a number.
            if whole:
                return [Token("name", name, at)], end
            try:
                rest, stop = _word(word[len(stem) :], text, at + len(stem), end, scope, False)
            except InputError:
                break
            return [Token("name", name, at), *rest], stop
    if command and word[1:] not in GREEK and not word.startswith(r"\var"):
        raise InputError(pointing(f"the command {word} is not understood", text, at))
    name = word + (index[0] if index else "")
    known = ", ".join(scope.symbols)
    message = f"{name} is not declared; declare it with --let. The symbols are {known}"
    if text[end : end + 1] == "(" and word[1:].isalpha() and not command:
        message = f"unknown function {word}; the functions are {', '.join(FUNCTIONS)}"
    raise InputError(pointing(message, text, at))


def _indexed(stem: str, index: re.Match[str]) -> list[tuple[str, int]]:
    """The names that stem and subscript may spell, each with the subscript's length."""
    written = next(filter(None, index.groups())).translate(str.maketrans(SUBSCRIPTS))
    readings = [(written, len(index[0]))]
    if index[3]:  # Without braces, LaTeX lowers one character: X_1w is X_1 times w.
        readings.append((written[0], 2))
    return [(stem + joint + low, length) for low, length in readings for joint in ("_", "")]
