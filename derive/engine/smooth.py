"""A smooth loss that is not quadratic: its Hessian, whether it is convex, and Newton's method."""

from sympy import Expr, S

from ..language import notation as nt
from ..language.aliases import called, next_value
from ..language.operators import kinks
from ..language.printing import math
from ..steps import Holds, Statement, Step
from ..verify.checks import affordable
from ..verify.conditions import Invertible, all_hold
from .algebra import Polynomial, TooManyTerms
from .analysis import Analysis
from .curvature import hessian
from .descent import descent_step
from .entrywise import is_positive_everywhere
from .factoring import tidy
from .intercept import HessianBlocks, hessian_blocks
from .length import printed_length
from .needs import invertibility
from .outcome import CurvesTheOtherWay, NotQuadratic, Outcome, goal_of
from .signs import definiteness
from .sums import matrix_form

_LONGEST_HEADLINE = 20


def smooth(analysis: Analysis) -> Outcome | None:
    objective = analysis.objective
    if analysis.multipliers or any(kink.has(*objective.unknowns) for kink in kinks(objective.loss)):
        return None
    outcome = Outcome(why=NotQuadratic(objective.loss))
    outcome.result = [
        Statement(nt.derivative(analysis.L, u), g) for u, g in analysis.gradients.items()
    ]
    descent_step(analysis, outcome)
    if (w := analysis.sole_vector) is not None:
        try:
            H = hessian(matrix_form(analysis.gradients[w], objective.scope), w, analysis.algebra)
        except TooManyTerms:
            return outcome
        _add_hessian(analysis, outcome, w, H)
    elif blocks := hessian_blocks(analysis):
        _add_blocks(analysis, outcome, blocks)
    return outcome


def _add_hessian(analysis: Analysis, outcome: Outcome, w: Expr, H: Polynomial) -> None:
    """A twice differentiable function is convex exactly when its Hessian is semidefinite."""
    objective, algebra, goal = analysis.objective, analysis.algebra, goal_of(analysis.objective)
    of_cost = H.scaled(S.NegativeOne) if objective.maximize else H
    is_convex = bool(definiteness(of_cost, algebra)) and _has_value_everywhere(
        objective.loss, analysis
    )
    whole = tidy(H, algebra)
    names = _name_for_diagonal(whole, analysis)
    second = Statement(nt.second_derivative(analysis.L, w), nt.substitute(whole, names))
    step = Step(
        "Differentiate once more, for the Hessian."
        + (
            f" By its form it is {goal.positive} semidefinite, so the loss is {goal.bowl}."
            if is_convex
            else ""
        ),
        (second, *(Statement(name, D) for D, name in names.items())),
    )
    outcome.steps.insert(0, step)
    outcome.hessian, outcome.why = {w: whole}, NotQuadratic(objective.loss, is_convex)
    is_concave = H.terms and definiteness(of_cost.scaled(S.NegativeOne), algebra)
    if is_concave and _has_value_everywhere(objective.loss, analysis):
        outcome.why = CurvesTheOtherWay()
        return
    newton = _newton_step(analysis, w, H, names) if H.terms else None
    if newton:
        outcome.steps.append(newton)
        outcome.update = {w: newton._statements[0].right}
    if names and printed_length(whole) <= _LONGEST_HEADLINE:
        outcome.result += [*step._statements, *(newton._statements if newton else ())]
        outcome.conditions += newton._needs if newton else ()


def _add_blocks(analysis: Analysis, outcome: Outcome, blocks: HessianBlocks) -> None:
    objective, goal = analysis.objective, goal_of(analysis.objective)
    bend = blocks.bend if _has_value_everywhere(objective.loss, analysis) else 0
    bend *= -1 if objective.maximize else 1
    words = "Differentiate once more, for the blocks of the Hessian."
    if bend > 0:
        words += f" By its form it is {goal.positive} semidefinite, so the loss is {goal.bowl}."
    outcome.steps.insert(0, Step(words, blocks.statements))
    outcome.why = CurvesTheOtherWay() if bend < 0 else NotQuadratic(objective.loss, bend > 0)
    newton = blocks.newton_step(analysis)
    small = affordable(analysis.points, objective.symbols)
    if bend >= 0 and any(all_hold(newton._needs, at) for at in small):
        outcome.steps.append(newton)
        updates = (statement.right for statement in newton._statements[-2:])
        outcome.update = dict(zip(blocks.unknowns, updates, strict=True))


def _has_value_everywhere(loss: Expr, analysis: Analysis) -> bool:
    """Convexity needs the loss all the way between two points: 1/t² curves up, yet fails."""
    scope = analysis.objective.scope
    for part in nt.parts(loss):
        is_log = isinstance(part, nt.Function) and part.args[1].name == "log"
        is_power = part.is_Pow or isinstance(part, nt.EntryPower)
        is_partial = is_log or (is_power and not (part.args[1].is_Integer and part.args[1] > 0))
        if (
            is_partial
            and part.has(*scope.unknowns)
            and not is_positive_everywhere(part.args[0], scope)
        ):
            return False
    return True


def _name_for_diagonal(H: Expr, analysis: Analysis) -> dict[Expr, Expr]:
    """Xᵀ diag(…) X is written XᵀSX."""
    diagonals = {D for D in H.atoms(nt.Diag) if D.has(*analysis.objective.unknowns)}
    letter = math(analysis.objective.scope.fresh(["S", "D", "R"], nt.SCALAR)[1])
    return {D: called(D, letter) for D in diagonals} if len(diagonals) == 1 else {}


def _newton_step(
    analysis: Analysis, w: Expr, H: Polynomial, names: dict[Expr, Expr]
) -> Step | None:
    """w − H⁻¹g, with the factor that H and g share cancelled. None if H has no inverse."""
    L, algebra, lead = analysis.L, analysis.algebra, H.lead()
    needs = invertibility(H.divided(lead), algebra)
    if not any(
        all_hold(needs, at) for at in affordable(analysis.points, analysis.objective.symbols)
    ):
        return None
    matrix = nt.substitute(tidy(H.divided(lead), algebra), names)
    g = tidy(algebra.expand(analysis.gradients[w]).divided(lead), algebra)
    by_definition = nt.times(nt.inverse(nt.second_derivative(L, w)), nt.derivative(L, w))
    statement = Statement(
        next_value(w, nt.subtract(w, by_definition)),
        nt.subtract(w, nt.times(nt.inverse(matrix), g)),
        Holds.UNDER_THE_CONDITIONS,
    )
    words = (
        "Newton's method goes to the stationary point of the quadratic that has this gradient and "
        "this Hessian. It needs a start that is near enough."
    )
    needs = [Invertible(matrix) if isinstance(c, Invertible) else c for c in needs]
    return Step(words, (statement,), tuple(needs))
