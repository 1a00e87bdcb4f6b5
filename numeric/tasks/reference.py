"""The certified answer."""

from dataclasses import dataclass
from typing import Any

from ..data.arrays import from_arrays
from ..exact.rounding import bits_for, rounded, short
from ..problem import Problem

_GUARD_BITS = 10


@dataclass(frozen=True, repr=False)
class Reference:
    """`coefficients` are mpmath numbers with a relative error below 10^−`digits`, and a zero is
    exact. `rank` is the exact rank of the design.

    mpmath prints and computes at its own precision, 15 digits unless you raise it.

    >>> import mpmath, numeric
    >>> mpmath.nstr(numeric.reference([[3]], [1]).coefficients[0], 30)
    '0.333333333333333333333333333333'
    """

    coefficients: list[Any]
    rank: int
    digits: int

    def __repr__(self) -> str:
        shown = [short(w, self.digits) for w in self.coefficients[:20]]
        more = ", …" * (len(self.coefficients) > 20)
        return f"Reference(coefficients=[{', '.join(shown)}{more}], rank={self.rank})"


def reference(X: Any, y: Any, lam: Any = 0, intercept: bool = False, digits: int = 50) -> Reference:
    """The minimizer of ‖Xw − y‖²/n + lam·‖w‖², certified by exact arithmetic.

    A float counts as its exact binary value, and text as its exact decimal one. The intercept
    comes first and is not penalized. Of several minimizers this is the one of least norm.

    >>> import numeric
    >>> numeric.reference([1, 2, 3], ["0.1", "0.2", "0.4"], intercept=True, digits=20)
    Reference(coefficients=[-0.066666666666666666667, 0.15], rank=2)
    """
    problem = from_arrays(X, y, lam, intercept, digits)
    return Reference(numbers_of(problem), problem.solution.rank, problem.digits)


def numbers_of(problem: Problem) -> list[Any]:
    return rounded(problem.solution.w, bits_for(problem.digits) + _GUARD_BITS)
