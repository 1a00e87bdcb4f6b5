"""Where an answer must be right, and the search for a small example where it is not."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sympy import Expr

from ..document.blocks import Prose, joined, spans
from ..engine.survey import Survey
from ..language import notation as nt
from ..language.printing import math
from ..language.scope import is_size
from ..verify.checks import counterexample
from ..verify.evaluate import entries, evaluate, is_defined
from ..verify.landscape import Kind
from ..verify.points import Point, small_points
from .mark import Mark


@dataclass(frozen=True)
class Claim:
    """`given` should equal `truth`: everywhere, or else at the minimizer."""

    given: Expr
    truth: Expr
    at_minimizer: bool


def minimizers(survey: Survey) -> list[Point]:
    """Where the loss has a unique minimizer. If it never has, some of its many."""
    kind = _best_kind(survey)
    return [land.stationary for land in survey.landscapes if land.kind is kind and land.stationary]


def _best_kind(survey: Survey) -> Kind:
    unique = any(land.kind is Kind.UNIQUE_MINIMUM for land in survey.landscapes)
    return Kind.UNIQUE_MINIMUM if unique else Kind.MANY_MINIMA


def places(survey: Survey, claim: Claim) -> list[Point]:
    return minimizers(survey) if claim.at_minimizer else survey.points


def refutation(survey: Survey, claim: Claim, points: Iterable[Point] | None = None) -> Point | None:
    return counterexample(
        claim.given, claim.truth, places(survey, claim) if points is None else points
    )


def _blackboard_points(survey: Survey, claim: Claim) -> Iterator[Point]:
    expressions = survey.objective.expressions
    for at in small_points(survey.objective.scope, [*expressions, claim.given, claim.truth]):
        if not all(is_defined(e, at) for e in (*expressions, *survey.gradients.values())):
            continue
        if not claim.at_minimizer:
            yield at
        elif (land := survey.landscape(at)).kind is _best_kind(survey) and land.stationary:
            yield land.stationary


def wrong(
    survey: Survey, claim: Claim, reason: Prose, names: tuple[str, str], found: Point
) -> Mark:
    """The mark for a claim that fails at `found`, with a smaller example of the same failure."""
    defined = is_defined(claim.given, found) and is_defined(claim.truth, found)
    alike = (
        at
        for at in _blackboard_points(survey, claim)
        if defined == (is_defined(claim.given, at) and is_defined(claim.truth, at))
        and not _is_kink(survey, at)
    )
    at = refutation(survey, claim, alike) or found
    symbols = nt.symbols_in(*survey.objective.expressions, claim.given, claim.truth)
    hidden = survey.objective.unknowns if claim.at_minimizer and claim.truth in symbols else ()
    values = {symbol: at[symbol] for symbol in symbols if symbol not in hidden}
    sides = zip(names, (claim.given, claim.truth), strict=True)
    outcomes = [(name, evaluate(e, at)) for name, e in sides if is_defined(e, at)]
    scalars_first = dict(sorted(values.items(), key=lambda item: nt.is_matrix(item[0])))
    if strays := joined(map(math, strangers(survey, values)), " or "):
        reason = (
            *spans(reason),
            " The loss says nothing of ",
            *strays,
            ", so any value was taken.",
        )
    return Mark(False, reason, scalars_first, outcomes)


def strangers(survey: Survey, symbols: Iterable[Expr]) -> list[Expr]:
    """Those that are declared, and have no part in the loss or its constraints."""
    known = {*survey.objective.symbols, *survey.multipliers}
    return [symbol for symbol in symbols if symbol not in known and not is_size(symbol)]


def _is_kink(survey: Survey, at: Point) -> bool:
    """At a zero under a 1-norm there is no gradient to compare with."""
    return any(
        0 in entries(evaluate(norm.args[0], at)) for norm in survey.objective.loss.atoms(nt.Norm1)
    )
