"""What each written sign of arithmetic means, given the shapes on either side of it."""

import functools

from sympy import Expr, Mul, Pow, S

from ..errors import InputError
from . import notation as nt


@functools.lru_cache(maxsize=4096)
def factor_count(e: Expr) -> int:
    """How many factors the longest term has once multiplied out."""
    counts = list(map(factor_count, nt.operands(e)))
    if nt.is_power(e):
        return counts[0] * abs(e.args[1].p)
    if isinstance(e, Mul | nt.Hadamard):
        return sum(counts)
    return max(counts, default=1) * (2 if isinstance(e, nt.SumSq) else 1)


def _has_factor_zero(e: Expr) -> bool:
    return S.Zero in nt.factors_of(e)


def added_to_each(a: Expr, b: Expr) -> Expr:
    """In Xw + b, the scalar b is added to each entry."""

    def spread(x: Expr, other: Expr) -> Expr:
        fits = nt.is_column(other) and not nt.is_matrix(x)
        return nt.times(x, nt.ones(other.rows)) if fits else x

    return nt.add(spread(a, b), spread(b, a))


def _juxtaposed(a: Expr, b: Expr) -> Expr:
    """In Xᵢw the row Xᵢ lies flat, since upright it could not multiply w."""
    *before, last = nt.factors_of(a)
    is_row = isinstance(last, nt.MatrixAlias) and isinstance(last.args[0], nt.Row)
    if is_row and nt.shape(b)[0] == last.rows:
        return nt.times(*before, last.func(nt.transpose(last.args[0]), *last.args[1:]), b)
    return nt.times(a, b)


def _dotted(a: Expr, b: Expr) -> Expr:
    """Between two vectors a dot is their inner product."""
    return nt.inner(a, b) if nt.is_column(a) and nt.is_column(b) else nt.times(a, b)


def _starred(a: Expr, b: Expr) -> Expr:
    if nt.is_matrix(a) and nt.is_matrix(b) and not (nt.is_column(a) and a.shape == b.shape):
        shapes = f"{nt.describe(a.shape)} and {nt.describe(b.shape)}"
        # No ShapeError, which would mark an answer wrong: in MATLAB this is a matrix product.
        raise InputError(f"* multiplies entry by entry, but the shapes are {shapes}; use @")
    return nt.hadamard(a, b)


def _matmul(a: Expr, b: Expr) -> Expr:
    if not nt.matched(a, b, [(1, 0)]):
        raise nt.product_clash(a, b)
    return nt.times(a, b)


def quotient(a: Expr, b: Expr) -> Expr:
    if _has_factor_zero(b):
        raise InputError("division by zero")
    return nt.divide(a, b)


PRODUCTS = {
    "": _juxtaposed,
    "·": _dotted,
    "*": _starred,
    "⊙": _starred,
    "@": _matmul,
    "/": quotient,
}


def raised(base: Expr, exponent: Expr) -> Expr:
    """A square matrix is multiplied by itself; the entries of a vector are raised one by one."""
    if exponent < 0 and _has_factor_zero(base):
        raise InputError("division by zero")
    if type(base) is Pow and base.exp == S.Half and exponent.q == 1:
        return nt.power(base.base, exponent / 2)
    if not nt.is_matrix(base) or (nt.is_column(base) and exponent not in (0, -1)):
        return nt.power(base, exponent)
    if exponent.q != 1 or exponent == 0:
        raise InputError(
            "the power of a matrix is a whole number other than 0; write ||W^{1/2} v||^2 as v^T W v"
        )
    return nt.times(*[nt.inverse(base) if exponent < 0 else base] * abs(exponent.p))
