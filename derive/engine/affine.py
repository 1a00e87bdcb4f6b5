"""An expression of degree one in the unknowns z₁, z₂, …, written as Σ Mⱼzⱼ − v."""

from collections.abc import Sequence
from dataclasses import dataclass

from sympy import Add, Expr, Mul, S, Transpose

from ..language import notation as nt


class NotAffine(Exception):
    """An unknown stands where no matrix on its left can account for it."""


@dataclass(frozen=True)
class Affine:
    """`coefficients` are the Mⱼ, in the order of the unknowns, and `target` is v."""

    coefficients: tuple[Expr, ...]
    target: Expr

    def at(self, unknowns: Sequence[Expr]) -> Expr:
        pairs = zip(self.coefficients, unknowns, strict=True)
        terms = [product(M, z) for M, z in pairs]
        return total([*terms, minus(self.target)])


def affine(e: Expr, unknowns: Sequence[Expr]) -> Affine:
    """Each unknown is a symbol or its transpose, with as many columns as e. Raises NotAffine."""
    rows, columns = nt.shape(e)
    if any(nt.shape(z)[1] != columns for z in unknowns):
        raise NotAffine
    symbols = [z.arg if isinstance(z, Transpose) else z for z in unknowns]
    zeros = [nt.zeros((rows, nt.shape(z)[0])) for z in unknowns]
    if not e.has(*symbols):
        return Affine(tuple(zeros), minus(e))
    if e in unknowns:
        zeros[unknowns.index(e)] = nt.eye(rows)
        return Affine(tuple(zeros), nt.zeros((rows, columns)))
    if isinstance(e, Add):
        terms = [affine(term, unknowns) for term in e.args]
        columnwise = zip(*(term.coefficients for term in terms), strict=True)
        return Affine(tuple(map(total, columnwise)), total([term.target for term in terms]))
    left, inner = _split(e, symbols)
    inside = affine(inner, unknowns)
    return Affine(
        tuple(product(left, M) for M in inside.coefficients), product(left, inside.target)
    )


def _split(e: Expr, symbols: Sequence[Expr]) -> tuple[Expr, Expr]:
    """e as a product, whose left factor has no unknown."""
    if nt.is_inner_product(e):
        ends_in_unknown = nt.factors_of(e.arg)[-1].has(*symbols)
        return _split(e.arg if ends_in_unknown else _reversed(e.arg), symbols)
    if isinstance(e, Transpose) and not e.arg.is_symbol:
        return S.One, transposed(e.arg)
    factors = list(e.args) if isinstance(e, Mul | nt.Hadamard) else []
    moving = [f for f in factors if f.has(*symbols)]
    if len(moving) != 1:
        raise NotAffine
    (inner,), fixed = moving, [f for f in factors if not f.has(*symbols)]
    if isinstance(e, nt.Hadamard):
        return nt.diag(nt.hadamard(*fixed)), inner
    if nt.is_matrix(inner) and factors[-1] != inner:
        raise NotAffine
    return nt.times(*fixed), inner


def transposed(e: Expr) -> Expr:
    """eᵀ, with the transpose taken inside a sum or a product."""
    if not nt.is_matrix(e):
        return e
    if isinstance(e, Add):
        return nt.add(*map(transposed, e.args))
    return _reversed(e) if isinstance(e, Mul) else nt.transpose(e)


def _reversed(chain: Expr) -> Expr:
    result = nt.times(*map(transposed, reversed(chain.args)))
    return result.arg if nt.is_inner_product(result) else result


def total(terms: Sequence[Expr]) -> Expr:
    return nt.add(*([term for term in terms if not nt.is_zero(term)] or terms[:1]))


def minus(e: Expr) -> Expr:
    return e if nt.is_zero(e) else nt.add(*map(nt.negative, nt.terms_of(e)))


def product(A: Expr, B: Expr) -> Expr:
    """AB, without a factor I."""
    whole = nt.times(A, B)
    if nt.is_zero(A) or nt.is_zero(B):
        return nt.zeros(nt.shape(whole))
    factors = [f for f in nt.factors_of(whole) if not getattr(f, "is_Identity", False)]
    shorter = nt.times(*factors)
    return shorter if nt.shape(shorter) == nt.shape(whole) else whole
