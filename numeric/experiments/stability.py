"""Whether a solver is stable, as far as a grid of hard problems can tell.

A solver is backward stable if its answer is exact for data that differ from the given ones by a
small multiple of u. Its error is then at most about u(κ + κ²ρ) (Wedin). A solver whose error is
that small, whatever its backward error, is forward stable.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.optimize

from derive.progress import track

from ..data.gallery import graded, with_target
from ..design import Design
from ..exact.rational import Array
from ..solvers.arithmetic import Arithmetic, decimal_digits
from ..solvers.table import Solver, Theory
from .points import Setting
from .trials import Run, run, trial_of

BACKWARD, FORWARD, UNSTABLE = "backward-stable", "forward-stable", "unstable"
_SEEDS = 2


def sheared(n: int, k: int, kappa: float, residual: float = 0, seed: int = 0) -> Design:
    """As `graded`, but X = QR where R has one number on its diagonal and one negative above it.

    No diagonal entry of R betrays κ. In a random X they do, and that flatters some solvers.
    """

    def triangle(t: float) -> Array:
        return np.eye(k) - t * np.triu(np.ones((k, k)), 1)

    def log_excess(t: float) -> float:
        inverse = scipy.linalg.solve_triangular(triangle(t), np.eye(k))  # Nothing cancels in it.
        return math.log(np.linalg.norm(triangle(t), 2) * np.linalg.norm(inverse, 2) / kappa)

    # κ exceeds tᵏ, which bounds the search.
    t = scipy.optimize.brentq(log_excess, 0, 2 * kappa ** (1 / k)) if min(k, kappa) > 1 else 0
    rng, R = np.random.RandomState(seed), triangle(t)
    U = np.linalg.qr(rng.standard_normal((n, k + 1)))[0]
    return with_target(U[:, :k] @ R / np.linalg.norm(R, 2), U[:, k], residual, rng)


MATRICES = {"graded": graded, "sheared": sheared}


def problem(s: Setting, matrix: str, seed: int) -> Design:
    return MATRICES[matrix](s.n, s.k, s.nominal_condition, s.residual, seed)


@dataclass(frozen=True)
class Case:
    """One problem of the grid. Both excesses are infinite after a failure.

    `backward_excess` is the backward error over u, and `forward_excess` the error over u(κ + κ²ρ).
    """

    setting: Setting
    matrix: str
    seed: int
    run: Run
    backward_excess: float
    forward_excess: float


@dataclass(frozen=True)
class Evidence:
    """`allowance` is the "small multiple": an excess up to it counts as round-off."""

    cases: list[Case]
    allowance: float

    @property
    def worst_backward(self) -> Case:
        return max(self.cases, key=lambda case: case.backward_excess)

    @property
    def worst_forward(self) -> Case:
        return max(self.cases, key=lambda case: case.forward_excess)

    @property
    def verdict(self) -> str:
        if self.worst_backward.backward_excess <= self.allowance:
            return BACKWARD
        return FORWARD if self.worst_forward.forward_excess <= self.allowance else UNSTABLE

    @property
    def worst(self) -> Case:
        """The problem that tells most against a better verdict."""
        return self.worst_forward if self.verdict == UNSTABLE else self.worst_backward


def grid(n: int, k: int, a: Arithmetic) -> list[Setting]:
    """κ stops short of 1/u, and of the usual cutoffs, where a solver may call X singular."""
    digits = decimal_digits(a)
    kappas = np.logspace(0, min(math.floor(digits) - 1, 12), 7)
    rhos = [0, *np.logspace(-round(0.75 * digits), 0, 4)]
    pairs = itertools.product(kappas, rhos)
    return [Setting(n, k, float(f"{kappa:.1g}"), float(f"{rho:.1g}")) for kappa, rho in pairs]


def gathered(solver: Solver, a: Arithmetic, n: int, k: int, seed: int) -> Evidence:
    jobs = list(itertools.product(grid(n, k, a), MATRICES, range(seed, seed + _SEEDS)))
    cases = [_case(solver, a, *job) for job in track(jobs, len(jobs), "Testing the solver")]
    # Rounding errors add up like a random walk, so their sum grows with the root of their number.
    return Evidence(cases, allowance=round(10 * math.sqrt(n)))


def _case(solver: Solver, a: Arithmetic, s: Setting, matrix: str, seed: int) -> Case:
    trial = trial_of(problem(s, matrix, seed), a)
    found = run(solver, trial)
    if found.error is None or found.backward_error is None:
        return Case(s, matrix, seed, found, math.inf, math.inf)
    stable_error = trial.predicted(Theory.STABLE) or math.inf
    backward_excess = found.backward_error / float(a.u)
    return Case(s, matrix, seed, found, backward_excess, found.error / stable_error)
