"""A sweep as a document: a figure, a table of medians, and how to repeat it."""

import importlib.metadata
import math
import platform
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from types import ModuleType

import numpy as np
import scipy

from derive.document.blocks import Block, Document, Figure, Listing, Paragraph, Plot, Series, Table

from ..exact.rounding import scientific, short
from ..experiments.measure import SWEPT, Point
from ..experiments.plans import Plan
from ..solvers.table import SOLVERS, Theory

_ERROR = "relative error ‖ŵ − w‖ / ‖w‖"
_AXES = {
    "condition": "condition number κ, measured",
    "residual": "relative residual ρ = ‖y − Xw‖ / (‖X‖‖w‖)",
    "lam": "penalty λ",
    "bits": "bits of the mantissa",
}
_HEADS = {"nominal_condition": "κ asked for", "residual": "ρ", "lam": "λ", "bits": "bits"}
_ABOUT = {
    "condition": (
        "Error against the condition number",
        "The normal equations lose two digits for each power of ten in κ, and QR loses one.",
    ),
    "residual": (
        "Error against the residual",
        "QR has an error of about u(κ + κ²ρ), so with a large residual it too loses κ².",
    ),
    "ridge": (
        "Round-off and bias against λ",
        "λ lowers κ and with it the round-off, but moves the exact answer: that is the bias.",
    ),
    "precision": (
        "Error against precision",
        "Each bit halves the error, once there are enough bits for any digit to be right.",
    ),
    "size": (
        "Time and operations against size",
        "The cost grows in step with n, and with k² or k³. Operations are estimates.",
    ),
}
_VISIBLE = 1e3  # Theory's line ends at an error of this size.


def sweep_document(plan: Plan, points: Sequence[Point]) -> Document:
    title, about = _ABOUT[plan.kind]
    versions, seeds = environment(), range(plan.seed, plan.seed + plan.seeds)
    made_with = ", ".join(f"{name} {version}" for name, version in versions.items())
    method = f"Medians over the seeds {seeds[0]} to {seeds[-1]}. "
    method += "The error is against the exact answer for the data as stored."
    needed = bits_needed(plan, points)
    blocks: list[Block] = [
        Paragraph(about),
        figure_of(plan, points),
        _table(plan, points),
        Paragraph(method),
        *_slopes(plan, points),
        *([_bits_table(plan, needed)] if needed else []),
        Paragraph(f"Made with {made_with}, by"),
        Listing(plan.command),
    ]
    origin = {"command": plan.command, "seed": plan.seed, "versions": versions}
    data = {"points": list(points), **origin, **({"bits_needed": needed} if needed else {})}
    records = [_flat(point) | {"command": plan.command, "versions": made_with} for point in points]
    return Document(title, blocks, data, records, f"{plan.command}\n{made_with}")


def environment() -> dict[str, str]:
    def blas(library: ModuleType) -> str:
        found = library.show_config(mode="dicts")["Build Dependencies"]["blas"]
        return f"{found.get('name')} {found.get('version', '')}".strip()

    packages = {
        name: importlib.metadata.version(name) for name in ("lsqlab", "numpy", "scipy", "mpmath")
    }
    both = " and ".join(dict.fromkeys([blas(np), blas(scipy)]))
    return {**packages, "Python": platform.python_version(), "BLAS": both}


def _flat(point: Point) -> Point:
    weights = {f"w{j}": w for j, w in enumerate(point.get("coefficients", ()), start=1)}
    return {key: value for key, value in point.items() if key != "coefficients"} | weights


def _grouped(points: Sequence[Point], key: Callable[[Point], object]) -> dict:
    groups = defaultdict(list)
    for point in points:
        groups[key(point)].append(point)
    return groups


def _by_method(plan: Plan, points: Sequence[Point]) -> dict[str, list[Point]]:
    several = len(plan.arithmetics or ()) > 1
    return _grouped(points, lambda p: p["solver"] + f", {p['arithmetic']}" * several)


def _median(points: Sequence[Point], key: str) -> float | None:
    """None if most of them broke down."""
    middle = statistics.median_low(math.inf if p[key] is None else p[key] for p in points)
    return None if middle == math.inf else middle


def _line(points: Sequence[Point], swept: str, x: str, y: str) -> tuple[list[float], list[float]]:
    medians = [
        (_median(g, x), _median(g, y)) for g in _grouped(points, lambda p: p[swept]).values()
    ]
    pairs = sorted((a, b) for a, b in medians if a and b)
    return [a for a, _ in pairs], [b for _, b in pairs]


def figure_of(plan: Plan, points: Sequence[Point]) -> Figure:
    if plan.kind == "size":
        plots = [_size_plot(plan, points, x, y) for y in ("seconds", "operations") for x in "nk"]
        return Figure(plots, "Measured time above, and the estimated operations below.")
    plots = [_error_plot(plan, points)]
    if plan.kind == "ridge":
        first = [p for p in next(iter(_by_method(plan, points).values())) if p["seed"] == plan.seed]
        paths = np.array([p["coefficients"] for p in first]).T[:8]
        series = [
            Series(f"w{j}", [p["lam"] for p in first], list(w)) for j, w in enumerate(paths, 1)
        ]
        plots.append(Plot(_AXES["lam"], "exact weight", series, "x", "The coefficient paths"))
    return Figure(
        plots,
        "Each point is one problem, and dashed lines are the theory. u is the unit round-off.",
    )


def _law(plan: Plan, theory: Theory) -> str:
    """What the dashed line shows. Ridge's rows leave a residual even where the data have none."""
    fits = plan.residual == 0 and plan.kind != "ridge"
    squared, stable = ("uκ²", "uκ") if fits else ("uκ²(1 + ρ)", "u(κ + κ²ρ)")
    return {Theory.SQUARED: squared, Theory.REFINED: "u"}.get(theory, stable)


def _error_plot(plan: Plan, points: Sequence[Point]) -> Plot:
    swept, series, drawn = SWEPT[plan.kind], [], set()
    x = "condition" if plan.kind == "condition" else swept
    for label, group in _by_method(plan, points).items():
        done = [p for p in group if p["error"] and p[x]]
        series.append(
            Series(label, [p[x] for p in done], [p["error"] for p in done], "points", label)
        )
        law = _law(plan, SOLVERS[group[0]["solver"]].theory)
        visible = [p for p in group if (p["predicted"] or _VISIBLE) < _VISIBLE]
        if visible and (law, group[0]["arithmetic"]) not in drawn:
            drawn.add((law, group[0]["arithmetic"]))
            series.append(
                Series(f"theory: {law}", *_line(visible, swept, x, "predicted"), "theory", label)
            )
        if failed := [p[x] for p in group if p["failure"] and p[x]]:
            series.append(Series(f"{label} breaks down", failed, (), "failures", label))
    if plan.kind == "ridge":
        series.append(Series("bias", *_line(points, swept, x, "bias")))
    series.sort(key=lambda s: ["points", "line", "theory", "failures"].index(s.style))
    return Plot(_AXES[x], _ERROR, series, "y" if x == "bits" else "xy", _ABOUT[plan.kind][0])


def _size_plot(plan: Plan, points: Sequence[Point], x: str, y: str) -> Plot:
    held, value = ("k", plan.k) if x == "n" else ("n", plan.n)
    groups = _by_method(plan, [p for p in points if p[held] == value])
    series = [Series(label, *_line(group, x, x, y)) for label, group in groups.items()]
    return Plot("rows n" if x == "n" else "columns k", y, series, "xy", f"At {held} = {value:,}")


def _table(plan: Plan, points: Sequence[Point]) -> Table:
    def shown(value: float | None, otherwise: str = "breaks down") -> str:
        return otherwise if value is None else scientific(value)

    sizes, methods = plan.kind == "size", list(_by_method(plan, points))
    keys = ["n", "k"] if sizes else [SWEPT[plan.kind]]
    rows = []
    for values, group in _grouped(points, lambda p: tuple(p[key] for key in keys)).items():
        row = [str(v) if isinstance(v, int) else short(v, 3) for v in values]
        by_method = _by_method(plan, group).values()
        row += [shown(_median(next(iter(by_method)), "condition"), "∞")] * (not sizes)
        row += [shown(_median(g, "seconds" if sizes else "error")) for g in by_method]
        rows.append(row + ([shown(_median(group, "bias"))] if plan.kind == "ridge" else []))
    header = (
        [*keys, *(f"{m}, seconds" for m in methods)]
        if sizes
        else [_HEADS[keys[0]], "κ measured", *methods]
    )
    header += ["bias"] * (plan.kind == "ridge")
    return Table(header, rows, "r" * len(header))


def slopes(plan: Plan, points: Sequence[Point]) -> dict[str, float]:
    """Of log error against log κ, over the points that have digits and have lost some."""
    found = {}
    for label, group in _by_method(plan, points).items():
        pairs = [
            (p["condition"], p["error"])
            for p in group
            if p["condition"] and 0 < (p["error"] or 0) < 1e-2
        ]
        logs = np.log10([pair for pair in pairs if pair[0] > 5])
        if len(logs) > 3 and np.ptp(logs[:, 0]) > 1:
            found[label] = float(np.polyfit(logs[:, 0], logs[:, 1], 1)[0])
    return found


def _slopes(plan: Plan, points: Sequence[Point]) -> list[Block]:
    found = slopes(plan, points) if plan.kind == "condition" else {}
    words = "; ".join(f"{label} {slope:.2f}" for label, slope in found.items())
    return [Paragraph(f"Fitted slopes: {words}.")] if found else []


def bits_needed(plan: Plan, points: Sequence[Point]) -> dict[str, dict[str, int | None]]:
    """The fewest bits tried from which on every run has the digits, and what theory says."""
    found = {}
    for name, group in _by_method(plan, points).items() if plan.digits else ():
        goal = 10.0 ** -(plan.digits or 0)
        short_of = max(
            (p["bits"] for p in group if p["error"] is None or p["error"] > goal), default=0
        )
        last = group[-1]
        theory = last["predicted"] and math.ceil(last["bits"] + math.log2(last["predicted"] / goal))
        measured = min((p["bits"] for p in group if p["bits"] > short_of), default=None)
        found[name] = {"measured": measured, "predicted": theory}
    return found


def _bits_table(plan: Plan, needed: dict[str, dict[str, int | None]]) -> Table:
    rows = [
        [name, str(b["measured"] or "more"), str(b["predicted"] or "–")]
        for name, b in needed.items()
    ]
    return Table(
        [f"bits for {plan.digits} digits", "fewest of those tried", "predicted"], rows, "lrr"
    )
