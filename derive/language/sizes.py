"""From the shapes that were inferred to a scope, in which every size has a name."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from ..errors import InputError
from . import notation as nt
from . import syntax as s
from .letters import Role, capital
from .scope import Scope, is_size, size_named
from .syntax import with_root_as_weights
from .unification import SCALAR, Length, Reading, Shape, is_open


def inferred_scope(reading: Reading, unknowns: Collection[str] = ()) -> Scope:
    """The declared scope, with a symbol for each letter of the reading and for each size."""
    sizes = _size_names(reading, unknowns)
    scope, counts = reading.declared, set(sizes.values())
    for name in sorted(counts - {"1"}):
        if not name.isdecimal():
            scope = scope.with_symbol(name, size_named(name))
    for name, (rows, columns) in reading.shapes.items():
        if reading.is_inferred(name) and name not in counts:
            size = (
                size_named(sizes[reading.length(rows)]),
                size_named(sizes[reading.length(columns)]),
            )
            scope = scope.with_symbol(name, nt.symbol(name, size))
    for name in set(reading.usage.constants) & set(reading.usage.bare) - {"pi", *scope.symbols}:
        scope = scope.with_symbol(name, nt.symbol(name, nt.SCALAR))  # the p of a sum from 0 to p
    for node in reading.usage.nodes:  # ‖v‖_W is a norm only if W is positive definite.
        W = with_root_as_weights(node).weights if isinstance(node, s.Norm) else None
        W = s.ungrouped(W.base) if isinstance(W, s.Power) else W
        name = reading.usage.name_of(W) if isinstance(W, s.Name) else ""
        if reading.is_inferred(name) and reading.shapes.get(name, SCALAR) != SCALAR:
            scope = scope.with_properties(name, ["spd"])
    hatted = {*reading.usage.hatted, *map(capital, reading.usage.hatted - reading.usage.bare)}
    return replace(scope, hatted=frozenset(hatted))


def _size_names(reading: Reading, unknowns: Collection[str]) -> dict[Length, str]:
    """A sum's limit names its size, and so does the m of 1/m. The others are n, k, m, p, …"""
    shapes, used = reading.shapes, reading.usage
    lengths = list(dict.fromkeys(reading.length(d) for size in shapes.values() for d in size))
    names = {d: str(d) for d in (1, *lengths) if not is_open(d) and not str(d).endswith("+1")}
    names |= {
        n: n for n in used.constants if n in used.bare and n != "pi" and f"{n}+1" not in lengths
    }
    scalars = [
        name for name, size in shapes.items() if size == SCALAR and reading.is_inferred(name)
    ]
    declared = {name for name, e in reading.declared.symbols.items() if not is_size(e)}
    taken = {*shapes, *declared, *used.indexes, *used.constants, *reading.declared.symbols}

    def call(length: Length, candidates: Iterable[str], free: Collection[str]) -> None:
        name = next((c for c in candidates if c in free and c not in names.values()), None)
        if name and reading.length(length) not in names:
            names[reading.length(length)] = name

    for variable in used.text.over:  # w ∈ ℝᵈ
        size = shapes.get(used.name_of(variable), SCALAR)
        for length, label in zip(size, variable.shape or (), strict=False):
            call(length, [label], {*Role.ROW_COUNT, *Role.SIZE} - (taken - set(scalars)))
    columns = shapes["X"][1] if "X" in shapes else shapes.get("w", SCALAR)[0]
    for length, counts in _counts(reading, unknowns):
        call(length, Role.ROW_COUNT, counts & {*scalars})
    call(_first_matrix(shapes)[0], ("n", "m", "N"), set(Role.SIZE) - taken)
    call(columns, [] if used.is_loss else ["k", "p"], scalars)  # the k of n − k
    for length in (columns, *lengths):
        call(length, Role.SIZE, set(Role.SIZE) - taken)
    if unnamed := [d for d in lengths if d not in names]:
        raise InputError(f"the loss has {len(unnamed)} sizes too many to name")
    return names


def _first_matrix(shapes: Mapping[str, Shape]) -> Shape:
    """The shape of y, or failing that of what is likeliest to hold the data."""
    shapes = {name: size for name, size in shapes.items() if size != SCALAR}
    usual = [name for name in ("y", "Y", "X", "A", "t", "b", "Phi") if name in shapes]
    matrices = [name for name, size in shapes.items() if size[1] != 1]
    return next((shapes[name] for name in (*usual, *matrices, *shapes)), SCALAR)


def _counts(reading: Reading, unknowns: Collection[str]) -> Iterator[tuple[Length, set[str]]]:
    """Numbers of observations, each with the letters that may stand for it."""
    used, shapes, loss = reading.usage, reading.shapes, reading.usage.text.loss
    own = {reading.length(d) for name in unknowns for d in shapes.get(name, ())}
    summed = {e.stem.letter for n in used.nodes if isinstance(n, s.Summation) for e in s.stems(n)}
    counts = set(shapes) - (used.enclosed - ({"n"} - summed))  # not the m and n of mxᵢ + n

    def observations(names: Collection[str]) -> Length:
        """The rows of the data; but their columns in ‖WX − Y‖, where the rows are W's too."""
        data = {name: shapes[name] for name in shapes if name in names and name not in unknowns}
        rows, columns = map(reading.length, _first_matrix(data))
        return columns if rows in own and columns not in (1, *own) else rows

    for term in s.children(loss) if used.is_loss and isinstance(loss, s.Terms) else ():
        names = {used.name_of(entry.stem) for entry in s.stems(term)}
        divisors = {used.name_of(name) for name in _divisors(term)}
        if "lam" in names or not names & {*unknowns}:
            continue
        counts -= names - divisors - {"n", "N"}  # The M of M‖Cw − d‖² is a strength.
        has_residual = any(isinstance(node, s.Terms) for node in s.walk(term))
        if has_residual and (rows := observations(names)) not in (1, *own):  # a mean of its own
            yield rows, divisors & counts
    rows = _first_matrix(shapes)[0] if (rows := observations(shapes)) == 1 else rows
    if reading.length(rows) in own and used.is_loss and not {"y", "Y", "t", "lam"} & set(shapes):
        counts &= {used.name_of(name) for name in _divisors(loss)}  # not the n of n‖x̄ − μ‖²
    yield rows, counts


def _divisors(term: s.Node) -> Iterator[s.Name]:
    for node in s.walk(term):
        match node:
            case s.Ratio(below=below) | s.Link(operator="/", operand=below):
                yield from s.names_in(below)
            case s.Power() if node.exponent < 0:
                yield from s.names_in(node.base)
