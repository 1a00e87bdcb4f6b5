"""The first half of a derivation: multiply the loss out, and differentiate it term by term."""

import itertools
from collections.abc import Iterator, Sequence

from sympy import Add, Expr, Mul, S, Trace, Transpose

from ..document.blocks import Prose
from ..language import notation as nt
from ..language.printing import math
from ..steps import Statement, Step
from .algebra import MAX_TERMS, Algebra, Polynomial, TooManyTerms
from .calculus import gradient
from .factoring import ink, simplified, tidy
from .rules import cite


def products(e: Expr) -> list[Expr]:
    """The terms of `e` once its brackets are multiplied out, with nothing simplified."""
    if isinstance(e, Add):
        return [product for term in e.args for product in products(term)]
    if isinstance(e, Transpose):
        reversed_factors = (reversed(nt.factors_of(product)) for product in products(e.arg))
        return [nt.times(*map(nt.transpose, factors)) for factors in reversed_factors]
    if not isinstance(e, Mul):
        return [e]
    choices = list(itertools.islice(itertools.product(*map(products, e.args)), MAX_TERMS + 1))
    if len(choices) > MAX_TERMS:
        raise TooManyTerms
    return [nt.times(*choice) for choice in choices]


def split_constant(term: Expr, unknowns: Sequence[Expr]) -> tuple[Expr, Expr]:
    """A product, as its factors without an unknown and those with one."""
    factors = nt.factors_of(term)
    constant = nt.times(*(f for f in factors if not f.has(*unknowns)))
    return constant, nt.times(*(f for f in factors if f.has(*unknowns)))


def _as_inner_products(e: Expr) -> Expr:
    if isinstance(e, nt.SumSq) and nt.is_matrix(A := e.args[0]):
        return nt.trace(nt.times(nt.transpose(A), A))
    return nt.rebuilt(e, _as_inner_products) if isinstance(e, Add | Mul) else e


def _multiplied_out(e: Expr) -> Expr:
    if isinstance(e, Trace):
        return nt.add(*map(_trace_of_product, products(e.arg)))
    return nt.rebuilt(e, _multiplied_out) if isinstance(e, Add | Mul) else e


def _trace_of_product(product: Expr) -> Expr:
    scalars = [f for f in nt.factors_of(product) if not nt.is_matrix(f)]
    return nt.times(*scalars, nt.trace(nt.times(*filter(nt.is_matrix, nt.factors_of(product)))))


def _like_terms_added(loss: Expr, algebra: Algebra) -> Expr:
    parts = (split_constant(term, algebra.scope.unknowns) for term in nt.terms_of(loss))
    return nt.add(*(nt.times(c, algebra.flat(algebra.expand(core))) for c, core in parts))


def expansion_steps(L: Expr, algebra: Algebra) -> Iterator[Step]:
    """`L` is the alias of a quadratic loss. A step that would change nothing is left out."""
    loss = L.args[0]
    inner = _as_inner_products(loss)
    traces = any(not nt.is_inner_product(t) for t in inner.atoms(Trace))
    norms = ("matrix norm",) if traces else ("vector norm",)
    like = ("Add like terms. A scalar is its own transpose, so ", *cite("transposed scalar"))
    if traces:
        like = ("Add like terms, using ", *cite("transposed trace", "cyclic trace"))
    stages = [
        (inner, ("Write each squared norm as a product: ", *cite(*norms))),
        (_multiplied_out(inner), ("Multiply out, using ", *cite("transposed product"))),
        (_like_terms_added(loss, algebra), like),
    ]
    previous = loss
    for form, words in stages:
        if math(form) != math(previous):
            yield Step((*words, "."), (Statement(L, form),))
        previous = form


def term_by_term(L: Expr, algebra: Algebra) -> tuple[list[Step], dict[Expr, Expr]]:
    """The steps that differentiate a quadratic loss, and its gradient for each unknown."""
    unknowns = algebra.scope.unknowns
    terms = []
    for coefficient, _ in algebra.expand(L).terms:
        varying = Mul(*(f for f in Mul.make_args(coefficient) if algebra.involves(f, unknowns)))
        terms.append((coefficient / varying, algebra.scalar_tree(varying)))
    singles, sums, gradients = [], [], {}
    for u in unknowns:
        total = Polynomial((), nt.shape(u))
        for c, term in terms:
            if term.has(u):
                part = algebra.expand(gradient(term, u))
                singles.append(Statement(nt.Gradient(term, u), tidy(part, algebra)))
                total += part.scaled(c)
        flat, gradients[u] = algebra.flat(total), tidy(total, algebra)
        forms = [flat, gradients[u]] if ink(gradients[u]) < ink(flat) else [gradients[u]]
        sums += [Statement(nt.Gradient(L, u), form) for form in forms]
    steps = (
        [Step(_differentiation_words(unknowns), tuple(dict.fromkeys(singles)))] if singles else []
    )
    return [*steps, Step("Add these up, each with its coefficient.", tuple(sums))], gradients


def _differentiation_words(unknowns: Sequence[Expr]) -> Prose:
    constants = "A term without the unknown has gradient zero."
    if not any(map(nt.is_matrix, unknowns)):
        return f"Differentiate each term. {constants}"
    matrix = any(nt.shape(u)[1] != S.One for u in unknowns)
    rules = ("quadratic trace", "linear trace") if matrix else ("quadratic form", "linear form")
    symmetric = ". For a symmetric A, the sum A + Aᵀ is 2A. "
    return ("Differentiate each term, using ", *cite(*rules), symmetric, constants)


def by_chain_rule(L: Expr, algebra: Algebra) -> tuple[list[Step], dict[Expr, Expr]]:
    """The same for a loss that is not quadratic, which is best left unexpanded."""
    loss = L.args[0]
    gradients = {u: simplified(gradient(loss, u), algebra) for u in algebra.scope.unknowns}
    kinked = loss.has(nt.Norm1, nt.MatrixSign, nt.ScalarSign)
    rules = ("chain rule", "one-norm") if loss.has(nt.Norm1) else ("chain rule",)
    statements = tuple(Statement(nt.Gradient(L, u), g) for u, g in gradients.items())
    smooth = ("no entry under a 1-norm or a sign is zero",) if kinked else ()
    words = ("Differentiate by the chain rule, as in ", *cite(*rules), ".")
    return [Step(words, statements, smooth)], gradients
