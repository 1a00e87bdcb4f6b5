"""Elimination in Arb's ball arithmetic, where each number carries a bound on its own error."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from flint import arb, arb_mat

from derive.rationals import working_bits

from . import cost, integers
from .rational import Exact

FEW_UNKNOWNS, _SEVERAL = 48, 250
_LONG = 600  # bits
_MORE_BITS = (100, 600, 2400, 10_000)  # Elimination loses those of κ, and more.


def suits_balls(A: Exact) -> bool:
    """Balls round long numbers off, where whitening has to keep them whole."""
    is_long = integers.bit_length(A.numerators.diagonal()) > _LONG
    return len(A) <= (_SEVERAL if is_long else FEW_UNKNOWNS)


def ball_solutions(A: Exact, B: Exact, bits: int) -> Iterator[tuple[Exact, Exact]]:
    """A⁻¹B for a symmetric A, and a bound on each entry's error, at ever more than these bits.

    A precision that cannot tell a pivot from zero gives nothing.
    """
    M, C = (
        arb_mat(A.symmetric_in_flint),
        arb_mat(integers.to_flint(B.numerators.reshape(len(A), -1))),
    )
    for precision in (64 * math.ceil((bits + more) / 64) for more in _MORE_BITS):  # whole words
        _check_cost(len(A), C.ncols(), precision)
        with working_bits(precision):
            balls = M.solve(C, nonstop=True, algorithm="lu").entries()
        if all(map(arb.is_finite, balls)):
            both = _exact([*map(arb.mid, balls), *map(arb.rad, balls)], (2, *B.shape))
            both *= Fraction(A.denominator, B.denominator)
            yield both[0], both[1]


def _exact(points: list[arb], shape: tuple[int, ...]) -> Exact:
    pairs = [(int(mantissa), int(exponent)) for mantissa, exponent in map(arb.man_exp, points)]
    lowest = min(0, *(exponent for _, exponent in pairs))
    numerators = [mantissa << (exponent - lowest) for mantissa, exponent in pairs]
    return Exact(np.array(numerators, object).reshape(shape), 1 << -lowest)


def _check_cost(k: int, columns: int, precision: int) -> None:
    def seconds(bits: int) -> float:
        return k**2 * (k / 3 + columns) * 2e-8 * (bits / 64) ** 1.2

    cost.check_cost("certifying the solution", seconds, precision, cost.GRAM_BITS, k * k)
