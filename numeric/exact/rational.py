"""Arrays of rational numbers. Every float and every decimal is one."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from . import integers

Array = np.ndarray


class NotFinite(ValueError):
    """An entry is NaN or infinite."""


@dataclass(frozen=True, eq=False)
class Exact:
    """`top` is an object array of Python integers, all over the one positive `bottom`."""

    top: Array
    bottom: int = 1

    @property
    def shape(self) -> tuple[int, ...]:
        return self.top.shape

    @property
    def T(self) -> "Exact":
        return Exact(self.top.T, self.bottom)

    def __len__(self) -> int:
        return len(self.top)

    def __getitem__(self, index: Any) -> "Exact":
        return Exact(np.asarray(self.top[index], object), self.bottom)

    def over(self, bottom: int) -> Array:
        """The numerators over a multiple of `self.bottom`."""
        return self.top if bottom == self.bottom else self.top * (bottom // self.bottom)

    def __add__(self, other: "Exact") -> "Exact":
        bottom = math.lcm(self.bottom, other.bottom)
        return Exact(np.asarray(self.over(bottom) + other.over(bottom), object), bottom)

    def __sub__(self, other: "Exact") -> "Exact":
        return self + other * -1

    def __mul__(self, other: "Exact | Fraction | int") -> "Exact":
        """The product entry by entry."""
        top, bottom = (
            (other.top, other.bottom) if isinstance(other, Exact) else other.as_integer_ratio()
        )
        return Exact(np.asarray(self.top * top, object), self.bottom * bottom)

    def __matmul__(self, other: "Exact") -> "Exact":
        return Exact(integers.product(self.top, other.top), self.bottom * other.bottom)

    def __abs__(self) -> "Exact":
        return Exact(abs(self.top), self.bottom)

    def max(self, axis: int) -> "Exact":
        return Exact(np.asarray(self.top.max(axis), object), self.bottom)

    def diagonal(self) -> "Exact":
        return Exact(self.top.diagonal(), self.bottom)

    def as_diagonal(self) -> "Exact":
        return Exact(np.diag(self.top), self.bottom)

    def part(self, indices: Sequence[int]) -> "Exact":
        """These rows and these columns."""
        return self[np.ix_(indices, indices)]

    def reduced(self) -> "Exact":
        common = math.gcd(self.bottom, *self.top.flat)
        return Exact(self.top // common, self.bottom // common) if common > 1 else self

    def value(self) -> Fraction:
        """The only entry."""
        return Fraction(self.top.item(), self.bottom)

    def fractions(self) -> list[Fraction]:
        return [Fraction(top, self.bottom) for top in self.top.flat]

    def floats(self) -> Array:
        """Each entry rounded once to float64. Raises OverflowError past its range."""
        return (self.top / self.bottom).astype(float)


def from_fractions(values: Iterable[Fraction | int], shape: tuple[int, ...] = (-1,)) -> Exact:
    values = list(values)
    bottom = math.lcm(*{value.denominator for value in values})
    top = [value.numerator * (bottom // value.denominator) for value in values]
    return Exact(np.array(top, object).reshape(shape), bottom)


def exact(A: Any) -> Exact:
    """The exact value of an array of integers or of finite floats."""
    if isinstance(A, Exact):
        return A
    A = dense(A)
    if A.dtype.kind in "biu":
        return Exact((A.astype(int) if A.dtype == bool else A).astype(object))
    mantissa, exponent = np.frexp(A.astype(float))
    lowest = min(int(exponent.min(initial=53)), 53)
    whole = np.ldexp(mantissa, 53).astype(np.int64).astype(object)
    return Exact(whole << (exponent - lowest).astype(object), 1 << (53 - lowest))


def dense(A: Any) -> Array:
    """A NumPy array, from one of those or from a sparse matrix or a Dask array."""
    return A.toarray() if hasattr(A, "toarray") else np.asarray(A)


def finite(A: Any) -> Any:
    """A as a dense array, unless it is Exact. Raises NotFinite."""
    if not isinstance(A, Exact) and not np.isfinite(A := dense(A)).all():
        raise NotFinite
    return A


def fits_float64(A: Array | Exact) -> bool:
    if isinstance(A, Exact):
        return False
    return (
        A.dtype.kind in "fb" or -(2**53) <= int(A.min(initial=0)) <= int(A.max(initial=0)) <= 2**53
    )


def joined(parts: Sequence[Exact]) -> Exact:
    """Vectors end to end, or matrices side by side."""
    bottom = math.lcm(*(part.bottom for part in parts))
    # A column's integers were made together, so keeping them together spares the cache.
    return Exact(np.concatenate([part.over(bottom).T for part in parts]).T, bottom)


def ones(*shape: int) -> Exact:
    return Exact(np.ones(shape, object))


def identity(size: int) -> Exact:
    return ones(size).as_diagonal()
