"""Names to print in place of a value: wⱼ, ŵ, x̄, Δw. The checker still sees the value itself."""

from sympy import Expr

from ..document.blocks import Math
from . import notation as nt
from . import syntax
from .printing import LatexPrinter, TextPrinter, math


def called(value: Expr, name: Math) -> Expr:
    """`value`, printed as `name`."""
    return nt.alias(value, name.latex, name.text)


def written(name: syntax.Name) -> Math:
    """A name from the syntax tree, as it was typed."""

    def spelled(printer: TextPrinter, letter: str) -> str:
        below = printer.label_below(name.below) if name.below else ""
        out = printer.accented(letter, name.accent) + below
        return printer.with_index_above(out, name.above) if name.above else out

    latex, text = LatexPrinter(), TextPrinter()
    return Math(
        spelled(latex, name.latex or latex.word(name.letter)), spelled(text, text.word(name.letter))
    )


def subscripted(symbol: Expr, value: Expr, index: str) -> Expr:
    """`value`, printed as the symbol with a subscript, as in wⱼ."""
    name = math(symbol)
    latex = f"{{{name.latex}}}" if "_" in name.latex else name.latex
    return called(value, Math(f"{latex}_{{{index}}}", name.text + TextPrinter().lowered(index)))


def hatted(e: Expr) -> Math:
    """The estimate of a symbol: ŵ, or β̂₀."""
    return Math(LatexPrinter().name(e, "hat"), TextPrinter().name(e, "hat"))


def mean_of(A: Expr, name: Math | None = None) -> Expr:
    """x̄, the mean of the entries of a vector or of the rows of a matrix."""
    name = name or Math(LatexPrinter().name(A, "bar"), TextPrinter().name(A, "bar"))
    return called(nt.divide(nt.times(nt.transpose(A), nt.ones(A.rows)), A.rows), name)


def change_in(e: Expr, value: Expr) -> Expr:
    """`value`, printed as Δe."""
    name = math(e)
    return called(value, Math(rf"\Delta {name.latex}", f"Δ{name.text}"))


def next_value(u: Expr, value: Expr) -> Expr:
    """`value`, printed as the unknown after one step."""
    name = math(u)
    return called(value, Math(rf"{{{name.latex}}}^{{\mathrm{{new}}}}", f"new {name.text}"))


def in_brackets(e: Expr) -> Math:
    name = math(e)
    return Math(f"({name.latex})", f"({name.text})")
