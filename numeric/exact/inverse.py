"""The inverse of a positive definite matrix to a few digits, for κ and for standard errors."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from .balls import ball_solutions, suits_balls
from .factored import Factored
from .integers import bit_length
from .rational import Exact, exact, identity, ones
from .whitening import whitened

_BITS = 56


def estimated_inverse(A: Exact) -> Exact:
    """A⁻¹, with entry (i, j) right to about 13 digits of √(A⁻¹ᵢᵢ A⁻¹ⱼⱼ), whatever κ is."""
    if isinstance(A, Factored) and (S := _for_woodbury(A)) is not None:
        E, ZE, _ = A.woodbury
        return (ZE.T @ (S * -1)).plus_diagonal(E)
    for inverse, radii in ball_solutions(A, identity(len(A)), _BITS) if suits_balls(A) else ():
        diagonal = inverse.numerators.diagonal()
        if ((radii.numerators << _BITS) ** 2 <= np.outer(diagonal, diagonal)).all():
            return inverse
    return _by_whitening(A)


def inverse_diagonal(A: Factored) -> Exact:
    """That of `estimated_inverse`, without its other k² entries."""
    if (S := _for_woodbury(A)) is None:
        return estimated_inverse(A).diagonal()
    E, ZE, _ = A.woodbury
    return E - ones(len(S)) @ (ZE * S)


def _for_woodbury(A: Factored) -> Exact | None:
    """The S = (I + ZEZᵀ)⁻¹ZE in (ZᵀZ + D)⁻¹ = E − (ZE)ᵀS, where E = D⁻¹. It has Z's few rows.

    The difference cancels, so the radii must be small beside 1/Aⱼⱼ, which is at most A⁻¹ⱼⱼ.
    """
    _, ZE, C = A.woodbury
    lengths = A.diagonal()
    for S, radii in ball_solutions(C, ZE, 2 * _BITS) if suits_balls(C) else ():
        # Entry (i, j) is off by at most aᵢbⱼ.
        a, b = ones(len(C)) @ abs(ZE), radii.max(0)
        if ((a * a * lengths).max(0) * (b * b * lengths).max(0)).value() <= 4.0**-_BITS:
            return S.reduced()
    return None


def _by_whitening(A: Exact) -> Exact:
    """With PᵀAP = RᵀR well conditioned, A⁻¹ = WWᵀ for W = PR⁻¹.

    Only the product with P can cancel, and it is exact.
    """
    white = whitened(A, floor=0.01)
    root = solve_triangular(cholesky(white.F), np.eye(len(A)))
    W = white.times_P(np.rint(np.ldexp(root, _BITS)).astype(np.int64).astype(object))
    sizes = np.array([bit_length(row) for row in W], object)
    rows = (W / (1 << sizes)[:, None]).astype(float)
    C = exact(rows @ rows.T)
    return Exact(
        (C.numerators << np.add.outer(sizes, sizes)) * A.denominator,
        C.denominator << (white.bits + 2 * _BITS),
    )
