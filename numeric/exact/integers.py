"""Exact products of big-integer matrices, on BLAS.

An integer is cut into 16-bit limbs. A product of two limbs has 32 bits, so float64 adds up
two million of them without rounding.
"""

from collections.abc import Callable, Iterable

import numpy as np

Array = np.ndarray
_LONGEST_SUM = 2**16
_WORTH_LIMBS = 30_000  # multiplications


def product(A: Array, B: Array) -> Array:
    """A @ B, for object arrays of Python integers."""
    thin = A.ndim == 1 or B.ndim == 1 or min(len(A), B.shape[1]) < 4
    if thin or A.size * B.shape[1] < _WORTH_LIMBS or len(B) > _LONGEST_SUM:
        return np.asarray(A @ B, object)
    return _integers(_multiplied(_limbs(A), _limbs(B)))


def square(Z: Array) -> Array:
    """ZᵀZ."""
    if Z.size * Z.shape[1] < _WORTH_LIMBS or len(Z) > _LONGEST_SUM:
        return Z.T @ Z
    count, m, n = (limbs := _limbs(Z.T)).shape
    stacked = limbs.reshape(count * m, n)
    products = (stacked @ stacked.T).reshape(count, m, count, m)
    return _integers(_added(products, count, n))


def congruence(A: Array, T: Array) -> Array:
    """TᵀAT."""
    t = _limbs(T)
    return _integers(_multiplied(t.transpose(0, 2, 1), _signed(_multiplied(_limbs(A), t))))


def multiplier(A: Array) -> Callable[[Array], Array]:
    """The map v ↦ Av, for use on many vectors."""
    limbs = _limbs(A)
    return lambda v: _integers(_multiplied(limbs, _limbs(v[:, None])))[:, 0]


def _limbs(A: Array) -> Array:
    """An array a with A = Σ a[i] 2¹⁶ⁱ, in two's complement."""
    flat = A.ravel().tolist()
    count = max(max(flat), -min(flat)).bit_length() // 16 + 1
    raw = b"".join([entry.to_bytes(2 * count, "little", signed=True) for entry in flat])
    return _signed(np.moveaxis(np.frombuffer(raw, "<u2").reshape(*A.shape, count), -1, 0))


def _signed(unsigned: Array) -> Array:
    limbs = unsigned.astype(float, order="C")
    limbs[-1] -= 2**16 * (limbs[-1] >= 2**15)
    return limbs


def _multiplied(a: Array, b: Array) -> Array:
    """The limbs of a product, from those of its factors."""
    side_by_side = np.hstack(list(b))
    products = ((limb @ side_by_side).reshape(len(limb), len(b), -1) for limb in a)
    return _added(products, len(a), a.shape[2])


def _added(products: Iterable[Array], count: int, terms: int) -> Array:
    """Long multiplication. Entry [:, j] of product i is limb i of `count` times limb j."""
    room = terms.bit_length() // 16 + 1  # for the carries of a sum of this many terms
    for i, product in enumerate(products):
        rows, others, columns = product.shape
        if not i:
            levels = np.zeros((count + others + room, rows, columns), np.int64)
        levels[i : i + others] += product.transpose(1, 0, 2).astype(np.int64)
    for i in range(len(levels) - 1):
        levels[i + 1] += levels[i] >> 16
    return levels.astype("<u2")


def _integers(limbs: Array) -> Array:
    limbs = np.ascontiguousarray(np.moveaxis(limbs, 0, -1))
    entries = limbs.view(f"V{2 * limbs.shape[-1]}").ravel().tolist()
    integers = [int.from_bytes(entry, "little", signed=True) for entry in entries]
    return np.array(integers, object).reshape(limbs.shape[:2])
