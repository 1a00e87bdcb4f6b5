"""Ridge for every λ at once, from the singular values, and the two usual ways to choose λ.

With X = U diag(σ) Vᵀ, β = Uᵀy and t = nλ, Ridge keeps the share f = σ²/(σ² + t) of each β:

    ‖w‖² = Σ (fβ/σ)²,    ‖y − Xw‖² = Σ ((1 − f)β)² + ‖r₀‖²,    tr H = Σ f.

r₀ is the residual without a penalty, and H the hat matrix that turns y into Xw. An intercept is
not penalized: it centers X and y, stays out of ‖w‖, and adds 1 to tr H.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.linalg.lapack
import scipy.optimize

from ..design import Design
from ..exact.rational import Array, Exact
from ..exact.rounding import WIDE

_TRIES_PER_DECADE = 10
_SPARE_BITS = 80  # of the smallest pivot


@dataclass(frozen=True)
class Choice:
    """The best λ of a range. If it is not `inside` the range, a better one may lie beyond."""

    lam: float
    inside: bool


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Every σ that is not exactly zero, from the largest down. `unreached` is ‖r₀‖².

    `spare_rows` is n less the rank, and `shortest` the length of the shortest column.
    """

    n: int
    sigma: Array
    beta: Array
    unreached: float
    spare_rows: int
    shortest: float

    def _dropped(self, lam: float) -> Array:
        """1 − f, without the cancellation of subtracting."""
        return self.n * lam / (self.sigma**2 + self.n * lam)

    def _weights(self, lam: float) -> Array:
        """Vᵀw."""
        return self.beta * self.sigma / (self.sigma**2 + self.n * lam)

    def solution_norm(self, lam: float) -> float:
        return math.hypot(*self._weights(lam))

    def residual_norm(self, lam: float) -> float:
        return math.hypot(*self._dropped(lam) * self.beta, math.sqrt(self.unreached))

    def freedom(self, lam: float) -> float:
        """n − tr H: the degrees of freedom that are left to the residual."""
        return self.spare_rows + float(self._dropped(lam).sum())

    def gcv(self, lam: float) -> float:
        """Generalized cross-validation: an estimate of the squared error on a row left out."""
        return self.n * (self.residual_norm(lam) / self.freedom(lam)) ** 2

    def curvature(self, lam: float) -> float:
        """Of the L-curve, log ‖w‖ against log ‖y − Xw‖. It is positive at the corner of an L.

        Since d‖y − Xw‖² = −t·d‖w‖², the curve has the slope −1/m with m = t‖w‖²/‖y − Xw‖². So
        its curvature needs only one derivative, the rate d log ‖w‖² / d log t.
        """
        if not (length := self.solution_norm(lam)):
            return 0.0
        m = self.n * lam * (length / self.residual_norm(lam)) ** 2
        rate = -2 * float((self._weights(lam) / length) ** 2 @ self._dropped(lam))
        return -2 * m * (1 + rate * (1 + m)) / (rate * math.hypot(1, m) ** 3)

    def active_range(self, least_share: float) -> tuple[float, float]:
        """The λ with nλ between the least and the largest σ², down to a share of `shortest`."""
        most, least = (self.sigma[[0, -1]] ** 2 / self.n).tolist()
        return max(least, self.lam_of_share(least_share)), most

    def lam_of_share(self, share: float) -> float:
        """The λ that halves the weight of a σ of this share of `shortest`."""
        return float((share * self.shortest) ** 2 / self.n)

    def least_gcv(self, start: float, stop: float) -> Choice:
        return _least(self.gcv, start, stop)

    def corner(self, start: float, stop: float) -> Choice | None:
        """Where the L-curve bends most, or None if it nowhere bends as an L does."""
        found = _least(lambda lam: -self.curvature(lam), start, stop)
        return found if self.curvature(found.lam) > 0 else None


def spectrum_of(design: Design) -> Spectrum:
    """Each σ has about twelve right digits, however small it is. X needs a column that varies.

    An ordinary SVD knows each σ only to u times the largest. Here the exact XᵀX is factored into
    RᵀR in long integers, with pivoting. R is then well conditioned but for the scale of its rows,
    so rounding it is harmless, and Jacobi's method does not feel that scale (Demmel and Veselić).
    """
    G = design.moments.centered().gram[1:, 1:] if design.intercept else design.moments.gram
    rank, bits = design.rank - design.intercept, 2 * _SPARE_BITS
    while not (found := _pivoted_cholesky(G, rank, bits)):
        bits *= 2
    R, z, unreached = found
    sigma, _, U, scale, _, _ = scipy.linalg.lapack.dgejsv(R.T, joba=0, jobr=0, jobp=0)
    lengths = G.diagonal()[:-1].floats() ** 0.5
    return Spectrum(
        design.rows,
        sigma * scale[0] / scale[1],
        U.T @ z,
        unreached if design.rows > design.rank else 0.0,
        design.rows - design.rank,
        lengths[lengths > 0].min(),
    )


def _pivoted_cholesky(G: Exact, rank: int, bits: int) -> tuple[Array, Array, float] | None:
    """R, Qᵀy and ‖r₀‖² from G = [X y]ᵀ[X y], with `bits` binary places, or None if too few."""
    M, unit = G.numerators << bits, G.denominator << bits
    factor, remaining = np.zeros((rank, len(M))), np.arange(len(M))
    for i in range(rank):
        j = int(np.argmax(M.diagonal()[:-1]))
        pivot, row = M[j, j], M[j]
        if pivot < 2**_SPARE_BITS:
            return None
        factor[i, remaining] = row / pivot * float(WIDE.sqrt(WIDE.mpf(pivot) / unit))
        rest, places = np.arange(len(M)) != j, int(abs(row).max()).bit_length()
        multipliers = (row[rest] << places) // pivot
        M = M[np.ix_(rest, rest)] - (np.outer(multipliers, row[rest]) >> places)
        remaining = remaining[rest]
    return factor[:, :-1], factor[:, -1], max(M[-1, -1], 0) / unit


def _least(f: Callable[[float], float], start: float, stop: float) -> Choice:
    """Try a grid, since f can have several valleys, and then find the bottom of each."""
    tries = max(math.ceil(_TRIES_PER_DECADE * math.log10(stop / start)), 2) + 1
    grid = np.linspace(math.log(start), math.log(stop), tries)
    values = [f(math.exp(x)) for x in grid]
    found = [(values[0], Choice(start, False)), (values[-1], Choice(stop, False))]
    for i in range(1, tries - 1):
        if values[i - 1] > values[i] <= values[i + 1]:
            bottom = scipy.optimize.minimize_scalar(
                lambda x: f(math.exp(x)), bounds=grid[[i - 1, i + 1]]
            )
            found.append((bottom.fun, Choice(math.exp(bottom.x), True)))
    return min(found, key=lambda pair: pair[0])[1]
