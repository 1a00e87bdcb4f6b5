"""The value of an expression at a point, in rational arithmetic.

Values are exact, but for three things that are right to hundreds of digits: derivatives (central
differences, themselves exact on a quadratic), square roots and a largest eigenvalue.
"""

import functools
import operator
from collections.abc import Callable, Iterable

from flint import fmpq, fmpq_mat
from sympy import (
    Add,
    Expr,
    Identity,
    Inverse,
    MatrixSymbol,
    Mul,
    OneMatrix,
    Pow,
    Rational,
    Symbol,
    Trace,
    Transpose,
    ZeroMatrix,
)

from ..language import notation as nt
from .points import Point, Value, identity

STEP = fmpq(1, 2**500)
_TOLERANCE = fmpq(1, 2**600)  # A central difference errs by about STEP².
_ROOT_BITS = 2000


class Undefined(Exception):
    """The expression has no value here. `part` is the singular matrix or the bad scalar."""

    def __init__(self, part: Expr) -> None:
        self.part = part


def evaluate(e: Expr, at: Point) -> Value:
    match e:
        case Symbol() | MatrixSymbol():
            return at[e]
        case Rational():
            return fmpq(int(e.p), int(e.q))
        case Add() | Mul():
            combine = operator.add if isinstance(e, Add) else operator.mul
            return functools.reduce(combine, (evaluate(operand, at) for operand in e.args))
        case Identity():
            return identity(at.size(e.rows))
        case OneMatrix() | ZeroMatrix():
            rows, columns = at.shape(e)
            return fmpq_mat(rows, columns, [int(isinstance(e, OneMatrix))] * (rows * columns))
        case nt.Gradient() | nt.Hessian():
            of, unknown = e.args
            first = functools.partial(_differences, functools.partial(evaluate, of), unknown)
            if isinstance(e, nt.Gradient):
                return shaped(first(at), unknown, at)
            second = _differences(lambda p: fmpq_mat([first(p)]), unknown, at)
            H = fmpq_mat([row.entries() for row in second])
            return H if nt.is_matrix(unknown) else H[0, 0]
    try:
        return _function(e, evaluate(e.args[0], at), at)
    except ZeroDivisionError:
        raise Undefined(e.args[0]) from None


def _function(e: Expr, value: Value, at: Point) -> Value:
    match e:
        case Transpose():
            return value.transpose()
        case Inverse():
            return value.inv()
        case Trace():
            return sum(value[i, i] for i in range(value.nrows()))
        case Pow():
            if e.exp.q == 2 and value < 0:
                raise Undefined(e.base)
            return (value if e.exp.q == 1 else _root(value)) ** int(e.exp.p)
        case nt.SumSq():
            return sum(x * x for x in entries(value))
        case nt.Norm1():
            return sum(map(abs, entries(value)))
        case nt.ScalarSign() | nt.MatrixSign():
            return shaped(map(_sign, entries(value)), e, at)
        case nt.Soft():
            return _sign(value) * max(abs(value) - evaluate(e.args[1], at), fmpq(0))
        case nt.Largest():
            return _largest_eigenvalue(value)
        case nt.ScalarAlias() | nt.MatrixAlias():
            return value
    raise NotImplementedError(type(e).__name__)


def entries(value: Value) -> list[fmpq]:
    return value.entries() if isinstance(value, fmpq_mat) else [value]


def shaped(numbers: Iterable[fmpq], like: Expr, at: Point) -> Value:
    numbers = list(numbers)
    return fmpq_mat(*at.shape(like), numbers) if nt.is_matrix(like) else fmpq(numbers[0])


def nudged(at: Point, unknown: Expr, index: int, step: fmpq) -> Point:
    numbers = entries(at[unknown])
    numbers[index] += step
    return at.moved({unknown: shaped(numbers, unknown, at)})


def _differences(f: Callable[[Point], Value], unknown: Expr, at: Point) -> list[Value]:
    return [
        (f(nudged(at, unknown, i, STEP)) - f(nudged(at, unknown, i, -STEP))) / (2 * STEP)
        for i in range(len(entries(at[unknown])))
    ]


def _sign(x: fmpq) -> fmpq:
    return fmpq((x > 0) - (x < 0))


def _root(x: fmpq) -> fmpq:
    return fmpq(((x.p * x.q) << (2 * _ROOT_BITS)).isqrt(), x.q << _ROOT_BITS)


def lowest_sign(H: fmpq_mat) -> int:
    """The sign of the least eigenvalue of a symmetric matrix.

    All eigenvalues are ≥ 0 exactly when det(xI + H) has no negative coefficient.
    """
    coefficients = (-H).charpoly().coeffs()
    return -1 if min(coefficients) < 0 else int(coefficients[0] > 0)


def _largest_eigenvalue(H: fmpq_mat) -> fmpq:
    """By bisection, to 2⁻⁶⁰ of the sum of the entries' magnitudes."""
    high = sum(map(abs, H.entries()))
    low = -high
    for _ in range(61):
        middle = (low + high) / 2
        above = lowest_sign(middle * identity(H.nrows()) - H) >= 0
        low, high = (low, middle) if above else (middle, high)
    return high


def is_approximate(*expressions: Expr) -> bool:
    roots = (p for e in expressions for p in e.atoms(Pow) if p.exp.q != 1)
    return any(e.has(nt.Gradient, nt.Hessian) for e in expressions) or next(roots, None) is not None


def same(a: Value, b: Value, approximate: bool) -> bool:
    if a == b or not approximate:
        return a == b
    scale = max(1, *map(abs, entries(a)))
    return all(abs(x) <= _TOLERANCE * scale for x in entries(a - b))


def is_defined(e: Expr, at: Point) -> bool:
    try:
        evaluate(e, at)
    except Undefined:
        return False
    return True
