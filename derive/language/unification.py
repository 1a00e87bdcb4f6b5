"""The shapes of the letters that were not declared, by unification over the syntax tree.

Each letter could be a scalar, a vector or a matrix. Once that is chosen, the sizes follow by
unification, or clash. Choices are tried from the most usual on, and the most usual one that fits
is the reading.
"""

import heapq
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from ..errors import InputError
from ..invocation import option
from ..limits import MAX_SHAPE_TRIALS
from . import notation as nt
from . import syntax as s
from .conventions import Kind, Usage, choices
from .letters import Role, capital
from .operators import FUNCTIONS
from .scope import Scope
from .syntax import as_feature_row, indexed, limit_of, symbol_name

# A length is 1, the name of a size, or an open length that a number below zero stands for.
Length = int | str
Shape = tuple[Length, Length]
Letter = tuple[str, int]  # a name, and how many indexes it carries
SCALAR: Shape = (1, 1)


class Oddity(Enum):
    """What makes a reading less usual, beyond the kinds of its letters."""

    FLAT_ROW = 1.0  # xᵢw, with no transpose
    SCALAR_LAST = 0.01  # xa for ax
    SCALAR_AFTER_MATRIX = 2.2  # Xc
    ENTRYWISE = 2.0  # a scalar added to each entry, or vectors multiplied entry by entry
    NORM_OF_SCALAR = 2.1
    SQUARE = 3.0  # Sizes differ, unless the loss forces otherwise.
    SCALAR_AS_MATRIX = 3.1
    SQUARE_OF_A_ROW = 20.0  # In a sum over i, what is squared is a number.


class Clash(Exception):
    pass


class _Undecided(Exception):
    def __init__(self, letter: Letter) -> None:
        self.letter = letter


@dataclass
class Reading:
    """One walk of the trees, under one choice of kinds. It raises Clash if they do not fit."""

    usage: Usage
    kinds: Mapping[Letter, Kind]
    cost: float = 0
    has_flat_rows: bool = False
    shapes: dict[str, Shape] = field(default_factory=dict)
    merged: dict[Length, Length] = field(default_factory=dict)
    place: s.Node | None = None  # where the walk has come to
    found: dict[int, Shape] = field(default_factory=dict)  # that of each node, by its id
    fresh: "itertools.count[int]" = field(default_factory=lambda: itertools.count(-1, -1))

    @property
    def declared(self) -> Scope:
        return self.usage.declared

    def length(self, d: Length) -> Length:
        return self.length(self.merged[d]) if d in self.merged else d

    def unify(self, a: Length, b: Length) -> None:
        """An open length may become any other, except 1: a vector is never a scalar in disguise."""
        a, b = sorted((self.length(a), self.length(b)), key=lambda d: not is_open(d))
        if a != b:
            if not is_open(a) or b == 1:
                raise Clash
            self.merged[a] = b

    def unify_shapes(self, a: Shape, b: Shape) -> Shape:
        self.unify(a[0], b[0])
        self.unify(a[1], b[1])
        return a

    def odd(self, oddity: Oddity) -> None:
        self.cost += oddity.value

    def whole(self) -> "Reading":
        shape = self.shape(self.usage.text.loss, {})
        if not self.usage.is_loss:
            return self
        self.unify_shapes(shape, SCALAR)
        for constraint in self.usage.text.constraints:
            sides = [m for m in s.children(constraint) if not isinstance(m, s.Number) or m.value]
            shapes = [self.shape(side, {}) for side in sides]
            for other in shapes[1:]:
                self.unify_shapes(shapes[0], other)
        self.hold_conventions()
        return self

    def hold_conventions(self) -> None:
        """X has a row for each entry of y and a column for each of w; β₀ is of a kind with β."""
        inferred = {name: size for name, size in self.shapes.items() if self.is_inferred(name)}
        is_stated = "X" in self.usage.stated
        if (
            inferred.get("X", SCALAR)[1] != 1
            and "X" in self.usage.bare
            and not is_stated
            and "y" not in self.usage.unknowns
        ):
            letters = "wy" if self.usage.has_columns else "yw"
            for name, length in zip(letters, inferred["X"], strict=True):
                is_plain = name in self.usage.bare - self.usage.diagonals
                if name in inferred and is_plain and inferred[name] != SCALAR:
                    self.unify(inferred[name][0], length)
        for name, size in inferred.items():
            sibling = self.shapes.get(name.removesuffix("0"), SCALAR)
            if SCALAR not in (size, sibling):
                self.unify_shapes(size, sibling)
            if size != SCALAR and self.length(size[0]) == self.length(size[1]):
                is_of_rows = name not in self.usage.occurrences and name not in self.usage.tables
                if is_of_rows or (name == "X" and not is_stated):
                    raise Clash
                self.odd(Oddity.SQUARE)

    def is_inferred(self, name: str) -> bool:
        return name not in self.declared.symbols

    def shape_found(self, node: s.Node) -> Shape:
        return self.found.get(id(node), SCALAR)

    def took_for_number(self, node: s.Node) -> bool:
        is_inferred = isinstance(node, s.Name) and not self.usage.has_shape(node)
        return is_inferred and self.found.get(id(node)) == SCALAR

    def kind(self, letter: Letter) -> Kind:
        if letter not in self.kinds:
            raise _Undecided(letter)
        return self.kinds[letter]

    def symbol(self, name: str, kind: Kind) -> Shape:
        if name in self.declared.symbols:
            rows, columns = (1 if d == 1 else str(d) for d in nt.shape(self.declared.symbols[name]))
            return self.shapes.setdefault(name, (rows, columns))
        labels = (*self.usage.stated.get(name, ("",) * kind), "1", "1")
        lengths: list[Length] = [1 if d == "1" else d or next(self.fresh) for d in labels]
        size = lengths[0], lengths[1]
        return self.unify_shapes(self.shapes.setdefault(name, size), size)

    def name(self, node: s.Name, ranges: Mapping[str, Length]) -> Shape:
        stem, indexes, is_whole_row = indexed(node, ranges)
        name = self.usage.name_of(stem)
        if not indexes:
            if name in self.usage.constants:
                return SCALAR
            is_identity = node.letter == "I" and node.below != "0"  # unlike an intensity
            if is_identity and name not in self.declared.symbols:
                return (node.below if node.below in Role.SIZE else next(self.fresh),) * 2  # I_p
            if node.accent == "bar" and (data := self.usage.means.get(name)):
                is_row = self.kind(data) is Kind.MATRIX and data[1]
                return (self.symbol(capital(data[0]), Kind.MATRIX)[1], 1) if is_row else SCALAR
            return self.symbol(name, self.kind((name, 0)))
        kind = Kind.MATRIX if indexes[1:] or is_whole_row else self.kind((name, 1))
        size = self.symbol(capital(name) if kind is Kind.MATRIX else name, kind)
        if len(indexes) > 2:
            raise Clash
        for length, index in zip(size, indexes, strict=False):
            self.unify(length, ranges[index])
        if indexes[1:]:
            return SCALAR
        return (1, size[1]) if is_whole_row else (size[1], 1)

    def shape(self, node: s.Node, ranges: Mapping[str, Length]) -> Shape:
        self.found[id(node)] = self.unified(node, ranges)
        return self.found[id(node)]

    def unified(self, node: s.Node, ranges: Mapping[str, Length]) -> Shape:
        match node:
            case s.Number():
                return SCALAR
            case s.Name():
                self.place = node
                return self.name(node, ranges)
            case s.Applied() if (features := as_feature_row(node)) is not None:
                return self.name(features, ranges)
            case s.Subscripted():
                rows, columns = self.shape(node.of, ranges)
                self.unify(rows, ranges.get(node.below, rows))
                return columns, 1
            case s.Ones():
                return node.size or next(self.fresh), 1
            case s.Group():
                return self.shape(node.inside, ranges)
            case s.Terms() | s.Product():
                return self.linked(node, ranges)
            case s.Ratio():
                above, below = self.shape(node.above, ranges), self.shape(node.below, ranges)
                return self.combined(above, "/", below)
            case s.Transposed():
                rows, columns = self.shape(node.of, ranges)
                if (rows, columns) == SCALAR:
                    self.odd(Oddity.SCALAR_AS_MATRIX)
                return columns, rows
            case s.Power():
                base = self.shape(node.base, ranges)
                if ranges and base != SCALAR and base[1] == 1:
                    self.odd(Oddity.SQUARE_OF_A_ROW)
                return self.power(base, node)
            case s.Norm():
                return self.norm(node, ranges)
            case s.Inner():
                left = self.unify_shapes(
                    self.shape(node.left, ranges), self.shape(node.right, ranges)
                )
                if left == SCALAR:
                    self.odd(Oddity.SCALAR_AS_MATRIX)
                return SCALAR
            case s.Call():
                return self.call(node, ranges)
            case s.Summation():
                length = limit_of(node) or next(self.fresh)
                return self.shape(node.term, {**ranges, node.index: length})
        return SCALAR  # The builder says why this is no part of a loss.

    def linked(self, node: s.Terms | s.Product, ranges: Mapping[str, Length]) -> Shape:
        result = self.shape(node.links[0].operand, ranges)
        for before, link in itertools.pairwise(node.links):
            operand, self.place = self.shape(link.operand, ranges), link
            self.found[id(link)] = result  # that of all before it
            if ranges and isinstance(node, s.Terms) and (result == SCALAR) != (operand == SCALAR):
                self.odd(Oddity.ENTRYWISE)  # Twice as odd where indexes are at hand.
            left = before.operand
            left = left.links[0].operand if isinstance(left, s.Terms) else left  # −xᵢw
            is_row = isinstance(left, s.Name) and indexed(left, ranges).indexes
            result = self.combined(result, link.operator, operand, bool(is_row))
        return result

    def combined(self, a: Shape, operator: str, b: Shape, a_is_row: bool = False) -> Shape:
        are_columns = a[1] == b[1] == 1
        if operator in ("+", "-"):
            if are_columns and (a == SCALAR) != (b == SCALAR):
                self.odd(Oddity.ENTRYWISE)
                return b if a == SCALAR else a
            return self.unify_shapes(a, b)
        if b == SCALAR or (a == SCALAR and operator != "/"):
            if operator in ("@", "⊙"):
                self.odd(Oddity.SCALAR_AS_MATRIX)
            elif a != SCALAR and operator != "/":
                self.odd(Oddity.SCALAR_LAST if 1 in a else Oddity.SCALAR_AFTER_MATRIX)
            return a if b == SCALAR else b
        if operator in ("*", "/", "⊙"):
            if not are_columns:
                raise Clash
            self.odd(Oddity.ENTRYWISE)
            return b if a == SCALAR else self.unify_shapes(a, b)
        if are_columns and operator == "·":
            a = 1, a[0]
        elif a_is_row and not operator and a[1] == 1 and b[0] != 1:
            self.cost += Oddity.FLAT_ROW.value * (not self.has_flat_rows)  # It is one habit.
            self.has_flat_rows = True
            a = 1, a[0]
        self.unify(a[1], b[0])
        return a[0], b[1]

    def power(self, base: Shape, node: s.Power) -> Shape:
        if base[1] != 1 or (base != SCALAR and node.exponent == -1):
            self.unify(*base)
        return base

    def norm(self, node: s.Norm, ranges: Mapping[str, Length]) -> Shape:
        size = self.shape(node.of, ranges)
        if 1 not in size and (node.single_bars or node.kind == "2"):
            raise Clash
        if (size == SCALAR) != (node.single_bars and not node.kind):
            self.odd(Oddity.NORM_OF_SCALAR)
        if node.weights is not None:
            self.unify_shapes(self.shape(node.weights, ranges), (size[0], size[0]))
        return SCALAR

    def call(self, node: s.Call, ranges: Mapping[str, Length]) -> Shape:
        """By the signature in the function's record, such as "nk→11"."""
        takes, gives = FUNCTIONS[node.function].signature.split("→")
        lengths: dict[str, Length] = {"1": 1}
        if takes == "n":
            is_named = isinstance(node.argument, s.Name)
            lengths["n"] = symbol_name(node.argument) if is_named else next(self.fresh)  # type: ignore[arg-type]
        else:
            for letters, argument in zip(takes.split(","), s.children(node), strict=True):
                size = self.shape(argument, ranges)
                for letter, length in zip(letters, size, strict=True):
                    self.unify(lengths.setdefault(letter, length), length)
            if size == SCALAR and gives == "11":
                self.odd(Oddity.NORM_OF_SCALAR)
        return lengths[gives[0]], lengths[gives[1]]


def is_open(d: Length) -> bool:
    return isinstance(d, int) and d < 0


def cheapest(used: Usage) -> list[Reading]:
    """A search in order of cost. That only grows as a reading goes on, so the first is best.

    If nothing fits, raises Clash with the furthest node that any reading came to.
    """
    loss, order = used.text.loss, itertools.count()
    queue: list[tuple[float, int, float, dict[Letter, Kind], Reading | None]] = [
        (0, 0, 0, {}, None)
    ]
    found: list[Reading] = []
    furthest = loss
    while queue and not (found and queue[0][0] > found[0].cost + 1e-9):
        _, _, chosen_cost, kinds, finished = heapq.heappop(queue)
        if finished:
            found.append(finished)
            continue
        if next(order) > MAX_SHAPE_TRIALS:
            raise InputError(
                f"too many letters to infer their shapes; give some with {option('let')}"
            )
        reading = Reading(used, kinds, chosen_cost)
        try:
            reading.whole()
            heapq.heappush(queue, (reading.cost, next(order), chosen_cost, kinds, reading))
        except Clash:
            furthest = max(furthest, reading.place or loss, key=lambda node: node.at.offset)
        except _Undecided as undecided:
            for kind, cost in choices(undecided.letter, used).items():
                more = {**kinds, undecided.letter: kind}
                heapq.heappush(
                    queue, (reading.cost + cost, next(order), chosen_cost + cost, more, None)
                )
    if not found:
        raise Clash(furthest)
    return found
