"""The second half of a derivation: set the gradient to zero, solve, and read the curvature."""

from dataclasses import dataclass, field

from sympy import Add, Expr, Inverse, S

from ..document.blocks import Prose, joined, spans
from ..language import notation as nt
from ..language.printing import math
from ..language.scope import Scope
from ..steps import Statement, Step
from ..verify.landscape import Kind
from ..verify.points import Point
from .algebra import Algebra, Polynomial
from .calculus import gradient
from .elimination import Elimination, stationary
from .factoring import simplified, tidy
from .linear import collect
from .rules import cite
from .signs import definiteness, is_convex, penalized_unknowns, quadratic_part
from .survey import Survey


@dataclass
class Outcome:
    """What follows the gradient. `points` are the stationary points on which to check it."""

    steps: list[Step] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    result: list[Statement] = field(default_factory=list)
    conditions: list[Prose] = field(default_factory=list)
    minimizer: dict[Expr, Expr] | None = None
    update: dict[Expr, Expr] | None = None
    why: Prose = ""
    scope: Scope | None = None  # if the steps bring in a symbol that has properties


def hessian(g: Expr, w: Expr, algebra: Algebra) -> Polynomial:
    """For a vector or scalar w, the H in the gradient g = H w − b."""
    zero = algebra.expand(nt.substitute(g, {w: nt.zeros(nt.shape(w))}))
    linear_part = algebra.expand(g) + zero.scaled(S.NegativeOne)
    equation = collect(linear_part, w, zero, algebra) if linear_part.terms else None
    return equation.A if equation else Polynomial((), (nt.shape(w)[0],) * 2)


def sole_vector(survey: Survey) -> Expr | None:
    """The unknown, if it is one vector or scalar with no constraint."""
    w, *others = survey.objective.unknowns
    return None if others or survey.multipliers or nt.shape(w)[1] != 1 else w


def solve(survey: Survey) -> Outcome:
    kinds = {land.kind for land in survey.landscapes} - {Kind.INFEASIBLE}
    if not kinds:
        return Outcome(
            why="For general data the constraints have no solution, at any size allowed."
        )
    unique = Kind.UNIQUE_MINIMUM in kinds and Kind.CURVES_DOWN not in kinds
    points = [
        land.stationary
        for land in survey.landscapes
        if land.stationary and (land.kind is Kind.UNIQUE_MINIMUM or not unique)
    ]
    if not points:
        return Outcome(
            why="There is no minimum: the loss has no stationary point, and falls without end."
        )
    convex = _is_known_convex(survey)
    steps, found = _eliminate(survey, points, convex, augmented=False)
    if unique and found.stuck == "singular" and survey.multipliers:
        steps, found = _eliminate(survey, points, convex, augmented=True)
    curvature, definite = _curvature_step(survey, unique, convex)
    outcome = Outcome([*steps, *found.steps, curvature], found.points)
    if not unique or found.stuck:
        outcome.why = _obstacle(found.stuck) if unique else _no_minimum(survey, kinds, definite)
        return outcome
    unknowns = survey.objective.unknowns
    outcome.minimizer = {u: found.solution[u] for u in unknowns}
    outcome.conditions = found.conditions + ([] if convex else [definite])
    _prefer_dual_form(survey, outcome)
    shown = outcome.minimizer if survey.multipliers or len(unknowns) == 1 else found.triangular
    outcome.result = [stationary(u, shown[u]) for u in reversed(found.triangular) if u in unknowns]
    return outcome


def _is_known_convex(survey: Survey) -> bool:
    algebra, w = survey.algebra, sole_vector(survey)
    if w is not None and definiteness(hessian(survey.gradients[w], w, algebra), algebra):
        return True
    return is_convex(survey.objective.loss, algebra, survey.objective.unknowns)


def _lagrangian(survey: Survey, augmented: bool = False) -> Expr:
    if not survey.multipliers:
        return survey.L
    squares = map(nt.SumSq, survey.violations if augmented else [])
    return nt.alias(nt.add(survey.L, *squares, *survey.multiplier_terms), r"\mathcal{L}", "ℒ")


def _eliminate(
    survey: Survey, points: list[Point], convex: bool, augmented: bool
) -> tuple[list[Step], Elimination]:
    """The steps up to "every gradient is zero", and the elimination that follows them."""
    zeros, steps = dict(survey.gradients), []
    if survey.multipliers:
        lagrangian = _lagrangian(survey, augmented)
        extra = nt.add(*lagrangian.args[0].args[1:])
        zeros = {
            u: simplified(nt.add(g, gradient(extra, u)), survey.algebra) for u, g in zeros.items()
        }
        zeros |= zip(survey.multipliers, survey.violations, strict=True)
        words = "Form the Lagrangian: add each constraint, times a multiplier."
        if augmented:
            words += " Add its square too: that is zero where it holds, and makes the Hessian "
            words += "invertible."
        gradients = tuple(Statement(nt.Gradient(lagrangian, u), g) for u, g in zeros.items())
        steps += [
            Step(words, (Statement(lagrangian, lagrangian.args[0]),)),
            Step("Differentiate the Lagrangian.", gradients),
        ]
    vanish = tuple(stationary(g, nt.zeros(nt.shape(g))) for g in zeros.values())
    steps.append(
        Step(f"At a minimum {'each' if len(zeros) > 1 else 'the'} gradient is zero.", vanish)
    )
    penalized = penalized_unknowns(survey.objective.loss, survey.algebra) if convex else []
    return steps, Elimination(survey.algebra, points, survey.multipliers, penalized).run(zeros)


def _curvature_step(survey: Survey, unique: bool, convex: bool) -> tuple[Step, Prose]:
    """The step that reads the curvature, and the condition that it be positive."""
    scope, unknowns = survey.objective.scope, survey.objective.unknowns
    moves = {}
    for u in unknowns:
        names = [f"h_{u.name}"] if len(unknowns) > 1 else ["h", "v", "z"]
        scope, moves[u] = scope.fresh(names, nt.shape(u))
    linear = nt.degree(survey.objective.loss, unknowns) < 2
    Q = S.Zero if linear else nt.substitute(quadratic_part(survey.objective.loss, unknowns), moves)
    verdict = " It is never negative, so a stationary point is a minimum." if convex else ""
    if unique and convex:
        verdict += " Under the conditions it is positive, so there is no other."
    if (w := sole_vector(survey)) is not None:
        H, h = tidy(hessian(survey.gradients[w], w, survey.algebra), survey.algebra), moves[w]
        statements = [Statement(nt.Hessian(survey.L, w), H)]
        if nt.is_matrix(w):
            along = nt.times(
                S.Half, nt.transpose(h), nt.alias(H, *_in_brackets(nt.Hessian(survey.L, w))), h
            )
            statements.append(Statement(along, Q))
        words: Prose = (
            "Read the Hessian, and the curvature in a direction ",
            math(h),
            " ≠ 0.",
            verdict,
        )
        if not nt.is_matrix(w):
            words = "Read the second derivative." + verdict
        condition = (math(H), " is positive definite" if nt.is_matrix(w) else " is positive")
        return Step(words, tuple(statements)), condition
    here = _lagrangian(survey)
    moved = nt.substitute(here, {u: nt.add(u, h) for u, h in moves.items()})
    latex, text = (label.name for label in here.args[1:])
    rise = nt.alias(nt.subtract(moved, here), rf"\Delta {latex}", f"Δ{text}")
    moved_by = joined(map(math, moves.values()), " and ")
    move = (
        "Move away from the stationary point by ",
        *moved_by,
        ". Only the quadratic part of the change is left.",
        verdict,
    )
    allowed = " that the constraints allow" * bool(survey.multipliers)
    return Step(move, (stationary(rise, Q),)), (math(Q), f" is positive for every move{allowed}")


def _in_brackets(e: Expr) -> tuple[str, str]:
    return f"({math(e).latex})", f"({math(e).text})"


def _obstacle(stuck: str) -> str:
    if stuck == "two-sided":
        return (
            "A unique minimizer exists for general data, but no formula is given: the terms with "
            "the unknown do not collect into one product. The same happens in a Sylvester "
            "equation AU + UB = C, whose solution takes Kronecker products."
        )
    return (
        "A unique minimizer exists for general data, but elimination finds no invertible block, "
        "so no formula is given. Does one constraint repeat another?"
    )


def _no_minimum(survey: Survey, kinds: set[Kind], definite: Prose) -> Prose:
    loss, unknowns = survey.objective.loss, survey.objective.unknowns
    if Kind.CURVES_DOWN not in kinds:
        return (
            "There are many minima: the Hessian is singular at every size allowed, so the loss is "
            "constant along some direction. A penalty such as λ‖w‖² would single one out."
        )
    if is_convex(nt.negative(loss), survey.algebra, unknowns):
        return "There is no minimum: the loss is concave, so a stationary point is a maximum."
    # Linear in an unknown that is coupled to another: the Hessian has a zero diagonal block.
    coupled = any(
        nt.degree(loss, [u]) == 1 and g.has(*unknowns) for u, g in survey.gradients.items()
    )
    bends = {
        sign
        for u in unknowns
        for sign in (1, -1)
        if nt.degree(loss, [u]) == 2 and is_convex(nt.times(S(sign), loss), survey.algebra, [u])
    }
    if not survey.multipliers and (coupled or len(bends) == 2):
        return (
            "There is no minimum: the stationary point is a saddle, and the loss falls without end."
        )
    return (
        "The stationary point is the minimum only if ",
        *spans(definite),
        ". What is declared does not ensure that, and otherwise it is a saddle or a maximum.",
    )


def _prefer_dual_form(survey: Survey, outcome: Outcome) -> None:
    """Where F is assumed wide, turn (FᵀF + cI)⁻¹Fᵀ into Fᵀ(FFᵀ + cI)⁻¹, a smaller inverse."""
    w = sole_vector(survey)
    if w is None or not outcome.minimizer or outcome.conditions:
        return
    first, *rest = nt.factors_of(outcome.minimizer[w])
    if not (isinstance(first, Inverse) and isinstance(first.arg, Add) and rest):
        return
    F = nt.transpose(rest[0])
    gram, *shifts = first.arg.args
    wide = {(F.rows, "<", F.cols), (F.cols, ">", F.rows)} & set(survey.objective.scope.assumptions)
    scalars = [
        nt.factors_of(shift)[:-1] for shift in shifts if nt.factors_of(shift)[-1] == nt.eye(F.cols)
    ]
    if wide and gram == nt.times(rest[0], F) and len(scalars) == len(shifts):
        small = nt.add(nt.times(F, rest[0]), *(nt.times(*c, nt.eye(F.rows)) for c in scalars))
        outcome.minimizer = {w: nt.times(rest[0], nt.inverse(small), *rest[1:])}
        words = (
            math(F),
            " is wide, so push it through the inverse, which makes that smaller: ",
            *cite("push-through"),
            ".",
        )
        outcome.steps.append(Step(words, (stationary(w, outcome.minimizer[w]),)))
