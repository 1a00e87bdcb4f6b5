"""SymPy expressions that keep the form they were written in, and whose shapes are checked.

SymPy's operators reorder, simplify and accept clashing symbolic shapes, so every expression is
built by the functions here. A 1 × 1 product is a scalar: it is held as its own `Trace`.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from sympy import (
    Add,
    Basic,
    Dummy,
    Expr,
    Identity,
    Inverse,
    MatAdd,
    MatMul,
    MatrixExpr,
    MatrixSymbol,
    Mul,
    OneMatrix,
    Pow,
    S,
    Symbol,
    Trace,
    Transpose,
    ZeroMatrix,
    preorder_traversal,
)
from sympy.core.symbol import Str

from ..errors import ShapeError

Shape = tuple[Expr, Expr]
SCALAR: Shape = (S.One, S.One)


class _Scalar(Expr):
    is_commutative = True


class SumSq(_Scalar):
    """‖A‖², the sum of the squares of all entries."""


class Norm1(_Scalar):
    """‖A‖₁, the sum of the magnitudes of all entries."""


class Soft(_Scalar):
    """The soft threshold S(z, t) = sign(z) max(|z| − t, 0)."""


class Largest(_Scalar):
    """The largest eigenvalue of a symmetric matrix."""


class ScalarSign(_Scalar):
    """The sign of a scalar."""


class ScalarAlias(_Scalar):
    """A value, with the LaTeX and the text to print in its place."""


class _LikeFirstArgument(MatrixExpr):
    @property
    def shape(self) -> Shape:
        return self.args[0].shape


class MatrixSign(_LikeFirstArgument):
    """The sign of each entry."""


class MatrixAlias(_LikeFirstArgument):
    """A matrix, with the LaTeX and the text to print in its place."""


class Gradient(Basic):
    """∇ of a scalar with respect to a symbol, not yet worked out."""


class Hessian(Basic):
    """∇² of a scalar with respect to a vector or a scalar, not yet worked out."""


def shape(e: Expr) -> Shape:
    return e.shape if is_matrix(e) else SCALAR


def is_matrix(e: Expr) -> bool:
    return isinstance(e, MatrixExpr)


def describe(size: Shape) -> str:
    rows, columns = ("?" if isinstance(d, Dummy) else d for d in size)
    return "a scalar" if size == SCALAR else f"{rows} × {columns}"


def symbols_in(*expressions: Expr) -> list[Expr]:
    """Matrix symbols, scalar symbols and sizes, in order of appearance."""
    nodes = (node for e in expressions for node in preorder_traversal(e))
    return list(dict.fromkeys(n for n in nodes if isinstance(n, Symbol | MatrixSymbol)))


def symbol(name: str, size: Shape, positive: bool = False) -> Expr:
    if size != SCALAR:
        return MatrixSymbol(name, *size)
    return Symbol(name, positive=True) if positive else Symbol(name, real=True)


def alias(value: Expr, latex: str, text: str) -> Expr:
    return (MatrixAlias if is_matrix(value) else ScalarAlias)(value, Str(latex), Str(text))


def eye(size: Expr) -> Expr:
    return S.One if size == 1 else Identity(size)


def ones(size: Expr) -> Expr:
    return S.One if size == 1 else OneMatrix(size, 1)


def zeros(size: Shape) -> Expr:
    return S.Zero if size == SCALAR else ZeroMatrix(*size)


def matched(a: Expr, b: Expr, axes: Iterable[tuple[int, int]]) -> tuple[Expr, Expr] | None:
    """Make each axis of `a` as long as its partner of `b`, or return None.

    A `Dummy` stands for the open size of a bare I or 1, which its neighbors settle here.
    """
    for axis_a, axis_b in axes:
        p, q = shape(a)[axis_a], shape(b)[axis_b]
        if p == q:
            continue
        if isinstance(q, Dummy):
            p, q = q, p
        if not isinstance(p, Dummy) or q == 1:
            return None
        a, b = substitute(a, {p: q}), substitute(b, {p: q})
    return a, b


def terms_of(e: Expr) -> tuple[Expr, ...]:
    return e.args if isinstance(e, Add) else (e,)


def factors_of(e: Expr) -> tuple[Expr, ...]:
    return e.args if isinstance(e, Mul) else (e,)


def add(first: Expr, *others: Expr) -> Expr:
    total = first
    for term in others:
        pair = matched(total, term, [(0, 0), (1, 1)])
        if pair is None:
            left, right = describe(shape(total)), describe(shape(term))
            advice = (
                _advice(term if is_matrix(term) else total) if "a scalar" in (left, right) else ""
            )
            raise ShapeError(f"the shapes clash: cannot add {left} and {right}{advice}")
        terms = terms_of(pair[0]) + terms_of(pair[1])
        total = MatAdd(*terms) if is_matrix(total) else Add(*terms, evaluate=False)
    return total


def _advice(A: Expr) -> str:
    """What was probably meant by adding a scalar to A."""
    if A.rows == A.cols:
        return "; to add it to the diagonal, multiply it by I"
    return f"; to add it to each entry, multiply it by ones({A.rows})" if A.cols == 1 else ""


def times(*factors: Expr) -> Expr:
    """The product, with its scalars first."""
    scalars: list[Expr] = []
    chain = None
    for factor in (part for given in factors for part in factors_of(given)):
        if not is_matrix(factor):
            scalars += [] if factor is S.One else [factor]
        elif chain is None:
            chain = factor
        else:
            chain = _matrix_product(chain, factor)
            if chain.shape == SCALAR:
                scalars.append(Trace(chain))
                chain = None
    if chain is None:
        return Mul(*scalars, evaluate=False)
    return MatMul(*scalars, *factors_of(chain)) if scalars else chain


def _matrix_product(A: Expr, B: Expr) -> Expr:
    pair = matched(A, B, [(1, 0)])
    if pair is None:
        raise product_clash(A, B)
    return MatMul(*factors_of(pair[0]), pair[1])


def product_clash(A: Expr, B: Expr) -> ShapeError:
    left, right = describe(shape(A)), describe(shape(B))
    return ShapeError(f"the shapes clash: cannot multiply {left} by {right}")


def negative(e: Expr) -> Expr:
    first, *rest = factors_of(e)
    return times(-first, *rest) if first.is_Rational else times(S.NegativeOne, e)


def subtract(a: Expr, b: Expr) -> Expr:
    return add(a, negative(b))


def power(base: Expr, exponent: Expr) -> Expr:
    return base if exponent == 1 else Pow(base, exponent, evaluate=False)


def divide(a: Expr, b: Expr) -> Expr:
    if is_matrix(b):
        raise ShapeError(f"cannot divide by a matrix of shape {describe(shape(b))}; use inv")
    return times(a, power(b, S.NegativeOne))


def transpose(A: Expr) -> Expr:
    if isinstance(A, Transpose):
        return A.arg
    return Transpose(A) if is_matrix(A) else A


def _square(A: Expr, what: str) -> Expr:
    pair = matched(A, A, [(0, 1)])
    if pair is None:
        raise ShapeError(f"only a square matrix has {what}, and this shape is {describe(A.shape)}")
    return pair[0]


def inverse(A: Expr) -> Expr:
    return Inverse(_square(A, "an inverse")) if is_matrix(A) else power(A, S.NegativeOne)


def trace(A: Expr) -> Expr:
    return Trace(_square(A, "a trace")) if is_matrix(A) else A


def sign(A: Expr) -> Expr:
    return MatrixSign(A) if is_matrix(A) else ScalarSign(A)


def is_inner_product(e: Expr) -> bool:
    return isinstance(e, Trace) and e.arg.shape == SCALAR


def degree(e: Expr, unknowns: Sequence[Expr]) -> float:
    """The degree in the unknowns as written; infinite if `e` is no polynomial in them."""
    if e in unknowns:
        return 1
    degrees = [degree(operand, unknowns) for operand in e.args]
    if not any(degrees):
        return 0
    if isinstance(e, Mul):
        return sum(degrees)
    if isinstance(e, SumSq):
        return 2 * degrees[0]
    if type(e) is Pow and e.exp.is_Integer and e.exp > 0:
        return int(e.exp) * degrees[0]
    return max(degrees) if isinstance(e, Add | Transpose | Trace) else math.inf


_BUILDERS: dict[type, Callable[..., Expr]] = {
    Add: add,
    MatAdd: add,
    Mul: times,
    MatMul: times,
    Pow: power,
    Transpose: transpose,
    Inverse: lambda A, *_: inverse(A),
    Trace: trace,
}


def rebuilt(e: Expr, change: Callable[[Any], Expr]) -> Expr:
    """The same operation on changed operands, still unsimplified."""
    operands = [change(operand) for operand in e.args]
    if all(new is old for new, old in zip(operands, e.args, strict=True)):
        return e
    return _BUILDERS.get(type(e), e.func)(*operands)


def substitute(e: Expr, values: Mapping[Expr, Expr]) -> Expr:
    return values[e] if e in values else rebuilt(e, lambda operand: substitute(operand, values))
