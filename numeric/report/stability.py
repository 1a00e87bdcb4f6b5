"""The evidence on a solver's stability, as a document."""

import math
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from derive.document.blocks import Block, Document, Figure, Heading, Paragraph, Plot, Series, Table

from ..exact.rounding import scientific, short
from ..experiments.stability import BACKWARD, FORWARD, Case, Evidence
from ..solvers.arithmetic import Arithmetic
from .origin import Origin

Excess = Callable[[Case], float]
_TERMS = (
    "The backward error is the least relative change in X and y that would make the answer exact; "
    "it is an estimate. u is the unit round-off, κ the condition number of X, and "
    "ρ = ‖y − Xw‖ / (‖X‖‖w‖) the size of the residual. A backward stable solver has a backward "
    "error of about u, and so an error of about u(κ + κ²ρ). A forward stable one has only the "
    "latter."
)
_MEASURES: dict[str, Excess] = {
    "backward error / u": lambda case: case.backward_excess,
    "error / u(κ + κ²ρ)": lambda case: case.forward_excess,
}


def stability_document(
    evidence: Evidence, a: Arithmetic, worst: dict[str, Any], origin: Origin
) -> Document:
    first = evidence.cases[0]
    name, shape = first.run.solver, f"{first.setting.n:,} × {first.setting.k}"
    reason = _reason(evidence)
    caveat = (
        f"This is evidence and not proof: it rests on {len(evidence.cases)} random problems of "
        f"{shape}, and others can be harder."
    )
    plots = [_plot(evidence, label, excess) for label, excess in _MEASURES.items()]
    blocks: list[Block] = [
        Paragraph(f"{name} is {evidence.verdict.replace('-', ' ')} in {a.name}. {reason} {caveat}"),
        Paragraph(_TERMS),
        Figure(plots, "Each point is the worst of its problems."),
        *(
            block
            for label, excess in _MEASURES.items()
            for block in _table(evidence, label, excess)
        ),
        Heading("The worst problem"),
        Paragraph(
            f"It has {_where(evidence.worst)}, and a {evidence.worst.matrix} X from the seed "
            f"{evidence.worst.seed}. Its X and y are "
            "under “worst” in the JSON. --save-worst FILE writes them as a table, which "
            "“numeric compare FILE --no-intercept” runs again."
        ),
        *origin.blocks,
    ]
    points = list(map(as_dictionary, evidence.cases))
    data = {"solver": name, "arithmetic": a.name, "verdict": evidence.verdict, "reason": reason}
    figures = {"allowance": evidence.allowance, "points": points, "worst": worst, **asdict(origin)}
    records = [point | origin.columns for point in points]
    return Document(f"The stability of {name}", blocks, data | figures, records, str(origin))


def as_dictionary(case: Case) -> dict[str, Any]:
    asked = {"nominal_condition": case.setting.nominal_condition, "residual": case.setting.residual}
    return {**asdict(case.run), **asked, "matrix": case.matrix, "seed": case.seed}


def _where(case: Case) -> str:
    return (
        f"κ = {short(case.setting.nominal_condition, 1)} and ρ = {short(case.setting.residual, 1)}"
    )


def _reason(evidence: Evidence) -> str:
    backward, forward = evidence.worst_backward, evidence.worst_forward
    allowed = f"up to {evidence.allowance:g} times counts as round-off"
    largest = scientific(backward.run.backward_error or 0, 1)
    if evidence.verdict == BACKWARD:
        return (
            f"Its backward error is at most {largest}, or {short(backward.backward_excess, 2)} "
            f"times u; {allowed}."
        )
    if evidence.verdict == FORWARD:
        return (
            f"Its error is at most {short(forward.forward_excess, 2)} times u(κ + κ²ρ); {allowed}. "
            f"But at {_where(backward)} its backward error is {largest}."
        )
    words, answered = [], [case for case in evidence.cases if not case.run.failure]
    if failed := len(evidence.cases) - len(answered):
        words.append(
            f"It gave no answer to {failed} of the problems, first at {_where(forward)}, where "
            f"{forward.run.failure}."
        )
    case = max(answered, key=lambda case: case.forward_excess, default=None)
    if case and case.forward_excess > evidence.allowance:
        words.append(
            f"At {_where(case)} its error is {scientific(case.run.error, 1)}, which is "
            f"{short(case.forward_excess, 1)} times u(κ + κ²ρ); {allowed}."
        )
    return " ".join(words)


def _largest(evidence: Evidence, excess: Excess) -> dict[float, dict[float, float]]:
    """Over the matrices and seeds, by ρ and then by κ."""
    found: dict[float, dict[float, float]] = {}
    for case in evidence.cases:
        row, kappa = found.setdefault(case.setting.residual, {}), case.setting.nominal_condition
        row[kappa] = max(row.get(kappa, 0), excess(case))
    return found


def _plot(evidence: Evidence, label: str, excess: Excess) -> Plot:
    series, failed = [], set()
    for rho, row in _largest(evidence, excess).items():
        drawn = {kappa: value for kappa, value in row.items() if 0 < value < math.inf}
        series.append(Series(f"ρ = {short(rho, 1)}", list(drawn), list(drawn.values())))
        failed |= {kappa for kappa, value in row.items() if value == math.inf}
    ends = [min(row), max(row)]
    series.append(Series("the most that is stable", ends, [evidence.allowance] * 2, "theory"))
    if failed:
        series.append(Series("no answer", sorted(failed), (), "failures"))
    return Plot("condition number κ", label, series)


def _table(evidence: Evidence, label: str, excess: Excess) -> list[Block]:
    largest = _largest(evidence, excess)
    rows = [
        [short(kappa, 1), *(_cell(row[kappa]) for row in largest.values())] for kappa in largest[0]
    ]
    header = ["κ", *(f"ρ = {short(rho, 1)}" for rho in largest)]
    return [Heading(f"The largest {label}"), Table(header, rows, "r" * len(header))]


def _cell(excess: float) -> str:
    return "no answer" if excess == math.inf else short(excess, 2)
