"""Time against size. Theory says that it grows in step with n, and with k² or k³."""

import math
import timeit
from dataclasses import dataclass, replace

import numpy as np

from derive.document.blocks import Figure, Plot, Series, Table

from ...solvers.arithmetic import Breakdown
from ...solvers.system import System
from ...solvers.table import SOLVERS, Solver
from ..plans import Plan
from ..points import Measure, Point, Points, Setting, by_method, by_setting, median, medians
from ..trials import Trial
from .kind import Findings, Kind, cell, for_each_method

_QUICK = 0.05  # seconds; a shorter run is timed three times


@dataclass(frozen=True)
class Cost:
    """`seconds` are measured, and `operations` are the estimate in the table of solvers."""

    seconds: float | None
    operations: int | None


def _seconds(point: Point) -> float | None:
    return point.details.seconds


class Size(Kind):
    name = "size"
    title = "Time and operations against size"
    defaults = Plan(
        start=1e3,
        stop=1e5,
        steps=6,
        solvers=tuple(SOLVERS[name] for name in ("formula", "cholesky", "qr", "svd")),
        n=2000,
        k=10,
        condition=1e3,
        seeds=2,
    )
    swept = ("n", "k")
    bounds = (2, 1e7)

    def settings(self) -> list[Setting]:
        """First n grows, and then k, to 32 times its value."""
        fixed = self.fixed
        widest = max(min(32 * fixed.k, fixed.n // 2, 1000), fixed.k)
        taller = [replace(fixed, n=round(n)) for n in self.values]
        wider = [replace(fixed, k=round(k)) for k in np.geomspace(fixed.k, widest, self.plan.steps)]
        return list(dict.fromkeys(taller + wider))

    def details(self, trial: Trial, points: Points) -> list[Cost]:
        s = trial.system
        return [
            Cost(None if point.run.failure else _timed(solver, s), solver.operations(*s.X.shape))
            for solver, point in zip(self.plan.solvers, points, strict=True)
        ]

    def findings(self, points: Points) -> Findings:
        times = [self._plot(points, x, "seconds", _seconds) for x in "nk"]
        counts = [self._plot(points, x, "operations", lambda p: p.details.operations) for x in "nk"]
        conclusion = []
        for x, plot in zip("nk", times, strict=True):
            powers = {s.label: f"{_last_power(s):.1f}" for s in plot.series if len(s.x) > 1}
            lead = f"Between the two largest {x}, the power of {x} with which the time grows is"
            conclusion += for_each_method(lead, powers)
        rows = [
            [str(s.n), str(s.k), *(cell(median(g, _seconds)) for g in by_method(group).values())]
            for s, group in by_setting(points).items()
        ]
        header = ["n", "k", *(f"{method}, seconds" for method in by_method(points))]
        figure = Figure(times + counts, "The measured time, and then the estimated operations.")
        return Findings(conclusion, figure, [Table(header, rows, "r" * len(header))])

    def _plot(self, points: Points, x: str, label: str, y: Measure) -> Plot:
        held = "k" if x == "n" else "n"
        value = getattr(self.fixed, held)
        groups = by_method([p for p in points if getattr(p.setting, held) == value])
        series = [
            Series(method, *medians(group, lambda p: getattr(p.setting, x), y))
            for method, group in groups.items()
        ]
        return Plot(
            "rows n" if x == "n" else "columns k", label, series, "xy", f"At {held} = {value:,}"
        )


def _timed(solver: Solver, system: System) -> float | None:
    timer = timeit.Timer(lambda: solver(system))
    try:
        first = timer.timeit(1)
        return min([first, *timer.repeat(2 if first < _QUICK else 0, 1)])
    except Breakdown:  # A solver that draws random numbers can fail on a second try.
        return None


def _last_power(series: Series) -> float:
    return math.log(series.y[-1] / series.y[-2]) / math.log(series.x[-1] / series.x[-2])
