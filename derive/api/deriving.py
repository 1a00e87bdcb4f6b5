"""Deriving the minimizer of a loss."""

from collections.abc import Iterable
from dataclasses import replace

from ..deadline import time_limit
from ..derivation import Derivation
from ..engine.pipeline import derivation
from ..invocation import listed
from ..language.from_sympy import Formula
from ..language.objective import Texts
from .losses import Preamble, read_loss


def minimize(
    loss: Formula,
    *,
    let: Texts = (),
    wrt: Texts = (),
    subject_to: Formula | Iterable[Formula] = (),
    assume: Texts = (),
    macros: Preamble = None,
    maximize: bool = False,
    descent: bool = False,
    properties: bool = False,
) -> Derivation:
    """Derive the gradient and the minimizer of a loss, in checked steps.

    `loss` is a name from the catalog, formula syntax, LaTeX or a SymPy expression. The other
    arguments are the options of `derive show`, each one text or several. `macros` is the text of
    a preamble, or the path of a file that has one.

    >>> import derive
    >>> derive.minimize("sumsq(a * x - y)", let=["a: scalar", "x: n"], wrt="a").conditions
    ['x ≠ 0']
    """
    objective, entry = read_loss(loss, let, wrt, subject_to, assume, macros, maximize)
    with time_limit("this derivation"):
        result = derivation(objective, descent or bool(entry and entry.descent), properties)
    if entry is None or listed(let) or listed(wrt) or listed(subject_to) or maximize:
        return result
    return replace(result, _title=entry.title, _remark=entry.remark)


def normal_equation() -> Derivation:
    """Derive the minimizer of ‖Xw − y‖²/n.

    >>> import derive
    >>> derive.normal_equation().minimizer["w"]
    (X.T*X)**(-1)*X.T*y
    """
    return minimize("ols")


def ridge() -> Derivation:
    """Derive the minimizer of ‖Xw − y‖²/n + λ‖w‖².

    >>> import derive
    >>> derive.ridge().conditions
    ['λ > 0', 'X may be any matrix, of any rank']
    """
    return minimize("ridge")
