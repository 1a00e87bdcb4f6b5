"""Solvers that take a fixed number of steps. Each raises Breakdown if it cannot go on.

Below, u is the unit round-off and ρ = ‖y − Xw‖ / (‖X‖‖w‖). The normal equations have a relative
error of about uκ², and a backward stable solver one of about u(κ + κ²ρ).
"""

from collections.abc import Callable

import numpy as np
import scipy.linalg

from ..exact.rational import Array
from . import derived, factorizations, textbook
from .arithmetic import FLOAT64, Arithmetic
from .system import System


def formula(s: System) -> Array:
    """The derived formula as it is written, from left to right, with an explicit inverse."""
    return derived.minimizer(derived.loss_of(s.stored), s.a)(s.symbols)[:, 0]


def lu(s: System) -> Array:
    return factorizations.lu_solve(*s.normal_equations(), s.a)


def cholesky(s: System) -> Array:
    A, b = s.normal_equations()
    return factorizations.solve_with_factor(factorizations.cholesky(A, s.a), b, s.a)


def by_qr(
    factor: Callable[[Array, Array, Arithmetic], tuple[Array, Array]],
) -> Callable[[System], Array]:
    """X = QR turns the problem into Rw = Qᵀy, and XᵀX is never formed."""
    return lambda s: factorizations.triangular_solve(*factor(*s.tall(), s.a), s.a)


qr = by_qr(factorizations.qr)
householder = by_qr(textbook.householder)
cgs = by_qr(lambda X, y, a: textbook.gram_schmidt(X, y, a, modified=False))
mgs = by_qr(lambda X, y, a: textbook.gram_schmidt(X, y, a, modified=True))


def svd(s: System, cutoff: float = 0) -> Array:
    """w = V diag(1/σ) Uᵀy, over the singular values above `cutoff` times the largest."""
    X, y = s.augmented()
    U, sigma, Vt = factorizations.svd(X, s.a)
    kept = sigma / (sigma.max() or 1) > cutoff
    return Vt[kept].T @ ((U[:, kept].T @ y) / sigma[kept]) if kept.any() else s.a.zeros(X.shape[1])


def lstsq(s: System) -> Array:
    """NumPy's default, which drops singular values below eps·max(n, k) times the largest."""
    X, y = s.augmented()
    if s.a == FLOAT64:
        return np.linalg.lstsq(X, y)[0]
    cutoff = s.a.number(2 * s.a.u * max(X.shape))
    return scipy.linalg.lstsq(X, y, cond=cutoff)[0] if s.a.lapack else svd(s, cutoff)
