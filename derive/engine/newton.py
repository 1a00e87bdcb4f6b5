"""The Hessian and Newton's step of a smooth loss in one vector or scalar unknown."""

from dataclasses import dataclass

from sympy import Expr, S

from ..language import notation as nt
from ..language.aliases import called, next_value
from ..language.printing import math
from ..steps import Holds, Statement, Step
from ..verify.conditions import Invertible
from .algebra import Polynomial
from .analysis import Analysis
from .curvature import hessian
from .factoring import tidy
from .length import printed_length
from .needs import invertibility
from .signs import definiteness
from .sums import matrix_form

_LONGEST_HEADLINE = 20


@dataclass(frozen=True)
class Newton:
    """The step that derives Newton's method, and the next value of each unknown."""

    step: Step
    update: dict[Expr, Expr]


@dataclass(frozen=True)
class SecondOrder:
    """The `statements` that give a Hessian, which a sentence calls `name`.

    It `curves_up` if its form shows it to be positive semidefinite, and `curves_down` if negative.
    `hessian` has it as one matrix. If it `is_short`, it is shown above the steps too.
    """

    name: str
    statements: tuple[Statement, ...]
    curves_up: bool
    curves_down: bool
    newton: Newton | None
    hessian: dict[Expr, Expr] | None = None
    is_short: bool = False


def in_one_unknown(analysis: Analysis) -> SecondOrder | None:
    """None unless the loss has just one unknown, a vector or a scalar."""
    w, algebra = analysis.sole_vector, analysis.algebra
    if w is None:
        return None
    H = hessian(matrix_form(analysis.gradients[w], analysis.objective.scope), w, algebra)
    whole = tidy(H, algebra)
    names = _name_for_diagonal(whole, analysis)
    second = Statement(nt.second_derivative(analysis.L, w), nt.substitute(whole, names))
    return SecondOrder(
        "the Hessian",
        (second, *(Statement(name, D) for D, name in names.items())),
        curves_up=bool(definiteness(H, algebra)),
        curves_down=bool(definiteness(H.scaled(S.NegativeOne), algebra)),
        newton=_newton(analysis, w, H, names) if H.terms else None,
        hessian={w: whole},
        is_short=bool(names) and printed_length(whole) <= _LONGEST_HEADLINE,
    )


def _name_for_diagonal(H: Expr, analysis: Analysis) -> dict[Expr, Expr]:
    """Xᵀ diag(…) X is written XᵀSX."""
    diagonals = {D for D in H.atoms(nt.Diag) if D.has(*analysis.objective.unknowns)}
    letter = math(analysis.objective.scope.fresh(["S", "D", "R"], nt.SCALAR)[1])
    return {D: called(D, letter) for D in diagonals} if len(diagonals) == 1 else {}


def _newton(analysis: Analysis, w: Expr, H: Polynomial, names: dict[Expr, Expr]) -> Newton:
    """w − H⁻¹g, with the factor that H and g share cancelled."""
    L, algebra, lead = analysis.L, analysis.algebra, H.lead()
    matrix = nt.substitute(tidy(H.divided(lead), algebra), names)
    g = tidy(algebra.expand(analysis.gradients[w]).divided(lead), algebra)
    update = nt.subtract(w, nt.times(nt.inverse(matrix), g))
    by_definition = nt.times(nt.inverse(nt.second_derivative(L, w)), nt.derivative(L, w))
    new = next_value(w, nt.subtract(w, by_definition))
    words = (
        "Newton's method goes to the stationary point of the quadratic that has this gradient and "
        "this Hessian. It needs a start that is near enough."
    )
    needs = tuple(
        Invertible(matrix) if isinstance(c, Invertible) else c  # under its short name
        for c in invertibility(H.divided(lead), algebra)
    )
    step = Step(words, (Statement(new, update, Holds.UNDER_THE_CONDITIONS),), needs)
    return Newton(step, {w: update})
