"""What a result needs, in a textbook's words."""

from sympy import Expr, Inverse, MatrixSymbol, Transpose

from ..document.blocks import Math, Prose
from ..language import notation as nt
from ..language.objective import Objective
from ..language.printing import math
from ..language.scope import Scope
from .algebra import Algebra, Polynomial
from .factoring import tidy
from .signs import Sign, definiteness, sandwich

_RELATIONS = {">=": (r"\ge", "≥"), "<=": (r"\le", "≤"), "!=": (r"\ne", "≠")}
_ADJECTIVES = [
    ({"diagonal", "spd"}, "is diagonal, with positive entries there"),
    ({"diagonal", "psd"}, "is diagonal, with no negative entry"),
    ({"spd"}, "is symmetric and positive definite"),
    ({"psd"}, "is symmetric and positive semidefinite"),
    ({"diagonal"}, "is diagonal"),
    ({"symmetric"}, "is symmetric"),
    ({"orthonormal"}, "has orthonormal columns"),
    ({"positive"}, "has positive entries"),
]


def related(a: Expr, relation: str, b: Expr) -> Math:
    latex, text = _RELATIONS.get(relation, (relation, relation))
    left, right = math(a), math(b)
    return Math(f"{left.latex} {latex} {right.latex}", f"{left.text} {text} {right.text}")


def nonzero(e: Expr) -> Math:
    return related(e, "!=", nt.zeros(nt.shape(e)))


def invertibility(P: Polynomial, algebra: Algebra) -> Prose:
    """The condition under which P has an inverse; empty if it always has."""
    if definiteness(P, algebra) is Sign.DEFINITE:
        return ""
    (c, word), *others = P.terms
    inner = algebra.meaning.get(c)
    if inner is not None and nt.is_inner_product(inner) and not word:
        c, word = c / c, inner.arg.args
    flank, middle = sandwich(word, algebra) or ((), Sign.UNKNOWN)
    if not others and c.is_positive and middle is Sign.DEFINITE and len(flank) == 1:
        return _independence(flank[0])
    whole = tidy(P, algebra)
    return (math(whole), " is invertible") if nt.is_matrix(whole) else nonzero(whole)


def _independence(F: Expr) -> Prose:
    """Fᵀ M F with a definite M is invertible exactly when F has independent columns."""
    if F.cols == 1:
        return nonzero(F) if F.has(MatrixSymbol) else ""
    A, lines = (F.arg, "rows") if isinstance(F, Transpose) else (F, "columns")
    needs = (", which needs ", related(F.rows, ">=", F.cols)) if F.rows != F.cols else ()
    return (math(A), f" has independent {lines}", *needs)


def given_conditions(objective: Objective, algebra: Algebra) -> list[Prose]:
    """What the user declared and assumed, and the inverses that the loss itself takes."""
    found = [_declared(symbol, objective.scope) for symbol in objective.symbols]
    found += [related(*assumption) for assumption in objective.scope.assumptions]
    inverses = sorted({A for e in objective.expressions for A in e.atoms(Inverse)}, key=str)
    found += [invertibility(algebra.expand(A.arg), algebra) for A in inverses]
    return list(filter(None, found))


def _declared(symbol: Expr, scope: Scope) -> Prose:
    if not nt.is_matrix(symbol):
        return related(symbol, ">", nt.zeros(nt.SCALAR)) if scope.has(symbol, "positive") else ""
    properties = scope.properties.get(symbol.name, frozenset())
    return next(
        ((math(symbol), " ", words) for needed, words in _ADJECTIVES if needed <= properties), ""
    )
