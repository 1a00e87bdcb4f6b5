"""Is a letter a scalar, a vector or a matrix? How a formula uses it, and what is usual for it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction
from functools import cached_property

from ..invocation import option, option_with
from ..limits import MAX_FIXED_SIZE
from . import notation as nt
from . import syntax as s
from .grammar import SHIFTED_INDEX
from .letters import Role, capital, is_letter
from .operators import FUNCTIONS
from .scope import Scope, is_size
from .written import Written


class Kind(IntEnum):
    SCALAR = 0
    VECTOR = 1
    MATRIX = 2


@dataclass(frozen=True)
class Usage:
    """All that the conventions look at. A name is bare where it carries no index.

    `unknowns` are those that the writer named. Only a loss (`is_loss`) must be a scalar.
    """

    text: Written
    declared: Scope
    unknowns: Collection[str] = ()
    is_loss: bool = True

    @cached_property
    def nodes(self) -> list[s.Node]:
        return [node for tree in self.text.trees for node in s.walk(tree)]

    @cached_property
    def entries(self) -> list[s.Indexed]:
        return [entry for tree in self.text.trees for entry in s.stems(tree)]

    @cached_property
    def indexes(self) -> set[str]:
        return {node.index for node in self.nodes if isinstance(node, s.Summation)}

    @cached_property
    def known(self) -> set[str]:
        """The names that need no convention. ω is w, unless both letters stand in two roles."""
        letters = {(entry.stem.letter, bool(entry.indexes)) for entry in self.entries}
        has_both = any({("omega", way), ("w", not way)} <= letters for way in (True, False))
        sums = (node.links for node in self.nodes if isinstance(node, s.Terms))
        added = ({a.operand.letter for a in e if isinstance(a.operand, s.Name)} for e in sums)
        has_both |= any({"omega", "w"} <= terms for terms in added)
        return {*self.declared.symbols, *self.text.long_names, *(["omega"] if has_both else [])}

    @cached_property
    def hatted(self) -> set[str]:
        """The names that never stand without a hat, and so are called by the plain letter."""
        names = {s.symbol_name(entry.stem, self.known) for entry in self.entries}
        return {n.removesuffix("_hat") for n in names - self.known if n.endswith("_hat")} - names

    def name_of(self, stem: s.Name) -> str:
        name = s.symbol_name(stem, self.known)
        return plain if (plain := name.removesuffix("_hat")) in self.hatted else name

    def has_shape(self, name: s.Name) -> bool:
        """Do the options or the text say what shape it has?"""
        stem = self.name_of(s.indexed(name, self.indexes).stem)
        return stem in (*self.declared.symbols, *self.stated, *self.constants)

    @cached_property
    def occurrences(self) -> dict[str, list[s.Name]]:
        found: dict[str, list[s.Name]] = {}
        for entry in self.entries:
            found.setdefault(self.name_of(entry.stem), []).append(entry.stem)
        return found

    @cached_property
    def bare(self) -> set[str]:
        return {self.name_of(entry.stem) for entry in self.entries if not entry.indexes}

    @cached_property
    def tables(self) -> set[str]:
        """The matrices whose entries have two indexes, as Σ for σᵢⱼ."""
        return {capital(self.name_of(entry.stem)) for entry in self.entries if entry.indexes[1:]}

    @cached_property
    def diagonals(self) -> set[str]:
        """The w of diag(w)."""
        calls = (n for n in self.nodes if isinstance(n, s.Call) and n.function == "diag")
        return {self.name_of(call.argument) for call in calls if isinstance(call.argument, s.Name)}

    @cached_property
    def enclosed(self) -> set[str]:
        """The names inside a norm, a function, or a power of more than one letter."""
        enclosing = (
            node
            for node in self.nodes
            if isinstance(node, s.Norm | s.Call | s.Inner | s.Transposed)
            or (isinstance(node, s.Power) and not isinstance(node.base, s.Name))
        )
        return {self.name_of(entry.stem) for node in enclosing for entry in s.stems(node)}

    @cached_property
    def stated(self) -> dict[str, tuple[str, ...]]:
        """The sizes that the text gives each letter, or "" for one that has no plain name."""

        def plain(size: str) -> str:
            is_taken = size in self.bare and size in self.enclosed and size != "n"
            is_fixed = size.isdecimal() and 0 < int(size[:9]) <= MAX_FIXED_SIZE
            is_named = size.isalpha() and is_letter(size) and not is_taken
            return size if is_fixed or is_named or size[1:] == "+1" else ""

        found = {}
        for name in self.text.declared:
            stem, indexes, _ = s.indexed(name, self.indexes)
            sizes = tuple(plain(size) for size in name.shape or () if size != "1")
            is_matrix = indexes and len(indexes) + len(sizes) > 1  # xᵢ ∈ ℝᵈ is a row of X.
            whole = capital(self.name_of(stem)) if is_matrix else self.name_of(stem)
            is_flat = not indexes and (name.shape or ())[:1] == ("1",) and sizes
            found[whole] = ("1",) * bool(is_flat) + ("",) * len(indexes) + sizes
        return {name: sizes for name, sizes in found.items() if name not in self.declared.symbols}

    @cached_property
    def constants(self) -> set[str]:
        """π, and the letters that are sizes."""
        sizes = {size for sizes in self.stated.values() for size in sizes if size.isalpha()}
        declared = {name for name, e in self.declared.symbols.items() if is_size(e)}
        found = {*["pi"] * self.has_circle_number, *_sizes_named(self.nodes), *sizes}
        return found - {*self.declared.symbols, *self.unknowns} | declared

    @cached_property
    def has_circle_number(self) -> bool:
        """Unlike the π of 2πσ², that of μ − π or wᵀπ is a letter like any other."""
        sums = (n for n in self.nodes if isinstance(n, s.Terms) and n is not self.text.loss)
        found = [link.operand for node in sums for link in node.links]
        found += [right for left, right in self.neighbors if isinstance(left, s.Transposed)]
        found += [node.of for node in self.nodes if isinstance(node, s.Transposed)]
        return not any(isinstance(n, s.Name) and n.letter == "pi" for n in found)

    @cached_property
    def means(self) -> dict[str, tuple[str, int]]:
        """x_bar, with the data that it would be the mean of, and whether those have an index."""
        data = {self.name_of(entry.stem): min(len(entry.indexes), 1) for entry in self.entries}
        has_ones = any(isinstance(node, s.Ones) for node in self.nodes)
        has_basis = any(name[0].isupper() and name[0] not in "XY" for name in self.applied)
        is_regression = has_ones or not (self.is_loss and has_basis)  # unlike x − x̄ − Pb
        return {
            f"{name}_bar": (name, count)
            for name, count in data.items()
            if f"{name}_bar" not in self.known and name not in self.unknowns
            if count or (is_regression and name not in Role.WEIGHT_MATRIX)
        }

    @cached_property
    def intercepts(self) -> set[str]:
        """Letters that are only ever added: one of several unknowns, or the b of Xw + b − y."""

        def added_in(node: s.Terms) -> list[str]:
            return [self.name_of(a.operand) for a in node.links if isinstance(a.operand, s.Name)]

        sums = [node for node in self.nodes if isinstance(node, s.Terms)]
        added = [name for node in sums for name in added_in(node)]
        targets = {name for name in self.occurrences if name in Role.TARGET}
        named = set(self.unknowns) if len(self.unknowns) > 1 else set()
        features = set(Role.FEATURE) - set(Role.INTERCEPT)
        likely = {name for name in named if targets != {name} and name[0] != "x"} - features
        if "X" in self.bare:
            fits = (node for node in sums if {"y", "Y"} & set(added_in(node)))
            plain = (n for node in fits for n in s.names_in(node) if not n.is_bold)
            likely |= set(map(self.name_of, plain)) & set(Role.INTERCEPT)
        return {name for name in likely if added.count(name) == len(self.occurrences.get(name, ()))}

    @cached_property
    def counted_from_zero(self) -> set[str]:
        """The names that a sum from 0 runs over, so that their entry 0 is in it."""
        sums = (
            n
            for n in self.nodes
            if isinstance(n, s.Summation) and n.first == s.Number(n.at, Fraction(0))
        )
        return {
            self.name_of(e.stem)
            for n in sums
            for e in s.stems(n.term, [n.index])
            if n.index in e.indexes
        }

    @cached_property
    def factors(self) -> list[tuple[s.Link, s.Link]]:
        return s.adjacent_factors(self.nodes)

    @cached_property
    def neighbors(self) -> list[tuple[s.Node, s.Node]]:
        return [(a.operand, b.operand) for a, b in self.factors]

    @cached_property
    def applied(self) -> set[str]:
        """The names that stand before a bracket, or before a letter other than λ."""
        return {
            self.name_of(left)
            for left, right in self.neighbors
            if isinstance(left, s.Name) and isinstance(right, s.Name | s.Group | s.Transposed)
            if not (isinstance(right, s.Name) and right.letter == "lam")
        }

    @cached_property
    def has_columns(self) -> bool:
        """In Xᵀw and wᵀX, an observation is a column of X."""
        pairs = ((a.of, b) for a, b in self.neighbors if isinstance(a, s.Transposed))
        names = [{self.name_of(n) for n in pair if isinstance(n, s.Name)} for pair in pairs]
        return {"X", "w"} in names


def _sizes_named(nodes: Sequence[s.Node]) -> Iterator[str]:
    for node in nodes:
        match node:
            case s.Summation():
                yield s.limit_of(node).removesuffix("+1")
            case s.Ones():
                yield node.size
            case s.Call(argument=s.Name() as size) if (
                FUNCTIONS[node.function].signature[:2] == "n→"
            ):
                yield s.symbol_name(size)


def require_one_meaning(used: Usage) -> None:
    """Raises InputError for a name that is not declared and that no convention covers."""
    for node in used.nodes:
        _require_index_as_index(node, used)
        _require_supported(node, used)
        if isinstance(node, s.Summation) and not any(_has_index(n, node.index) for n in used.nodes):
            raise node.at.error(f"no letter has this sum's index; write it, as in y_{node.index}")
    for stem, indexes, _ in used.entries:
        name, labels = used.name_of(stem), s.labels_of(stem)
        if name in used.known or name in used.constants or name in used.stated:
            continue
        if stem.starred:
            raise stem.at.error("a star marks the minimizer, in an answer; here use another name")
        if stem.may_be_power and not stem.above and capital(stem.letter) not in used.known:
            advice = option_with("let", f"{capital(stem.letter)}: n x k")
            raise stem.at.error(f"is this a power or an index? For an index give {advice}")
        is_label = stem.letter == "P" and stem.above in ("a", "b", "f")  # a filter's covariances
        if stem.may_be_power and stem.letter.isupper() and stem.letter not in "XY" and not is_label:
            advice = f"for another matrix write {stem.letter}_{{{stem.above}}}"
            raise stem.at.error(f"a power with a letter as its exponent is not supported; {advice}")
        is_free = used.indexes and {stem.below, stem.above} & {"i", "j"}
        if stem.below == "ij" or (is_free and not (indexes and set(indexes) <= {"t"})):
            raise stem.at.error("no sum runs over this index")
        is_step = [s.STEP.fullmatch(label) and label[0] not in used.indexes for label in labels]
        if not all(label.isalnum() or step for label, step in zip(labels, is_step, strict=True)):
            is_shifted = used.indexes & set(stem.below) and {"+", "-"} & set(stem.below)
            advice = "a subscript is letters and digits; give this a simpler name"
            raise stem.at.error(SHIFTED_INDEX if is_shifted else advice)


def _require_supported(node: s.Node, used: Usage) -> None:
    """Each of these would fit as another formula, if some letter were a number."""
    match node:
        case s.Call(function="log", argument=s.Norm(of=s.Name() as A, single_bars=True)):
            e = used.declared.symbols.get(used.name_of(A))
            is_number = any(s.free_indexes(A, used.indexes)) or (e is not None and e.is_Symbol)
            if A.letter[0].isupper() and not is_number:
                raise A.at.error("a determinant is not supported")
    for left, right in s.adjacent_factors([node]):
        _require_two_factors(left.operand, right.operand, used)


def _require_two_factors(left: s.Node, right: s.Node, used: Usage) -> None:
    """σ²(yᵢ) is a variance, dx is a step, and the m of mxᵢ is a slope."""
    match left, right.base if isinstance(right, s.Power) else right:
        case s.Name(letter="pi", below="") as pi, s.Name() as x if not used.unknowns:
            if "pi" in used.constants and any(s.free_indexes(x, used.indexes)):
                raise pi.at.error(f"is π a coefficient? Name the unknowns with {option('wrt')}")
        case s.Name(letter="m", below="") as m, s.Name() as x if "m" in used.constants:
            if "m" in used.enclosed and any(s.free_indexes(x, used.indexes)):
                raise m.at.error("m is a size too; give the size another letter")
        case s.Power(base=s.Name() as f), s.Group(inside=s.Name()) if not used.has_shape(f):
            raise f.at.error("is this a function? Give its values a letter, as in σ_i^2")
        case s.Name(letter="d", below="") as d, s.Name() as x if x.at.offset == d.at.offset + 1:
            is_coefficient = "d" in used.unknowns or {"b", "c"} <= used.bare  # bx + cx² + dx³
            if not (is_coefficient or used.has_shape(d)):
                advice = f"Write Δ{x.letter}, or d·{x.letter} for a product"
                raise d.at.error(f"is this one name? {advice}")


def _has_index(node: s.Node, index: str) -> bool:
    return isinstance(node, s.Name | s.Subscripted) and index in s.free_indexes(node, [index])


def _require_index_as_index(node: s.Node, used: Usage) -> None:
    """The n of a sum over n is no number of the data."""
    match node:
        case s.Summation(index=index, term=term):
            numbers = [
                e.stem
                for e in s.stems(term, [index])
                if e.stem == s.Name(node.at, index) and not e.indexes
            ]
        case s.Group(inside=s.Name() as name) if name.letter in used.indexes:
            numbers = [name]
        case _:
            return
    for name in numbers:
        if name.letter in used.indexes and name.letter not in used.constants:
            raise name.at.error(
                f"{name.letter} is the index of a sum, and is not supported as a number; give "
                f"its values a letter of their own, as in u_{name.letter}"
            )


def choices(letter: tuple[str, int], used: Usage) -> Mapping[Kind, float]:
    """The kinds that a letter may have, each with how unusual it is.

    With one index, VECTOR means that xᵢ is an entry of x, and MATRIX that it is a row of X.
    """
    name, indexes = letter
    symbols, written = used.declared.symbols, used.occurrences[name]
    if name in symbols:
        rows, columns = nt.shape(symbols[name])
        if not indexes or rows != 1:
            return {Kind(int(rows != 1) + int(columns != 1)): 0}
    if name in used.stated:
        return {Kind(min(len(used.stated[name]), 2)): 0}
    is_bold = any(stem.is_bold for stem in written)
    if indexes:
        if capital(name) in symbols or capital(name) in used.stated:
            return {Kind.MATRIX: 0}
        is_row = is_bold or name == "X"
        as_row = 1 if name[0] in "yYt" else 0 if is_row or name in Role.FEATURE else 0.25
        return {Kind.VECTOR: 0.5 if is_row else 0, Kind.MATRIX: as_row}
    found = _bare_choices(name, used)
    if is_bold and Kind.SCALAR in found and len(found) > 1:  # A bold letter is seldom a number.
        found[Kind.SCALAR] = 4
    if any(stem.may_be_power for stem in written):  # Of a number, gᵟ would be a power.
        found.pop(Kind.SCALAR, None)
    for variable in used.text.over:  # Under a min, "∈ ℝ" is often written for a vector too.
        if used.name_of(variable) == name and variable.shape is not None:
            if len(variable.shape) == 2 and "1" not in variable.shape:
                return {Kind.MATRIX: 0}
            found = {
                kind: cost + 1.5 * (kind != len(variable.shape)) for kind, cost in found.items()
            }
    return found


def _bare_choices(name: str, used: Usage) -> dict[Kind, float]:
    stem = used.occurrences[name][0]
    is_last = [right for _, right in used.neighbors].count(stem) == len(used.occurrences[name])
    if name == "lam":
        return {Kind.SCALAR: 0, Kind.VECTOR: 0 if is_last and name in used.unknowns else 2.5}
    if name == "Delta_t":
        return {Kind.SCALAR: 0}
    if name == "e1" and "e2" not in used.bare:  # the first unit vector
        return {Kind.VECTOR: 0, Kind.SCALAR: 2}
    if name == "X":  # It is no design in AX − b.
        before = (left for left, right in used.neighbors if right == stem)
        is_sought = is_last and all(
            isinstance(A, s.Name) and A.letter not in Role.UNKNOWN for A in before
        )
        return {Kind.MATRIX: 0} | ({Kind.VECTOR: 2} if is_sought else {})
    if name in ("w", "y") and "X" in used.bare:
        return {Kind.VECTOR: 0}
    if name in Role.ROW_COUNT and name.isupper() and name in used.applied:  # Mx, unlike Mλ
        return {Kind.MATRIX: 0, Kind.SCALAR: 4}
    if name in Role.ROW_COUNT or name == "k":
        return {Kind.SCALAR: 0, Kind.VECTOR: 0.5} | ({Kind.MATRIX: 0.25} if name.isupper() else {})
    if (stem.below or name if stem.letter.lower() == "delta" else name)[0].isupper():
        may_be_scalar = used.indexes or name not in used.enclosed
        as_vector = 1.9 if name in Role.UNKNOWN else 2  # the W of yᵢWᵀxᵢ
        kinds = {Kind.MATRIX: 0, Kind.VECTOR: as_vector}
        return kinds | {Kind.SCALAR: 6} if may_be_scalar else kinds
    is_intercept = stem.below == "0" and stem.letter in Role.COEFFICIENT
    if name in used.intercepts or (is_intercept and name[:-1] not in used.occurrences):
        # To add a number to each entry costs 4 in rᵀr, and in Σ‖Wxᵢ + b − yᵢ‖². That is a tie,
        # which goes to the usual intercept in the first, and to a vector in the second.
        as_vector = 3.9 if used.indexes else 4.1 if name in Role.INTERCEPT else 4
        return {Kind.SCALAR: 0, Kind.VECTOR: as_vector}
    if name in Role.FEATURE_MAP and name not in used.unknowns:  # the φ of φx
        return {Kind.VECTOR: 0, Kind.MATRIX: 0.5, Kind.SCALAR: 1}
    if name in Role.UNKNOWN and _is_among_matrices(stem, used):
        return {Kind.MATRIX: 0, Kind.VECTOR: 0.5, Kind.SCALAR: 1}
    if name == "iota":  # Econometricians write it for the vector of ones.
        return {Kind.VECTOR: 0}
    if name == "x" and name not in used.unknowns and _is_before_coefficients(stem, used):
        return {Kind.MATRIX: 0, Kind.VECTOR: 0.5, Kind.SCALAR: 3}
    if stem.letter in ("x", "y", "t"):
        return {Kind.VECTOR: 0, Kind.SCALAR: 3}
    is_slope = name in Role.SLOPE and any(
        left == stem and isinstance(right, s.Name) and s.labels_of(right) and not right.is_bold
        for left, right in used.neighbors
    )  # a·xᵢ, unlike w·xᵢ
    if stem.below.isdecimal() or is_slope:
        return {Kind.SCALAR: 0.25, Kind.VECTOR: 0.5}
    return {Kind.VECTOR: 0, Kind.SCALAR: 1}


def _is_before_coefficients(x: s.Name, used: Usage) -> bool:
    """In y − xβ the x is the design matrix. A number β would stand first."""
    after = (right for left, right in used.neighbors if left == x and isinstance(right, s.Name))
    return any(used.name_of(right) in Role.UNKNOWN and right.letter.islower() for right in after)


def _is_among_matrices(name: s.Name, used: Usage) -> bool:
    """The θ of ‖Y − Φθ‖_F, where every other letter is a capital."""
    norms = (s.names_in(n.of) for n in used.nodes if isinstance(n, s.Norm) and n.kind == "F")
    others = ([n for n in names if n != name] for names in norms if name in names)
    return any(names[1:] and all(n.letter[0].isupper() for n in names) for names in others)
