"""Gradient descent: its update for any smooth loss, and for a quadratic the steps that converge."""

from sympy import Expr, S

from ..errors import InputError
from ..language import notation as nt
from ..language.aliases import called, hatted, next_value, subscripted
from ..language.printing import math
from ..steps import Holds, Statement, Step
from .analysis import Analysis
from .curvature import hessian
from .elimination import stationary
from .factoring import tidy
from .outcome import Outcome


def _stepped(analysis: Analysis, u: Expr, eta: Expr, g: Expr) -> Expr:
    """Against the gradient, or along it towards a maximum."""
    return (nt.add if analysis.objective.maximize else nt.subtract)(u, nt.times(eta, g))


def _step_size(analysis: Analysis, outcome: Outcome) -> tuple[Expr, tuple]:
    scope = outcome.scope or analysis.objective.scope
    outcome.scope, eta = scope.fresh(["eta", "alpha", "gamma"], nt.SCALAR)
    name, way = ("ascent", "along") if analysis.objective.maximize else ("descent", "against")
    words = (
        f"Gradient {name} needs no inverse. It steps {way} the gradient, by a positive step size "
    )
    return eta, (words, math(eta), ".")


def descent_step(analysis: Analysis, outcome: Outcome) -> None:
    """Add the update of each unknown to a derivation that has no minimizer."""
    eta, words = _step_size(analysis, outcome)
    outcome.update = {u: _stepped(analysis, u, eta, g) for u, g in analysis.gradients.items()}
    statements = tuple(
        Statement(next_value(u, _stepped(analysis, u, eta, nt.derivative(analysis.L, u))), update)
        for u, update in outcome.update.items()
    )
    outcome.steps.append(Step(words, statements))
    outcome.descent = outcome.update


def add_gradient_descent(analysis: Analysis, outcome: Outcome) -> None:
    """Make gradient descent the update. For a quadratic, find the step sizes that converge.

    There the error obeys eₜ₊₁ = (I − ηH) eₜ, which dies out from every start exactly when
    0 < η < 2/λmax(H).
    """
    if outcome.descent:
        outcome.update = outcome.descent
        return
    w = analysis.sole_vector
    if w is None or not nt.is_matrix(w) or not outcome.minimizer:
        raise InputError(
            "gradient descent is derived for a smooth loss, and for a quadratic one with a unique "
            "minimum, one vector unknown and no constraint"
        )
    eta, words = _step_size(analysis, outcome)
    assert outcome.scope is not None
    outcome.scope, iterate = outcome.scope.fresh([f"{w.name}_t"], w.shape)
    H = tidy(hessian(analysis.cost_gradients[w], w, analysis.algebra), analysis.algebra)
    update = _stepped(analysis, w, eta, analysis.gradients[w])
    now = subscripted(w, iterate, "t")
    following = subscripted(w, nt.substitute(update, {w: iterate}), "t+1")
    best = called(w, hatted(w))
    step = Statement(following, nt.substitute(update, {w: now}))
    shrink = nt.times(nt.subtract(nt.eye(w.rows), nt.times(eta, H)), nt.subtract(now, best))
    limit = Statement(eta, nt.divide(S(2), nt.Largest(H)), Holds.IF_DESCENT_CONVERGES, "<")
    error_words = (
        "Subtract the solution ",
        math(best),
        ", where the gradient is zero. Each step multiplies the error by one matrix.",
    )
    limit_words = (
        "Along an eigenvector with eigenvalue μ, that factor is 1 − ",
        math(eta),
        "μ. Every error dies out exactly when all these lie between −1 and 1, so the largest "
        "eigenvalue sets the limit.",
    )
    outcome.steps += [
        Step(words, (step,)),
        Step(error_words, (stationary(nt.subtract(following, best), shrink),)),
        Step(limit_words, (limit,)),
    ]
    outcome.result += [step, limit]
    outcome.update = {w: update}
