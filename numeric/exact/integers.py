"""Exact products of big-integer matrices, on BLAS.

An integer is cut into 16-bit limbs. A product of two limbs has 32 bits, so float64 adds up
two million of them without rounding.
"""

from collections.abc import Callable

import numpy as np

Array = np.ndarray
_LONGEST_SUM = 2**16
_WORTH_LIMBS = 30_000  # multiplications


def product(A: Array, B: Array) -> Array:
    """A @ B, for object arrays of Python integers."""
    thin = A.ndim == 1 or B.ndim == 1 or min(len(A), B.shape[1]) < 4
    if thin or A.size * B.shape[1] < _WORTH_LIMBS or len(B) > _LONGEST_SUM:
        return np.asarray(A @ B, object)
    return _multiplied(_limbs(A), _limbs(B))


def square(Z: Array) -> Array:
    """ZᵀZ."""
    if Z.size * Z.shape[1] < _WORTH_LIMBS or len(Z) > _LONGEST_SUM:
        return Z.T @ Z
    limbs = _limbs(Z)
    return _multiplied(limbs.transpose(0, 2, 1), limbs)


def congruence(A: Array, T: Array) -> Array:
    """TᵀAT."""
    t = _limbs(T)
    return _multiplied(t.transpose(0, 2, 1), _signed(_carried(_levels(_limbs(A), t))))


def multiplier(A: Array) -> Callable[[Array], Array]:
    """The map v ↦ Av, for use on many vectors."""
    limbs = _limbs(A)
    return lambda v: _multiplied(limbs, _limbs(v[:, None]))[:, 0]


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


def _levels(a: Array, b: Array) -> Array:
    """Long multiplication, before the carries. The last limbs leave room for those."""
    room = a.shape[2].bit_length() // 16 + 1
    levels = np.zeros((len(a) + len(b) + room, a.shape[1], b.shape[2]), np.int64)
    side_by_side = np.hstack(list(b))
    for i, limb in enumerate(a):
        products = (limb @ side_by_side).reshape(len(limb), len(b), -1)
        levels[i : i + len(b)] += products.transpose(1, 0, 2).astype(np.int64)
    return levels


def _carried(levels: Array) -> Array:
    for i in range(len(levels) - 1):
        levels[i + 1] += levels[i] >> 16
    return levels.astype("<u2")


def _multiplied(a: Array, b: Array) -> Array:
    limbs = np.ascontiguousarray(np.moveaxis(_carried(_levels(a, b)), 0, -1))
    entries = limbs.view(f"V{2 * limbs.shape[-1]}").ravel().tolist()
    integers = [int.from_bytes(entry, "little", signed=True) for entry in entries]
    return np.array(integers, object).reshape(limbs.shape[:2])
