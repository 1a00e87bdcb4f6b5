"""A formula in LaTeX, with the digits that are left under each of its parts."""

from collections.abc import Mapping

from sympy import Expr

from derive.document.blocks import Math
from derive.language import notation as nt
from derive.language.aliases import called
from derive.language.printing import math

from ..formulas.parts import Operation, Parts, bare
from ..formulas.truth import DIGITS
from ..wording import count

_SUMS = (Operation.ADD, Operation.SUBTRACT, Operation.NEGATE)
_ATOMS = (Operation.GIVEN, Operation.FUNCTION)


def braced(formula: Expr, parts: Parts, digits: Mapping[Expr, float | None]) -> str:
    """A part that comes again is braced only the first time, and one that is exact not at all."""
    waiting = {e: d for e, d in digits.items() if d is None or nt.is_matrix(e) or d < DIGITS}

    def shown(e: Expr, brackets: bool = False) -> str:
        body = _bracketed(written(e), brackets)
        if e not in waiting:
            return body
        left = waiting.pop(e)
        return rf"\underbrace{{{body}}}_{{\text{{{'fails' if left is None else count(left)}}}}}"

    def factor(e: Expr) -> str:
        return shown(e, parts[e].operation in _SUMS)

    def base(e: Expr) -> str:
        return _bracketed(shown(e), parts[e].operation not in _ATOMS)

    def written(e: Expr) -> str:
        part = parts[e]
        if part.operation is Operation.GIVEN:
            return math(e).latex
        A, B = part.operands[0], part.operands[-1]
        match part.operation:
            case Operation.ADD:
                return f"{shown(A)} + {shown(B)}"
            case Operation.SUBTRACT:
                return f"{shown(A)} - {factor(B)}"
            case Operation.NEGATE:
                return f"-{factor(A)}"
            case Operation.MULTIPLY if nt.is_matrix(A):
                return rf"{base(A)} \odot {base(B)}"
            case Operation.MULTIPLY | Operation.PRODUCT:
                return rf"{factor(A)} \, {factor(B)}"
            case Operation.DIVIDE:
                return rf"{factor(A)} \,/\, {base(B)}"
            case Operation.TRANSPOSE:
                return rf"{base(A)}^\top"
            case Operation.INVERT:
                return f"{base(A)}^{{-1}}"
            case Operation.POWER:
                return f"{base(A)}^{{{e.args[1]}}}"
        return math(e.func(called(e.args[0], Math(shown(A), "")), *e.args[1:])).latex

    return shown(bare(formula))


def _bracketed(latex: str, wanted: bool) -> str:
    """They keep their height, since they would otherwise reach down past the braces."""
    return rf"\bigl({latex}\bigr)" if wanted else latex
