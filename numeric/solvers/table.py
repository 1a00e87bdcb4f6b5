"""Every solver in one table. A new one is offered and tested by being here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from derive.errors import InputError, unknown_name

from .. import limits
from ..exact.rational import Array
from . import direct, iterative
from .arithmetic import Arithmetic, Breakdown
from .system import System


class Theory(Enum):
    """Which estimate of the error applies."""

    SQUARED = auto()  # uκ², with scaled columns
    STABLE = auto()  # u(κ + κ²ρ), with scaled columns
    STABLE_UNSCALED = auto()  # the same with the raw κ
    CUT_OFF = auto()  # the same, unless a singular value falls below the cutoff
    REFINED = auto()  # u, while κu < 1
    NONE = auto()


@dataclass(frozen=True)
class Solver:
    """`cost` is (p, q) in the estimate p·nk² + q·k³ of its operations, if it has a fixed number."""

    name: str
    method: str
    function: Callable[[System], Array]
    theory: Theory = Theory.NONE
    cost: tuple[float, float] | None = None
    lapack: bool = True

    def operations(self, n: int, k: int) -> int | None:
        return round(self.cost[0] * n * k**2 + self.cost[1] * k**3) if self.cost else None

    def __call__(self, s: System) -> Array:
        try:
            with np.errstate(all="ignore"):
                w = self.function(s)
        except ZeroDivisionError:
            raise Breakdown("it divides by zero") from None
        except np.linalg.LinAlgError:
            raise Breakdown("the SVD does not converge") from None
        if not s.a.is_finite(w):
            raise Breakdown(f"a number overflows {s.a.name}")
        return w


_TABLE = [
    Solver("formula", "the derived formula, as written", direct.formula, Theory.SQUARED, (3, 2)),
    Solver("lu", "LU of XᵀX", direct.lu, Theory.SQUARED, (1, 2 / 3)),
    Solver("cholesky", "Cholesky of XᵀX", direct.cholesky, Theory.SQUARED, (1, 1 / 3)),
    Solver("qr", "Householder QR of X", direct.qr, Theory.STABLE, (2, -2 / 3)),
    Solver("svd", "SVD of X, with no cutoff", direct.svd, Theory.STABLE_UNSCALED, (6, 20)),
    Solver("lstsq", "SVD with NumPy's cutoff", direct.lstsq, Theory.CUT_OFF, (2, 2)),
    Solver("householder", "Householder QR from the textbook", direct.householder, Theory.STABLE,
           (2, -2 / 3), lapack=False),
    Solver("cgs", "classical Gram–Schmidt", direct.cgs, Theory.SQUARED, (2, 0), lapack=False),
    Solver("mgs", "modified Gram–Schmidt", direct.mgs, Theory.STABLE, (2, 0), lapack=False),
    Solver("refined", "QR, refined with exact residuals", iterative.refined, Theory.REFINED),
    Solver("descent", "gradient descent, from the derived update", iterative.descent, lapack=False),
    Solver("coordinate", "coordinate descent for Lasso", iterative.coordinate, lapack=False),
]  # fmt: skip
SOLVERS = {solver.name: solver for solver in _TABLE}
DEFAULT = ("formula", "cholesky", "qr", "svd", "lstsq")


def chosen(names: Iterable[str], lasso: bool = False) -> list[Solver]:
    names = [str(name).strip().lower() for name in names] or (["coordinate"] if lasso else DEFAULT)
    for name in names:
        if name not in SOLVERS:
            raise unknown_name("solver", name, SOLVERS)
        if lasso != (name == "coordinate"):
            raise InputError("Lasso with λ > 0 takes the solver coordinate, and nothing else does")
    return [SOLVERS[name] for name in dict.fromkeys(names)]


def check_cost(n: int, k: int, a: Arithmetic) -> None:
    if not a.lapack and (cost := max(n, k) * k**2) > limits.SIMULATED_OPERATIONS:
        raise InputError(
            f"{a.name} runs one number at a time; n·k² is {cost:,} here, and the limit is "
            f"{limits.SIMULATED_OPERATIONS:,}"
        )
