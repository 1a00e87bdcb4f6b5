"""Derivatives of vectors, and so the Hessian of a loss in one vector or scalar unknown."""

import itertools
from collections.abc import Iterator

from sympy import Expr, S

from ..language import notation as nt
from .algebra import Algebra, Polynomial, Term, Word, collected
from .calculus import gradient
from .entrywise import simplified_entrywise
from .linear import coefficient_of


def jacobian(e: Expr, u: Expr, algebra: Algebra) -> Polynomial:
    """∇ᵤe for vectors or scalars e and u. For any fixed h, the gradient of hᵀe is (∇ᵤe) h."""
    _, h = algebra.scope.fresh(["h"], nt.shape(e))
    along = algebra.expand(gradient(nt.inner(h, e), u))
    return coefficient_of(h, along, algebra)


def hessian(g: Expr, w: Expr, algebra: Algebra) -> Polynomial:
    """The derivative of the gradient g."""
    return _with_diagonals_merged(jacobian(g, w, algebra), algebra)


def _with_diagonals_merged(H: Polynomial, algebra: Algebra) -> Polynomial:
    """Xᵀ diag(a) diag(b) X + Xᵀ diag(c) X is Xᵀ diag(a ⊙ b + c) X."""
    groups: dict[tuple[Word, Word], list[Term]] = {}
    others = []
    for c, word in H.terms:
        runs = [(is_diagonal, tuple(run)) for is_diagonal, run in itertools.groupby(word, _is_diag)]
        middles = [run for is_diagonal, run in runs if is_diagonal]
        if len(middles) != 1 or (
            not middles[0][0].has(*algebra.scope.unknowns) and not middles[0][1:]
        ):
            others.append(Term(c, word))
            continue
        start = word.index(middles[0][0])
        flanks = word[:start], word[start + len(middles[0]) :]
        groups.setdefault(flanks, []).append(Term(c, middles[0]))
    merged = (
        term for flanks, middles in groups.items() for term in _merged(*flanks, middles, algebra)
    )
    return collected([*merged, *others], H.shape)


def _is_diag(letter: Expr) -> bool:
    return isinstance(letter, nt.Diag)


def _merged(before: Word, after: Word, middles: list[Term], algebra: Algebra) -> Iterator[Term]:
    vectors = (nt.hadamard(algebra.scalar_tree(c), *(D.args[0] for D in run)) for c, run in middles)
    d = simplified_entrywise(nt.add(*vectors), algebra.scope)
    scalars, vector = nt.scalars_and_matrix(d)
    for c, _ in algebra.expand(nt.times(*scalars) if not d.is_ZeroMatrix else S.Zero).terms:
        yield Term(c, (*before, nt.diag(vector), *after))
