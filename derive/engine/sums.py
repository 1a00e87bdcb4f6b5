"""From sums over an index to matrix form: Σᵢ (yᵢ − wᵀxᵢ)² is ‖y − Xw‖².

The terms of a sum are first stacked into one vector, and the sum of its entries is then written
as a norm or an inner product. The checker compares the result with the literal sum.
"""

from collections.abc import Sequence

from sympy import Add, Expr, MatMul, Mul, Pow, S, Trace, Transpose

from ..errors import InputError
from ..language import notation as nt
from ..language.printing import math
from ..language.scope import Scope
from .scalars import ENTRYWISE, is_positive_everywhere


def matrix_form(e: Expr, scope: Scope) -> Expr:
    """An equal expression with no Σ, in which weights on an unknown are diagonal matrices."""
    return _with_diagonals(_Lowering(scope).lowered(nt.without_aliases(e)), scope.unknowns)


class _Lowering:
    def __init__(self, scope: Scope) -> None:
        self.scope, self.unknowns = scope, scope.unknowns

    def lowered(self, e: Expr) -> Expr:
        """Inner sums go first, so each sum is lowered with no other inside it."""
        e = nt.rebuilt(e, self.lowered)
        if isinstance(e, nt.Summation):
            return self.summed(*e.args)
        if isinstance(e, MatMul) and e.args[1:] and nt.is_column(e.args[-1]):
            *before, last, v = list(e.args)
            if isinstance(last, nt.Diag) and last.has(*self.unknowns):
                return self.lowered(nt.times(*before, nt.hadamard(last.args[0], v)))
        if nt.is_inner_product(e):
            first, *rest = (f for f in e.arg.args if nt.is_matrix(f))
            vectors = nt.transpose(first), *rest
            if len(vectors) == 2 and any(map(self.is_nonlinear, vectors)):
                return self.total(nt.hadamard(*vectors))
        if isinstance(e, nt.ScalarFunction) and nt.is_call(e, "log"):
            return _logarithm(e.args[0])
        return e

    def is_nonlinear(self, v: Expr) -> bool:
        return v.has(*ENTRYWISE) and nt.degree(v, self.unknowns) > 1

    def summed(self, term: Expr, i: nt.Index) -> Expr:
        if not term.has(i):
            return nt.times(i.size, term)
        if nt.is_column(term):
            return _column_sums(_rows(term, i))
        if nt.is_matrix(term) and term.rows == 1:
            return nt.transpose(self.summed(nt.transpose(term), i))
        if nt.is_matrix(term):
            raise _unsupported(term)
        if isinstance(term, Add) and nt.degree(term, self.unknowns) > 1:
            return nt.add(*(self.summed(part, i) for part in term.args))
        constants = [f for f in nt.factors_of(term) if not f.has(i)]
        *weights, last = varying = [f for f in nt.factors_of(term) if f.has(i)]
        if isinstance(last, Add) and not weights and constants:
            return nt.times(*constants, self.summed(last, i))
        if isinstance(last, nt.SumSq | nt.Norm1) and nt.is_column(last.args[0]):
            R = _rows(last.args[0], i)
            if not weights:
                return nt.times(*constants, last.func(R))
            if isinstance(last, nt.SumSq):
                W = nt.diag(_stacked(nt.times(*weights), i))
                return nt.times(*constants, nt.inner(R, nt.times(W, R)))
        if nt.is_inner_product(last) and not weights and (ends := _indexed_ends(last, i)):
            return nt.times(*constants, nt.inner(*(_rows(v, i) for v in ends)))
        return nt.times(*constants, self.total(_stacked(nt.times(*varying), i)))

    def total(self, v: Expr) -> Expr:
        """The sum of the entries of v, as books write it."""
        if isinstance(v, Add) and self.is_nonlinear(v):
            return nt.add(*map(self.total, v.args))
        scalars, factors = _entry_factors(v)
        has_unknown = any(f.has(*self.unknowns) for f in factors)
        varying = [f for f in factors if f.has(*self.unknowns) or not has_unknown]
        weights = [f for f in factors if f not in varying]
        return nt.times(*scalars, self.weighted_total(varying, weights))

    def weighted_total(self, varying: list[Expr], weights: list[Expr]) -> Expr:
        first, *others = varying
        c = nt.hadamard(*weights)
        is_square = isinstance(first, nt.EntryPower) and first.args[1] == 2 and not others
        if is_square or others == [first]:
            r = first.args[0] if is_square else first
            return nt.inner(r, nt.times(nt.diag(c), r)) if weights else nt.SumSq(r)
        if others == [nt.sign(first)] and is_positive_everywhere(c, self.scope):
            return nt.Norm1(nt.times(nt.diag(c), first))
        if weights:
            return nt.inner(c, nt.hadamard(*varying))
        return nt.inner(first, nt.hadamard(*others)) if others else nt.total(first)


def _indexed_ends(product: Expr, i: nt.Index) -> tuple[Expr, ...]:
    """The uᵢ and vᵢ of uᵢᵀvᵢ, whose sum is tr(UᵀV). Empty unless both have the index."""
    first, *rest = product.arg.args
    if not (nt.is_matrix(first) and first.has(i) and rest[-1].has(i)):
        return ()
    return nt.transpose(first), nt.times(*rest)


def _column_sums(R: Expr) -> Expr:
    """Rᵀ1. Where R is diag(c) X, that is Xᵀc."""
    first, *rest = nt.factors_of(R)
    if isinstance(first, nt.Diag):
        return nt.times(nt.transpose(nt.times(*rest)), first.args[0])
    return nt.times(nt.transpose(R), nt.ones(R.rows))


def _entry_factors(v: Expr) -> tuple[list[Expr], list[Expr]]:
    """v as scalars times vectors ⊙ one another. A power of a product is a product of powers."""
    scalars, core = nt.scalars_and_matrix(v)
    if isinstance(core, nt.Hadamard):
        parts = list(map(_entry_factors, core.args))
        return scalars + [c for cs, _ in parts for c in cs], [f for _, fs in parts for f in fs]
    if isinstance(core, nt.EntryPower) and core.args[1].is_Integer:
        (inner_scalars, factors), p = _entry_factors(core.args[0]), core.args[1]
        powers = [
            nt.power(f.args[0], f.args[1] * p)
            if isinstance(f, nt.EntryPower) and f.args[1].q == 1
            else nt.power(f, p)
            for f in factors
        ]
        return scalars + [c**p if c.is_Rational else nt.power(c, p) for c in inner_scalars], powers
    return scalars, [core]


def _stacked(e: Expr, i: nt.Index) -> Expr:
    """The vector whose entry i is the scalar e."""
    if not e.has(i):
        return nt.times(e, nt.ones(i.size))
    match e:
        case Add():
            return nt.add(*(_stacked(term, i) for term in e.args))
        case Mul():
            return nt.hadamard(*(_stacked(f, i) if f.has(i) else f for f in e.args))
        case Pow():
            return nt.power(_stacked(e.base, i), e.exp)
        case nt.ScalarFunction():
            return nt.function(e.args[1].name, _stacked(e.args[0], i))
        case nt.SumSq() if not nt.is_matrix(e.args[0]):
            return nt.power(_stacked(e.args[0], i), S(2))
        case nt.Norm1() if not nt.is_matrix(e.args[0]):
            return nt.hadamard(v := _stacked(e.args[0], i), nt.sign(v))
        case nt.Entry() if not e.args[0].has(i) and e.args[1:].count(i) == 1:
            A, *indexes = e.args
            if not indexes[1:]:
                return A
            return nt.Row(A, indexes[0]) if indexes[1] == i else nt.Row(nt.transpose(A), indexes[1])
        case Trace() if nt.is_inner_product(e):
            return _stacked_inner_product(e.arg.args, i)
    raise _unsupported(e)


def _stacked_inner_product(factors: Sequence[Expr], i: nt.Index) -> Expr:
    """aᵀrᵢ and rᵢᵀa, for all i, are R a."""
    first, *middle, last = factors
    if last.has(i) and not any(f.has(i) for f in (first, *middle)):
        a = nt.times(*map(nt.transpose, reversed([first, *middle])))
        return nt.times(_rows(last, i), a)
    if not any(f.has(i) for f in (*middle, last)):
        return nt.times(_rows(nt.transpose(first), i), *middle, last)
    raise _unsupported(nt.times(*factors))


def _rows(v: Expr, i: nt.Index) -> Expr:
    """The matrix whose row i is the column vector v."""
    if not v.has(i):
        flipped = map(nt.transpose, reversed(nt.factors_of(v)))
        return nt.times(nt.ones(i.size), *flipped)
    match v:
        case nt.Row() if not v.args[0].has(i):
            return v.args[0]
        case Add():
            return nt.add(*(_rows(term, i) for term in v.args))
        case Transpose() if isinstance(v.arg, Add | Mul):
            flipped = map(nt.transpose, v.arg.args)
            return _rows(
                nt.add(*flipped) if isinstance(v.arg, Add) else nt.times(*[*flipped][::-1]), i
            )
        case Mul():
            scalars = [f for f in v.args if not nt.is_matrix(f)]
            *before, last = (f for f in v.args if nt.is_matrix(f))
            if not any(f.has(i) for f in (*before, last)):  # The rows cᵢa make caᵀ.
                return nt.times(
                    _stacked(nt.times(*scalars), i), nt.transpose(nt.times(*before, last))
                )
            if not any(f.has(i) for f in before):
                weights = (nt.diag(_stacked(c, i)) if c.has(i) else c for c in scalars)
                return nt.times(*weights, _rows(last, i), *map(nt.transpose, reversed(before)))
    raise _unsupported(v)


def _unsupported(e: Expr) -> InputError:
    return InputError(f"a sum over {math(e).text} has no matrix form here; write it with matrices")


def _logarithm(x: Expr) -> Expr:
    """log(c eᶻ) = log c + z, as in the logarithm of a normal density."""
    factors = nt.factors_of(x)
    powers = [f for f in factors if nt.is_call(f, "exp")]
    others = [f for f in factors if f not in powers]
    logs = [nt.function("log", nt.times(*others))] if others else []
    return nt.add(*logs, *(f.args[0] for f in powers)) if powers else nt.function("log", x)


def _with_diagonals(e: Expr, unknowns: Sequence[Expr]) -> Expr:
    """c ⊙ r is diag(c) r, which the algebra can multiply out. Under a function it is left alone."""
    if isinstance(e, nt.Hadamard) and nt.degree(e, unknowns) == 1:
        (r,) = (f for f in e.args if f.has(*unknowns))
        return nt.times(
            nt.diag(nt.hadamard(*(f for f in e.args if f != r))), _with_diagonals(r, unknowns)
        )
    if isinstance(e, ENTRYWISE):
        return e
    return nt.rebuilt(e, lambda operand: _with_diagonals(operand, unknowns))
