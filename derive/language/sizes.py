"""From a reading of the shapes to a scope, in which every size has a name."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..errors import InputError
from . import notation as nt
from . import syntax as s
from .conventions import COUNTS
from .idioms import with_root_as_weights
from .inference import SCALAR, Length, Reading, is_open
from .scope import Scope, is_size, size_named
from .surroundings import Written

_SPARE_SIZES = ("k", "p", "m", "q", "r", "d", "n", "N", "K", "M", "P", "Q")


def inferred_scope(reading: Reading, written: Written) -> Scope:
    """The declared scope, with a symbol for each letter of the reading and for each size."""
    sizes = _size_names(reading, written)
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
    for node in s.walk(written.loss):  # ‖v‖_W is a norm only if W is positive definite.
        W = with_root_as_weights(node).weights if isinstance(node, s.Norm) else None
        W = W.base if isinstance(W, s.Power) else W
        name = reading.usage.name_of(W) if isinstance(W, s.Name) else ""
        if reading.is_inferred(name) and reading.shapes.get(name, SCALAR) != SCALAR:
            scope = scope.with_properties(name, ["spd"])
    return replace(scope, hatted=frozenset(reading.usage.hatted))


def _size_names(reading: Reading, written: Written) -> dict[Length, str]:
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
    indexes = {node.index for node in s.walk(written.loss) if isinstance(node, s.Summation)}
    declared = {name for name, e in reading.declared.symbols.items() if not is_size(e)}
    taken = {*shapes, *declared, *indexes, *used.constants, *reading.declared.symbols}

    def call(length: Length, candidates: Sequence[str], free: Collection[str]) -> None:
        name = next((c for c in candidates if c in free and c not in names.values()), None)
        if name and reading.length(length) not in names:
            names[reading.length(length)] = name

    for variable in written.over:  # w ∈ ℝᵈ
        size = shapes.get(used.name_of(variable.name), SCALAR)
        call(size[0], [variable.size], {*COUNTS, *_SPARE_SIZES} - (taken - set(scalars)))
    rows = _rows_of_data(reading, written)
    columns = shapes["X"][1] if "X" in shapes else shapes.get("w", SCALAR)[0]
    counts = [name for name in scalars if name == "n" or name not in used.enclosed]  # not mx + b
    call(rows, COUNTS, counts)
    call(rows, ("n", "m", "N"), set(_SPARE_SIZES) - taken)
    for length in (columns, *lengths):
        call(length, _SPARE_SIZES, set(_SPARE_SIZES) - taken)
    if unnamed := [d for d in lengths if d not in names]:
        raise InputError(f"the loss has {len(unnamed)} sizes too many to name")
    return names


def _rows_of_data(reading: Reading, written: Written) -> Length:
    """The length that counts the observations: that of y, or of the first matrix's columns."""
    shapes = {name: size for name, size in reading.shapes.items() if size != SCALAR}
    usual = [name for name in ("y", "Y", "X", "A", "t", "b", "Phi") if name in shapes]
    matrices = [name for name, size in shapes.items() if size[1] != 1]
    return shapes[name][0] if (name := next(iter([*usual, *matrices, *shapes]), "")) else 1
