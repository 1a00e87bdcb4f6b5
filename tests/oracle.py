"""The truth for the tests: Python's fractions and schoolbook elimination, and nothing of lsqlab."""

import math
from fractions import Fraction

import numpy as np


def rational(x):
    """The exact value of an integer, a float, an mpmath number or decimal text."""
    if hasattr(x, "_mpf_"):
        sign, mantissa, exponent, _ = x._mpf_
        return (-1) ** sign * int(mantissa) * Fraction(2) ** int(exponent)
    return Fraction(x.item() if isinstance(x, np.generic) else x)


def fractions(A):
    return np.vectorize(rational, otypes=[object])(np.array(A, object))


def echelon(M):
    """The nonzero rows of the reduced row echelon form, and their pivot columns."""
    M, pivots = fractions(M), []
    for j in range(M.shape[1]):
        top = len(pivots)
        if rows := [i for i in range(top, len(M)) if M[i, j]]:
            M[[top, rows[0]]] = M[[rows[0], top]]
            pivot_row = M[top] / M[top, j]
            M -= np.outer(M[:, j], pivot_row)
            M[top] = pivot_row
            pivots.append(j)
    return M[: len(pivots)], pivots


def rank(X):
    return len(echelon(X)[1])


def solve(A, b):
    reduced, pivots = echelon(np.column_stack([A, b]))
    assert pivots == list(range(len(A))), "singular"
    return reduced[:, len(A) :].reshape(np.shape(b))


def least_squares(X, y, lam=0, intercept=False):
    """The minimizer of ‖Xw − y‖²/n + λ‖w‖² that has the least norm."""
    X, y = fractions(X), fractions(y)
    if intercept:
        X = np.column_stack([fractions([1] * len(X)), X])
    n, k = X.shape
    A = X.T @ X + np.diag([n * rational(lam) * (j >= intercept) for j in range(k)])
    rows = echelon(A)[0]  # The solution of least norm lies in their span.
    return rows.T @ solve(rows @ A @ rows.T, rows @ X.T @ y) if len(rows) else fractions([0] * k)


def digits(w, truth):
    """−log₁₀ of the worst relative error. A zero is judged against the largest entry."""
    w, truth = fractions(w), fractions(truth)
    assert w.shape == truth.shape
    largest = max(abs(truth)) or 1
    error = max(abs(a - b) / (abs(b) or largest) for a, b in zip(w, truth, strict=True))
    return math.log10(error.denominator) - math.log10(error.numerator) if error else math.inf


def normwise_error(w, truth):
    w, truth = fractions(w), fractions(truth)
    return math.sqrt((w - truth) @ (w - truth) / (truth @ truth))
