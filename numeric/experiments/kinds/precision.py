"""The error against the bits of the mantissa. Theory says that each bit halves it."""

import math
from dataclasses import asdict, dataclass, replace

import numpy as np

from derive.document.blocks import Figure, Table

from ..plans import Plan
from ..points import Point, Points, Setting, by_method, losing, slope
from .kind import CAPTION, Findings, Kind, for_each_method


@dataclass(frozen=True)
class BitsNeeded:
    """`measured` is the fewest bits tried from which on every run has the digits."""

    measured: int | None
    predicted: int | None


def _bits(point: Point) -> int:
    return point.setting.bits or 0


class Precision(Kind):
    name = "precision"
    title = "Error against precision"
    defaults = Plan(8.0, 128.0, 16, arithmetics=None, n=20, k=4, condition=1e4, digits=10)
    swept = ("bits",)
    bounds = (2, 1000)

    def settings(self) -> list[Setting]:
        bits = np.linspace(*self.span, self.plan.steps).round()
        return [replace(self.fixed, bits=int(b)) for b in np.unique(bits)]

    def findings(self, points: Points) -> Findings:
        methods, digits = by_method(points), self.plan.digits or 0
        needed = {method: _needed(group, 10.0**-digits) for method, group in methods.items()}
        slopes = {method: slope(losing(group, _bits)) for method, group in methods.items()}
        factors = {method: f"{10**-s:.1f}" for method, s in slopes.items() if s is not None}
        enough = {method: str(b.measured) for method, b in needed.items() if b.measured}
        rows = [[m, str(b.measured or "more"), str(b.predicted or "–")] for m, b in needed.items()]
        plot = replace(self.error_plot(points, _bits, "bits of the mantissa"), log="y")
        return Findings(
            for_each_method(f"The fewest bits tried that give {digits} digits are", enough)
            + for_each_method(
                "Once two digits are right, each further bit divides the error by", factors
            ),
            Figure([plot], CAPTION),
            [
                self.error_table(points, "bits"),
                Table(
                    [f"bits for {digits} digits", "fewest of those tried", "predicted"], rows, "lrr"
                ),
            ],
            {"bits_needed": {method: asdict(bits) for method, bits in needed.items()}},
        )


def _needed(points: Points, goal: float) -> BitsNeeded:
    too_few = max(
        (_bits(p) for p in points if p.run.error is None or p.run.error > goal), default=0
    )
    measured = min((_bits(p) for p in points if _bits(p) > too_few), default=None)
    last = points[-1]
    if not last.run.predicted:
        return BitsNeeded(measured, None)
    return BitsNeeded(measured, math.ceil(_bits(last) + math.log2(last.run.predicted / goal)))
