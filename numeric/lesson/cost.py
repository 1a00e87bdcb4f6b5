"""Claims about what the formula costs. Operations are counted as they happen."""

import math
import operator
import timeit
from functools import partial

import numpy as np

from derive.document.blocks import Figure, Plot, Series, Table

from ..exact.linear import solve
from ..exact.rational import Array, exact, identity
from ..exact.rounding import scientific
from ..solvers.textbook import lu_solve
from .claims import Condition, Finding, claim
from .counting import operations, operations_to_form_gram


def _random(n: int, k: int) -> Array:
    return np.random.default_rng(0).standard_normal((n, k))


def _to_invert(k: int) -> int:
    return operations(lu_solve, _random(k, k), np.eye(k)).total()


@claim("Inverting costs k³")
def cubic_cost() -> Finding:
    """Elimination clears k columns, and each time it updates about k² entries. So twice as many
    features cost eight times as much, and the matrix itself takes 8k² bytes."""
    sizes, large = [5, 10, 20, 40], [10, 20, 50, 100, 200, 500]
    counts = list(map(_to_invert, sizes))
    exponent, huge = math.log2(counts[-1] / counts[-2]), 100_000
    matrices = [_random(k, k) for k in large]
    seconds = [min(timeit.repeat(partial(np.linalg.inv, A), number=1, repeat=3)) for A in matrices]
    cubic = [seconds[-1] * (k / large[-1]) ** 3 for k in large]
    series = [
        Series("measured", large, seconds, "points"),
        Series("k³", large, cubic, "theory", "measured"),
    ]
    return Finding(
        [abs(exponent - 3) < 0.1],
        f"The count grows with the power {exponent:.2f} of k. At k = {huge:,} that makes "
        f"{scientific(counts[-1] * (huge / sizes[-1]) ** 3, 1)} operations and "
        f"{8 * huge**2 / 1e9:.0f} GB.",
        [f"{exponent:.2f}"],
        [
            Table(
                ["k", "operations"],
                [[str(k), f"{c:,}"] for k, c in zip(sizes, counts, strict=True)],
                "rr",
            ),
            Figure(
                [Plot("columns k", "seconds to invert", series)],
                "Times on the machine that made this page. The line goes through the last point.",
            ),
        ],
    )


@claim("The inverse is the costliest step")
def inverse_dominates() -> Finding:
    """Before XᵀX is inverted it has to be formed, and each of its entries is a sum over all n
    rows. That takes about nk² operations, so the inverse leads only while n is not much above k."""
    shapes = [(20, 20), (100_000, 5)]
    counts = [(operations_to_form_gram(_random(n, k)), _to_invert(k)) for n, k in shapes]
    rows = [
        [f"{n:,} × {k}", f"{forming:,}", f"{inverting:,}"]
        for (n, k), (forming, inverting) in zip(shapes, counts, strict=True)
    ]
    ratio = f"{counts[-1][0] / counts[-1][1]:,.0f}"
    return Finding(
        [inverting > forming for forming, inverting in counts],
        f"At {rows[-1][0]}, forming XᵀX takes {ratio} times the operations of inverting it.",
        [ratio],
        [Table(["X", "forming XᵀX", "inverting it"], rows, "rrr")],
        Condition("there are hardly more rows than columns", [n < 2 * k for n, k in shapes]),
    )


def strassen(A: Array, B: Array) -> Array:
    """AB for a size that is a power of two, from seven products of half that size."""
    if len(A) == 1:
        return A * B
    (a, b), (c, d), (e, f), (g, h) = (
        np.hsplit(half, 2) for M in (A, B) for half in np.vsplit(M, 2)
    )
    pairs = [
        (a + d, e + h),
        (c + d, e),
        (a, f - h),
        (d, g - e),
        (a + b, h),
        (c - a, e + f),
        (b - d, g + h),
    ]
    p, q, r, s, t, u, v = (strassen(*pair) for pair in pairs)
    return np.block([[p + s - t + v, r + t], [q + s, p - q + r + u]])


@claim("Strassen's method costs k^2.37")
def strassen_exponent() -> Finding:
    """Strassen multiplies two matrices from seven products of half the size, where the usual way
    takes eight. That gives the exponent log₂7. The 2.376 belongs to Coppersmith and Winograd, whose
    method wins only at sizes that no computer holds."""
    sizes = [2, 4, 8, 16]
    usual, counts = (
        [operations(product, _random(k, k), _random(k, k))[operator.mul] for k in sizes]
        for product in (np.matmul, strassen)
    )
    exponent = math.log2(counts[-1] / counts[-2])
    rows = [[f"{x:,}" for x in row] for row in zip(sizes, usual, counts, strict=True)]
    return Finding(
        [abs(exponent - 2.37) < 0.01],
        f"The counted multiplications grow with the power {exponent:.3f} of k.",
        [f"{exponent:.3f}"],
        [Table(["k", "the usual way", "Strassen"], rows, "rrr")],
    )


@claim(
    "Sparse features keep the formula cheap",
    """
    import numpy as np
    X = np.eye(61, 60) - np.eye(61, 60, -1)
    print(np.count_nonzero(X.T @ X), np.count_nonzero(np.linalg.inv(X.T @ X)))
    """,
)
def sparse_stays_sparse() -> Finding:
    """Zeros in X can leave zeros in XᵀX, but the inverse links any two features that a chain of
    others connects. Sparse solvers therefore factor or iterate, and never invert."""
    k = 60
    X = exact(np.eye(k + 1, k) - np.eye(k + 1, k, -1))
    before, after = (
        np.count_nonzero(A.numerators) for A in (X.T @ X, solve((X.T @ X).reduced(), identity(k)))
    )
    return Finding(
        [bool(after < k * k / 2)],
        f"With two entries in each column of X, XᵀX has {before} that are not zero, out of "
        f"{k * k:,}. Its exact inverse has {after:,}.",
        [str(before), str(after)],
    )
