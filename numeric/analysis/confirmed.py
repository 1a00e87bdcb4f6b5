"""The derived formula in mpmath, at a precision raised until the exact answer confirms it."""

import math
from dataclasses import dataclass

import numpy as np

from ..exact.rational import Exact, exact, from_fractions
from ..exact.rounding import bits_for
from ..problem import Problem
from ..solvers import derived
from ..solvers.arithmetic import Breakdown, with_bits
from .digits import coefficient_digits

MOST_COLUMNS = 50
_MOST_DIGITS = 4000


@dataclass(frozen=True)
class Confirmed:
    """The formula's answer, and the working digits with which it reached those asked for."""

    w: Exact
    precision: int


def why_not(problem: Problem) -> str | None:
    if problem.lasso:
        return "Lasso has no formula"
    if not problem.solution.unique:
        return "the formula needs independent columns"
    return f"mpmath is slow above {MOST_COLUMNS} columns" if problem.k > MOST_COLUMNS else None


def confirmed(problem: Problem) -> Confirmed | None:
    precision = problem.digits + 2
    while not why_not(problem) and precision <= _MOST_DIGITS:
        try:
            w = _in_mpmath(problem, precision)
        except Breakdown:
            precision *= 2
            continue
        digits = min(coefficient_digits(w, problem.solution.w, problem.digits))
        if digits >= problem.digits:
            return Confirmed(w, precision)
        # Each working digit buys one right digit, once there are any.
        precision += math.ceil(problem.digits - digits) + 1 if digits >= 1 else precision
    return None


def _in_mpmath(problem: Problem, precision: int) -> Exact:
    a = with_bits(bits_for(precision))
    values = {
        "XtX": a.array(problem.XtX),
        "Xty": a.array(problem.Xty[:, None]),
        "lam": a.array(from_fractions([problem.lam], (1, 1))),
        "D": a.array(np.diag(problem.penalized)),
        "n": problem.n,
        "k": problem.k,
    }
    formula = derived.minimizer(derived.loss_of(problem), a, from_gram=True)
    return exact(a.value(formula(values)[:, 0]))
