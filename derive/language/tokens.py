r"""From formula syntax, LaTeX or pasted Unicode to tokens: of one formula, or of a whole document.

>>> [(t.kind, t.at.line) for t in tokens_of("$\\vb{w}\n\\approx 0$") if t.kind != "space"]
... # doctest: +NORMALIZE_WHITESPACE
[('delimiter', 1), ('font', 1), ('{', 1), ('letters', 1), ('}', 1), ('approximately', 2),
 ('number', 2), ('delimiter', 2)]
"""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ..errors import InputError
from ..limits import MAX_LENGTH
from .macros import Macros
from .spellings import (
    BOX,
    EXTREMUM,
    GROUP,
    SPACE,
    UPRIGHT,
    Place,
    Source,
    commands,
    in_plain_spelling,
)

_END = r"(?![A-Za-z])"
_BOLD = r"\\(?:mathbf|mathbfit|bm|boldsymbol|pmb|textbf|bold|symbf)"
_FONT = (
    rf"(?:{_BOLD}|{UPRIGHT}|\\(?:math(?:it|bbm?|ds|cal|scr|tt|frak)|vec|overrightarrow|underline))"
)
_TOP = commands("top intercal prime T transpose")
_T = rf"(?:{_TOP}|{_FONT}\s*(?:\{{\s*T\s*\}}|T|\{{\\top\}})|[Tt⊤])"
_DAGGER = rf"(?:\\dagger{_END}|[†+](?!\s*[\d.]))"
_PAD = rf"(?:\s|\\!|{commands('rm sf')})*"
_ROWS = (
    "equation|align(?:ed)?(?:at)?|flalign|gather(?:ed)?|split|multline|eqnarray|(?:display|d)?math"
)
_SIZE = commands("left right middle [bB]igg?[lrm]?")
_ARROWS = "implies iff therefore (?:[Ll]ong)?(?:[lL]eft)?[rR]ightarrow leadsto Leftarrow"

TRANSPOSE = re.compile(rf"{_PAD}\^?\{{?{_T}\}}?\s*")
FONT = re.compile(rf"{_FONT}{_END}|{commands('bf rm it sf')}")

# The first pattern that matches wins. A kind that is punctuation stands for itself.
_KINDS = [
    ("⟨", rf"{commands('lang(?:le)?')}|\\(?:left|[bB]igg?l?)\s*<|[⟨〈]"),
    ("⟩", rf"{commands('rang(?:le)?')}|\\(?:right|[bB]igg?r?)\s*>|[⟩〉]"),
    # Layout
    ("gap", commands("q?quad hfill")),
    ("space", r"(?:\s|~|\\[,;:! \n]|[\u200b-\u200d\u2061-\u2063])+"),
    ("look", rf"\\(?:left|right)\s*\.|{_SIZE}|{commands('rm it sf')}|\{{\}}"),
    ("delimiter", r"\$\$?|\\[\[\]()]"),
    ("&", "&"),
    ("line break", rf"\\\\\*?(?:\s*\[[-\d.]+\s*[a-z]{{2}}\])?|{commands('cr newline')}"),
    ("array", r"\\begin\{[bp]?matrix\}"),
    ("end of array", r"\\end\{[bp]?matrix\}"),
    ("rows", rf"\\begin\s*\{{(?:{_ROWS})\*?\}}(?:\{{\d\}}|\[[tbc]\])?"),
    ("rows", rf"\\begin\{{(?:array|IEEEeqnarray|empheq)\*?\}}(?:\[[^\]]*\])?\s*{GROUP}"),
    ("end of rows", rf"\\end\s*\{{(?:{_ROWS}|array|IEEEeqnarray|empheq)\*?\}}"),
    ("begin environment", r"\\begin\s*\{\w+\*?\}"),
    ("end environment", r"\\end\s*\{\w+\*?\}"),
    ("cell", commands("cell")),
    ("row", commands("endrow")),
    # Marks on a letter
    ("transpose", rf"\^\s*(?:{_T}|\{{{_PAD}(?:{_T}|\{{{_PAD}{_T}\}}|')\s*\}})|['′’]|\.T(?!\w)"),
    ("inverse transpose", rf"\^\s*\{{\s*-\s*{_T}\s*\}}"),
    ("pseudoinverse", rf"\^\s*(?:{_DAGGER}|\{{\s*{_DAGGER}\s*\}})|†"),
    ("star", r"\^\s*(?:\*|\\star|\\ast|\{\s*(?:\*|\\star|\\ast)\s*\})"),
    ("accent", commands("(?:wide)?(?:hat|tilde|bar) overline d?dot")),
    # Fonts and words
    ("ones", rf"{_FONT}\s*(?:\{{\s*1\s*\}}|1)|\{{\\bf\s*1\}}|[𝟏𝟙]"),
    ("expectation", r"\\math(?:bb|rm|sf)\s*(?:\{\s*E\s*\}|E)|\\E(?![A-Za-z])|𝔼"),
    ("differential", rf"(?:{UPRIGHT}\s*\{{\s*d\s*\}}|\\mathrm\s+d|\{{\\rm\s+d\}}|\\dd{_END})"),
    ("words", rf"{UPRIGHT}\s*\{{(?:\\rm)?{SPACE}*[A-Za-z](?:[A-Za-z.:]|{SPACE})+\}}"),
    ("words", rf"(?!\\textbf\s*\{{\w{{1,3}}\}})(?:{BOX}|{commands('(?:short)?intertext')})\s*"
              rf"(?=\{{[^{{}}]*?(?<![\\A-Za-z])[^\W\d_]{{2}}){GROUP}"),
    ("font", rf"{_FONT}{_END}"),
    ("bold from here", commands("bf")),
    # Operators
    ("brace", commands("underbrace overbrace")),
    ("underset", commands("underset")),
    ("frac", commands("(?:[dtcs]|nice)?frac")),
    ("over", commands("over")),
    ("sum", rf"{commands('sum')}|∑|(?:\\Sigma|Σ)(?=\s*_\s*\{{\s*[a-z]\s*=)"),
    ("nabla", rf"{commands('nabla (?:big)?triangledown')}|∇|grad(?=[\s_(])"),
    ("partial", rf"{commands('partial')}|∂"),
    ("dots", rf"{commands('[lc]?dots[bc]? hdots')}|\.\.\.+|[…⋯]|\\cdot\s*\\cdot\s*\\cdot{_END}"),
    ("‖", rf"\\\||\|\||[‖∥]|{commands('[lr]?Vert parallel')}|\\vert\s*\\vert{_END}|\|\\!\|"),
    ("|", rf"\||{commands('[lr]?vert mid')}"),
    ("·", rf"{commands('cdot times')}|[·×⋅∙]"),
    ("⊙", rf"{commands('odot circ')}|[⊙∘]"),
    ("**", r"\*\*"),
    ("*", rf"[*∗]|{commands('ast')}"),
    # Relations
    ("to", rf"{commands('to rightarrow longrightarrow')}|→|->"),
    ("implies", rf"<?=>|[⇒⟹⇔⟺∴]|{commands(_ARROWS)}"),
    ("becomes", rf"←|{commands('leftarrow gets')}"),
    ("defines", rf":\s?=|=:|{commands('coloneqq? triangleq equiv doteq defeq')}|[≡≔≜]"),
    ("=", "==?"),
    ("inequality", r"[<>]=?|!=(?!=)|\\not\s*=|[≤≥≠≻⪰]|"
                   + commands("[lg]eq?(?:slant)? neq? [lg]t ll gg succ(?:eq)? prec(?:eq)?")),
    ("approximately", rf"[≈∝]|{commands('approx simeq propto')}"),
    ("in", rf"∈|{commands('in')}"),
    ("describes", rf"∼|{commands('notin sim subset(?:eq)? mapsto perp')}"),
    # The rest
    ("-", r"[-−–]"),
    ("(", rf"\(|\\\{{|{commands('lbrace')}"),
    (")", rf"\)|\\\}}|{commands('rbrace')}"),
    ("itself", r"[+/@^_,;!{}\[\]]"),
    ("number", r"(?:[0-9]+(?:\.[0-9]+|\.(?![T0-9.])(?=.*\S))?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"),
    ("command", r"\\[A-Za-z]+|[α-ωΑ-Ωℓ√]"),
    ("letters", r"[A-Za-z]+"),
    ("unknown", r"\\?[\s\S]"),
]  # fmt: skip
_TOKEN = re.compile("|".join(f"(?P<p{i}>{pattern})" for i, (_, pattern) in enumerate(_KINDS)))

OPENERS = ("(", "[", "{", "⟨", "array")
CLOSERS = (")", "]", "}", "⟩", "end of array")
# The kinds that say nothing within one formula.
LAYOUT = ("gap", "space", "look", "delimiter", "&", "rows", "end of rows")


@dataclass(frozen=True)
class Token:
    """`text` is in plain spelling, and starts at index `start` of `source`."""

    kind: str
    text: str
    source: Source = field(repr=False, compare=False)
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def at(self) -> Place:
        """Where it was typed. What a macro writes counts as typed where the macro is used."""
        return self.source.place(self.start)


# A formula as it was typed; or once its macros are expanded; or as a run of a document's tokens.
Text = str | Source | Sequence[Token]


def tokens_of(text: str | Source, macros: Macros = Macros(), comments: bool = True) -> list[Token]:  # noqa: B008
    """Every token of a document, its layout and its prose too. Nothing is refused but bad macros.

    With `comments`, the rest of a line after % is left out, as in LaTeX and unlike Markdown.
    """
    source = Source.of(text) if comments else Source.of(text).sub(r"(?<!\\)%", r"\%")
    return list(_tokens(_plain(macros.written_out(source))))


def _plain(source: Source) -> Source:
    return in_plain_spelling(source.sub(r"(?<!\\)((?:\\\\)*+)%.*", "#1"))


def _tokens(source: Source, start: int = 0) -> Iterator[Token]:
    for found in _TOKEN.finditer(source.text, start):
        kind = _KINDS[int(str(found.lastgroup)[1:])][0]
        yield Token(found[0] if kind == "itself" else kind, found[0], source, found.start())


def token_at(source: Source, start: int) -> Token:
    """The first token from `start` on that is no layout. After the last comes one of kind "end"."""
    marks = (token for token in _tokens(source, start) if token.kind not in LAYOUT)
    return next(marks, Token("end", "", source, len(source.text)))


def source_of(run: Sequence[Token]) -> Source:
    """Tokens of one document, which need not have been neighbors there, as one text."""
    pieces = []
    for before, token in zip([None, *run], run, strict=False):
        if before and before.end != token.start:
            pieces.append(token.source.written(" ", token.start))
        pieces.append(token.source[token.start : token.end])
    return run[0].source.joined(pieces) if run else Source.of("")


_LABEL = r"(?:(?:[A-Z]\.?)?\d+(?:[-.]\d+)*[a-z]?|[A-Z][a-z]{3,})"  # of an equation: 2.1 or Ridge
_OPERATOR = r"[-+=]|\\cdot(?!s)"
_CLOSING = rf"(?:{SPACE}|[$&}}.,;]|\\[\])\\]|\\end{GROUP})"
_ARRAY = (
    r"(?s)(?:\\begin\{[bp]?matrix\}|(?<=[(\[])\s*\\begin\{array\}\{\w+\})"
    r"(.*?)\\end\{(?:[bp]?matrix|array)\}"
)


def _as_one_bar(pair: re.Match[str]) -> str:
    r"""In Markdown \|\| is ||. It is so here if no \| stands alone, as two do in ‖a‖‖b‖."""
    return pair[0] if r"\|" in pair.string.replace(pair[0], "") else r"\|"


# What stands in and around one formula, to lay it out on the page.
_AS_ONE_LINE: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    # What starts each line of a quotation or a comment from which it was pasted
    (r"\A\s*>|(?<=\n)[ \t]*(?:>(?=\s)|#+')|(?<=[-+=])\s*\n\s*\*(?!\*)|\n\s*\*(?=\s+=)", " "),
    (r"(?<!\\)\\(\\[,;!])", "#1"),  # a space, escaped for Markdown
    (r"(?<!\\\|)\\\|\\\|", _as_one_bar),
    (rf"^[\s$]*(?:{UPRIGHT}|\\textbf)\{{[^{{}}]*(?::\s*\}}|\}}(?:\(\w_\d\))?:(?!=))", ""),  # title
    (r"^\s*(?::math:`|<math>)|(?:`|</math>|。|\\text\.)\s*$", " "),
    (rf"(?:{BOX}\{{\s*)?(?:其中|где|où)(?:(?<=.)\s*\}})?", r"\text{ where }"),
    (rf"\\q?quad{SPACE}*\({_LABEL}\)(?=\s*\\\\)", " "),
    (r"(?<=[\w)])\s*\.(?=[*/^])", " "),  # MATLAB's entry by entry
    (rf"(?:\\q?quad|\\hfill|\\ \s*\\ |,| {{3}}){SPACE}*+\({_LABEL}\)(?=[\s$]*$)", ""),
    (rf"(?:(?<!\\right)(?<![\\.])(?:[,;]|\.(?!\.))|\\\\)(?={_CLOSING}*+$)", " "),
    (rf"(?<![\w\\{{])(?!m(?:in|ax)\([^()]*,){EXTREMUM}", r"\m#1 "),
    (rf"(?:\\in|∈)(?={SPACE}*(?:\\underset\s*{GROUP}[\s{{]*)?\\m(?:in|ax)(?![a-z]))", "="),
    (r"(?:=|\\to|\\rightarrow)\s*(\\min|\\max)\s*!", r"\to #1 "),
    (rf"={SPACE}*(\\min|\\max)(?={_CLOSING}*+(?:$|\\text))", r"\to #1 "),
    (rf"{BOX}\{{\s*is (?:a )?m(in|ax)im(?:i[sz]ed|al|um)[\s.]*\}}", r"\to \m#1 "),
    (r"(?<![{\w])(?<!\{ )(subject to|such that|s\.t\.)(?![^{}]*\})", r"\text{#1}"),
    (r"<([^<>=,]+),([^<>=,]+)>(?!=|\s*\d)", r"\langle #1,#2\rangle "),
    (r"\b(?:np|numpy|scipy)\.(?:linalg\.)?|\blinalg\.", ""),
    (r"\b(?:eye|identity)\((?:\w+\.shape\[[01]\]|len\(\w+\))\)", " I "),  # Its neighbors size it.
    # A long line is broken at an operator, which some write on both sides of the break.
    (rf"({_OPERATOR})(?:{SPACE}|&)*\\\\(?:{SPACE}|&|\\\\)*\1?", "#1 "),
    (rf"\\\\(?:\[\w+\])?(?=(?:{SPACE}|&|\\\\)*+(?:{_OPERATOR}))", " "),
    (r"&\s*&(?!\s*=)", r"\quad "),  # the next column
]  # fmt: skip


def one_formula(text: Text) -> Source:
    """A formula in plain spelling and on one line, without its title, number or closing stop."""
    source = Source.of(text) if isinstance(text, str | Source) else source_of(text)
    if len(source.text) > MAX_LENGTH:
        raise InputError(
            f"the formula has {len(source.text)} characters; the limit is {MAX_LENGTH}"
        )
    if re.search(r"\\\\[a-z]{3}", source.text) and "\\" not in source.text.replace("\\\\", ""):
        source = source.sub(r"\\(\\)", "#1")  # A string in a program has each backslash twice.
    source = source.sub(r"%\*%", "@")  # R's product starts no comment.
    source = _plain(source) if isinstance(text, str | Source) else source
    source = source.sub(_ARRAY, _with_cells)
    for pattern, plain in _AS_ONE_LINE:
        source = source.sub(pattern, plain)
    return source


def formula_tokens(text: Text) -> list[Token]:
    """The tokens of one formula, without the braces that Wikipedia puts around it."""
    tokens = list(_tokens(one_formula(text)))
    places = [place for place, token in enumerate(tokens) if token.kind not in LAYOUT]
    is_in_font = places and tokens[places[0]].kind == "font" and "=" in (t.kind for t in tokens)
    places = places[1:] if is_in_font else places
    depths = itertools.accumulate((tokens[p].kind == "{") - (tokens[p].kind == "}") for p in places)
    if len(places) > 2 and [depth > 0 for depth in depths] == [True] * (len(places) - 1) + [False]:
        return list(_tokens(one_formula(tokens[places[0] + 1 : places[-1]])))
    return tokens


def _with_cells(array: re.Match[str]) -> str:
    """Elsewhere & and \\\\ only lay a formula out."""
    inside = re.sub(r"\\\\(?:\[\w+\])?|\\cr\b", r"\\endrow ", array[1]).replace("&", r"\cell ")
    return rf"\begin{{matrix}}{inside}\end{{matrix}}"
