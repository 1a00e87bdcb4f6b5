"""What a sweep is to do: each kind's defaults, and the user's changes to them."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from derive.errors import InputError, unknown_name

from .. import limits
from ..data.arrays import number
from ..solvers.arithmetic import named, with_bits
from ..solvers.table import check_cost, chosen

_MOST_PROBLEMS = 10_000
_MOST_CELLS = 20_000_000


@dataclass(frozen=True)
class Plan:
    """A setting that a kind has no use for is None."""

    kind: str
    start: float
    stop: float
    steps: int
    solvers: tuple[str, ...] = ("cholesky", "qr")
    arithmetics: tuple[str, ...] | None = ("float64",)
    n: int = 60
    k: int = 6
    condition: float | None = None
    residual: float | None = 0.0
    digits: int | None = None
    seed: int = 0
    seeds: int = 3

    @property
    def values(self) -> list[float]:
        """In equal ratios; bits go in equal steps."""
        if self.kind == "precision":
            return sorted(
                set(np.linspace(self.start, self.stop, self.steps).round().astype(int).tolist())
            )
        return [float(f"{x:.12g}") for x in np.geomspace(self.start, self.stop, self.steps)]

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """For `size`: first n grows, and then k, to 32 times its value."""
        widths = np.geomspace(self.k, max(min(32 * self.k, self.n // 2, 1000), self.k), self.steps)
        shapes = [(round(n), self.k) for n in self.values] + [(self.n, round(k)) for k in widths]
        return list(dict.fromkeys(shapes))

    @property
    def command(self) -> str:
        words = ["numeric sweep", self.kind]
        for name in (field.name for field in fields(self)[1:]):
            value = getattr(self, name)
            values = value if isinstance(value, tuple) else [] if value is None else [value]
            words += [f"{_OPTIONS.get(name, '--' + name)} {_typed(v)}" for v in values]
        return " ".join(words)


_OPTIONS = {"solvers": "--solver", "arithmetics": "--arithmetic", "n": "--rows", "k": "--columns"}


def _typed(value: Any) -> str:
    short = f"{value:g}" if isinstance(value, float) else str(value)
    return short if not isinstance(value, float) or float(short) == value else repr(value)


DEFAULTS = {
    plan.kind: plan
    for plan in [
        Plan("condition", 1.0, 1e17, 18, ("formula", "cholesky", "qr")),
        Plan("residual", 1e-12, 1.0, 13, condition=1e6, residual=None),
        Plan("ridge", 1e-20, 1.0, 21, condition=1e7),
        Plan("precision", 8.0, 128.0, 16, arithmetics=None, n=20, k=4, condition=1e4, digits=10),
        Plan(
            "size",
            1e3,
            1e5,
            6,
            ("formula", "cholesky", "qr", "svd"),
            n=2000,
            k=10,
            condition=1e3,
            seeds=2,
        ),
    ]
}
# The least and the most that can be swept.
_RANGES = {"condition": (1, 1e100), "residual": (1e-100, 1e100), "ridge": (1e-100, 1e100)}
_RANGES |= {"precision": (2, 1000), "size": (2, 1e7)}


def plan_of(kind: str, changes: dict[str, Any]) -> Plan:
    if (name := str(kind).strip().lower()) not in DEFAULTS:
        raise unknown_name("sweep", kind, DEFAULTS)
    changes = {key: value for key, value in changes.items() if value not in (None, ())}
    for key in changes:
        if getattr(DEFAULTS[name], key) is None:
            raise InputError(f"the {name} sweep does not take {_OPTIONS.get(key, '--' + key)}")
    ranges = {
        "start": _RANGES[name],
        "stop": _RANGES[name],
        "condition": (1, 1e100),
        "residual": (0, 1e100),
    }
    for key in ranges.keys() & changes.keys():
        least, most = ranges[key]
        if not least <= (value := number(changes[key], key)) <= most:
            raise InputError(f"{key} must lie between {least:g} and {most:g}")
        changes[key] = float(value)
    return _checked(replace(DEFAULTS[name], **changes))


def _checked(plan: Plan) -> Plan:
    if plan.start > plan.stop:
        raise InputError(f"start, {plan.start:g}, is above stop, {plan.stop:g}")
    limits.whole_number("steps", plan.steps, 1, _MOST_PROBLEMS)
    limits.whole_number("seeds", plan.seeds, 1, _MOST_PROBLEMS // plan.steps)
    limits.whole_number("seed", plan.seed, 0, 2**31)
    limits.whole_number("the number of columns", plan.k, 2, 1000)
    limits.whole_number("the number of rows", plan.n, plan.k + 1, _MOST_CELLS // plan.k)
    limits.whole_number("digits", 1 if plan.digits is None else plan.digits, 1, 300)
    arithmetics = [named(name) for name in plan.arithmetics or ()]
    for n, k in plan.shapes if plan.kind == "size" else [(plan.n, plan.k)]:
        limits.whole_number("the number of rows", n, k + 1, _MOST_CELLS // k)
        for a in arithmetics or [with_bits(math.ceil(plan.stop))]:
            check_cost(n, k, a)
    solvers = tuple(solver.name for solver in chosen(plan.solvers))
    return replace(
        plan, solvers=solvers, arithmetics=tuple(dict.fromkeys(a.name for a in arithmetics)) or None
    )
