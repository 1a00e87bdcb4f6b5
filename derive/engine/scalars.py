"""SymPy's factoring of a scalar formula, which cannot be stopped once it has begun."""

import math

import sympy
from sympy import Expr, Mul

from ..deadline import keep_deadline

_MOST_TERMS = 400  # SymPy takes about a second for these, and minutes for a few thousand.


def factored(f: Expr) -> Expr:
    """f over one denominator and in lowest terms; or f itself, if that would take long."""
    keep_deadline()
    bases = (factor.as_base_exp()[0] for factor in Mul.make_args(sympy.together(f)))
    return f if max(map(_term_count, bases)) > _MOST_TERMS else sympy.factor(f)


def _term_count(e: Expr) -> int:
    """A bound on the number of terms of a polynomial, once it is multiplied out."""
    if e.is_Pow and e.exp.is_Integer:  # by the multinomial theorem
        p = abs(int(e.exp))
        return math.comb(_term_count(e.base) + p - 1, p)
    if e.is_Add:
        return sum(map(_term_count, e.args))
    return math.prod(map(_term_count, e.args)) if e.is_Mul else 1
