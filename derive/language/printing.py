"""Expressions as a textbook prints them, in LaTeX and Unicode, and as formula syntax."""

import re
from collections.abc import Sequence

from sympy import (
    Add,
    Expr,
    Identity,
    Integer,
    Inverse,
    MatrixSymbol,
    Mul,
    OneMatrix,
    Pow,
    Rational,
    S,
    Symbol,
    Trace,
    Transpose,
    ZeroMatrix,
)

from ..document.blocks import Math
from ..document.latex import GREEK, SUBSCRIPTS, SUPERSCRIPTS
from . import notation as nt
from .notation import is_inner_product, is_matrix
from .scope import ACCENTS, is_size

BREAK = "\N{ZERO WIDTH SPACE}"  # marks a place where a long line may be broken
_RAISED = str.maketrans({low: high for high, low in SUPERSCRIPTS.items() if len(low) == 1})
_LOWERED = str.maketrans({low: sub for sub, low in SUBSCRIPTS.items()})


def formula(e: Expr) -> str:
    return FormulaPrinter().show(e)


def breakable(e: Expr) -> Math:
    """LaTeX and text, with BREAK at the same places in both."""
    return Math(LatexPrinter().show(e), TextPrinter().show(e))


def math(e: Expr) -> Math:
    both = breakable(e)
    return Math(both.latex.replace(BREAK, ""), both.text.replace(BREAK, ""))


def _parts(e: Expr) -> tuple[bool, list[Expr], list[Expr]]:
    """A product as (is it negative, the factors above the line, those below)."""
    negative, above, below = False, [], []
    for factor in nt.factors_of(e):
        if isinstance(factor, Rational):
            negative ^= factor.p < 0
            above += [Integer(abs(factor.p))] if abs(factor.p) != 1 else []
            below += [Integer(factor.q)] if factor.q != 1 else []
        elif type(factor) is Pow and factor.exp.is_negative:
            below += nt.factors_of(nt.power(factor.base, -factor.exp))
        else:
            above.append(factor)
    return negative, sorted(above, key=_place), sorted(below, key=_place)


def _place(factor: Expr) -> int:
    """Books write a number, then sizes, then other scalars, then what involves a matrix."""
    base = factor.base if type(factor) is Pow else factor
    if is_matrix(base):
        return 5
    if base.is_Rational or isinstance(base, Symbol):
        return 0 if base.is_Rational else 1 if is_size(base) else 2
    return 4 if base.has(MatrixSymbol, OneMatrix, Identity, nt.Soft) else 3


def _is_product(e: Expr) -> bool:
    if isinstance(e, Rational):
        return e.p < 0 or e.q != 1
    return isinstance(e, Mul) or (type(e) is Pow and bool(e.exp.is_negative))


class FormulaPrinter:
    """NumPy's spelling. The other printers override how each piece is spelled."""

    minus = "-"
    space = " "

    def show(self, e: Expr) -> str:
        if isinstance(e, Add):
            return self.sum(e.args)
        if _is_product(e):
            return self.sum([e])
        if is_inner_product(e):
            return self.show(e.arg)
        match e:
            case Symbol() | MatrixSymbol():
                return self.name(e)
            case Integer():
                return self.number(e)
            case Transpose():
                return self.transposed(e.arg)
            case Inverse():
                return self.inverse(e.arg)
            case Pow():
                return self.power(e.base, e.exp)
        return self.function(e)

    def sum(self, terms: Sequence[Expr]) -> str:
        out = ""
        for term in terms:
            negative, above, below = _parts(term)
            if out:
                out += f"{self.space}{self.minus if negative else '+'} "
            elif negative:
                out = self.minus
            if len(above) == 1 and not below and not isinstance(above[0], Add):
                out += self.show(above[0])
            else:
                out += self.product(above, below)
        return out

    def bracket(self, inside: str) -> str:
        return f"({inside})"

    def operand(self, e: Expr) -> str:
        """`e`, safe to write next to any operator."""
        compound = isinstance(e, Add) or _is_product(e) or is_inner_product(e)
        return self.bracket(self.show(e)) if compound else self.show(e)

    def base(self, e: Expr) -> str:
        return self.bracket(self.show(e)) if type(e) is Pow else self.operand(e)

    def product(self, above: list[Expr], below: list[Expr]) -> str:
        scalars = [self.operand(f) for f in above if not is_matrix(f)]
        chain = " @ ".join(self.operand(f) for f in above if is_matrix(f))
        top = " * ".join(filter(None, [*scalars, chain])) or self.number(S.One)
        bottom = " * ".join(map(self.operand, below))
        return f"{top} / {self.bracket(bottom) if below[1:] else bottom}" if below else top

    def name(self, e: Expr) -> str:
        return e.name

    def number(self, e: Expr) -> str:
        return str(e.p)

    def size(self, e: Expr) -> str:
        return str(e)

    def transposed(self, A: Expr) -> str:
        return self.base(A) + ".T"

    def inverse(self, A: Expr) -> str:
        return f"inv({self.show(A)})"

    def power(self, base: Expr, exponent: Expr) -> str:
        return f"{self.base(base)}**{exponent if exponent.q == 1 else float(exponent)}"

    def function(self, e: Expr) -> str:
        match e:
            case Identity():
                return f"eye({self.size(e.rows)})"
            case OneMatrix():
                return f"ones({self.size(e.rows)})"
            case ZeroMatrix():
                return self.show(nt.times(S.Zero, nt.ones(e.rows), nt.transpose(nt.ones(e.cols))))
            case nt.ScalarAlias() | nt.MatrixAlias():
                return self.operand(e.args[0])
        names = {Trace: "trace", nt.SumSq: "sumsq", nt.Norm1: "norm1", nt.Soft: "soft"}
        names |= {nt.ScalarSign: "sign", nt.MatrixSign: "sign"}
        return f"{names[type(e)]}({', '.join(map(self.show, e.args))})"


class TextPrinter(FormulaPrinter):
    minus = "−"
    space = BREAK + " "
    spelling: dict[str, str] = {  # noqa: RUF012
        "ones": "𝟏", "T": "ᵀ", "norm": "‖{}‖", "abs": "|{}|", "frobenius": "_F", "root": "√({})",
        "trace": "tr", "sign": "sign", "soft": "S", "largest": "λmax", "nabla": "∇", "gap": " ",
    }  # fmt: skip

    def unbroken(self, e: Expr) -> str:
        return self.show(e).replace(BREAK, "")

    def bracket(self, inside: str) -> str:
        return f"({inside.replace(BREAK, '') if self.is_tall(inside) else inside})"

    def is_tall(self, inside: str) -> bool:
        return "/" in inside

    def raised(self, exponent: str) -> str:
        return exponent.translate(_RAISED)

    def lowered(self, index: str) -> str:
        low = index.translate(_LOWERED)
        return low if set(low) <= set(SUBSCRIPTS) else f"_{index}"

    def word(self, name: str) -> str:
        return GREEK.get(name, name)

    def name(self, e: Expr) -> str:
        stem, index = re.findall(r"^([A-Za-z]+)_?(.*)$", e.name)[0]
        index = self.word(index) if index in GREEK else index
        return self.word("lambda" if stem == "lam" else stem) + (index and self.lowered(index))

    def base(self, e: Expr) -> str:
        stacked = isinstance(e, Pow | Transpose | Inverse | nt.SumSq)
        return self.bracket(self.show(e)) if stacked else self.operand(e)

    def juxtaposed(self, factors: list[Expr]) -> str:
        # An inner product needs brackets only beside another product of matrices.
        alone = sum(_place(f) >= 4 for f in factors) == 1
        out = ""
        for factor in factors:
            piece = (
                self.show(factor) if alone and is_inner_product(factor) else self.operand(factor)
            )
            out += (self.separator(out, piece) if out else "") + piece
        return out

    def separator(self, before: str, after: str) -> str:
        if after[0] in "0123456789" or (
            before[-1].isdecimal() and before[-1].isascii() and after[0] == "𝟏"
        ):
            return "·"
        word = re.search(r"(_\w+|[a-z]{3})$", before) or re.match(r"[A-Za-z]{2}[a-z(]", after)
        return " " if word else ""

    def product(self, above: list[Expr], below: list[Expr]) -> str:
        if not below:
            return self.juxtaposed(above) or "1"
        # Only light scalars go above a light denominator: (2/n) Xᵀy, but xᵀy / xᵀx.
        heaviest = 4 if max(map(_place, below)) == 4 else 3
        top = [f for f in above if _place(f) <= heaviest]
        return self.fraction(top, below, above[len(top) :])

    def fraction(self, top: list[Expr], bottom: list[Expr], rest: list[Expr]) -> str:
        over = self.juxtaposed(top) or "1"
        under = self.operand(bottom[0]) if len(bottom) == 1 else f"({self.juxtaposed(bottom)})"
        ratio = f"{over}/{under}".replace(BREAK, "")
        return f"({ratio}){self.juxtaposed(rest)}" if rest else ratio

    def transposed(self, A: Expr) -> str:
        return self.base(A) + self.spelling["T"]

    def inverse(self, A: Expr) -> str:
        return self.base(A) + self.raised("-1")

    def power(self, base: Expr, exponent: Expr) -> str:
        if exponent.q == 1:
            return self.base(base) + self.raised(str(exponent))
        if isinstance(base, nt.SumSq):
            root = self.norm(base.args[0])
        else:
            root = self.spelling["root"].format(self.unbroken(base))
        return root + (self.raised(str(exponent.p)) if exponent.p != 1 else "")

    def norm(self, A: Expr, index: str = "", exponent: str = "") -> str:
        bars = self.spelling["norm" if is_matrix(A) else "abs"].format(self.unbroken(A))
        if not is_matrix(A):
            return bars + exponent
        return bars + (index or ("" if 1 in A.shape else self.spelling["frobenius"])) + exponent

    def label(self, e: Expr) -> str:
        return e.args[2].name

    def function(self, e: Expr) -> str:
        match e:
            case Identity():
                return "I"
            case OneMatrix():
                return self.spelling["ones"]
            case ZeroMatrix():
                return "0"
            case nt.ScalarAlias() | nt.MatrixAlias():
                return self.label(e)
            case nt.SumSq():
                return self.norm(e.args[0], exponent=self.raised("2"))
            case nt.Norm1():
                return self.norm(e.args[0], index=self.lowered("1"))
            case nt.Gradient() | nt.Hessian():
                of, unknown = e.args
                order = self.raised("2") if isinstance(e, nt.Hessian) else ""
                nabla = self.spelling["nabla"] + order + self.lowered(self.name(unknown))
                return nabla + self.spelling["gap"] + self.base(of)
        names = {Trace: "trace", nt.Soft: "soft", nt.Largest: "largest"}
        arguments = ", ".join(map(self.show, e.args))
        return self.spelling[names.get(type(e), "sign")] + self.bracket(arguments)


class LatexPrinter(TextPrinter):
    minus = "-"
    spelling = {  # noqa: RUF012
        "ones": r"\mathbf{1}", "T": r"^\top", "norm": r"\left\|{}\right\|",
        "abs": r"\left|{}\right|", "frobenius": "_F", "root": r"\sqrt{{{}}}",
        "trace": r"\operatorname{tr}", "sign": r"\operatorname{sign}", "soft": "S",
        "largest": r"\lambda_{\max}", "nabla": r"\nabla", "gap": r"\,",
    }  # fmt: skip

    def is_tall(self, inside: str) -> bool:
        return r"\frac" in inside

    def bracket(self, inside: str) -> str:
        if self.is_tall(inside):
            return rf"\left({inside.replace(BREAK, '')}\right)"
        return f"({inside})"

    def raised(self, exponent: str) -> str:
        return f"^{{{exponent}}}" if exponent[1:] else f"^{exponent}"

    def lowered(self, index: str) -> str:
        return f"_{{{index}}}" if index[1:] else f"_{index}"

    def name(self, e: Expr) -> str:
        stem, _, accent = e.name.partition("_")
        if accent in ACCENTS:
            return rf"\{accent}{{{super().name(Symbol(stem))}}}"
        return super().name(e)

    def word(self, name: str) -> str:
        return f"\\{name}" if name in GREEK else rf"\mathit{{{name}}}" if name[1:] else name

    def separator(self, before: str, after: str) -> str:
        if after[0].isdigit():
            return r" \cdot "
        return r"\," if after.startswith(r"\mathit") else " "

    def fraction(self, top: list[Expr], bottom: list[Expr], rest: list[Expr]) -> str:
        over, under = (
            (self.show(side[0]) if len(side) == 1 else self.juxtaposed(side)).replace(BREAK, "")
            for side in (top, bottom)
        )
        after = self.juxtaposed(rest)
        return rf"\frac{{{over or 1}}}{{{under}}}" + (after and " " + after)

    def label(self, e: Expr) -> str:
        return e.args[1].name
