"""Where there is no formula, or it costs too much: coordinate descent and gradient descent."""

from sympy import Expr, MatMul, MatrixSymbol, S, Transpose

from ..document.blocks import Math
from ..errors import InputError
from ..language import notation as nt
from ..language.printing import math
from ..steps import Holds, Statement, Step
from .algebra import Algebra
from .calculus import gradient
from .conditions import nonzero
from .elimination import stationary
from .expansion import split_constant
from .factoring import simplified, tidy
from .quadratic import Outcome, hessian, sole_vector
from .signs import Sign, definiteness, is_convex
from .survey import Survey


def _indexed(symbol: Expr, value: Expr, index: str) -> Expr:
    name = math(symbol)
    latex = f"{{{name.latex}}}" if "_" in name.latex else name.latex
    return nt.alias(
        value, f"{latex}_{{{index}}}", name.text + index.translate(str.maketrans("jt+1", "ⱼₜ₊₁"))
    )


def _with_subscripts(expression: Expr, e: Expr) -> Expr:
    """Print X e as the column Xⱼ, and eᵀw as the entry wⱼ."""
    if not isinstance(expression, MatMul):
        return nt.rebuilt(expression, lambda operand: _with_subscripts(operand, e))
    factors: list[Expr] = []
    for factor in (_with_subscripts(operand, e) for operand in expression.args):
        before = factors[-1] if factors else None
        if factor == e and isinstance(before, MatrixSymbol):
            factors[-1] = _indexed(before, nt.times(before, e), "j")
        elif factor == e and isinstance(before, Transpose) and before.rows == 1:
            factors[-1] = _indexed(before.arg, nt.times(before, e), "j")
        elif before == Transpose(e) and isinstance(factor, MatrixSymbol) and factor.cols == 1:
            factors[-1] = _indexed(factor, nt.times(before, factor), "j")
        elif before == Transpose(e) and isinstance(factor, Transpose):
            factors[-1] = nt.transpose(_indexed(factor.arg, nt.times(factor.arg, e), "j"))
        else:
            factors.append(factor)
    return nt.times(*factors)


def coordinate_descent(survey: Survey) -> Outcome | None:
    """For a convex quadratic plus c‖w‖₁ with c > 0, as in Lasso and the elastic net."""
    w = sole_vector(survey)
    if w is None or not nt.is_matrix(w):
        return None
    parts = [(term, *split_constant(term, [w])) for term in nt.terms_of(survey.objective.loss)]
    weights = [c for _, c, core in parts if core == nt.Norm1(w)]
    others = [term for term, _, core in parts if core != nt.Norm1(w)]
    if not weights or not others or nt.degree(smooth := nt.add(*others), [w]) != 2:
        return None
    scope, e = survey.objective.scope.fresh(["e_j"], w.shape)
    scope = scope.with_properties(e.name, ["unit", "orthonormal"])
    algebra, c = Algebra(scope), nt.add(*weights)
    if definiteness(algebra.expand(c), algebra) != Sign.DEFINITE or not is_convex(
        smooth, algebra, [w]
    ):
        return None

    def entry(vector: Expr) -> Expr:
        return nt.times(nt.transpose(e), vector)

    g = gradient(smooth, w)
    H = hessian(g, w, algebra)
    bend = entry(nt.times(algebra.flat(H), e))

    def scaled(scalar: Expr) -> Expr:
        return tidy(algebra.expand(scalar).divided(H.lead()), algebra)

    def pull(term: Expr) -> list[Expr]:
        """How a term of the loss pulls on entry j when that entry is zero."""
        slope = gradient(term, w)
        own = entry(nt.times(algebra.flat(hessian(slope, w, algebra)), e))
        parts = [nt.negative(entry(slope)), nt.times(own, entry(w))]
        return [p for p in map(scaled, parts) if p != 0] if scaled(nt.add(*parts)) != 0 else []

    pulls = [part for term in others if term.has(w) for part in pull(term)]
    z = nt.add(*pulls or [S.Zero])
    separable = not simplified(z, algebra).has(w)
    update = nt.Soft(simplified(z, algebra) if separable else z, scaled(c))
    update = update if scaled(bend) == 1 else nt.divide(update, scaled(bend))
    w_j, g_j, shown_update, a = (
        _with_subscripts(x, e)
        for x in (entry(w), simplified(entry(g), algebra), update, scaled(bend))
    )
    name = math(w_j)
    optimality = (
        Statement(g_j, nt.negative(nt.times(c, nt.sign(w_j))), Holds.IF_OPTIMAL_AND_NONZERO, "=",
                  Math(rf"\text{{if }} {name.latex} \ne 0", f"if {name.text} ≠ 0")),
        Statement(nt.Norm1(g_j), c, Holds.IF_OPTIMAL_AT_ZERO, "≤",
                  Math(rf"\text{{if }} {name.latex} = 0", f"if {name.text} = 0")),
    )  # fmt: skip
    result = Statement(w_j, shown_update, Holds.AS_COORDINATE_MINIMUM, "←")
    needs = [] if definiteness(H, algebra) == Sign.DEFINITE else [nonzero(a)]
    subgradient = (
        "At a zero, |t| has every slope from −1 to 1, so there the sign stands for any of them: "
        "this is the subgradient. The loss is convex, so a point is a minimum exactly when some "
        "subgradient is zero. A subscript j picks an entry or a column. For every j:"
    )
    threshold = (
        "Hold the other entries fixed, and solve these conditions for entry j. The answer is the "
        "soft threshold S(z, t) = sign(z) max(|z| − t, 0), which is exactly zero when |z| ≤ t."
    )
    return Outcome(
        steps=[Step(subgradient, optimality), Step(threshold, (result,), tuple(needs))],
        result=[result],
        conditions=list(needs),
        update={w: update},
        scope=scope,
        why="The 1-norm makes the loss not quadratic. "
        + (
            "This update needs no other entry, so it gives the minimizer, entry by entry."
            if separable
            else "Its minimizer has no closed form in general. Coordinate descent reaches it by "
            "repeating this update for each j in turn."
        ),
    )


def add_gradient_descent(survey: Survey, outcome: Outcome) -> None:
    """Continue a derivation that found its minimizer."""
    w = sole_vector(survey)
    if w is None or not nt.is_matrix(w) or not outcome.minimizer:
        raise InputError(
            "gradient descent is derived for a quadratic loss with a unique minimum, "
            "one vector unknown and no constraint"
        )
    scope, eta = survey.objective.scope.fresh(["eta", "alpha", "gamma"], nt.SCALAR)
    scope, iterate = scope.fresh([f"{w.name}_t"], w.shape)
    g, name = survey.gradients[w], math(w)
    H = tidy(hessian(g, w, survey.algebra), survey.algebra)
    update = nt.subtract(w, nt.times(eta, g))
    now = _indexed(w, iterate, "t")
    following = _indexed(w, nt.substitute(update, {w: iterate}), "t+1")
    best = nt.alias(w, rf"\hat{{{name.latex}}}", name.text + "*")
    step = Statement(following, nt.substitute(update, {w: now}))
    shrink = nt.times(nt.subtract(nt.eye(w.rows), nt.times(eta, H)), nt.subtract(now, best))
    limit = Statement(eta, nt.divide(S(2), nt.Largest(H)), Holds.IF_DESCENT_CONVERGES, "<")
    outcome.steps += [
        Step(
            (
                "Gradient descent needs no inverse. It steps against the gradient, by a step size ",
                math(eta),
                " > 0.",
            ),
            (step,),
        ),
        Step(
            (
                "Subtract the minimizer ",
                math(best),
                ", where the gradient is zero. Each step multiplies the error by one matrix.",
            ),
            (stationary(nt.subtract(following, best), shrink),),
        ),
        Step(
            (
                "Along an eigenvector of the Hessian with eigenvalue μ, that factor is 1 − ",
                math(eta),
                "μ. Every error dies out exactly when all these lie between −1 and 1, so the "
                "largest eigenvalue sets the limit.",
            ),
            (limit,),
        ),
    ]
    outcome.result += [step, limit]
    outcome.update, outcome.scope = {w: update}, scope
