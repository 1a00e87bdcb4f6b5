"""One record for each operator: its spellings, shape rule, value, derivative and printing.

The checker uses `value` and never `pull_back`; the engine uses `pull_back` and never `value`. So
each tests the other. A new function of one number, such as log, is one `entrywise` entry here.
"""

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from flint import arb, fmpq, fmpq_mat
from sympy import Add, Expr, Inverse, MatAdd, MatMul, Mul, Pow, S, Trace, Transpose

from .. import rationals as q
from ..errors import InputError
from . import notation as nt
from .notation import times, transpose

PullBack = Callable[[Expr, int, Expr], Expr]


@dataclass(frozen=True)
class Operator:
    """`name` is its function in formula syntax; + and the like belong to the grammar and have none.

    `signature` has the shapes of its argument and its result: in "nk→11", any matrix gives a
    scalar. `value` maps the operands' values to its own, and raises ArithmeticError where it has
    none. `pull_back(e, i, G)` is the chain rule: if df = tr(Gᵀ de), it is the matrix that takes
    the place of G at operand i of e.
    """

    name: str
    value: Callable[..., q.Value] | None = None
    pull_back: PullBack | None = None
    build: Callable[..., Expr] | None = None
    signature: str = ""
    spellings: tuple[str, ...] = ()
    latex: str = ""
    text: str = ""
    is_exact: bool = True
    has_kink: bool = False
    # For a function of one number: how any library computes it, and the open range of its values.
    formula: Callable[[Any, Any], Any] | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)


def _scaled(slope: Expr, G: Expr) -> Expr:
    """G times the slope, entry by entry."""
    return times(nt.diag(slope), G)


def _one(x: Expr) -> Expr:
    return nt.ones(nt.shape(x)[0])


def entrywise(
    name: str,
    formula: Callable[[Any, Any], Any],
    slope: Callable[[Expr], Expr],
    spellings: tuple[str, ...] = (),
    **details: Any,
) -> Operator:
    """A smooth function of one number. `formula(m, x)` computes it with m's exp, log and so on."""

    def build(x: Expr) -> Expr:
        if 1 not in nt.shape(x):
            raise InputError(f"{name} is taken of a scalar or of a vector's entries, not a matrix")
        return nt.function(name, x) if nt.shape(x)[1] == 1 else transpose(build(transpose(x)))

    return Operator(
        name,
        functools.partial(q.each, functools.partial(q.near, functools.partial(formula, arb))),
        lambda e, _, G: _scaled(slope(e.args[0]), G),
        build,
        "n1→n1",
        spellings,
        is_exact=False,
        formula=formula,
        **{"latex": f"\\{name}", **details},
    )


def _sigmoid_slope(x: Expr) -> Expr:
    s = nt.function("sigmoid", x)
    return nt.hadamard(s, nt.subtract(_one(x), s))


def _through_product(e: Expr, i: int, G: Expr) -> Expr:
    """At A in L A R, G becomes Lᵀ G Rᵀ. A scalar factor meets all the others."""
    left, right = times(*e.args[:i]), times(*e.args[i + 1 :])
    if nt.is_matrix(e.args[i]):
        return times(transpose(left), G, transpose(right))
    return nt.inner(times(left, right), G)


def _through_power(e: Expr, _: int, G: Expr) -> Expr:
    base, exponent = e.args
    return times(exponent, _scaled(nt.power(base, exponent - 1), G))


def _through_inverse(e: Expr, _: int, G: Expr) -> Expr:
    """d(A⁻¹) = −A⁻¹ dA A⁻¹."""
    return nt.negative(times(transpose(e), G, transpose(e)))


def _entry_by_entry(*vectors: fmpq_mat) -> fmpq_mat:
    return q.like(vectors[0], map(math.prod, zip(*map(q.entries, vectors), strict=True)))


def _root(x: Expr) -> Expr:
    if nt.shape(x)[1] != 1:
        raise InputError("a matrix has no square root here; write ||W^{1/2} v||^2 as v^T W v")
    return nt.power(x, S.Half)


_SUM = Operator("", lambda *terms: functools.reduce(operator.add, terms), lambda e, i, G: G)
_PRODUCT = Operator("", lambda *factors: functools.reduce(operator.mul, factors), _through_product)
_POWER = Operator("", lambda A, p: q.each(lambda x: q.power(x, p), A), _through_power)
_ALIAS = Operator("", lambda value: value, lambda e, i, G: G)

BY_NODE: dict[type, Operator] = {
    Add: _SUM,
    MatAdd: _SUM,
    Mul: _PRODUCT,
    MatMul: _PRODUCT,
    Pow: _POWER,
    nt.EntryPower: _POWER,
    nt.ScalarAlias: _ALIAS,
    nt.MatrixAlias: _ALIAS,
    Transpose: Operator("", fmpq_mat.transpose, lambda e, i, G: transpose(G)),
    nt.Hadamard: Operator(
        "", _entry_by_entry, lambda e, i, G: _scaled(nt.hadamard(*e.args[:i], *e.args[i + 1 :]), G)
    ),
    Inverse: Operator("inv", fmpq_mat.inv, _through_inverse, nt.inverse, "nn→nn"),
    Trace: Operator(
        "trace",
        lambda A: sum(A[i, i] for i in range(A.nrows())),
        lambda e, i, G: times(G, nt.eye(e.arg.rows)),
        nt.trace,
        "nn→11",
        spellings=("tr", "Tr", "Trace"),
        latex=r"\operatorname{tr}",
        text="tr",
    ),
    nt.SumSq: Operator(
        "sumsq",
        lambda A: sum(x * x for x in q.entries(A)),
        lambda e, i, G: times(S(2), G, e.args[0]),
        nt.SumSq,
        "nk→11",
    ),
    nt.Norm1: Operator(
        "norm1",
        lambda A: sum(map(abs, q.entries(A))),
        lambda e, i, G: times(G, nt.sign(e.args[0])),
        nt.Norm1,
        "nk→11",
        has_kink=True,
    ),
    # diag(v) has no chain rule of its own: diag(v) u is first written as v ⊙ u.
    nt.Diag: Operator("diag", q.diagonal, None, nt.diag, "n1→nn", latex=r"\operatorname{diag}"),
    # Only worked solutions and examples have this. They are evaluated, and never differentiated.
    nt.Array: Operator("array", lambda k, *xs: fmpq_mat(len(xs) // int(k), int(k), xs)),
    # Only an expression that is read as written has this: elsewhere solve(A, b) is A⁻¹b.
    nt.Solve: Operator("solve", fmpq_mat.solve, latex=r"\operatorname{solve}"),
    # These two appear only in results, which are never differentiated.
    nt.Soft: Operator(
        "soft", lambda z, t: q.sign(z) * max(abs(z) - t, fmpq(0)), latex="S", text="S"
    ),
    nt.Largest: Operator("largest", q.largest_eigenvalue, latex=r"\lambda_{\max}", text="λmax"),
}

_BY_NAME = [
    entrywise("log", lambda m, x: m.log(x), lambda x: nt.power(x, S.NegativeOne), ("ln",)),
    entrywise("exp", lambda m, x: m.exp(x), lambda x: nt.function("exp", x), bounds=(0, math.inf)),
    entrywise(
        "sigmoid",
        lambda m, x: 1 / (1 + m.exp(-x)),
        _sigmoid_slope,
        ("expit", "logistic", "sigm"),
        latex=r"\sigma",
        text="σ",
        bounds=(0, 1),
    ),
    entrywise(
        "tanh",
        lambda m, x: m.tanh(x),
        lambda x: nt.power(nt.function("cosh", x), S(-2)),
        bounds=(-1, 1),
    ),
    entrywise(
        "cosh", lambda m, x: m.cosh(x), lambda x: nt.function("sinh", x), bounds=(0, math.inf)
    ),
    entrywise("sinh", lambda m, x: m.sinh(x), lambda x: nt.function("cosh", x)),
    Operator(
        "sign",
        functools.partial(q.each, q.sign),
        lambda e, i, G: nt.zeros(nt.shape(e)),  # It is constant wherever it has a derivative.
        nt.sign,
        "nk→nk",
        spellings=("sgn",),
        latex=r"\operatorname{sign}",
        has_kink=True,
    ),
    # These are written with the operators above, and have no node of their own.
    Operator("sqrt", build=_root, signature="n1→n1", spellings=("√",)),
    Operator("solve", build=lambda A, b: times(nt.inverse(A), b), signature="nn,nk→nk"),
    Operator("sum", build=nt.total, signature="nk→11"),
    Operator("mean", build=lambda v: nt.divide(nt.total(v), nt.shape(v)[0]), signature="n1→11"),
    Operator("eye", build=nt.eye, signature="n→nn", spellings=("identity",)),
    Operator("ones", build=nt.ones, signature="n→n1"),
]

FUNCTIONS = {op.name: op for op in (*BY_NODE.values(), *_BY_NAME) if op.build}
SPELLINGS = {word: op.name for op in FUNCTIONS.values() for word in (op.name, *op.spellings)}


def operator_of(e: Expr) -> Operator:
    """Raises KeyError for a node that has no record, so that none is passed over in silence."""
    return FUNCTIONS[e.args[1].name] if isinstance(e, nt.Function) else BY_NODE[type(e)]


def operators_in(*expressions: Expr) -> list[tuple[Expr, Operator]]:
    nodes = (part for e in expressions for part in nt.parts(e))
    return [(e, operator_of(e)) for e in nodes if isinstance(e, nt.Function) or type(e) in BY_NODE]


def kinks(*expressions: Expr) -> list[Expr]:
    """The 1-norms and signs: they have no derivative where an entry of their argument is zero."""
    return [e for e, op in operators_in(*expressions) if op.has_kink]
