"""A smooth loss that is not quadratic: its Hessian, whether it is convex, and Newton's method."""

from sympy import Expr, Inverse

from ..errors import InputError
from ..language import notation as nt
from ..language.operators import kinks
from ..language.scope import Scope
from ..steps import Statement, Step
from ..verify.checks import affordable
from ..verify.conditions import all_hold
from .analysis import Analysis
from .descent import descent_step
from .entrywise import is_positive_everywhere
from .intercept import in_two_unknowns
from .newton import SecondOrder, in_one_unknown
from .outcome import CurvesTheOtherWay, NotQuadratic, Outcome, goal_of


def smooth(analysis: Analysis) -> Outcome | None:
    objective = analysis.objective
    if analysis.multipliers or any(kink.has(*objective.unknowns) for kink in kinks(objective.loss)):
        return None
    outcome = Outcome(why=NotQuadratic(objective.loss))
    outcome.result = [
        Statement(nt.derivative(analysis.L, u), g) for u, g in analysis.gradients.items()
    ]
    descent_step(analysis, outcome)
    try:
        second = in_one_unknown(analysis) or in_two_unknowns(analysis)
    except InputError:  # The Hessian is too long, or has no rule. The gradient still stands.
        return outcome
    if second:
        _add_second_order(analysis, outcome, second)
    return outcome


def _add_second_order(analysis: Analysis, outcome: Outcome, second: SecondOrder) -> None:
    """A twice differentiable function is convex exactly when its Hessian is semidefinite."""
    objective, goal = analysis.objective, goal_of(analysis.objective)
    is_whole = _has_value_everywhere(objective.loss, objective.scope)
    up, down = is_whole and second.curves_up, is_whole and second.curves_down
    is_convex, is_concave = (down, up) if objective.maximize else (up, down)  # of the cost
    words = f"Differentiate once more, for {second.name}."
    if is_convex:
        words += f" By its form it is {goal.positive} semidefinite, so the loss is {goal.bowl}."
    outcome.steps.insert(0, Step(words, second.statements))
    outcome.hessian = second.hessian
    if is_concave and not is_convex:
        outcome.why = CurvesTheOtherWay()
        return
    outcome.why = NotQuadratic(objective.loss, is_convex)
    if second.is_short:
        outcome.result += second.statements
    newton, small = second.newton, affordable(analysis.points, objective.symbols)
    if newton and any(all_hold(newton.step._needs, at) for at in small):
        outcome.steps.append(newton.step)
        outcome.update = newton.update
        if second.is_short:
            outcome.result += newton.step._statements
            outcome.conditions += newton.step._needs


def _has_value_everywhere(loss: Expr, scope: Scope) -> bool:
    """Convexity needs the loss all the way between two points: 1/t² curves up, yet fails."""

    def may_have_none(e: Expr) -> bool:
        is_root_or_ratio = nt.is_power(e) and not (e.args[1].is_Integer and e.args[1] > 0)
        if is_root_or_ratio or nt.is_call(e, "log"):
            return not is_positive_everywhere(e.args[0], scope)
        return isinstance(e, Inverse)

    return not any(may_have_none(e) for e in nt.parts(loss) if e.has(*scope.unknowns))
