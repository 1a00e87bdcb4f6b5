"""How far the exact answer moves when the data move. No arithmetic cures this error."""

import statistics
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..exact.linear import solve
from ..exact.rational import identity
from ..exact.rounding import root
from ..exact.whitening import estimated_inverse
from ..problem import Problem
from .digits import digits

EXACT_UP_TO = 24  # columns
_FEW_CELLS = 20_000


def standard_errors(problem: Problem) -> list[Any] | None:
    """s·√(XᵀX)⁻¹ⱼⱼ with s² = ‖y − Xw‖²/(n − k), for a unique fit without a penalty.

    Only the square root rounds. Above EXACT_UP_TO columns they have about 12 digits.
    """
    n, k = problem.n, problem.k
    if problem.lam or n <= k or not problem.solution.unique:
        return None
    G = problem.XtX
    inverse = solve(G, identity(k)) if k <= EXACT_UP_TO else estimated_inverse(G)
    variance = problem.squared_residual(problem.solution.w) / (n - k)
    return [root(variance * c) for c in inverse.diagonal().fractions()]


def digits_of_errors(problem: Problem) -> int:
    return 30 if problem.k <= EXACT_UP_TO else 12


def surviving_digits(data: Dataset, stored: Problem) -> float:
    """The digits of the exact answer that survive when each measured value moves by half a unit
    of its last written place, up or down at random. An estimate: the median of a few trials."""
    fits = data.degree == 1 and all(writing.most_digits <= 17 for writing in data.writings)
    if fits and stored.solution.rank == data.problem.solution.rank:
        data = replace(data, measured=stored)  # Floats are as sensitive then, and far quicker.
    problem, rng = data.problem, np.random.default_rng(0)
    trials = 5 if problem.n * problem.k <= _FEW_CELLS and problem.k <= EXACT_UP_TO else 1
    return statistics.median(digits(data.moved(rng).solution.w, problem) for _ in range(trials))
