"""Decimal numbers in 11 bytes each, which are multiplied and rounded without Python's integers."""

import functools
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from . import limbs
from .limbs import Limbs
from .rational import Array, Exact, Index, Matrix, upper_triangle
from .slices import BLOCK, limb_gram

MOST_DIGITS = 19  # Every significand of this length fits uint64.
_WIDEST_SPREAD = 60  # between the exponents of one column, for its limbs to stay few
_SAFE_EXPONENT = 250  # Up to here, no step of `_nearest_floats` overflows or underflows.
_CELLS_IN_CACHE = 2**13


class Decimals(Exact):
    """An Exact array whose entries are sign × significand × 10^exponent.

    The significands are uint64, or Python's integers if one has more than MOST_DIGITS digits.
    The denominator is 10^`places`, and the numerators are made only if they are asked for.
    """

    def __init__(
        self, signs: Array, significands: Array, exponents: Array, places: int | None = None
    ) -> None:
        self.signs, self.significands, self.exponents = signs, significands, exponents
        self.places = -int(exponents.min(initial=0)) if places is None else places

    @cached_property
    def numerators(self) -> Array:  # type: ignore[override]
        shifts = self.exponents.astype(int) + self.places
        powers = _powers_of_ten(int(shifts.max(initial=0)))
        sizes = self.significands.astype(object) * powers[shifts]
        return np.asarray(sizes * self.signs.astype(object), object)

    @cached_property
    def denominator(self) -> int:  # type: ignore[override]
        return 10**self.places

    @property
    def shape(self) -> tuple[int, ...]:
        return self.signs.shape

    @property
    def T(self) -> "Decimals":
        return Decimals(self.signs.T, self.significands.T, self.exponents.T, self.places)

    def __getitem__(self, index: Index) -> "Decimals":
        signs, significands, exponents = (np.asarray(A[index], A.dtype) for A in self._arrays)
        return Decimals(signs, significands, exponents, self.places)

    @property
    def _arrays(self) -> tuple[Array, Array, Array]:
        return self.signs, self.significands, self.exponents

    @staticmethod
    def _joined(parts: Sequence[Exact]) -> Exact:
        if (decimals := as_decimals(parts)) is None:
            return Exact._joined(parts)
        arrays = zip(*(part._arrays for part in decimals), strict=True)
        signs, significands, exponents = (np.concatenate([A.T for A in As]).T for As in arrays)
        return Decimals(signs, significands, exponents)

    def floats(self) -> Array:
        if self.significands.dtype == object or not self.shape or not self.signs.size:
            return super().floats()
        return self._floats

    @cached_property
    def _floats(self) -> Array:
        """A table is rounded once for all its uses, so they may not change the result."""
        rounded = np.empty(self.shape)
        step = max(_CELLS_IN_CACHE * len(self) // rounded.size, 1)
        for start in range(0, len(self), step):
            block = self[start : start + step]
            nearest, certain = _nearest_floats(block.significands, block.exponents)
            nearest *= block.signs
            if not certain.all():
                nearest[~certain] = Exact.floats(block[~certain])
            rounded[start : start + step] = nearest
        rounded.flags.writeable = False
        return rounded


def from_integers(integers: Sequence[int] | Array, exponents: Sequence[int] | int = 0) -> Decimals:
    """The numbers integer × 10^exponent."""
    A = integers if isinstance(integers, np.ndarray) else np.array(integers, object)
    if A.dtype != object:
        # Two's complement gives the right size even for −2⁶³.
        sizes = np.where(A < 0, -A.astype(np.uint64), A.astype(np.uint64))
    else:
        sizes = abs(A)
    sizes = sizes.astype(np.uint64 if sizes.max(initial=0) < 10**MOST_DIGITS else object)
    signs = np.where(A < 0, np.int8(-1), np.int8(1))
    return Decimals(signs, sizes, np.broadcast_to(np.asarray(exponents, np.int16), A.shape))


def as_decimals(parts: Sequence[Matrix]) -> list[Decimals] | None:
    """The parts as Decimals, if each holds decimals or integers."""
    found = []
    for part in parts:
        if isinstance(part, Decimals):
            found.append(part)
        elif isinstance(part, Exact) and part.denominator == 1:
            found.append(from_integers(part.numerators))
        elif not isinstance(part, Exact) and part.dtype.kind in "biu":
            found.append(from_integers(part))
        else:
            return None
    return found


def decimal_gram(parts: Sequence[Matrix], weighted: bool) -> Exact | None:
    """The upper triangle of ZᵀZ for at most 2¹⁵ rows, or None if few limbs cannot hold them.

    Z is the parts side by side. If `weighted`, its last column holds the weights.
    """
    Z = Decimals._joined(decimals) if (decimals := as_decimals(parts)) else None
    if not isinstance(Z, Decimals) or Z.significands.dtype == object:
        return None
    # In units of its finest place, each column is one of integers.
    finest = Z.exponents.min(axis=0).astype(int)
    spread = int((Z.exponents.max(axis=0) - finest).max())
    if spread > _WIDEST_SPREAD:
        return None
    powers, m = limbs.split(_powers_of_ten(spread)), Z.shape[1] - weighted
    # A weight times an entry has twice the limbs, so a product has up to three times as many.
    total = np.zeros(((2 + weighted) * (len(powers) + 3), m, m), np.int64)
    for start in range(0, len(Z), BLOCK):
        block = Z[start : start + BLOCK].T
        z = limbs.times(_limbs_of(block), powers[:, block.exponents - finest[:, None]])
        levels = limb_gram(limbs.trimmed(z), weighted)
        total[: len(levels)] += levels
    i, j = upper_triangle(m)
    exponents = finest[i] + finest[j] + (finest[-1] if weighted else 0)
    places = -min(int(exponents.min()), 0)
    scales = _powers_of_ten(int(exponents.max()) + places)[exponents + places]
    return Exact(limbs.joined(total[:, i, j]) * scales, 10**places)


def _limbs_of(A: Decimals) -> Limbs:
    """Of the signed significands."""
    levels = [A.significands >> np.uint64(i * limbs.BITS) & (1 << limbs.BITS) - 1 for i in range(3)]
    return limbs.carried(np.array(levels).view(np.int64) * A.signs)


def _powers_of_ten(highest: int) -> Array:
    return np.array([10**i for i in range(highest + 1)], object)


def _nearest_floats(significands: Array, exponents: Array) -> tuple[Array, Array]:
    """Each significand × 10^exponent rounded to float64, and whether that is certainly right.

    The product is formed as the sum of two floats, with a relative error below 2⁻¹⁰⁰. Rounding
    is monotonic, so if both ends of a wider interval round alike, the true product does too
    (Ziv's test). That fails only at or very near a tie.
    """
    safe = np.clip(exponents, -_SAFE_EXPONENT, _SAFE_EXPONENT)
    power, power_tail = _float_powers_of_ten().take(safe + _SAFE_EXPONENT, axis=1)
    head = significands.astype(float)
    tail = (significands - head.astype(np.uint64)).view(np.int64)
    product, error = _two_product(head, power)
    error += head * power_tail + tail * power
    margin = product * 2.0**-90
    nearest = product + (error + margin)
    return nearest, (nearest == product + (error - margin)) & (safe == exponents)


@functools.cache
def _float_powers_of_ten() -> Array:
    """Row 0 has each power rounded, and row 1 what that rounding left."""
    powers = [Fraction(10) ** e for e in range(-_SAFE_EXPONENT, _SAFE_EXPONENT + 1)]
    return np.array([[float(p) for p in powers], [float(p - Fraction(float(p))) for p in powers]])


def _two_product(a: Array, b: Array) -> tuple[Array, Array]:
    """Floats p and e with p + e = a·b exactly (Dekker): halves of 26 bits multiply unrounded."""
    (a_high, a_low), (b_high, b_low), p = _halves(a), _halves(b), a * b
    return p, a_high * b_high - p + a_high * b_low + a_low * b_high + a_low * b_low


def _halves(a: Array) -> tuple[Array, Array]:
    """Veltkamp's splitting."""
    spread = a * (2.0**27 + 1)
    high = spread - (spread - a)
    return high, a - high
