"""The factorizations as a textbook has them, for any arithmetic.

An array always stands to the left of a scalar, since mpmath is slow to hand over to NumPy.
"""

import itertools

import numpy as np

from ..exact.rational import Array
from .arithmetic import Arithmetic, Breakdown

_MOST_SWEEPS = 60


def norm(x: Array, a: Arithmetic) -> Array:
    """‖x‖₂. Scaling first keeps the squares in range."""
    scale = abs(x).max()
    return scale * a.sqrt((x / scale) @ (x / scale)) if scale else scale


def back_substitute(R: Array, b: Array) -> Array:
    """Solve Rw = b for an upper triangular R, in k² operations for each column of b."""
    w = b.copy()
    for i in reversed(range(len(R))):
        if not R[i, i]:
            raise Breakdown("a pivot is zero")
        w[i] = w[i] / R[i, i]
        w[:i] -= np.multiply.outer(R[:i, i], w[i : i + 1])[:, 0]
    return w


def forward_substitute(L: Array, b: Array) -> Array:
    return back_substitute(L[::-1, ::-1], b[::-1])[::-1]


def lu_solve(A: Array, B: Array) -> Array:
    """Solve AW = B by Gaussian elimination with partial pivoting: 2k³/3 operations on A."""
    k, M = len(A), np.column_stack([A, B])
    for j in range(k):
        pivot = j + int(np.argmax(abs(M[j:, j])))
        M[[j, pivot]] = M[[pivot, j]]
        if not M[j, j]:
            raise Breakdown("a pivot is zero")
        M[j + 1 :, j + 1 :] -= np.outer(M[j + 1 :, j] / M[j, j], M[j, j + 1 :])
    return back_substitute(M[:, :k], M[:, k:].reshape(B.shape))


def cholesky(A: Array, a: Arithmetic) -> Array:
    """The upper triangular R with RᵀR = A, in k³/3 operations."""
    R = A.copy()
    for j in range(len(A)):
        if j:
            R[j, j:] -= R[:j, j] @ R[:j, j:]
        if not R[j, j] > 0:
            raise Breakdown("a pivot is not positive")
        R[j, j] = a.sqrt(R[j, j])
        R[j, j + 1 :] = R[j, j + 1 :] / R[j, j]
    return np.triu(R)


def householder(X: Array, y: Array, a: Arithmetic) -> tuple[Array, Array]:
    """R and Qᵀy for X = QR, by reflections, in 2nk² operations. Backward stable."""
    k, M = X.shape[1], np.column_stack([X, y])
    for j in range(k):
        x = M[j:, j]
        # This sign avoids cancellation in the first entry of v.
        diagonal = -norm(x, a) if x[0] >= 0 else norm(x, a)
        if not diagonal:
            raise Breakdown("a pivot is zero")
        v = x.copy()
        v[0] = head = x[0] - diagonal
        v = v / head
        M[j:, j + 1 :] += np.outer(v * (head / diagonal), v @ M[j:, j + 1 :])
        M[j, j] = diagonal
    return np.triu(M[:k, :k]), M[:k, k]


def gram_schmidt(X: Array, y: Array, a: Arithmetic, modified: bool) -> tuple[Array, Array]:
    """R and Qᵀy, with y taken as one more column.

    The classical method projects the original column, and Q loses its orthogonality like κ²u.
    The modified one projects what is left of it, and is then backward stable (Björck).
    """
    k, original = X.shape[1], np.column_stack([X, y])
    left, R = original.copy(), a.zeros(k, k + 1)
    for j in range(k):
        R[j, j] = norm(left[:, j], a)
        if not R[j, j]:
            raise Breakdown("a pivot is zero")
        q = left[:, j] / R[j, j]
        R[j, j + 1 :] = q @ (left if modified else original)[:, j + 1 :]
        left[:, j + 1 :] -= np.outer(q, R[j, j + 1 :])
    return R[:, :k], R[:, k]


def jacobi_svd(X: Array, a: Arithmetic) -> tuple[Array, Array, Array]:
    """U, σ and Vᵀ with X = U diag(σ) Vᵀ, by rotating pairs of columns until all are orthogonal."""
    n, k = X.shape
    if n < k:
        V, sigma, Ut = jacobi_svd(X.T, a)
        return Ut.T, sigma, V.T
    M, one, tolerance = np.vstack([X, a.eye(k)]), a.number(1), a.number(2 * a.u)
    for _ in range(_MOST_SWEEPS):
        rotated = False
        for i, j in itertools.combinations(range(k), 2):
            p, q = norm(M[:n, i], a), norm(M[:n, j], a)
            if p and q and abs(cosine := (M[:n, i] / p) @ (M[:n, j] / q)) > tolerance:
                zeta = (q / p - p / q) / (cosine + cosine)
                root = norm(np.array([one, zeta], M.dtype), a)
                t = one / (zeta + root if zeta >= 0 else zeta - root)
                c, rotated = one / a.sqrt(one + t * t), True
                M[:, i], M[:, j] = (M[:, i] - M[:, j] * t) * c, (M[:, i] * t + M[:, j]) * c
        if not rotated:
            break
    sigma = np.array([norm(column, a) for column in M[:n].T], M.dtype)
    return M[:n] / np.array([s or one for s in sigma], M.dtype), sigma, M[n:].T
