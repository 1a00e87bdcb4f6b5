r"""One plain spelling for what LaTeX, its packages and Unicode can write in many ways.

Text is respelled as a `Source`, in which each character remembers where its writer typed it. So
an error or a mark points at the writer's own text, whatever macros and respellings came between.
"""

import bisect
import functools
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ..errors import InputError


@dataclass(frozen=True)
class Place:
    """An offset in the text as its writer typed it."""

    text: str = field(repr=False)
    offset: int

    @property
    def line(self) -> int:
        """Counted from 1."""
        return bisect.bisect_right(_line_starts(self.text), self.offset)

    @property
    def text_of_line(self) -> str:
        start = _line_starts(self.text)[self.line - 1]
        return self.text[start : self.text.find("\n", start) % (len(self.text) + 1)]

    def error(self, message: str, kind: type[InputError] = InputError) -> InputError:
        """The message, then the line with a caret under this place."""
        start = max(_line_starts(self.text)[self.line - 1], self.offset - 50)
        line = self.text[start : self.offset + 30].partition("\n")[0]
        shown = "".join(c if c.isprintable() else " " for c in line)
        return kind(f"{message}\n    {shown}\n    {' ' * (self.offset - start)}^")


@functools.lru_cache(maxsize=8)
def _line_starts(text: str) -> list[int]:
    return [0, *(found.end() for found in re.finditer("\n", text))]


@dataclass(frozen=True)
class Source:
    r"""`text` was made from `typed`, and its character i from the one at `origins[i]`.

    >>> source = Source.of("a + ½ b").sub("½", r"\frac12")
    >>> source.text, source.place(source.text.index("b")).offset
    ('a + \\frac12 b', 6)
    """

    text: str
    origins: tuple[int, ...] = field(repr=False)
    typed: str = field(repr=False)

    @staticmethod
    def of(text: "str | Source") -> "Source":
        return text if isinstance(text, Source) else Source(text, tuple(range(len(text))), text)

    def __getitem__(self, part: slice) -> "Source":
        return Source(self.text[part], self.origins[part], self.typed)

    def place(self, index: int) -> Place:
        if index < len(self.text):
            return Place(self.typed, self.origins[index])
        return Place(self.typed, self.origins[-1] + 1 if self.origins else 0)

    def written(self, text: str, index: int) -> "Source":
        """New text, which counts as typed where character `index` was."""
        return Source(text, (self.place(index).offset,) * len(text), self.typed)

    def joined(self, pieces: Iterable["Source"]) -> "Source":
        """Pieces of the same typed text, one after another."""
        pieces = list(pieces)
        origins = tuple(origin for piece in pieces for origin in piece.origins)
        return Source("".join(piece.text for piece in pieces), origins, self.typed)

    def sub(self, pattern: str, new: str | Callable[[re.Match[str]], str]) -> "Source":
        """Replace each match. In `new`, #1 is group 1, whose characters keep their places."""
        pieces, end = [], 0
        for found in re.finditer(pattern, self.text):
            pieces.append(self[end : found.start()])
            for part in re.split(r"(#\d)", new) if isinstance(new, str) else [new(found)]:
                if re.fullmatch(r"#\d", part):
                    pieces.append(self[slice(*found.span(int(part[1])))])
                else:
                    pieces.append(self.written(part, found.start()))
            end = found.end()
        return self.joined([*pieces, self[end:]]) if pieces else self


def commands(names: str) -> str:
    """A pattern for any of these LaTeX commands."""
    return rf"\\(?:{'|'.join(names.split())})(?![A-Za-z])"


GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\})*+\}"
INSIDE = rf"\{{((?:[^{{}}]|{GROUP})*+)\}}"  # a group, and what it holds as a group of the match
SPACE = rf"(?:\s|~|\\[,;:! \n]|{commands('q?quad')})"
BOX = commands("text(?:rm|sf|normal|it|bf|tt|sc|up)? mbox hbox")
UPRIGHT = r"\\(?:mathrm|mathsf|text(?:rm|sf|normal|it|up)?|mbox|operatorname\*?|mathop)"
EXTREMUM = rf"(?:\\?[aA]rg{SPACE}*)?\\?[mM](in|ax)(?:imi[sz](?:e|ing)|imum)?(?![A-Za-z])"

_ARGUMENT = rf"\s*(?:{GROUP}|\\[A-Za-z]+|[^\s{{}}\\])"
_SWITCH = rf"(?:{commands('boldmath bf bfseries rm sf it tiny scriptsize footnotesize small')}\s*)"
_DOLLARS = r"\$([^$=<>]{1,80})\$"
_FUNCTION = "[tT]r|[tT]race|diag|exp|log"
_UPRIGHT_FUNCTION = (
    rf"(?:\\(?:rm|sf|bf)\s+({_FUNCTION})"
    rf"|\\(?:math(?:rm|sf|bf)|text(?:rm|bf)?|mbox|operatorname)\{{({_FUNCTION})\}})(?:\\[,; ])?"
)
_LENGTH = r"-?\s*[\d.]{1,9}\s*(?:mu|pt|em|ex|mm|cm|in)"
_OVERLAY = r"(?:<[-+|@\d.,()a-z: ]{1,30}>)?"
_SHAPE = r"\{[\s\w()+]{1,20}\\times[\s\w()+]{1,20}\}"
_RELATION = r":?=|\\sim|\\[A-Za-z]*arrow|\\implies|\\iff"
_SQUARE_OF_A_ROW = (  # wᵢ(yᵢ − …)²
    r"(?:\w_\{?i\}?\s*)?(?:\\left)?[(\[](?=[^)]*_\{?i\b)(?:[^()\]]|\([^()]*\))*+[)\]]\^\{?2"
)
_ALL_ENTRIES = (  # v₁, v₂, …, vₙ
    r"(\\?\w+?)_\{?1\}?\s*,(?:\s*\2_\{?2\}?\s*,)?\s*(?:\\[lc]?dots|\.\.\.)\s*,?\s*\2_\{?[a-zA-Z]\}?"
)
_VARIABLE = (  # {w ∈ ℝᵏ}, or a {w} that is no first factor
    rf"\{{[^{{}}]*\\in\b(?:[^{{}}]|{GROUP})*\}}"
    rf"|\{{\s*(?:\\[a-z]+\s*\{{\s*\\?\w+\s*\}}|\\?\w+)\s*\}}(?!\s*[_^'\w])"
)
_SUM = r"\s*\{\s*\\(?:sum|Sigma)\s*\}"
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺ⁱʲᵏⁿᵐᵖᵈᴺᵗ"
_LOWERED = "₀₁₂₃₄₅₆₇₈₉₊₋₌ᵢⱼₖₗₘₙₚₜ"
_ACCENTS = {
    "\u0302": "hat", "\u0303": "tilde", "\u0304": "bar", "\u0305": "bar", "\u0307": "dot",
    "\u20d7": "vec",
}  # fmt: skip


def _decomposed(found: re.Match[str]) -> str:
    """𝛽 is β, ₁ is 1, and ȳ is y with a bar after it."""
    return unicodedata.normalize("NFKD", found[0]).replace("−", "-")


# Each is a pattern and its plain spelling. They are applied in order.
_UNICODE: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    ("𝟎", "0"),
    (r"[\uff08\uff09\uff0c\uff1a]", _decomposed),  # full-width brackets and punctuation
    ("⁻ᵀ", "^{-T}"),
    ("ᵀ", "^{T}"),
    ("½", r"\frac{1}{2}"),
    (f"⁽[{_RAISED}]⁾|[{_RAISED}]+", lambda run: f"^{{{_decomposed(run)}}}"),
    (f"[{_LOWERED}]+", lambda run: f"_{{{_decomposed(run)}}}"),
    (r"[^\W\d_A-Za-zℓ𝔼ℝ]", _decomposed),
    (f"(.)([{''.join(_ACCENTS)}])", lambda found: rf"\{_ACCENTS[found[2]]}{{{found[1]}}}"),
    (r".[\u0300-\u036f]+", lambda found: unicodedata.normalize("NFC", found[0])),
]
# A symbol in a box of text: \mbox{\boldmath $\beta$}, \mbox{\bf X}, \mbox{\tiny T}
_BOXES = [
    (rf"{BOX}\s*\{{\s*{_SWITCH}+(?:{_DOLLARS}|\{{{_DOLLARS}\}})\s*\}}", "{#1#2}"),
    (rf"(?:{BOX}\s*|\\raisebox\{{{_LENGTH}\}})\{{{_DOLLARS}\}}", "{#1}"),
    (rf"{BOX}\s*\{{\s*{_SWITCH}+(?:(\w{{1,3}})|\{{(\w{{1,3}})\}})\}}", r"\mathrm{#1#2}"),
]
# These change only the look of a formula. What they hold is kept, and may be whole rows.
_DECORATIONS = [
    (rf"\\hspace\*?{_ARGUMENT}|{commands('enspace')}", r"\ \ "),
    (rf"{commands('label tag (?:eq)?ref [vm]space [hv]?phantom')}\*?{_ARGUMENT}", " "),
    (rf"\\(?:m?kern|[hm]skip)\s*{_LENGTH}|\\displaybreak(?:\[\d\])?|\\eqno.*", " "),
    (commands("nonumber notag (?:display|text|script|scriptscript)style (?:no)?limits"), " "),
    (commands("[lL]arge LARGE [hH]uge small footnotesize normalsize centering allowbreak"), " "),
    (commands("(?:neg)?(?:thin|med|thick)space space (?:math)?strut (?:un)?boldmath"), " "),
    (commands("qedhere qed square blacksquare checkmark hline IEEE(?:yes|no)(?:sub)?number"), " "),
    (rf"{commands('textcolor color cancelto')}{_ARGUMENT}(?:\s*{INSIDE})?", " #1 "),
    (rf"{commands('boxed fbox [bx]?cancel lefteqn shoveleft shoveright')}\s*{INSIDE}", " #1 "),
    (rf"{commands('smash mathclap mathrel mathbin mathopen mathclose')}\s*{INSIDE}", " #1 "),
    (rf"{commands('alert structure uncover visible only onslide')}{_OVERLAY}\s*{INSIDE}", " #1 "),
    (rf"{commands('pause onslide')}{_OVERLAY}", " "),
    (commands("mathopen mathclose"), " "),
    (
        rf"{commands('overset stackrel underset')}{_ARGUMENT}\s*(?:\{{\s*({_RELATION})\s*\}}|(=))",
        " #1#2 ",
    ),
    (r"(?<![_^])\{\s*(:?=)\s*\}", " #1 "),
]
_SYMBOLS = [
    (r"(?<![\\_])\\_(?=\{|\\[A-Za-z]|\w\b)", "_"),  # escaped for Markdown
    (r"(?<=[\^{])\\\*", "*"),
    (commands("operatornamewithlimits"), r"\operatorname"),
    (rf"\\overset\s*({GROUP})\s*\{{\s*\\underset\s*({GROUP}){_SUM}\s*\}}", r"\sum_#2^#1"),
    (rf"\\underset\s*({GROUP})\s*\{{\s*\\overset\s*({GROUP}){_SUM}\s*\}}", r"\sum_#1^#2"),
    (rf"\\underset\s*({GROUP}){_SUM}", r"\sum_#1"),
    (r"\\(?:begin|end)\{Vmatrix\}", r"\|"),
    (r"(?<=[|t])(_\{)(?:2,\s*([A-Z])|([A-Z]),\s*2)\}", "#1#2#3}"),  # the weighted 2-norm
    (r"(?<![\\\w{])sum(?=_\{?[a-z](?![A-Za-z]))", r"\sum"),
    (rf"{BOX}\s*\{{\s*([.,;]?)\s*\}}", "#1 "),
    (r"\\textbf\s*\{\s*(\\[A-Za-z]+|[01]|X[a-z])\}", r"\mathbf{#1}"),
    (r"\\mathbf\{Op([a-z])\}", r"\mathbf{Op}\mathbf{#1}"),  # an operator and its operand
    (rf"{commands('Vec')}|\\overset\s*\{{\s*\\(?:rightarrow|to)\s*\}}", r"\vec "),
    (r"\\mathrm(?=\{[A-Z][wx]\})", r"\mathit"),  # This Ax is no word.
    (r"\^(?:-|\{\s*-\s*\})(?=\s*(?:[-+)^'|]|\\[|r]|$))", r"^{minus}"),  # the prior x⁻ of a filter
    (rf"(diag\}}?\s*(?:\\left)?\(\s*){_ALL_ENTRIES}(?=\s*(?:\\right)?\))", "#1#2"),
    (r"\\emph(?=\{\w\})", r"\mathit"),
    (r"\^\s*\{\s*\{([^{}]*)\}\s*\}", "^{#1}"),
    (rf"\\(?:under|over)set\s*({_SHAPE})\s*({GROUP})", "{#2_#1}"),
    (rf"(?:\\mathop|\\operatorname)?\{{\s*{_UPRIGHT_FUNCTION}\s*\}}", r"\operatorname{#1#2}"),
    (r"\\(?:mathrm|operatorname|text)\{Id\}", " I"),
    (r"\^\{\s*(?:\*|\\ast|\\star)\s*('|\\prime|\\top|T)\s*\}", "^*^{#1}"),
    (r"\\frac\s*\{\\delta(?![a-z])([^{}]*)\}\{\\delta(?![a-z])", r"\frac{\partial#1}{\partial"),
    (r"(?<=\{)\\part(?![A-Za-z])", r"\partial"),  # as KaTeX allows
    (r"\)_\{\\ell_\d\}", ")"),  # the kind of penalty, after a loss's argument
    (r"\\(?:mathrm|text|operatorname)\{d\}(?=[_^])", " d"),
    (r"\\(?:mathrm|text|operatorname)\{grad\}", r"\nabla "),
    # Before a squared bracket with an i in it, the letter Σ is a sum.
    (rf"(?:\\Sigma|Σ)(?=(?:_\{{?i\}}?(?:\^\{{?[nmN]\}}?)?)?\s*{_SQUARE_OF_A_ROW})", r"\sum"),
    # The French transpose stands before its matrix.
    (r"\{\}\^(?:t|\{t\})(?:\\!| )*+([A-Za-z](?![_^])|\([^()]*\))", " #1^{T}"),
    # The physics package
    (rf"\\pdv\s*\[2\]\s*({GROUP})({GROUP})", r"\frac{\partial^2 #1}{\partial #2^2}"),
    (rf"\\p?dv\s*({GROUP})({GROUP})(?!\{{)", r"\frac{\partial #1}{\partial #2}"),
    (rf"\\p?dv\s*({GROUP})(?!\{{)", r"\frac{\partial}{\partial #1}"),
    (r"\\qty(?=\s*[(\[])", " "),
    (rf"{commands('v[ba]')}\*?", r"\mathbf "),
    (commands("grad"), r"\nabla "),
    (r"\\(left|right)\s*\|\s*\\\1\s*\|", r"\|"),
    (commands("Arrowvert") + r"|\\vert\{\}\\vert\{\}", r"\|"),
    (
        rf"\{{(\s*(?:d|\\partial)(?:[^{{}}]|{GROUP})*?)\\over\b((?:[^{{}}]|{GROUP})*)\}}",
        r"\frac{#1}{#2}",
    ),
    # min and argmin, in a font or in two
    (rf"{UPRIGHT}\s*\{{\s*[aA]rg{SPACE}*\}}|{commands('arg')}", " "),
    *[(rf"(?<![_^]){UPRIGHT}\s*\{{(?:\\rm|{SPACE})*{EXTREMUM}:?{SPACE}*\}}", r"\m#1 ")] * 2,
    (rf"(?<![_^])\{{(?:\\rm|{SPACE})*{EXTREMUM}\s*\}}", r"\m#1 "),
    (rf"\\(?:argm(in|ax)|m(in|ax)imi[sz]e)({_VARIABLE})", r"\m#1#2_#3"),
    (r"\\[aA]rg[mM](in|ax)(?![A-Za-z])|\\m(in|ax)imi[sz]e(?![A-Za-z])", r"\m#1#2 "),
]


def in_plain_spelling(source: Source) -> Source:
    r"""The same mathematics, without decorations and in the spellings that `tokens` lists.

    >>> in_plain_spelling(Source.of(r"\boxed{Xᵀ\vb{y}}")).text.split()
    ['X^{T}\\mathbf', '{y}']
    """
    # One decoration may stand inside another.
    for pattern, plain in (*_UNICODE, *_BOXES, *_DECORATIONS, *_DECORATIONS, *_SYMBOLS):
        source = source.sub(pattern, plain)
    return source
