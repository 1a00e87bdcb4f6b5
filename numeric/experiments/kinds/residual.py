"""The error against the residual. Theory gives QR u(κ + κ²ρ), so it too can lose κ²."""

from dataclasses import replace

from derive.document.blocks import Figure

from ..plans import Plan
from ..points import Point, Points, Setting, by_method, error, medians
from .kind import CAPTION, Findings, Kind, first_to_last


def _rho(point: Point) -> float:
    return point.setting.residual


class Residual(Kind):
    name = "residual"
    title = "Error against the residual"
    defaults = Plan(1e-12, 1.0, 13, condition=1e6, residual=None)
    swept = ("residual",)

    def settings(self) -> list[Setting]:
        return [replace(self.fixed, residual=value) for value in self.values]

    def findings(self, points: Points) -> Findings:
        conclusion = []
        for method, group in by_method(points).items():
            rho, errors = medians(group, _rho, error)
            if len(rho) > 1:
                conclusion.append(f"The error of {method} goes {first_to_last('ρ', rho, errors)}.")
        plot = self.error_plot(points, _rho, "relative residual ρ = ‖y − Xw‖ / (‖X‖‖w‖)")
        return Findings(conclusion, Figure([plot], CAPTION), [self.error_table(points, "ρ")])
