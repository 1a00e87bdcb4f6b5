"""The named identities that the steps cite. A test checks each one."""

from dataclasses import dataclass

from sympy import Expr

from ..document.blocks import Math, Span, joined
from ..language import notation as nt
from ..language.parsing import parse
from ..language.printing import math
from ..language.scope import declare

SCOPE = declare(
    ["u, v, a: k", "A: k x k", "M, N: n x k", "P: k x n", "U, C: k x m", "c: scalar positive"],
    wrt=["u"],
)


@dataclass(frozen=True)
class Rule:
    """`left` equals `right`; or, given `wrt`, the gradient of `left` does."""

    left: str
    right: str
    wrt: str = ""

    def sides(self) -> tuple[Expr, Expr]:
        left, right = parse(self.left, SCOPE), parse(self.right, SCOPE)
        return (nt.Gradient(left, SCOPE.symbols[self.wrt]) if self.wrt else left), right


RULES = {
    "vector norm": Rule("sumsq(v)", "v.T @ v"),
    "matrix norm": Rule("sumsq(M)", "trace(M.T @ M)"),
    "transposed product": Rule("(A @ v).T", "v.T @ A.T"),
    "transposed scalar": Rule("u.T @ v", "v.T @ u"),
    "transposed trace": Rule("trace(M.T @ N)", "trace(N.T @ M)"),
    "cyclic trace": Rule("trace(M @ P)", "trace(P @ M)"),
    "linear form": Rule("u.T @ a", "a", wrt="u"),
    "quadratic form": Rule("u.T @ A @ u", "(A + A.T) @ u", wrt="u"),
    "linear trace": Rule("trace(U.T @ C)", "C", wrt="U"),
    "quadratic trace": Rule("trace(U.T @ A @ U)", "(A + A.T) @ U", wrt="U"),
    "chain rule": Rule("sumsq(M @ u)", "2 * M.T @ M @ u", wrt="u"),
    "one-norm": Rule("norm1(u)", "sign(u)", wrt="u"),
    "push-through": Rule("inv(M.T @ M + c * eye(k)) @ M.T", "M.T @ inv(M @ M.T + c * eye(n))"),
}


def cite(*names: str) -> tuple[Span, ...]:
    """The identities, as prose."""
    sides = (map(math, RULES[name].sides()) for name in names)
    return joined(
        (Math(f"{a.latex} = {b.latex}", f"{a.text} = {b.text}") for a, b in sides), " and "
    )
