"""The true minimizer of ‖Xw − y‖²/n + λ‖w‖², from exact Gram matrices."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from derive.progress import progress

from .enclosures import enclosures, is_certified
from .factored import Factored
from .gram import row_gram
from .linear import completed, null_space
from .rational import (
    Exact,
    Matrix,
    Sparse,
    dense,
    exact,
    identity,
    is_sparse,
    joined,
    ones,
)

_BLOCK_CELLS = 200_000


@dataclass(frozen=True)
class Solution:
    """Each entry of `w` has the digits that were asked for, and a zero is exact."""

    w: Exact
    rank: int
    unique: bool


def weights(A: Exact, b: Exact, digits: int = 30) -> Exact:
    """A⁻¹b for a positive definite A. Each entry has this many certified digits, or is exactly 0.

    It is exact for a small A and for a simple answer; `linear.solve` always is.
    """
    # An unknown that stands alone in an equation "a·w = 0" is zero. No approximation shows that.
    equations = zip(A.numerators, b.numerators, strict=True)
    zeros = [j for j, (row, x) in enumerate(equations) if not x and np.count_nonzero(row) == 1]
    found = enclosures(A, b, digits)
    if zeros:
        others = exact(~np.isin(range(len(b)), zeros))
        found = ((w * others, radii * others) for w, radii in found)
    return next(w for w, radii in found if is_certified(w, radii, digits))


def inverse_form(A: Exact, g: Exact) -> Fraction:
    """An estimate of gᵀA⁻¹g, for a positive definite A.

    For A = ZᵀZ + D with a positive diagonal D, it is the least of ‖α‖² + ‖g − Zᵀα‖² in the
    metric of E = D⁻¹. That is reached where (I + ZEZᵀ)α = ZEg, a system with Z's few rows.
    """
    if not isinstance(A, Factored):
        return (g @ weights(A, g, digits=5)).value()
    E, ZE, C = A.woodbury
    # An error δ in α adds δᵀCδ, which is at most trace(C)·‖δ‖².
    trace_bits = math.ceil(sum(C.diagonal().fractions())).bit_length()
    alpha = weights(C, ZE @ g, digits=5 + trace_bits // 6)
    rest = g - alpha @ A.Z
    return (alpha @ alpha + rest @ (E * rest)).value()


def by_dual_form(F: Matrix, y: Exact, lam: Fraction, intercept: bool, digits: int) -> Solution:
    """For more columns than rows: w = Xᵀα, where α solves a system of n equations.

    X is the features F, after a column of ones if there is an intercept. The minimizer of least
    norm lies in the span of X's rows, and there the normal equations are (XXᵀ + nλI)α = y.
    With λ > 0 the intercept is free: F and y are centered, and it is ȳ − mean(Fw).
    """
    n = F.shape[0]
    K = row_gram(F)
    XXt = K + ones(n, n) if intercept else K
    N = null_space(XXt)
    if not lam:  # What the completion adds to α lies in the null space of Xᵀ.
        A, b = completed(XXt, N), y
    elif intercept:
        A, b = _centered(_centered(K).T) + identity(n) * (n * lam), _centered(y)
    else:
        A, b = K + identity(n) * (n * lam), y
    for alpha, radius in enclosures(A, b, digits):
        w, radii = _combined_rows(F, alpha, radius)
        if intercept:  # It is offset + slope·α.
            offset, slope = (_mean(y), _mean(K) * -1) if lam else (_mean(y) * 0, ones(1, n))
            w, radii = joined([offset + slope @ alpha, w]), joined([abs(slope) @ radius, radii])
        if is_certified(w, radii, digits):
            break
    return Solution(w, n - N.shape[1], unique=bool(lam))


def _mean(A: Exact) -> Exact:
    """Of the rows."""
    return Exact(A.numerators.sum(axis=0, keepdims=True), A.denominator * len(A))


def _centered(A: Exact) -> Exact:
    return A - _mean(A)


def _combined_rows(F: Matrix, alpha: Exact, radius: Exact) -> tuple[Exact, Exact]:
    """Fᵀα, a block of columns at a time. Entry j is off by at most maxᵢ|Fᵢⱼ|·Σ radius."""
    F, of_block = (F.tocsc(), _sparse_block) if is_sparse(F) else (F, _dense_block)
    per_column = F.nnz // F.shape[1] + 1 if is_sparse(F) else len(alpha)
    step = max(_BLOCK_CELLS // per_column, 1)
    starts = range(0, F.shape[1], step)
    with progress("Weights from the dual form", len(starts)) as counted:
        blocks = [of_block(F[:, start : start + step], alpha) for start in counted(starts)]
    values, largest = map(joined, zip(*blocks, strict=True))
    return values, largest * (ones(len(alpha)) @ radius).value()


def _dense_block(F: Matrix, alpha: Exact) -> tuple[Exact, Exact]:
    """Fᵀα, and the largest size in each column."""
    if isinstance(F, Exact):
        return alpha @ F, abs(F).max(0)
    F = dense(F)
    return alpha @ exact(F), abs(exact([F.max(0), F.min(0)])).max(0)


def _sparse_block(F: Sparse, alpha: Exact) -> tuple[Exact, Exact]:
    """The same from the stored entries alone."""
    F = F.copy()
    F.sum_duplicates()
    entries, columns = exact(F.data), np.repeat(np.arange(F.shape[1]), np.diff(F.indptr))
    terms, sums, largest = entries * alpha[F.indices], *np.zeros((2, F.shape[1]), object)
    np.add.at(sums, columns, terms.numerators)
    np.maximum.at(largest, columns, abs(entries.numerators))
    return Exact(sums, terms.denominator), Exact(largest, entries.denominator)
