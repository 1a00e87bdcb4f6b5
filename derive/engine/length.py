"""Of two equal formulas, a book prints the one with less to read."""

import functools

from sympy import Add, Expr, Identity, Mul

from ..language import notation as nt


@functools.lru_cache(maxsize=4096)
def printed_length(e: Expr) -> float:
    """A letter counts 1. The other figures are tuned so that textbook forms come out shortest."""
    if isinstance(e, Identity):
        return 0.3
    if e.is_Rational:
        return 0.1 if abs(e) == 1 else 0.6
    operands = nt.operands(e)[:1] if nt.is_power(e) else nt.operands(e)
    length = length_as_factor if isinstance(e, Mul | nt.Hadamard) else printed_length
    is_division = nt.is_power(e) and e.args[1] < 0 and e.has(nt.Function)
    own = 1 if isinstance(e, nt.Function) or not operands or is_division else 0
    return own + sum(map(length, operands))


def length_as_factor(e: Expr) -> float:
    """In a product, a sum needs brackets."""
    return printed_length(e) + (0.8 if isinstance(e, Add) else 0)
