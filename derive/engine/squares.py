"""A loss as a sum of weighted squares c·rᵀWr, each r of degree one in the unknowns.

A product is recognized as a square by trying its halves at a few points. That is only a guess,
and `stacking` checks the sum that comes of it.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sympy import Expr, Mul, Pow, S, Trace

from ..language import notation as nt
from ..verify.checks import counterexample
from ..verify.points import Point
from .affine import transposed
from .expansion import weighted_terms


class NotSquares(Exception):
    def __init__(self, term: Expr) -> None:
        self.term = term


@dataclass(frozen=True)
class Square:
    """`factor` times rᵀWr, or times ‖r‖² if there is no `weight`."""

    factor: Expr
    r: Expr
    weight: Expr | None = None

    def of(self, r: Expr) -> Expr:
        """The term with another r."""
        if self.weight is None:
            return nt.times(self.factor, nt.SumSq(r))
        return nt.times(self.factor, nt.trace(nt.times(nt.transpose(r), self.weight, r)))


def squares_of(
    loss: Expr, unknowns: Sequence[Expr], points: Sequence[Point]
) -> tuple[list[Square], list[Expr]]:
    """The squares, and the terms that have no unknown. Raises NotSquares."""
    squares, constants, linear = [], [], []
    for factor, term in weighted_terms(loss, unknowns):
        degree = nt.degree(term, unknowns)
        if degree == 0:
            constants.append(nt.times(factor, term))
        elif degree == 1:
            linear.append((factor, term))
        elif degree == 2 and (found := _as_square(term, unknowns, points)):
            squares.append(replace(found, factor=factor))
        else:
            raise NotSquares(term)
    for factor, term in linear:
        constants += _complete(squares, factor, term, points)
    return squares, constants


def _as_square(e: Expr, unknowns: Sequence[Expr], points: Sequence[Point]) -> Square | None:
    if isinstance(e, nt.SumSq) or (type(e) is Pow and e.exp == 2):
        return Square(S.One, e.args[0])
    factors = list(_chain(e, unknowns))
    splits = itertools.combinations_with_replacement(range(1, len(factors)), 2)
    for i, j in sorted(splits, key=lambda split: split[1] - split[0]):
        left, middle, right = (nt.times(*part) for part in (factors[:i], factors[i:j], factors[j:]))
        if not middle.has(*unknowns) and _equal(nt.transpose(left), right, points):
            return Square(S.One, right, middle if i < j else None)
    return None


def _chain(e: Expr, unknowns: Sequence[Expr]) -> Iterator[Expr]:
    """The factors of a product. c ⊙ r is diag(c) r, and uᵀ(c ⊙ r²) is rᵀ diag(u ⊙ c) r."""
    chain = e.arg if isinstance(e, Trace) else e
    if nt.is_inner_product(e) and not nt.factors_of(chain)[-1].has(*unknowns):
        chain = transposed(chain)
    *before, last = nt.factors_of(chain)
    entries = [f for factor in nt.entry_factors(last) for f in _repeated(factor, unknowns)]
    moving = [f for f in entries if f.has(*unknowns)]
    fixed = [f for f in entries if not f.has(*unknowns)]
    if nt.is_inner_product(e) and len(moving) == 2:
        before, fixed = [nt.transpose(moving[0])], [transposed(nt.times(*before)), *fixed]
    weights = nt.hadamard(*fixed) if fixed else None
    is_plain = weights is None or weights == nt.ones(nt.shape(weights)[0])
    yield from [*before, *([] if is_plain else [nt.diag(weights)]), *moving[-1:]]


def _repeated(e: Expr, unknowns: Sequence[Expr]) -> list[Expr]:
    is_square = isinstance(e, nt.EntryPower) and e.args[1] == 2 and e.has(*unknowns)
    return [e.args[0]] * 2 if is_square else [e]


def _equal(a: Expr, b: Expr, points: Sequence[Point]) -> bool:
    return nt.shape(a) == nt.shape(b) and counterexample(a, b, points[:2]) is None


def _complete(squares: list[Square], c: Expr, term: Expr, points: Sequence[Point]) -> list[Expr]:
    """Take c·pᵀWr into its square: a·rᵀWr + c·pᵀWr = a·(r + t)ᵀW(r + t) − a·tᵀWt, t = (c/2a)p."""
    chain = term.arg if isinstance(term, Trace) else term
    for factors in (nt.factors_of(chain), nt.factors_of(transposed(chain))):
        for i, (place, square) in itertools.product(range(1, len(factors)), enumerate(squares)):
            weighted = square.r if square.weight is None else nt.times(square.weight, square.r)
            if _equal(nt.times(*factors[i:]), weighted, points):
                t = nt.times(ratio(c, 2 * square.factor), transposed(nt.times(*factors[:i])))
                squares[place] = replace(square, r=nt.add(square.r, t))
                return [nt.negative(square.of(t))]
    raise NotSquares(term)


def ratio(a: Expr, b: Expr) -> Expr:
    """a/b for two products of scalars, with what they share cancelled."""

    def flat(e: Expr) -> list[Expr]:
        if type(e) is Pow and e.exp.is_Integer:
            return [factor**e.exp for factor in flat(e.base)]
        return [x for factor in e.args for x in flat(factor)] if isinstance(e, Mul) else [e]

    return Mul(*flat(a), *(1 / factor for factor in flat(b)))
