"""The Hessian and Newton's step of a smooth loss in two unknowns, such as w and an intercept.

Where the loss is Σf(zᵢ) plus a quadratic, with z linear in the unknowns, it has the Hessian of
½zᵀSz plus that quadratic, with S = diag(f″(z)) held fixed.
"""

from collections.abc import Callable
from dataclasses import replace

from sympy import Expr, S

from ..language import notation as nt
from ..language.aliases import called, change_in, next_value, subscripted
from ..language.printing import math
from ..steps import Holds, Statement, Step
from ..verify.conditions import invertible
from .algebra import Algebra
from .analysis import Analysis
from .calculus import gradient
from .chain_rule import in_predictors
from .curvature import hessian, jacobian
from .entrywise import is_never_negative, simplified_entrywise
from .factoring import tidy
from .newton import Newton, SecondOrder
from .signs import is_convex

Block = Callable[[Expr, Expr], Expr]


def in_two_unknowns(analysis: Analysis) -> SecondOrder | None:
    """None unless the loss has that form, in two vector or scalar unknowns."""
    objective = analysis.objective
    outer, names, scope = in_predictors(objective.loss, objective.scope)
    unknowns = sorted(objective.unknowns, key=nt.is_matrix, reverse=True)
    if len(unknowns) != 2 or len(names) != 1 or any(nt.shape(u)[1] != 1 for u in unknowns):
        return None
    ((z, Z),) = names.items()
    smooth, rest = _split(outer, Z)
    if not nt.is_matrix(Z) or smooth.has(*unknowns) or nt.degree(rest, unknowns) > 2:
        return None
    by_z = Algebra(replace(scope, unknowns=(Z,)), open_norms=False)
    curvature = hessian(simplified_entrywise(gradient(smooth, Z), by_z.scope), Z, by_z).terms
    if [list(map(type, word)) for _, word in curvature] != [[nt.Diag]]:
        return None
    c, (D,) = curvature[0]
    scope, weights = scope.fresh(["S", "D", "R"], D.shape)
    properties = ["diagonal", "psd"] if is_never_negative(D.args[0], by_z.scope) else ["diagonal"]
    algebra = Algebra(scope.with_properties(weights.name, properties))
    square = nt.times(S.Half, by_z.scalar_tree(c), nt.inner(z, nt.times(weights, z)))
    model = nt.add(square, rest)
    name = called(nt.substitute(D, {Z: z}), math(weights))
    (w, b), letter = unknowns, scope.fresh(["H", "G"], nt.SCALAR)[1]
    H, shown = {}, []
    for u, v, place in ((w, w, "11"), (w, b, "12"), (b, b, "22")):
        block = tidy(jacobian(gradient(model, v), u, algebra), algebra)
        block = nt.substitute(block, {weights: name})
        H[u, v] = subscripted(letter, block, place)
        shown += [Statement(H[u, v], _second(analysis.L, u, v)), Statement(H[u, v], block)]
    H[b, w] = nt.transpose(H[w, b])
    return SecondOrder(
        "the blocks of the Hessian",
        (*shown, Statement(name, name.args[0])),
        curves_up=is_convex(model, algebra, unknowns),
        curves_down=is_convex(nt.times(S.NegativeOne, model), algebra, unknowns),
        newton=_newton(analysis, w, b, H),
    )


def _newton(analysis: Analysis, w: Expr, b: Expr, H: dict[tuple[Expr, Expr], Expr]) -> Newton:
    L = analysis.L
    slopes = {u: nt.derivative(L, u) for u in (w, b)}
    g = {u: called(analysis.gradients[u], math(slope)) for u, slope in slopes.items()}
    moves, pivots = _newton_moves(w, b, lambda u, v: H[u, v], g)
    by_definition, _ = _newton_moves(w, b, lambda u, v: _second(L, u, v), slopes)
    update = {u: nt.subtract(u, move) for u, move in moves.items()}
    equations = [(move, move.args[0]) for move in moves.values()]
    equations += [(next_value(u, nt.subtract(u, by_definition[u])), update[u]) for u in (w, b)]
    statements = tuple(Statement(*sides, Holds.UNDER_THE_CONDITIONS) for sides in equations)
    words = ("Newton's method solves Hessian × move = gradient. Take out ", math(b), " first.")
    return Newton(Step(words, statements, tuple(map(invertible, pivots))), update)


def _second(L: Expr, u: Expr, v: Expr) -> Expr:
    """The block with a row for each entry of u and a column for each of v."""
    block = nt.derivative(nt.derivative(L, v), u)
    return block if nt.is_matrix(u) else nt.transpose(block)


def _newton_moves(
    w: Expr, b: Expr, H: Block, g: dict[Expr, Expr]
) -> tuple[dict[Expr, Expr], list[Expr]]:
    """The solution of the 2 × 2 block system, by its Schur complement; and the two pivots."""
    share = nt.times(H(w, b), nt.inverse(H(b, b)))
    schur = nt.subtract(H(w, w), nt.times(share, H(b, w)))
    dw = change_in(w, nt.times(nt.inverse(schur), nt.subtract(g[w], nt.times(share, g[b]))))
    db = change_in(b, nt.times(nt.inverse(H(b, b)), nt.subtract(g[b], nt.times(H(b, w), dw))))
    return {w: dw, b: db}, [H(b, b), schur]


def _split(e: Expr, Z: Expr) -> tuple[Expr, Expr]:
    """The terms with Z and those without, with constant factors multiplied in."""
    constants = [f for f in nt.factors_of(e) if not f.has(Z)]
    varying = nt.times(*(f for f in nt.factors_of(e) if f.has(Z)))
    if not e.has(Z):
        return S.Zero, e
    if not varying.is_Add:
        return e, S.Zero
    with_z, without = zip(*(_split(term, Z) for term in varying.args), strict=True)
    return nt.times(*constants, nt.add(*with_z)), nt.times(*constants, nt.add(*without))
