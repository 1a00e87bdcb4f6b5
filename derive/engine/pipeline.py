"""A whole derivation. No step leaves here unchecked."""

from collections.abc import Mapping
from dataclasses import replace

from sympy import Expr, Inverse, Pow

from ..document.blocks import Prose, joined, plain
from ..language import notation as nt
from ..language.objective import Objective
from ..language.printing import math
from ..steps import Derivation
from ..verify.checks import Evidence
from .conditions import given_conditions
from .iterations import add_gradient_descent, coordinate_descent
from .quadratic import Outcome, solve
from .survey import Survey, survey


def derivation(objective: Objective, descent: bool = False) -> Derivation:
    found, outcome, evidence = unchecked(objective, descent)
    evidence.require(outcome.steps)
    conditions = given_conditions(objective, found.algebra) + outcome.conditions
    needed = " ".join(map(plain, outcome.conditions))
    conditions = [c for c in conditions if f"which needs {plain(c)}" not in needed]
    if outcome.minimizer and not outcome.conditions:
        conditions += _free_matrices(objective)
    return Derivation(
        replace(objective, scope=evidence.objective.scope),
        steps=(*found.steps, *outcome.steps),
        gradient=_by_name(found.gradients),
        minimizer=_by_name(outcome.minimizer) if outcome.minimizer else None,
        update=_by_name(outcome.update) if outcome.update else None,
        _result=tuple(outcome.result),
        _conditions=tuple(dict.fromkeys(conditions)),
        _why=outcome.why,
    )


def unchecked(objective: Objective, descent: bool) -> tuple[Survey, Outcome, Evidence]:
    """The steps after the gradient, and the evidence against which to check them."""
    found = survey(objective)
    if found.restricted:
        names = joined(map(math, found.restricted), " and ")
        rest = ", which is no linear equality constraint. Leave it out for the free minimizer."
        outcome = Outcome(why=("No formula is given: a declared property restricts ", *names, rest))
    elif found.is_quadratic:
        outcome = solve(found)
    else:
        outcome = coordinate_descent(found) or Outcome(why=_not_quadratic(objective))
    if descent:
        add_gradient_descent(found, outcome)
    scope = outcome.scope or found.objective.scope
    anywhere = [replace(at, scope=scope) for at in found.points]
    return found, outcome, Evidence(replace(objective, scope=scope), anywhere, outcome.points)


def _by_name(values: Mapping[Expr, Expr]) -> dict[str, Expr]:
    return {u.name: value for u, value in values.items()}


def _free_matrices(objective: Objective) -> list[Prose]:
    return [
        (math(A), " may be any matrix, of any rank")
        for A in objective.symbols
        if 1 not in nt.shape(A)
        and A not in objective.unknowns
        and not objective.scope.properties[A.name]
        and not any(inverse.has(A) for inverse in objective.loss.atoms(Inverse))
    ]


def _not_quadratic(objective: Objective) -> str:
    if nt.degree(objective.loss, objective.unknowns) <= 2:
        return "No formula is given: a constraint is not linear in the unknowns."
    why = "No formula is given: as written, the loss is not quadratic in the unknowns, so a zero "
    why += "gradient is not a linear equation."
    if any(isinstance(p.base, nt.SumSq) and p.exp.q == 2 for p in objective.loss.atoms(Pow)):
        why += " A norm here is not squared: did you leave out the exponent 2?"
    return why
