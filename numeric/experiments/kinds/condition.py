"""The error against κ. Theory says that the normal equations lose 2·log₁₀κ digits, and QR half."""

import math
from dataclasses import replace

from derive.document.blocks import Figure

from ...solvers.table import SOLVERS
from ..plans import Plan
from ..points import Points, Setting, by_method, kappa, losing, slope
from .kind import CAPTION, Findings, Kind, for_each_method


class Condition(Kind):
    name = "condition"
    title = "Error against the condition number"
    defaults = Plan(1.0, 1e17, 18, (SOLVERS["formula"], SOLVERS["cholesky"], SOLVERS["qr"]))
    swept = ("nominal_condition",)
    bounds = (1, 1e100)

    def settings(self) -> list[Setting]:
        return [replace(self.fixed, nominal_condition=value) for value in self.values]

    def findings(self, points: Points) -> Findings:
        lost = {method: f"{digits:.1f}" for method, digits in slopes(points).items()}
        return Findings(
            for_each_method("The digits lost for each power of ten in κ are", lost),
            Figure([self.error_plot(points, kappa, "condition number κ, measured")], CAPTION),
            [self.error_table(points, "κ asked for")],
        )


def slopes(points: Points) -> dict[str, float]:
    """Of log error against log κ. Below κ = 5 the rounding of the answer itself dominates."""
    found = {
        method: slope((math.log10(x), y) for x, y in losing(group, kappa) if x > 5)
        for method, group in by_method(points).items()
    }
    return {method: max(value, 0) for method, value in found.items() if value is not None}
