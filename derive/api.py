"""The functions that users call."""

import re
from collections.abc import Iterable
from dataclasses import replace

from .catalog import CATALOG, Entry
from .engine.pipeline import derivation
from .engine.survey import survey
from .errors import InputError, unknown_name
from .language.objective import Formula, Objective, Texts, listed, read_objective
from .marking.answers import Answers, judge_gradient, judge_minimizer, mark_answers
from .marking.mark import Mark
from .marking.worked import mark_steps
from .steps import Derivation


def minimize(
    loss: Formula,
    *,
    let: Texts = (),
    wrt: Texts = (),
    subject_to: Formula | Iterable[Formula] = (),
    assume: Texts = (),
    descent: bool = False,
) -> Derivation:
    """Derive the gradient and the minimizer of a loss, in checked steps.

    `loss` is a name from the catalog, formula syntax, LaTeX or a SymPy expression. The other
    arguments are the options of `derive show`, each one text or several.

    >>> import derive
    >>> derive.minimize("sumsq(a * x - y)", let=["a: scalar", "x: n"], wrt="a").conditions
    ['x ≠ 0']
    """
    objective, entry = _read(loss, let, wrt, subject_to, assume)
    found = derivation(objective, descent or bool(entry and entry.descent))
    if entry is None or listed(let) or listed(wrt) or listed(subject_to):
        return found
    return replace(found, _title=entry.title, _remark=entry.remark)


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


def check(
    loss: Formula,
    *,
    gradient: Answers | None = None,
    minimizer: Answers | None = None,
    steps: Texts | None = None,
    let: Texts = (),
    wrt: Texts = (),
    subject_to: Formula | Iterable[Formula] = (),
    assume: Texts = (),
) -> Mark:
    """Mark one of a gradient, a minimizer or the text of a worked solution, from the loss alone.

    With several unknowns, give a dictionary from their names to formulas.

    >>> import derive
    >>> derive.check("ridge", minimizer=r"(X^T X + \\lambda I)^{-1} X^T y").reason
    'This minimizes the loss with λ/n in place of λ.'
    """
    if sum(answer is not None for answer in (gradient, minimizer, steps)) != 1:
        raise InputError("give exactly one of --gradient, --minimizer and --steps")
    found = survey(_read(loss, let, wrt, subject_to, assume)[0])
    if gradient is not None:
        return mark_answers(found, gradient, judge_gradient)
    if minimizer is not None:
        return mark_answers(found, minimizer, judge_minimizer)
    return mark_steps(found, "\n".join(listed(steps)))


def _read(
    loss: Formula, let: Texts, wrt: Texts, subject_to: Formula | Iterable[Formula], assume: Texts
) -> tuple[Objective, Entry | None]:
    name = loss.strip().lower().replace("_", "-") if isinstance(loss, str) else ""
    if name not in CATALOG:
        try:
            return read_objective(loss, let, wrt, subject_to, assume), None
        except InputError:
            if re.fullmatch(r"[a-z]{3,30}(-[a-z]{1,30})?", name):
                raise unknown_name("loss", loss, [*CATALOG, "or a formula"]) from None
            raise
    entry = CATALOG[name]
    objective = read_objective(
        entry.loss,
        [*entry.let, *listed(let)],
        listed(wrt) or entry.wrt,
        [*entry.subject_to, *listed(subject_to)],
        [*entry.assume, *listed(assume)],
    )
    return objective, entry
