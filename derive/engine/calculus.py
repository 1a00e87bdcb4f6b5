"""Gradients by the chain rule. SymPy's matrix `diff` returns 0 for several common losses."""

from collections.abc import Iterator

from sympy import Add, Expr, Inverse, Mul, Pow, S, Trace, Transpose

from ..language import notation as nt
from ..language.notation import times, transpose


def gradient(f: Expr, u: Expr) -> Expr:
    """∇ᵤ f for a scalar f, in the shape of u and not yet simplified."""
    return nt.add(*(list(_pull_back(f, S.One, u)) or [nt.zeros(nt.shape(u))]))


def _pull_back(e: Expr, G: Expr, u: Expr) -> Iterator[Expr]:
    """The terms of the gradient that pass through `e`, given that df = tr(Gᵀ de)."""
    if not e.has(u):
        return
    A = e.args[0] if e.args else e
    match e:
        case _ if e == u:
            yield G
        case Add():
            for term in e.args:
                yield from _pull_back(term, G, u)
        case Mul():
            for i, factor in enumerate(e.args):
                if factor.has(u):
                    yield from _pull_back(factor, _through_product(e.args, i, G), u)
        case Transpose():
            yield from _pull_back(A, transpose(G), u)
        case Inverse():  # d(A⁻¹) = −A⁻¹ dA A⁻¹
            yield from _pull_back(A, nt.negative(times(transpose(e), G, transpose(e))), u)
        case Trace():
            yield from _pull_back(A, times(G, nt.eye(A.rows)), u)
        case Pow():
            yield from _pull_back(A, times(e.exp, nt.power(A, e.exp - 1), G), u)
        case nt.SumSq():
            yield from _pull_back(A, times(S(2), G, A), u)
        case nt.Norm1():
            yield from _pull_back(A, times(G, nt.sign(A)), u)
        # A sign is constant wherever it has a derivative, so it adds nothing.


def _through_product(factors: tuple[Expr, ...], i: int, G: Expr) -> Expr:
    """For L A R, what G becomes at A: Lᵀ G Rᵀ. A scalar factor meets all the others."""
    left, right = times(*factors[:i]), times(*factors[i + 1 :])
    if nt.is_matrix(factors[i]):
        return times(transpose(left), G, transpose(right))
    return nt.trace(times(transpose(times(left, right)), G))
