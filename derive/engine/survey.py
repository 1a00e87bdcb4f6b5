"""What both deriving and marking start from: the checked gradient, and the loss's landscapes."""

from dataclasses import dataclass, replace
from functools import cached_property

from sympy import Expr

from ..document.blocks import Prose, joined
from ..errors import InputError
from ..language import notation as nt
from ..language.objective import Objective
from ..language.printing import math
from ..steps import Statement, Step
from ..verify.checks import Evidence
from ..verify.evaluate import Undefined, evaluate
from ..verify.landscape import Landscape, landscape
from ..verify.points import Point, points
from .algebra import Algebra
from .calculus import gradient
from .expansion import by_chain_rule, expansion_steps, term_by_term

MAX_ENTRIES = 200
_MULTIPLIERS = ("nu", "mu", "xi")


@dataclass(frozen=True)
class Survey:
    """`L` is the loss under its short name. Checked `steps` lead from it to `gradients`."""

    objective: Objective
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
    def violations(self) -> list[Expr]:
        """For each constraint, what must be zero."""
        return [
            left if right == nt.zeros(nt.shape(right)) else nt.subtract(left, right)
            for left, right in self.objective.constraints
        ]

    @property
    def multiplier_terms(self) -> list[Expr]:
        pairs = zip(self.multipliers, self.violations, strict=True)
        return [nt.trace(nt.times(nt.transpose(nu), violation)) for nu, violation in pairs]

    def landscape(self, at: Point) -> Landscape:
        return landscape(at, self.lagrangian_gradients, self.multipliers)

    @cached_property
    def landscapes(self) -> list[Landscape]:
        return list(map(self.landscape, self.points))

    @cached_property
    def lagrangian_gradients(self) -> dict[Expr, Expr]:
        found = {
            u: nt.add(g, *(gradient(term, u) for term in self.multiplier_terms))
            for u, g in self.gradients.items()
        }
        return found | dict(zip(self.multipliers, self.violations, strict=True))


def loss_name(objective: Objective) -> str:
    return next(
        name
        for name in ("L", "J", "f", "loss")
        if name not in objective.scope.symbols or name == "loss"
    )


def survey(objective: Objective) -> Survey:
    scope = objective.scope
    restricted = [u for u in scope.unknowns if scope.properties[u.name]]
    # A gradient is taken in all directions, so an unknown's properties are set aside.
    scope = replace(
        scope, properties={**scope.properties, **{u.name: frozenset() for u in restricted}}
    )
    # A multiplier keeps its usual name, even if the user has declared that for it.
    spare = set(_MULTIPLIERS) - {s.name for s in objective.symbols} if objective.constraints else ()
    scope = replace(scope, symbols={k: s for k, s in scope.symbols.items() if k not in spare})
    multipliers = []
    for left, _ in objective.constraints:
        scope, nu = scope.fresh(_MULTIPLIERS, nt.shape(left))
        multipliers.append(nu)
    objective = replace(objective, scope=scope)
    name = loss_name(objective)
    L = nt.alias(objective.loss, name, name)
    quadratic = nt.degree(objective.loss, scope.unknowns) <= 2
    algebra = Algebra(scope, open_norms=quadratic)
    usable = _points_where_defined(objective)
    steps = [Step(_opening_words(objective), (Statement(L, objective.loss),))]
    steps += expansion_steps(L, algebra) if quadratic else []
    more, gradients = (term_by_term if quadratic else by_chain_rule)(L, algebra)
    Evidence(objective, usable).require(steps + more)
    return Survey(
        objective, algebra, L, tuple(multipliers), usable, steps + more, gradients, restricted
    )


def _points_where_defined(objective: Objective) -> list[Point]:
    usable, culprit = [], objective.loss
    for at in points(objective.scope, objective.expressions):
        if sum(rows * columns for rows, columns in map(at.shape, objective.unknowns)) > MAX_ENTRIES:
            raise InputError(f"the unknowns have more than {MAX_ENTRIES} entries, the limit")
        try:
            for e in objective.expressions:
                evaluate(e, at)
            usable.append(at)
        except Undefined as error:
            culprit = error.part
    if not usable:
        what = "singular" if nt.is_matrix(culprit) else "zero or negative"
        raise InputError(
            f"the loss has no value: {math(culprit).text} is {what} at every size tried"
        )
    return usable


def _opening_words(objective: Objective) -> Prose:
    def shaped(symbol: Expr) -> Prose:
        rows, columns = map(math, symbol.shape)
        if symbol.cols == 1:
            return (math(symbol), " has ", rows, " entries")
        return (math(symbol), " is ", rows, " × ", columns)

    matrices = joined(map(shaped, filter(nt.is_matrix, objective.symbols)), ", ")
    unknowns = joined(map(math, objective.unknowns), " and ")
    return (
        "The loss, to be minimized over ",
        *unknowns,
        ". " + "Here " * bool(matrices),
        *matrices,
        "." * bool(matrices),
    )
