"""A design in float64, for the experiments that need its rows. It is read a block at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dgeqrt

from ..design import Design
from ..exact.rational import Array, dense
from ..penalties import Penalty

_BLOCK = 2048  # rows; few enough to stay in the cache


@dataclass(frozen=True, eq=False)
class Floats:
    """`design` must hold only numbers that float64 does."""

    design: Design
    penalty: Penalty

    @cached_property
    def features(self) -> Array:
        return dense(self.design.features)

    @cached_property
    def target(self) -> Array:
        return dense(self.design.target)

    @cached_property
    def weights(self) -> Array | None:
        c = self.design.weights
        return None if c is None else dense(c).astype(float)

    @cached_property
    def constant(self) -> int | None:
        """The first column of X that is all ones."""
        if self.design.intercept:
            return 0
        candidates = np.flatnonzero((self.features[:_BLOCK] == 1).all(axis=0)).tolist()
        return next((j for j in candidates if (self.features[:, j] == 1).all()), None)

    def block(self, rows: slice = slice(None)) -> Array:
        """These rows of [X y], each multiplied by the root of its weight."""
        target = self.target[rows]
        constant = np.ones((len(target), int(self.design.intercept)))
        Z = np.hstack([constant, self.features[rows], target], dtype=float)
        return Z if self.weights is None else Z * np.sqrt(self.weights[rows])

    @cached_property
    def ridge_rows(self) -> Array:
        """[√(nλ)·D 0]. Under [X y], they turn Ridge into plain least squares."""
        k = self.design.k
        first = int(self.design.intercept) if self.penalty.shift else k
        return np.eye(k, k + 1)[first:] * np.sqrt(float(self.design.n * self.penalty.shift))

    def augmented(self) -> tuple[Array, Array]:
        """The X and y of that plain problem. They may be the user's own arrays."""
        if self.design.intercept or self.weights is not None or self.penalty.shift:
            Z = np.vstack([self.block(), self.ridge_rows]) if self.penalty.shift else self.block()
            return Z[:, :-1], Z[:, -1]
        return self.features.astype(float, copy=False), self.target[:, 0].astype(float)

    @cached_property
    def triangle(self) -> Array:
        """The R of [X y] = QR, with Ridge's rows, by Householder reflections. Backward stable.

        Q is orthogonal, so R has the singular values and the least-squares solutions of the data.
        """
        m = self.design.k + 1
        # Zeros on top keep a small row from being a pivot. Under few rows they would fill up.
        R, step = np.zeros((0 if self.design.is_very_wide else m, m)), max(_BLOCK, 4 * m)
        blocks = (self.block(slice(i, i + step)) for i in range(0, self.design.rows, step))
        for block in blocks:
            R = _triangle_of(R, block)
        R = _triangle_of(R, self.ridge_rows) if self.penalty.shift else R
        return np.vstack([R, np.zeros((m - len(R), m))])


def _triangle_of(R: Array, block: Array) -> Array:
    """Of R over the block. It has no more rows than those two have."""
    stacked = np.empty((len(R) + len(block), R.shape[1]), order="F")
    stacked[: len(R)], stacked[len(R) :] = R, block
    rows = min(stacked.shape)
    return np.triu(dgeqrt(min(rows, 32), stacked, overwrite_a=True)[0][:rows])
