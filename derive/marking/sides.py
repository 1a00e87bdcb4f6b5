"""The sides of an equation that name the loss or its gradient: L(w), ∇L, ∂L/∂w."""

import re

from sympy import Expr

from ..engine.survey import Survey
from ..errors import InputError
from ..language.parsing import parse

_NOISE = r"\\(?:left|right|[,;! ])|[\s&$]"
_LOSS = r"(?P<loss>\\mathcal\{[LJ]\}|\\ell|[LJfE]|loss|MSE|RSS)(?:\([^()]*\))?"
_NABLA = rf"(?:\\nabla|∇|grad)(?:_(?P<wrt>\{{.*?\}}+|\\[A-Za-z]+?|\w))?(?:{_LOSS})?"
_PARTIAL = rf"\\[dt]?frac\{{(?:\\partial|d){_LOSS}\}}\{{(?:\\partial|d)(?P<wrt>.+)\}}"
_SLASH = rf"[∂d]{_LOSS}/[∂d](?P<wrt>\w+)"


def names_the_loss(text: str, survey: Survey) -> bool:
    found = re.fullmatch(_LOSS, re.sub(_NOISE, "", text))
    return found is not None and found["loss"] not in survey.objective.scope.symbols


def gradient_subject(text: str, survey: Survey) -> Expr | None:
    """The unknown whose gradient this side names, if it names one."""
    bare = re.sub(_NOISE, "", text[:200])
    found = next(filter(None, (re.fullmatch(p, bare) for p in (_NABLA, _PARTIAL, _SLASH))), None)
    if not found:
        return None
    unknowns = survey.objective.unknowns
    if not found["wrt"] and len(unknowns) == 1:
        return unknowns[0]
    subject = found["wrt"] and parse(found["wrt"], survey.objective.scope)
    if subject not in unknowns:
        raise InputError(
            f"{text.strip()} must name one of the unknowns, as in \\nabla_{unknowns[0]} L"
        )
    return subject
