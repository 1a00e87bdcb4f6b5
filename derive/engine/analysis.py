"""What both deriving and marking start from: the checked gradient, and the loss's landscapes."""

from dataclasses import dataclass, replace
from functools import cached_property

from sympy import Expr

from ..errors import InputError
from ..language import notation as nt
from ..language.aliases import called
from ..language.objective import Objective
from ..language.printing import math
from ..language.scope import is_size
from ..rationals import each
from ..steps import Step
from ..verify.checks import Evidence, counterexample
from ..verify.evaluate import Undefined, evaluate
from ..verify.landscape import Landscape, landscape
from ..verify.points import Point, points
from .algebra import Algebra
from .calculus import gradient
from .chain_rule import by_chain_rule
from .expansion import expansion_steps, term_by_term
from .opening import opening_steps
from .sums import matrix_form

MAX_ENTRIES = 200
_MULTIPLIERS = ("nu", "mu", "xi")


@dataclass(frozen=True)
class Analysis:
    """`L` is the loss under its short name. Checked `steps` lead from it to `gradients`.

    `objective` is in matrix form, and `written` is the loss as it was typed, sums and all.
    """

    objective: Objective
    written: Expr
    algebra: Algebra
    L: Expr
    multipliers: tuple[Expr, ...]
    points: list[Point]
    steps: list[Step]
    gradients: dict[Expr, Expr]
    restricted: list[Expr]  # unknowns that were declared with a property

    @property
    def is_quadratic(self) -> bool:
        """A quadratic loss with linear constraints."""
        degrees = [nt.degree(e, self.objective.unknowns) for e in self.objective.expressions]
        return degrees[0] <= 2 and max(degrees[1:], default=0) <= 1

    @property
    def sole_vector(self) -> Expr | None:
        """The unknown, if it is one vector or scalar with no constraint."""
        w, *others = self.objective.unknowns
        return None if others or self.multipliers or nt.shape(w)[1] != 1 else w

    @property
    def violations(self) -> list[Expr]:
        """For each constraint, what must be zero."""
        return [
            left if nt.is_zero(right) else nt.subtract(left, right)
            for left, right in self.objective.constraints
        ]

    @property
    def multiplier_terms(self) -> list[Expr]:
        return list(map(nt.inner, self.multipliers, self.violations))

    def landscape(self, at: Point) -> Landscape:
        """That of the cost, so a maximum that is asked for counts as a minimum."""
        return landscape(at, self.cost_gradients, self.multipliers)

    @cached_property
    def landscapes(self) -> list[Landscape]:
        return list(map(self.landscape, self.points))

    @cached_property
    def lagrangian_gradients(self) -> dict[Expr, Expr]:
        by_unknown = {
            u: nt.add(g, *(gradient(term, u) for term in self.multiplier_terms))
            for u, g in self.gradients.items()
        }
        return by_unknown | dict(zip(self.multipliers, self.violations, strict=True))

    @cached_property
    def cost_gradients(self) -> dict[Expr, Expr]:
        flip = self.objective.maximize
        return {u: nt.negative(g) if flip else g for u, g in self.lagrangian_gradients.items()}


def analyze(given: Objective) -> Analysis:
    """Raises InputError if the loss has no value, and CheckFailed if a step of ours is wrong."""
    restricted = [u for u in given.unknowns if given.scope.properties[u.name]]
    given, multipliers = _with_multipliers(_unrestricted(given))
    scope = given.scope
    objective = replace(
        given,
        loss=matrix_form(given.loss, scope),
        constraints=tuple(
            (matrix_form(a, scope), matrix_form(b, scope)) for a, b in given.constraints
        ),
    )
    usable = _points_where_defined(objective, given.loss)
    _require_equal_forms(given, usable)
    L = called(objective.loss, given.label)
    is_quadratic = nt.degree(objective.loss, scope.unknowns) <= 2
    algebra = Algebra(scope, open_norms=is_quadratic)
    steps = opening_steps(given, objective, L)
    steps += expansion_steps(L, algebra) if is_quadratic else []
    more, gradients = (term_by_term if is_quadratic else by_chain_rule)(L, algebra)
    Evidence(objective, usable).require(steps + more)
    return Analysis(
        objective, given.loss, algebra, L, multipliers, usable, steps + more, gradients, restricted
    )


def _unrestricted(objective: Objective) -> Objective:
    """A gradient is taken in all directions, which only a positive unknown has room for."""
    scope = objective.scope
    kept = {u.name: scope.properties[u.name] & {"positive"} for u in scope.unknowns}
    return replace(objective, scope=replace(scope, properties={**scope.properties, **kept}))


def _with_multipliers(objective: Objective) -> tuple[Objective, tuple[Expr, ...]]:
    scope = objective.scope
    # A multiplier keeps its usual name, even if the user has declared that for it.
    spare = set(_MULTIPLIERS) - {s.name for s in objective.symbols} if objective.constraints else ()
    scope = replace(scope, symbols={k: s for k, s in scope.symbols.items() if k not in spare})
    multipliers = []
    for left, _ in objective.constraints:
        scope, nu = scope.fresh(_MULTIPLIERS, nt.shape(left))
        multipliers.append(nu)
    return replace(objective, scope=scope), tuple(multipliers)


def _points_where_defined(objective: Objective, written: Expr) -> list[Point]:
    """As written, a loss may have an exp that its matrix form has lost: log eᶻ is z."""
    expressions = [*objective.expressions, *([written] if written.has(nt.ScalarFunction) else [])]
    drawn = points(objective.scope, expressions)
    small_enough = [at for at in drawn if at.count(objective.unknowns) <= MAX_ENTRIES]
    if len(small_enough) < len(drawn) / 2:
        raise InputError(f"the unknowns have more than {MAX_ENTRIES} entries, the limit")
    usable, culprit = [], objective.loss
    plain = [e for e in objective.symbols if not (is_size(e) or objective.scope.properties[e.name])]
    for at in small_enough:
        # Few random points are in the domain of log y, and those few would all be small.
        for attempt in (at, at.moved({e: each(abs, at[e]) for e in plain})):
            try:
                for e in expressions:
                    evaluate(e, attempt)
            except Undefined as error:
                culprit = error.part
            else:
                usable.append(attempt)
                break
    if not usable:
        is_square = nt.is_matrix(culprit) and culprit.rows == culprit.cols
        what = "singular" if is_square else "zero, negative or too large"
        raise InputError(
            f"the loss has no value: {math(culprit).text} is {what} at every size tried"
        )
    return usable


def _require_equal_forms(objective: Objective, usable: list[Point]) -> None:
    for form in objective.other_forms:
        if counterexample(objective.loss, form, usable[:3]):
            raise InputError(
                f"the loss is written as {math(form).text} and as {math(objective.loss).text}, "
                "which are not equal; give the one that you mean"
            )
