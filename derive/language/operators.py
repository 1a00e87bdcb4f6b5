"""The operators of the formula syntax, each refusing the operands that it has no meaning for."""

from sympy import Expr, Pow, S

from ..errors import InputError
from . import notation as nt


def constant(e: Expr) -> Expr | None:
    """The value of a signed number or of a ratio of two."""
    value = S.One
    for factor in nt.factors_of(e):
        if type(factor) is Pow and factor.exp == -1 and factor.base.is_Rational:
            factor = 1 / factor.base
        if not factor.is_Rational:
            return None
        value *= factor
    return value


def scaled(a: Expr, b: Expr) -> Expr:
    if nt.is_matrix(a) and nt.is_matrix(b):
        shapes = f"{nt.describe(a.shape)} and {nt.describe(b.shape)}"
        # No ShapeError, which would mark an answer wrong: in MATLAB this is a matrix product.
        raise InputError(f"* multiplies by a scalar, but the shapes are {shapes}; use @")
    return nt.times(a, b)


def matmul(a: Expr, b: Expr) -> Expr:
    if not nt.matched(a, b, [(1, 0)]):
        raise nt.product_clash(a, b)
    return nt.times(a, b)


def quotient(a: Expr, b: Expr) -> Expr:
    if constant(b) == 0:
        raise InputError("division by zero")
    return nt.divide(a, b)


def inner_product(a: Expr, b: Expr) -> Expr:
    return nt.trace(nt.times(nt.transpose(a), b))


def raised(base: Expr, exponent: Expr) -> Expr:
    if exponent < 0 and constant(base) == 0:
        raise InputError("division by zero")
    if type(base) is Pow and base.exp == S.Half and exponent.q == 1:
        return nt.power(base.base, exponent / 2)
    if not nt.is_matrix(base):
        return nt.power(base, exponent)
    if exponent.q != 1 or exponent == 0:
        raise InputError(
            "the power of a matrix is a whole number other than 0; write ||W^{1/2} v||^2 as v^T W v"
        )
    return nt.times(*[nt.inverse(base) if exponent < 0 else base] * abs(exponent.p))
