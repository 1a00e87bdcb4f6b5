"""Which of the undeclared letters are taken to be positive: those that only scale a term."""

from collections.abc import Sequence

from sympy import Add, Expr, Inverse, Mul, Pow, Trace

from . import notation as nt
from .scope import Scope, is_size


def positive_letters(loss: Expr, scope: Scope) -> set[str]:
    """λ, the letters that only scale a term, and an unknown scale such as the σ of log σ²."""
    logarithms = [e for e in nt.parts(loss) if nt.is_call(e, "log")]
    logged = [factor for e in logarithms for factor in nt.factors_of(e.args[0])]
    letters = scaling_letters(loss, scope.unknowns)
    for argument in (nt.without_aliases(e.args[0]) for e in logarithms):  # log xᵢ
        whole = argument.args[0] if isinstance(argument, nt.Entry) else argument
        letters += [whole] if whole.is_symbol and whole not in scope.unknowns else []
    for u in scope.unknowns:
        is_scale = u.is_Symbol and any(nt.symbols_in(f) == [u] for f in logged)
        if is_scale and u in scaling_letters(loss, [v for v in scope.unknowns if v != u]):
            letters.append(u)
    return {e.name for e in letters} | {"lam"} - {u.name for u in scope.unknowns}


def scaling_letters(loss: Expr, unknowns: Sequence[Expr]) -> list[Expr]:
    """The scalars that only scale terms, as λ and σ do, and the weights on squares, as wᵢ is."""
    scaling, other = [], []

    def visit(e: Expr, is_enclosed: bool) -> None:
        """In a sum that a square or a function encloses, as in (a x − y)², nothing only scales."""
        if e.is_symbol or (is_enclosed and isinstance(e, Add)):
            other.extend(nt.symbols_in(e))
        elif isinstance(e, nt.Function) and _is_weight(e, [], unknowns):
            scaling.extend(nt.symbols_in(e))
        elif isinstance(e, Mul):
            for factor in e.args:
                if _is_weight(factor, [f for f in e.args if f is not factor], unknowns):
                    scaling.extend(nt.symbols_in(factor))
                else:
                    visit(factor, is_enclosed)
        else:
            for operand in nt.operands(e):
                visit(operand, is_enclosed or not isinstance(e, Add | nt.Summation))

    visit(nt.without_aliases(loss), False)
    return [e for e in dict.fromkeys(scaling) if e not in other and not is_size(e)]


def _is_weight(factor: Expr, rest: Sequence[Expr], unknowns: Sequence[Expr]) -> bool:
    """A factor of scalars beside data, or one letter's entry that weighs a square or divides."""
    if factor.has(*unknowns):
        return False
    if not any(map(nt.is_matrix, nt.symbols_in(factor))):
        has_data = any(nt.is_matrix(e) or e in unknowns for f in rest for e in nt.symbols_in(f))
        return (
            has_data or factor.has(nt.ScalarFunction) or any(f.has(nt.ScalarFunction) for f in rest)
        )
    divides = type(factor) is Pow and factor.exp < 0
    letters = {e for e in nt.symbols_in(factor) if nt.is_matrix(e)}
    is_entry = (
        len(letters) == 1
        and factor.has(nt.Entry)
        and not factor.has(Add, Trace, Inverse, nt.ScalarSum)
    )
    squares = (isinstance(f, nt.SumSq | nt.Norm1) or (type(f) is Pow and f.exp == 2) for f in rest)
    return is_entry and (divides or any(squares))
