"""Sets of points on which two sides are compared, and the search for where equations hold."""

from collections.abc import Iterable, Sequence

from flint import fmpq, fmpq_mat
from sympy import Expr

from ..language import notation as nt
from ..rationals import Value, entries
from ..verify.evaluate import Undefined, evaluate, is_approximate, placed, same
from ..verify.points import Point

_MOST_REMEMBERED = 20_000
_NEWTON_STEPS = 16
_GRID = 2**1100  # Newton's iterates are rounded to this, far below the checker's tolerance.
_SOLVED = fmpq(1, 2**800)


def value_at(e: Expr, at: Point) -> Value | None:
    """None where `e` has no value."""
    try:
        return evaluate(e, at)
    except Undefined:
        return None


class Places:
    """Some points, with the values that were computed there: scripts repeat their sides."""

    def __init__(self, points: Iterable[Point]) -> None:
        self.points = list(points)
        self._values: dict[tuple[Expr, int], Value | None] = {}

    def __bool__(self) -> bool:
        return bool(self.points)

    def value(self, e: Expr, place: int = 0) -> Value | None:
        if (e, place) not in self._values:
            if len(self._values) > _MOST_REMEMBERED:
                self._values.clear()
            self._values[e, place] = value_at(e, self.points[place])
        return self._values[e, place]

    def agree(self, a: Expr, b: Expr) -> bool:
        """Are they equal at every point where both have a value, and is there such a point?"""
        return nt.shape(a) == nt.shape(b) and bool(self) and self.difference(a, b) is None

    def difference(self, a: Expr, b: Expr) -> Point | None:
        """A point where they differ. If they never both have a value, any point."""
        was_compared = False
        for place, at in enumerate(self.points):
            left, right = self.value(a, place), self.value(b, place)
            if left is not None and right is not None:
                if left != right and not same(left, right, is_approximate(a, b) or at.tame):
                    return at
                was_compared = True
        return None if was_compared else next(iter(self.points), None)

    def vanishes(self, e: Expr) -> bool:
        return self.agree(nt.zeros(nt.shape(e)), e)

    def always_defined(self, e: Expr) -> bool:
        return all(self.value(e, place) is not None for place in range(len(self.points)))


def solved(equations: Sequence[Expr], unknowns: Sequence[Expr], start: Point) -> Point | None:
    """`start` with the unknowns moved to where all `equations` are zero, or None if that fails.

    This is Newton's method with differences for derivatives. Its first step is exact on linear
    equations, whose solution is then exact too. Any other solution leaves less than 2⁻⁸⁰⁰.
    """

    def residual(z: Sequence[fmpq]) -> list[fmpq]:
        at = placed(start, unknowns, z)
        values = [value_at(equation, at) for equation in equations]
        if any(value is None for value in values):
            raise ZeroDivisionError
        return [x for value in values for x in entries(value)]

    def newton_step(z: list[fmpq], h: fmpq) -> list[fmpq]:
        r = residual(z)
        shifted = (residual([*z[:j], z[j] + h, *z[j + 1 :]]) for j in range(len(z)))
        Jt = fmpq_mat([[(b - a) / h for a, b in zip(r, column, strict=True)] for column in shifted])
        step = (Jt * Jt.transpose()).solve(Jt * fmpq_mat(len(r), 1, r))  # J may be tall.
        return [x - dx for x, dx in zip(z, step.entries(), strict=True)]

    origin = [fmpq(0)] * start.count(unknowns)
    try:
        if not any(residual(z := newton_step(origin, fmpq(1)))):
            return placed(start, unknowns, z)
        z = origin
        for _ in range(_NEWTON_STEPS if start.tame else 0):
            z = [fmpq((x * _GRID).floor(), _GRID) for x in newton_step(z, fmpq(1, 2**400))]
            if max(map(abs, z)) > 100:
                break  # It is running off towards a minimum at infinity.
            if max(map(abs, residual(z))) < _SOLVED:
                return placed(start, unknowns, z)
    except ZeroDivisionError:
        pass
    return None
