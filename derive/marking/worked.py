"""Finding the first wrong line of a worked solution."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from ..engine.survey import Survey
from ..errors import InputError, ShapeError
from ..language import notation as nt
from ..language.parsing import parse, parse_equation
from ..language.tokens import MAX_LENGTH
from .answers import judge_claims, shape_clash
from .claims import Claim, minimizers, refutation, wrong
from .diagnosis import diagnose
from .mark import Mark
from .sides import gradient_subject, names_the_loss

MAX_LINES = 200

_DECORATION = re.compile(
    r"(?<!\\)%.*|^\s*#.*|\\(?:begin|end)\{(?:align|aligned|equation|gather|eqnarray|split)\*?\}"
    r"|\\(?:label|tag\*?|intertext)\{[^{}]*\}|\\(?:nonumber|notag|therefore)\b|\\[\[\]]|[$&]"
    r"|\\text\{(?!\s*(?:T|[tT]r|sign|sgn)\s*\})[^{}]*\}|^\s*\(?\d+[.)]\s+(?=\S)"
)
_NEXT_EQUATION = re.compile(
    r"\\\\(?:\[[^\]]*\])?|\\(?:implies|iff|(?:Long)?(?:[lL]eft)?[rR]ightarrow)\b|<?=>|[⇒⟹⇔⟺]"
)


def mark_steps(survey: Survey, text: str) -> Mark:
    if not survey.is_quadratic or survey.restricted or not minimizers(survey):
        raise InputError(
            "steps are marked for a quadratic loss that has a minimum; see derive show"
        )
    equations = list(_equations(text))
    if not equations:
        raise InputError("the steps hold no equation")
    for number, left, right in equations:
        try:
            mark = _judge(survey, left, right)
        except ShapeError as error:
            mark = shape_clash(error)
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
        if not mark.correct:
            return replace(mark, line=number)
    return Mark(
        True, "Every line holds at the minimizer, on random exact rationals at every size tried."
    )


def _equations(text: str) -> Iterator[tuple[int, str, str]]:
    """(line, left, right) for each equals sign. A line may continue the one before it."""
    lines = text.splitlines()
    if len(lines) > MAX_LINES or len(text) > MAX_LINES * MAX_LENGTH:
        raise InputError(f"the limit is {MAX_LINES} lines of {MAX_LENGTH} characters")
    chains: list[list[tuple[int, str]]] = []
    for number, line in enumerate(lines, start=1):
        for piece in _NEXT_EQUATION.split(_DECORATION.sub(" ", line)):
            first, *others = re.split(
                "==?", re.sub(r"\\q?quad\b", " ", piece).strip().rstrip(",.;")
            )
            if chains and not others and first[:1] in ("+", "-"):
                start, side = chains[-1][-1]
                chains[-1][-1] = start, f"{side} {first}"
            elif first.strip() or (others and not chains):
                chains.append([(number, first)])
            if others:
                chains[-1] += [(number, side) for side in others]
    for chain in chains:
        if len(chain) == 1:
            raise InputError(f"line {chain[0][0]} is not an equation; start a remark with % or #")
        for (_, left), (number, right) in itertools.pairwise(chain):
            yield number, left, right
            if left is not chain[0][1]:  # In ∇L = a = b, b too is a formula for the gradient.
                yield number, chain[0][1], right


def _judge(survey: Survey, left: str, right: str) -> Mark:
    scope = survey.objective.scope
    for name, other in ((left, right), (right, left)):
        u = gradient_subject(name, survey)
        if u is not None or names_the_loss(name, survey):
            # A formula for the gradient must hold everywhere: at the minimizer any multiple does.
            truth = survey.objective.loss if u is None else survey.gradients[u]
            given = parse(other, scope, like=truth)
            if nt.shape(given) != nt.shape(truth):
                shapes = (nt.describe(nt.shape(e)) for e in (given, truth))
                return Mark(False, "The shapes clash: this is {}, and must be {}.".format(*shapes))
            claim = Claim(given, truth, at_minimizer=given == nt.zeros(nt.shape(truth)))
            return judge_claims(survey, {u: claim}, "loss" if u is None else "gradient")
    a, b = parse_equation(f"{left} = {right}", scope)
    claim = Claim(b, a, at_minimizer=True)
    if found := refutation(survey, claim):
        reason = diagnose(survey, claim, found) or "The two sides differ at the minimizer."
        return wrong(survey, claim, reason, ("the right side", "the left side"), found)
    return Mark(True)
