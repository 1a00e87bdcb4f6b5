"""What every kind of sweep has: its problems, its measurements, and what they show."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np

from derive.document.blocks import Block, Figure, Plot, Series, Table
from derive.errors import InputError

from ...data.gallery import graded
from ...design import Design
from ...exact.rounding import scientific, short
from ...penalties import Ridge, of_strength
from ...solvers.arithmetic import Arithmetic, named, with_bits
from ...solvers.table import Theory
from ...wording import with_and
from ..cost import seconds_of_trial
from ..plans import Plan
from ..points import Measure, Point, Points, Setting, by_method, by_setting, kappa, median, medians
from ..points import error as error_of
from ..trials import Trial, run, trial_of

CAPTION = (
    "Each point is one problem, and dashed lines are the theory. u is the unit round-off, the "
    "largest relative error of one rounding."
)
_VISIBLE = 1e3  # Theory's line ends at an error of this size.


@dataclass(frozen=True)
class Findings:
    """Each sentence of the `conclusion` is worked out from the points. `keys` go into the JSON."""

    conclusion: Sequence[str]
    figure: Figure
    tables: Sequence[Block]
    keys: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Kind(ABC):
    """A sweep of one kind, with its plan. It pickles if its solvers do, so any executor runs it.

    `swept` names the fields of a Setting that vary, and `bounds` limit start and stop.
    """

    plan: Plan

    name: ClassVar[str]
    title: ClassVar[str]
    defaults: ClassVar[Plan]
    swept: ClassVar[tuple[str, ...]]
    bounds: ClassVar[tuple[float, float]] = (1e-100, 1e100)

    @classmethod
    def defaults_for(cls, data: Design) -> Plan:
        """The plan for given data."""
        raise InputError(f"the {cls.name} sweep generates its problems; only ridge takes data")

    @abstractmethod
    def settings(self) -> list[Setting]: ...

    @abstractmethod
    def findings(self, points: Points) -> Findings: ...

    def details(self, trial: Trial, points: Points) -> Sequence[Any]:
        """For each solver's point on one problem, a record of what else this kind measures."""
        return [None] * len(points)

    def workload(self) -> list[Setting]:
        """Settings that cost what `settings` do, and take no time to work out."""
        return self.settings()

    @property
    def seconds(self) -> float:
        """An estimate for the whole sweep."""
        trials = [(s, a) for s in self.workload() for a in self.arithmetics(s)]
        each_seed = sum(seconds_of_trial(s, a, self.plan.solvers) for s, a in trials)
        return each_seed * len(self.plan.each_seed)

    @property
    def span(self) -> tuple[float, float]:
        """The first and the last value of what is swept."""
        return self.plan.start or self.bounds[0], self.plan.stop or self.bounds[1]

    @property
    def values(self) -> list[float]:
        """Across the span in equal ratios."""
        return [float(f"{x:.12g}") for x in np.geomspace(*self.span, self.plan.steps)]

    @property
    def fixed(self) -> Setting:
        """What the plan holds fixed."""
        plan = self.plan
        if plan.data is not None:
            return Setting(plan.data.rows, plan.data.k)
        return Setting(plan.n or 0, plan.k or 0, plan.condition or 1, plan.residual or 0)

    def design(self, setting: Setting, seed: int) -> Design:
        s = setting
        return self.plan.data or graded(s.n, s.k, s.nominal_condition, s.residual, seed)

    def arithmetics(self, setting: Setting) -> list[Arithmetic]:
        if setting.bits:
            return [with_bits(setting.bits)]
        return [named(name) for name in self.plan.arithmetics or ()]

    def measure(self, setting: Setting, seed: int) -> list[Point]:
        """Every solver in every arithmetic, on one problem."""
        design = self.design(setting, seed)
        penalty = of_strength(Ridge, Fraction(repr(setting.lam)))
        points = []
        for a in self.arithmetics(setting):
            trial = trial_of(design, a, penalty)
            bare = [Point(setting, seed, s.theory, run(s, trial)) for s in self.plan.solvers]
            details = self.details(trial, bare)
            points += [replace(p, details=d) for p, d in zip(bare, details, strict=True)]
        return points

    def error_plot(self, points: Points, x: Measure, label: str, *more: Series) -> Plot:
        """The errors, a dashed line for each law that applies, and the breakdowns."""
        measured, failures = [], []
        laws: dict[tuple[float, ...], Series] = {}
        for method, group in by_method(points).items():
            done = [(at, e) for p in group if (at := x(p)) and (e := p.run.error)]
            xs, errors = [at for at, _ in done], [e for _, e in done]
            measured.append(Series(method, xs, errors, "points", method))
            if visible := [p for p in group if (p.run.predicted or _VISIBLE) < _VISIBLE]:
                line = medians(visible, x, lambda p: p.run.predicted)
                law = Series(f"theory: {_law(group)}", *line, "theory", method)
                laws.setdefault(tuple(line[1]), law)
            if failed := [at for p in group if p.run.failure and (at := x(p))]:
                failures.append(Series(f"{method} breaks down", failed, (), "failures", method))
        series = [*measured, *more, *laws.values(), *failures]
        return Plot(label, "relative error ‖ŵ − w‖ / ‖w‖", series, "xy", self.title)

    def error_table(self, points: Points, heading: str, **more: Measure) -> Table:
        """The median error of each method, for each value of what is swept."""
        rows = []
        for setting, group in by_setting(points).items():
            methods = list(by_method(group).values())
            rows.append(
                [
                    short(getattr(setting, self.swept[0]), 4),
                    cell(median(methods[0], kappa), "∞"),
                    *(cell(median(runs, error_of)) for runs in methods),
                    *(cell(median(methods[0], measure), "–") for measure in more.values()),
                ]
            )
        header = [heading, "κ measured", *by_method(points), *more]
        return Table(header, rows, "r" * len(header))


def cell(value: float | None, otherwise: str = "breaks down") -> str:
    return otherwise if value is None else scientific(value)


def _law(points: Points) -> str:
    """Ridge's rows leave a residual even where the data have none."""
    fits = not any(p.setting.residual or p.setting.lam for p in points)
    squared, stable = ("uκ²", "uκ") if fits else ("uκ²(1 + ρ)", "u(κ + κ²ρ)")
    return {Theory.SQUARED: squared, Theory.REFINED: "u"}.get(points[0].theory, stable)


def first_to_last(name: str, x: Sequence[float], y: Sequence[float]) -> str:
    """How y differs between the first x and the last."""
    first, last = (f"{scientific(y[i], 1)} at {name} = {short(x[i], 2)}" for i in (0, -1))
    return f"from {first} to {last}"


def for_each_method(lead: str, figures: dict[str, str]) -> list[str]:
    """One sentence with a figure for each method, or none if no method has one."""
    parts = [f"{figure} for {method}" for method, figure in figures.items()]
    return [f"{lead} {with_and(parts)}."] if parts else []
