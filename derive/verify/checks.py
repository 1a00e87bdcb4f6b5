"""Does a statement hold where it claims to?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from flint import fmpq
from sympy import Expr

from ..errors import CheckFailed
from ..language import notation as nt
from ..language.objective import Objective
from ..language.printing import math
from ..steps import Holds, Statement, Step
from .evaluate import Undefined, entries, evaluate, is_approximate, lowest_sign, nudged, same
from .points import Point, identity, spread


def counterexample(a: Expr, b: Expr, points: Iterable[Point]) -> Point | None:
    """The first point at which `a` and `b` differ, or at which one of them has no value."""
    approximate = is_approximate(a, b)
    for at in points:
        try:
            if not same(evaluate(a, at), evaluate(b, at), approximate):
                return at
        except Undefined:
            return at
    return None


@dataclass(frozen=True)
class Evidence:
    """The points on which a derivation is checked, and the checks themselves."""

    objective: Objective
    anywhere: Sequence[Point]
    stationary: Sequence[Point] = ()

    def require(self, steps: Iterable[Step]) -> None:
        for step in steps:
            for statement in step._statements:
                if not self.supports(statement):
                    left, right = math(statement.left).text, math(statement.right).text
                    claim = f"{left} {statement.relation} {right}"
                    raise CheckFailed(f"this step failed its check, so nothing is shown: {claim}")

    def supports(self, statement: Statement) -> bool:
        left, right = statement.left, statement.right
        match statement.holds:
            case Holds.EVERYWHERE:
                return counterexample(left, right, spread(list(self.anywhere), 4)) is None
            case Holds.AT_STATIONARY_POINT:
                return bool(self.stationary) and not counterexample(left, right, self.stationary)
            case Holds.IF_DESCENT_CONVERGES:
                return all(
                    self._is_step_limit(right, at) for at in spread(list(self.stationary), 3)
                )
        return all(self._holds_along_coordinate(statement, at) for at in self.anywhere)

    def _holds_along_coordinate(self, statement: Statement, at: Point) -> bool:
        (w,) = self.objective.unknowns
        j = at.seed % at.shape(w)[0]  # where the unit vector of this point has its 1
        zeroed = nudged(at, w, j, -entries(at[w])[j])
        best = self._line_minimum(zeroed, j)
        if statement.holds is Holds.AS_COORDINATE_MINIMUM:
            return same(evaluate(statement.right, at), best, is_approximate(statement.right))
        if statement.holds is Holds.IF_OPTIMAL_AT_ZERO:
            claimed = evaluate(statement.left, zeroed) <= evaluate(statement.right, zeroed)
            return claimed == (best == 0)
        optimal = [nudged(zeroed, w, j, best)] if best else []
        return counterexample(statement.left, statement.right, optimal) is None

    def _line_minimum(self, zeroed: Point, j: int) -> fmpq:
        """The best value of entry j. The loss is a parabola on each side of 0."""

        def f(t: fmpq) -> fmpq:
            return evaluate(self.objective.loss, nudged(zeroed, self.objective.unknowns[0], j, t))

        def vertex(side: int) -> fmpq:
            f0, f1, f2 = (f(fmpq(side * t)) for t in range(3))
            bend = f2 - 2 * f1 + f0
            return side * (1 - (f2 - f0) / (2 * bend)) if bend else fmpq(0)

        return min([fmpq(0), vertex(1), vertex(-1)], key=f)

    def _is_step_limit(self, limit: Expr, at: Point) -> bool:
        """Just below the limit every error shrinks, and just above it one grows."""
        H = evaluate(nt.Hessian(self.objective.loss, self.objective.unknowns[0]), at)
        I = identity(H.nrows())

        def contracts(eta: fmpq) -> bool:
            return lowest_sign(I - (I - eta * H) ** 2) > 0

        eta, margin = evaluate(limit, at), fmpq(1, 10**9)
        return contracts(eta * (1 - margin)) and not contracts(eta * (1 + margin))
