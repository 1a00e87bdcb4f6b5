"""A log-likelihood with its noise level σ among the unknowns, which gives σ² = RSS/n."""

from dataclasses import replace

from sympy import Add, Dummy, Expr, Mul, S

from ..language import notation as nt
from ..language.aliases import called
from ..language.printing import math
from ..steps import Step
from ..verify.conditions import all_hold, nonzero
from ..verify.evaluate import evaluate
from .algebra import Algebra, Polynomial, Term, collected
from .analysis import Analysis, analyze
from .calculus import gradient
from .elimination import stationary
from .outcome import Outcome, ScaleRunsAway, goal_of
from .quadratic import solve
from .signs import Sign, definiteness


def with_unknown_scale(analysis: Analysis) -> Outcome | None:
    """For a scale s > 0, where the best w is the same for every s, and the slope is Bsᵠ − Asᵖ.

    With A, B > 0 and p < q that slope changes sign once, upwards, at sᵠ⁻ᵖ = A/B: the only minimum.
    """
    objective = analysis.objective
    scales = [s for s in objective.unknowns if s.is_Symbol and nt.degree(objective.loss, [s]) > 2]
    if len(scales) != 1 or analysis.restricted != scales or analysis.multipliers:
        return None
    (s,), algebra = scales, analysis.algebra
    squares = {
        Q: Dummy(positive=True) for Q in nt.parts(objective.cost) if _is_square(Q, s, algebra)
    }
    parts = _by_power(
        algebra.expand(gradient(nt.substitute(objective.cost, squares), s)), s, algebra
    )
    if len(parts) != 2:
        return None
    (p, minus_A), (q, B) = sorted(parts.items())
    A = minus_A.scaled(S.NegativeOne)
    if definiteness(minus_A, algebra) and definiteness(B.scaled(S.NegativeOne), algebra):
        return Outcome(why=ScaleRunsAway(s))
    outcome = _for_fixed_scale(analysis, s)
    signs = {definiteness(A, algebra), definiteness(B, algebra)}
    if not (outcome and signs == {Sign.DEFINITE} and q - p in (1, 2)):
        return None
    assert outcome.minimizer is not None
    ratio = algebra.scalar_tree(algebra.flat(A).doit() / algebra.flat(B).doit())
    ratio = nt.substitute(ratio, {name: Q for Q, name in squares.items()})
    value = nt.power(ratio, S.One / (q - p))
    estimates = {u: called(e, math(u)) for u, e in outcome.minimizer.items()}
    outcome.conditions += [nonzero(nt.substitute(Q, estimates)) for Q in squares if ratio.has(Q)]
    outcome.points = [
        replace(at.moved({s: evaluate(value, at)}), has_rounded_values=True)
        for at in outcome.points
        if all_hold(outcome.conditions, at)
    ]
    if not outcome.points:
        return None
    solved = stationary(nt.power(s, S(q - p)), ratio)
    words = (
        "That holds whatever ", math(s), " is. Now set the derivative by ", math(s), " to zero. ",
        f"It changes sign only there, so this is the {goal_of(objective).best}.",
    )  # fmt: skip
    zero = stationary(nt.derivative(analysis.L, s), S.Zero)
    outcome.steps.append(Step(words, (zero, solved)))
    outcome.result.append(solved)
    outcome.minimizer[s] = nt.substitute(value, outcome.minimizer)
    outcome.hessian = None
    return outcome


def _is_square(e: Expr, s: Expr, algebra: Algebra) -> bool:
    """‖r‖², or rᵀWr with a positive definite W, and without s."""
    if e.has(s) or not nt.is_inner_product(e):
        return isinstance(e, nt.SumSq) and not e.has(s)
    first, *middle, last = e.arg.args
    W = algebra.expand(nt.times(*middle))
    return first == nt.transpose(last) and definiteness(W, algebra) is Sign.DEFINITE


def _by_power(slope: Polynomial, s: Expr, algebra: Algebra) -> dict[Expr, Polynomial]:
    """The coefficient of each power of s; nothing if s also stands elsewhere."""
    terms: dict[Expr, list[Term]] = {}
    for c, word in slope.terms:
        rest, power = c.as_coeff_exponent(s)
        if algebra.involves(rest, [s]) or any(isinstance(f, Add) for f in Mul.make_args(rest)):
            return {}
        terms.setdefault(power, []).append(Term(rest, word))
    return {power: collected(parts, nt.SCALAR) for power, parts in terms.items()}


def _for_fixed_scale(analysis: Analysis, s: Expr) -> Outcome | None:
    objective = analysis.objective
    others = tuple(u for u in objective.unknowns if u != s)
    if not others:
        return Outcome(points=list(analysis.points), minimizer={})
    fixed = replace(objective, scope=replace(objective.scope, unknowns=others), other_forms=())
    outcome = solve(analyze(fixed))
    is_free_of_s = (
        outcome and outcome.minimizer and not any(e.has(s) for e in outcome.minimizer.values())
    )
    return outcome if is_free_of_s else None
