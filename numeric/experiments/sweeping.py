"""From what the user asks for to the points of a sweep."""

import sys
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from derive.errors import InputError, unknown_name
from derive.invocation import option
from derive.progress import track

from .. import limits
from ..budget import Budget
from ..data.arrays import number
from ..design import Design
from ..solvers.arithmetic import named
from ..solvers.table import check_cost
from .kinds import KINDS, Kind
from .plans import Plan
from .points import Point

_MOST_PROBLEMS = 10_000
_MOST_CELLS = 20_000_000


def planned(kind: str, data: Design | None = None, **changes: Any) -> Kind:
    """The kind's defaults, with those changes that are not None. Raises InputError at once."""
    if (name := str(kind).strip().lower()) not in KINDS:
        raise unknown_name("sweep", kind, KINDS)
    record = KINDS[name]
    defaults = record.defaults if data is None else record.defaults_for(data)
    changes = {key: value for key, value in changes.items() if value is not None}
    for key in changes:
        if getattr(defaults, key) is None and key not in ("start", "stop"):
            what = f"the {name} sweep" if data is None else "a sweep on given data"
            raise InputError(f"{what} does not take {_spelled(key)}")
    bounds = {"start": record.bounds, "stop": record.bounds}
    bounds |= {"condition": (1, 1e100), "residual": (0, 1e100)}
    for key in bounds.keys() & changes.keys():
        least, most = bounds[key]
        if not least <= (value := number(changes[key], option(key))) <= most:
            raise InputError(f"{option(key)} must lie between {least:g} and {most:g}")
        changes[key] = float(value)
    found = record(_checked(replace(defaults, **changes)))
    for setting in dict.fromkeys(found.workload()):
        if data is None:
            check_size(setting.n, setting.k)
        for a in found.arithmetics(setting):
            check_cost(setting.n, setting.k, a)
    return found


def _spelled(key: str) -> str:
    """In the command, k shares its flag with the columns of DATA."""
    return option(key).replace("--k", "--columns")


def check_size(n: int | None, k: int | None) -> None:
    """Of a generated problem."""
    k = limits.whole_number(f"the number of columns, {_spelled('k')},", k, 2, 1000)
    limits.whole_number(f"the number of rows, {option('n')},", n, k + 1, _MOST_CELLS // k)


def _checked(plan: Plan) -> Plan:
    if plan.start and plan.stop and plan.start > plan.stop:
        raise InputError(
            f"{option('start')} is {plan.start:g}, which is above {option('stop')}, {plan.stop:g}"
        )
    steps = limits.whole_number(option("steps"), plan.steps, 1, _MOST_PROBLEMS)
    ranges = {"seeds": (1, _MOST_PROBLEMS // steps), "seed": (0, 2**31), "digits": (1, 300)}
    whole: dict[str, Any] = {
        key: limits.whole_number(option(key), value, *ends)
        for key, ends in ranges.items()
        if (value := getattr(plan, key)) is not None
    }
    if plan.data is None:
        check_size(plan.n, plan.k)
        whole |= {"n": int(plan.n or 0), "k": int(plan.k or 0)}
    arithmetics = dict.fromkeys(map(named, plan.arithmetics or ()))
    for a in arithmetics:
        if a.u < sys.float_info.min:
            raise InputError(f"a sweep holds errors as floats, and those of {a.name} are too small")
    return replace(plan, arithmetics=tuple(a.name for a in arithmetics) or None, **whole)


def measured(kind: Kind, executor: Executor | None = None) -> list[Point]:
    """Generated problems take the time that is asked for, and an executor may have many cores.

    Otherwise it raises InputError if given data would take too long for their size.
    """
    if kind.plan.data is not None and executor is None:
        _check_time(kind)
    jobs = [(setting, seed) for setting in kind.settings() for seed in kind.plan.each_seed]
    results = (executor.map if executor else map)(kind.measure, *zip(*jobs, strict=True))
    return [point for points in track(results, len(jobs), "Sweeping") for point in points]


def _check_time(kind: Kind) -> None:
    if refusal := Budget(kind.fixed.n * kind.fixed.k).spend(kind.seconds):
        raise InputError(
            f"this sweep {refusal}; lower {option('steps')}, use fewer columns, or take a quicker "
            "solver or arithmetic"
        )
