"""The shapes of the letters that were not declared, by unification over the syntax tree.

Each letter could be a scalar, a vector or a matrix. Once that is chosen, the sizes follow by
unification, or clash. Choices are tried from the most usual on, and the most usual one that fits
is the reading. If two are equally usual, there is no reading; nor is there if the most usual one
fits only by a guess.
"""

import contextlib
import heapq
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum

from ..errors import InputError, ShapeError
from ..invocation import option, option_with
from ..limits import MAX_SHAPE_TRIALS, MAX_SIZES
from . import notation as nt
from . import syntax as s
from .conventions import Kind, Usage, choices, require_one_meaning
from .letters import Role, capital, is_letter
from .operators import FUNCTIONS
from .scope import Scope, declaration_of, declared, is_size, size_named
from .syntax import as_feature_row, indexed, limit_of, symbol_name, with_root_as_weights

# A length is 1, the name of a size, or an open length that a number below zero stands for.
Length = int | str
Shape = tuple[Length, Length]
Letter = tuple[str, int]  # a name, and how many indexes it carries
SCALAR: Shape = (1, 1)
_STAND_LAST = ("w", "theta", "beta", "mu", "lam", "sigma", "Delta", "y")  # as in xβ, vΔt and xᵢyᵢ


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


class _Clash(Exception):
    pass


class _Undecided(Exception):
    def __init__(self, letter: Letter) -> None:
        self.letter = letter


@dataclass
class Reading:
    """One walk of the trees, under one choice of kinds. It raises _Clash if they do not fit."""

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
                raise _Clash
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
                    raise _Clash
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
            raise _Clash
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
                raise _Clash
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
            raise _Clash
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


def best_reading(used: Usage) -> Reading:
    """The one most usual reading. Otherwise an InputError, whose advice leads to a reading."""
    require_one_meaning(used)
    try:
        best, *rivals = _cheapest(used)
    except _Clash as clash:
        _require_declared_words(used, None)
        message = f"the shapes clash here{_unusual_shape(used)}"
        raise clash.args[0].at.error(message, ShapeError) from None
    _require_declared_words(used, best)
    if rivals:
        raise _ambiguity(best, rivals[0])
    if guess := next(_guesses(best), None):
        raise guess
    return best


def _cheapest(used: Usage) -> list[Reading]:
    """A search in order of cost. That only grows as a reading goes on, so the first is best.

    If nothing fits, raises _Clash with the furthest node that any reading came to.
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
        except _Clash:
            furthest = max(furthest, reading.place or loss, key=lambda node: node.at.offset)
        except _Undecided as undecided:
            for kind, cost in choices(undecided.letter, used).items():
                more = {**kinds, undecided.letter: kind}
                heapq.heappush(
                    queue, (reading.cost + cost, next(order), chosen_cost + cost, more, None)
                )
    if not found:
        raise _Clash(furthest)
    return found


def _guesses(reading: Reading) -> Iterator[InputError]:
    """Anything fits if enough letters are numbers. Here one is, though it does not look so."""
    used, shape = reading.usage, reading.shape_found
    norms = [shape(n.of) for n in used.nodes if isinstance(n, s.Norm) and not n.single_bars]
    for node in used.nodes:
        match node:
            case s.Transposed() if reading.took_for_number(node.of):  # yᵢ′
                yield node.at.error(
                    "this letter fits only as a number, which has no transpose; if the mark is a "
                    "part of its name, give it another name"
                )
            case s.Norm(kind="F", of=s.Name()) if shape(node.of)[1] == 1 and SCALAR in norms:
                yield node.at.error("this fits only as a vector; is a transpose missing?")
            case s.Norm(kind="F") if shape(node.of)[1] == 1 and _capitals(node, used)[2:]:
                yield node.at.error(  # ‖XW + b − Y‖_F
                    "this fits only as a vector, but _F is the norm of a matrix. To add b to each "
                    r"row write \mathbf{1} b^T, and for a vector write _2"
                )
    for left, right in used.neighbors:
        A = left.base if isinstance(left, s.Power) else left
        is_capital = isinstance(A, s.Name) and A.letter[0].isupper() and A.letter != "Y"
        is_block = is_capital and any(s.free_indexes(A, used.indexes))  # Aᵢx
        if is_block and reading.took_for_number(A) and shape(right)[0] != 1:
            yield A.at.error(
                "a matrix for each index is not supported; stack the matrices into one, as in "
                "||Ax - b||^2. For a number use a small letter"
            )
    for before, link in used.factors:
        pair = before.operand, link.operand
        for number in filter(reading.took_for_number, pair if link.operator in ("@", "⊙") else ()):
            yield _only_a_number(number, used)
        last = link.operand.base if isinstance(link.operand, s.Power) else link.operand
        is_usual = isinstance(last, s.Name) and last.letter in _STAND_LAST
        is_ones = all(name.letter == "iota" for name in s.names_in(before))
        is_usual |= link.operator in ("*", "/") or is_ones
        is_glued = link.at.offset == before.at.offset + 1
        is_usual |= not is_glued and any(link is first for first, _ in used.factors)  # rᵀτr
        if _is_like_an_argument(before.operand, link, reading):
            yield link.at.error("is this an argument? Write it below the letter, as in x_k")
        if reading.took_for_number(last) and shape(link) != SCALAR and not is_usual:
            a, b = (s.names_in(e)[-1].letter for e in (before, last))
            yield link.at.error(
                f"{b} fits only as a number after a vector or a matrix. Put a number first. Is "
                f"{a}{b} one name? Write {a}_{b}; and an inner product as w^T x"
            )
    flat = [b for a, b in used.neighbors if isinstance(b, s.Name) and _is_flat_row(a, b, reading)]
    if len({*flat}) > 1:  # aᵢx + bᵢy
        advice = option_with("let", f"{', '.join(map(used.name_of, dict.fromkeys(flat)))}: scalar")
        yield flat[0].at.error(f"is this a number? Give {advice}; for a vector write a_i^T x")
    for name in filter(reading.took_for_number, _looking_like_vectors(used)):
        yield _only_a_number(name, used)


def _is_like_an_argument(left: s.Node, link: s.Link, reading: Reading) -> bool:
    """The bracket of γ(0), unless γ is a coefficient; after a vector, that of y(k) or u(k − 1)."""
    left, bracket = left.of if isinstance(left, s.Transposed) else left, link.operand
    bracket = next(s.children(bracket)) if isinstance(bracket, s.Transposed | s.Power) else bracket
    if link.operator or not (isinstance(left, s.Name) and isinstance(bracket, s.Group)):
        return False
    names, is_number = s.names_in(bracket), isinstance(bracket.inside, s.Number)
    if reading.shape_found(link) == SCALAR:
        return is_number and left.letter not in (*Role.COEFFICIENT, "m")
    return is_number or names in ([s.Name(link.at, time)] for time in "knt")


def _is_flat_row(a: s.Node, x: s.Node, reading: Reading) -> bool:
    """aᵢx as an inner product, though nothing in its letters says so."""
    names = [n for n in (a, x) if isinstance(n, s.Name) and not reading.usage.has_shape(n)]
    is_plain = all(len(n.letter) == 1 and n.letter.islower() and not n.is_bold for n in names)
    is_row = (
        names[1:] and names[0].letter not in "xz" and any(s.free_indexes(a, reading.usage.indexes))
    )
    return bool(is_plain and is_row) and SCALAR not in map(reading.shape_found, names)


def _only_a_number(name: s.Node, used: Usage) -> InputError:
    letter = used.name_of(s.names_in(name)[0])
    return name.at.error(
        f"{letter} fits only as a number here. Is a transpose or an index missing? If it is "
        f"a number, give {option_with('let', f'{letter}: scalar')}"
    )


def _capitals(node: s.Node, used: Usage) -> list[s.Name]:
    return [n for n in s.names_in(node) if n.letter[0].isupper() and not used.has_shape(n)]


def _looking_like_vectors(used: Usage) -> Iterator[s.Name]:
    """The y of Σ(y − axᵢ)², the w of ‖w‖, the x of xA, and a bold w before another bold letter."""
    bare = [n for n in used.nodes if isinstance(n, s.Name) and not s.labels_of(n) and not n.accent]
    summed = [n for node in used.nodes if isinstance(node, s.Summation) for n in s.names_in(node)]
    yield from (name for name in summed if name in bare and name.letter in ("y", "Y"))
    norms = (node for node in used.nodes if isinstance(node, s.Norm) and not node.single_bars)
    yield from (norm.of for norm in norms if isinstance(norm.of, s.Name) and norm.of in bare)
    for pair in used.neighbors:
        for name, other in (pair, pair[::-1]):
            other = other.of if isinstance(other, s.Transposed) else other
            if isinstance(name, s.Name) and isinstance(other, s.Name) and name in bare:
                is_bold = name.is_bold and other.is_bold and name.letter != "lam"
                is_feature = name.letter in ("x", "t") and name in summed  # Σ(yᵢ − a − bx)²
                is_feature &= other.letter in Role.COEFFICIENT and not any(s.free_indexes(other))
                is_feature &= name.letter not in used.unknowns
                if is_bold or is_feature or (name.letter == "x" and other.letter.isupper()):
                    yield name


def _require_declared_words(used: Usage, reading: Reading | None) -> None:
    """Only single letters are inferred: RSS more often stands for a formula than for data."""
    for name, (stem, *_) in used.occurrences.items():
        if is_letter(stem.letter) or name in (*used.known, *used.constants, *used.stated):
            continue
        if any(isinstance(node, s.Applied) and node.head is stem for node in used.nodes):
            continue  # The builder says that this function is not defined.
        is_found = reading and {name, capital(name)} & set(reading.shapes)
        shape = _declaration(name, reading) if reading and is_found else f"{name}: n x k"
        define = f"If it stands for a formula, add \\text{{ where }} {name} = …. "
        raise stem.at.error(
            f"{name} is not declared, and only single letters are inferred. "
            f"{define * used.is_loss}For data give its shape, as in {option_with('let', shape)}"
        )


def _unusual_shape(used: Usage) -> str:
    """Advice: one declaration or one change with which everything fits, if there is any."""
    names = [name for name in used.occurrences if name in used.bare - used.known - used.constants]
    for name, size in itertools.product(names[:MAX_SIZES], ("k x n", "n x n")):
        with contextlib.suppress(InputError):
            scope = declared([let := f"{name}: {size}"])
            wider = replace(used.declared, symbols={**scope.symbols, **used.declared.symbols})
            if _fits(replace(used, declared=wider)):
                return f"; if {name} is {size.replace('x', '×')}, give {option_with('let', let)}"
    calls = (n for n in used.nodes if isinstance(n, s.Call) and n.function == "diag")
    if any(isinstance(A := call.argument, s.Name) and A.letter.isupper() for call in calls):
        return "; diag makes a matrix of a vector, and the diagonal of a matrix is not supported"
    limits = [limit_of(node) for node in used.nodes if isinstance(node, s.Summation)]
    lengths = [*limits, *(size for sizes in used.stated.values() for size in sizes)]
    if any(f"{limit}+1" in lengths for limit in limits):
        return "; a sum runs over all entries, so give the intercept a letter of its own"
    if not limits and _fits(replace(used, text=used.text.mapped(_square_as_norm))):
        return "; write the squared length of a vector as ||v||^2"
    return "; is a transpose missing, or are two factors in the wrong order?"


def _fits(used: Usage) -> bool:
    """Has it a reading that is neither odd nor a guess?"""
    try:
        reading = _cheapest(used)[0]
    except (_Clash, InputError):
        return False
    return reading.cost < Oddity.SCALAR_AS_MATRIX.value and not any(_guesses(reading))


def _square_as_norm(node: s.Node) -> s.Node | None:
    if isinstance(node, s.Power) and isinstance(node.base, s.Group) and node.exponent == 2:
        return replace(node, base=s.Norm(node.at, node.base.inside))
    return None


def _ambiguity(first: Reading, second: Reading) -> InputError:
    differing = [letter for letter, kind in first.kinds.items() if kind != second.kinds.get(letter)]
    bare = [name for name, indexes in differing if not indexes]
    name = bare[0] if bare else min(differing)[0]
    advice = " or ".join(option_with("let", _declaration(name, r)) for r in (first, second))
    return InputError(f"there are two readings, with different shapes of {name}; give {advice}")


def _declaration(name: str, reading: Reading) -> str:
    """What would declare the letter as this reading has it. The rows xᵢ are declared as X."""
    scope = inferred_scope(reading)
    name = name if name in reading.shapes else capital(name)
    return f"{name}: {declaration_of(scope.symbols[name], scope)}"


# From a reading to a scope, in which every size has a name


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
