"""The language's builder, with a script's own names: its unknowns, helpers, entries and loss."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from sympy import Expr, S

from ..errors import InputError, ShapeError
from ..language import notation as nt
from ..language import syntax as s
from ..language.aliases import called, mean_of, written
from ..language.building import Builder
from ..language.names import Indexed, as_feature_row, capital, indexed, stems, symbol_name
from ..language.scope import is_size
from .customs import RESIDUALS, usual_function, usual_meanings
from .exercise import Exercise
from .glossary import (
    LOSS_NAMES,
    SUMS_OF_SQUARES,
    Definition,
    Glossary,
    Key,
    key_of,
    multiplier_names,
)
from .notes import FreeIndex, Habit, Notes, RestsOnModel, UnknownLetter

MAX_CALLERS = 12  # helpers through which another is reached
MAX_PARTS = 3000  # symbols and operations in a helper, with those that it uses written out

_COUNTS = ("n", "m", "N", "M", "ell")
_LOSS_LETTERS = (*"LJESQFfRCl", "ell")


@dataclass(frozen=True, kw_only=True)
class NameReader(Builder):
    """`bound` has the parameters of the helper that is being written out, and `open` its callers.

    A multiplier is scaled by `convention`. In a general rule `letters` has the symbols to try,
    and with `is_general` none of the loss's are used.
    """

    glossary: Glossary
    habits: frozenset[Habit] = frozenset()
    convention: Expr = S.One
    notes: Notes = field(default_factory=Notes)
    bound: Mapping[Key, Expr] = field(default_factory=dict)
    open: tuple[Key, ...] = ()
    letters: Mapping[Key, Expr] = field(default_factory=dict)
    is_general: bool = False
    is_squared: bool = False  # inside eᵀe, where the sign of e does not matter

    @property
    def exercise(self) -> Exercise:
        return self.glossary.exercise

    def has(self, habit: Habit) -> bool:
        """Asking notes that the habit would change the reading."""
        self.notes.habits.add(habit)
        return habit in self.habits

    # Names

    def name(self, node: s.Name) -> Expr:
        if key_of(node) in self.bound:
            return self.bound[key_of(node)]
        entry = indexed(node, self.glossary.index_letters | set(self.indexes))
        if entry.indexes and node.letter != "I" and not self.is_one_name(node):
            return self.entry(entry, node)
        e = self.whole_name(node)
        if Habit.ONE_OBSERVATION in self.habits and e == self.exercise.target:
            return nt.total(e)
        i = next((i for i in self.indexes.values() if nt.shape(e) == (i.size, 1)), None)
        return nt.row(e, i) if i is not None and self.has(Habit.INDEX_LEFT_OUT) else e

    def is_one_name(self, node: s.Name) -> bool:
        """The loss may have a symbol called w_k, and an iteration may call its iterate so."""
        if indexed(node, self.indexes).indexes:
            return False
        return self.glossary.symbol(node) is not None or bool(self.glossary.unknown(node))

    def whole_name(self, node: s.Name) -> Expr:
        """The first meaning that the name has, from the most particular to the most general."""
        key = key_of(node)
        for known in (self.bound, self.letters):
            if key in known:
                return known[key]
        meanings = (self.of_the_loss, self.helper, self.loss_by_name, self.by_custom)
        for meaning in () if self.is_general else meanings:
            if (e := meaning(node)) is not None:
                return e
        if node.letter == "I" and not node.accent:
            return S.One if self.has(Habit.IDENTITY_IS_ONE) else nt.eye(self.size(node.below, node))
        if key == Key("pi"):
            return S.Pi
        raise UnknownLetter(node)

    def of_the_loss(self, node: s.Name) -> Expr | None:
        glossary, name = self.glossary, symbol_name(node)
        if key_of(node) in glossary.other_estimates:
            return glossary.other_estimates[key_of(node)]
        if found := glossary.unknown(node):
            return self.exercise.estimate(found[0]) if found[1] else found[0]
        if name in glossary.sizes:
            return glossary.sizes[name]
        design = usual_meanings(self.exercise).get(Key("X")) if name == "X" else None
        if design is not None and self.has(Habit.MATRIX_FORM):
            return design
        if (e := glossary.symbol(node)) is not None:
            return e
        if (nu := multiplier_names(self.exercise).get(name)) is not None:
            return called(nt.times(self.convention, nu), written(node))
        data = self.data_behind(replace(node, accent="")) if node.accent == "bar" else None
        return None if data is None else mean_of(data, written(node))

    def by_custom(self, node: s.Name) -> Expr | None:
        name, y, X = symbol_name(node), self.exercise.target, self.exercise.design
        if name in _COUNTS and y is not None:
            return y.rows
        if name.lower().startswith("const"):
            self.notes.has_constant = True
            return S.Zero
        if X is not None and name == X.name.lower() and self.has(Habit.ONE_OBSERVATION):
            return nt.times(nt.transpose(X), nt.ones(X.rows))
        if X is not None and node.starred and name == X.name:  # the adjoint
            self.note_custom(node)
            return nt.transpose(X)
        if (e := usual_meanings(self.exercise).get(key_of(node))) is not None:
            self.note_custom(node)
            return called(e, written(node))
        if name in self.scope.symbols and not is_size(e := self.scope.symbols[name]):
            self.notes.foreign.append(e)
            return e
        return None

    def note_custom(self, name: s.Name) -> None:
        self.notes.customary.add(name.letter)
        is_sign_open = name.letter in RESIDUALS and not self.is_squared
        if name.letter not in self.glossary.confirmed or is_sign_open:
            self.notes.guesses.append(written(name))

    def size(self, label: str, node: s.Node) -> Expr:
        """A script has its own letters for the sizes, so the neighbors settle that of I_p."""
        is_known = label in self.exercise.symbols and label not in self.glossary.sizes
        return super().size(label if is_known and isinstance(node, s.Ones) else "", node)

    # Entries and sums

    def data_behind(self, stem: s.Name) -> Expr | None:
        """As in a loss, xᵢ is an entry of the vector x, and failing that a row of X."""
        letters = dict.fromkeys([stem.letter, capital(stem.letter)])
        names = [replace(stem, letter=letter) for letter in letters]
        is_design = self.glossary.symbol(names[-1]) == self.exercise.design
        if is_design and key_of(stem) not in self.bound:
            names.reverse()  # A helper called x does not hide the rows of X.
        plain = replace(self, habits=self.habits - {Habit.ONE_OBSERVATION})
        for name in names:
            try:
                if nt.is_matrix(e := plain.whole_name(name)) and name.letter != "I":
                    return e
            except UnknownLetter:
                continue
        return None

    def whole(self, entry: Indexed) -> Expr:
        if self.data_behind(entry.stem) is None:
            raise UnknownLetter(entry.stem)
        return super().whole(entry)

    def entry(self, entry: Indexed, node: s.Name) -> Expr:
        A = self.whole(entry)
        is_feature = self.exercise.design == A and entry.indexes in (("j",), ("k",))
        for place, letter in enumerate(entry.indexes):
            if letter not in self.indexes:
                raise FreeIndex(nt.index(letter, A.cols if is_feature else A.shape[place]))
        i = self.indexes[entry.indexes[0]]
        is_across = self.exercise.design == A and i.size == A.cols and not entry.indexes[1:]
        if is_across and self.has(Habit.ONE_OBSERVATION):
            return nt.Entry(nt.times(nt.transpose(A), nt.ones(A.rows)), i)
        try:
            e = super().entry(entry, node)
        except ShapeError as error:  # An index may well run over something else than we think.
            raise InputError(str(error)) from None
        return nt.transpose(e) if nt.is_matrix(e) and self.has(Habit.FLAT_ROWS) else e

    def range_of(self, node: s.Summation) -> Expr:
        """The length of what the index stands on; the script's letter for it is then learned."""
        letters = self.glossary.index_letters | set(self.indexes)
        lengths = []
        for entry in stems(node.term, letters):
            if node.index in entry.indexes and self.data_behind(entry.stem) is not None:
                A = self.whole(entry)
                is_sure = len(entry.indexes) == 2 or A.cols == 1
                lengths.append((not is_sure, A.shape[entry.indexes.index(node.index)]))
        if not lengths and self.exercise.target is None:
            return super().range_of(node)
        size = min(lengths, key=lambda pair: pair[0])[1] if lengths else self.exercise.target.rows  # type: ignore[union-attr]
        match node.first, node.last:
            case ((None | s.Number(value=0 | 1)), s.Name() as last) if not self.is_general:
                if not any(e.name == symbol_name(last) for e in self.exercise.data):
                    self.glossary.sizes.setdefault(symbol_name(last), size)
            case ((None | s.Number(value=0 | 1)), (None | s.Name() | s.Terms())):
                pass
            case _:
                return super().range_of(node)
        return size

    # The writer's helpers, and the loss

    def helper(self, node: s.Name, arguments: Sequence[Expr] = ()) -> Expr | None:
        key, glossary = key_of(node, len(arguments)), self.glossary
        if key in glossary.loss_names:
            return self.loss()
        if key not in glossary.definitions and arguments:  # h(x) for h_θ(x)
            alike = (
                k for k in glossary.definitions if k._replace(below="") == key._replace(below="")
            )
            key = next(alike, key)
        if key not in glossary.definitions or key in self.open:
            return None
        is_model = any(definition.is_probability for definition in glossary.definitions[key])
        message = f"the definition of {symbol_name(node)} cannot be evaluated"
        failure = RestsOnModel(message) if is_model else InputError(message)
        for definition in glossary.definitions[key]:
            for body in definition.bodies:
                try:
                    return called(self.written_out(definition, body, arguments), written(node))
                except InputError as error:
                    failure = InputError(str(error)) if isinstance(error, ShapeError) else error
        if key in usual_meanings(self.exercise) or (key.letter in LOSS_NAMES and not is_model):
            return None  # Its usual meaning may do.
        raise failure

    def written_out(self, definition: Definition, body: s.Node, arguments: Sequence[Expr]) -> Expr:
        if len(self.open) > MAX_CALLERS:
            raise InputError(
                f"helpers are defined through more than {MAX_CALLERS} others, the limit"
            )
        bound = dict(zip(map(key_of, definition.parameters), arguments, strict=True))
        inner = replace(self, bound=bound, open=(*self.open, definition.key), indexes={})
        while True:
            try:
                e = inner.build(body)
                break
            except FreeIndex as free:
                if free.index.name not in definition.indexes:
                    raise InputError(f"{symbol_name(definition.head)} lacks an index") from None
                inner = replace(inner, indexes={**inner.indexes, free.index.name: free.index})
        if not set(definition.indexes) <= set(inner.indexes):
            raise InputError(f"nothing says how many entries {symbol_name(definition.head)} has")
        if next(itertools.islice(nt.parts(e), MAX_PARTS, None), None) is not None:
            raise InputError(f"a helper stands for more than {MAX_PARTS} symbols, the limit")
        self.notes.helpers.add(definition.key)
        self.notes.has_noise |= definition.is_noise
        return at_every_index(e, [inner.indexes[letter] for letter in definition.indexes])

    def loss(self) -> Expr:
        self.notes.names_loss = True
        analysis = self.exercise.analysis
        if analysis.multipliers and self.has(Habit.LAGRANGIAN):
            return nt.add(analysis.L, *analysis.multiplier_terms)
        return analysis.L

    def loss_by_name(self, node: s.Name, is_function: bool = False) -> Expr | None:
        """A name that is not defined, and is the loss's own or a usual one for a loss.

        A bare E or S may be a matrix, so those count only with an argument or under ∇.
        """
        glossary, r = self.glossary, self.exercise.residual
        is_own = node.letter == glossary.label
        is_usual = node.letter in (_LOSS_LETTERS if is_function else ("J", "L"))
        is_usual |= node.letter in LOSS_NAMES and len(node.letter) > 2
        is_other = not is_function and key_of(node) in usual_meanings(self.exercise)
        if not (is_own or is_usual) or is_other or (node.accent and not is_own):
            return None
        is_one_of_several = node.below.isdecimal() or node.below.lower() in ("ols", "ls")
        if is_one_of_several or (glossary.uses_label and not is_own):
            self.notes.guesses.append(written(node))
        is_sum = node.letter in SUMS_OF_SQUARES and r is not None and not is_own
        return nt.SumSq(r) if is_sum and self.has(Habit.PLAIN_SUM_OF_SQUARES) else self.loss()

    def applied(self, node: s.Applied) -> Expr:
        glossary, head = self.glossary, node.head
        if (unknown := glossary.unknown_in(node)) and not self.is_general:
            other = glossary.other_estimates.get(key_of(head, 1))
            return other or self.exercise.estimate(unknown[0])
        if (features := as_feature_row(node)) is not None and glossary.is_taken(features):
            return self.name(features)
        if (e := self.function(head, node)) is None:
            if node.arguments[1:] or node.given:
                raise UnknownLetter(head)
            links = s.Link(node.at, "", head), s.Link(node.at, "", node.arguments[0])
            return super().product(s.Product(node.at, links))
        versions = [glossary.unknown(a) for a in node.arguments if isinstance(a, s.Name)]
        marked = {found[0] for found in versions if found and found[1]}
        return nt.substitute(e, {u: self.exercise.estimates[u] for u in marked})

    def function(self, head: s.Name, node: s.Applied) -> Expr | None:
        """None if the bracket is only the next factor."""
        if self.is_general or self.glossary.is_taken(head):
            return None
        arguments = [self.build(a) for a in self.glossary.parameters(node)]
        stem, indexes, _ = indexed(head, self.glossary.index_letters)
        known = {*self.glossary.definitions, *usual_meanings(self.exercise)}
        if indexes and not arguments and key_of(stem) in known:
            return self.name(head)
        if (e := self.helper(head, arguments)) is not None:
            return e
        if not arguments:
            return self.loss_by_name(head, is_function=True) or self.by_custom(head)
        return self.function_by_custom(head, arguments)

    def function_by_custom(self, head: s.Name, arguments: Sequence[Expr]) -> Expr | None:
        """L(w + h); Cov(x, y); g(z), the sigmoid; and h(x) or f(x), the prediction for one row."""
        x, w = arguments[0], self.exercise.analysis.sole_vector
        is_loss = head.letter == self.glossary.label or key_of(head) in self.glossary.loss_names
        if is_loss and len(arguments) == 1 and w is not None and nt.shape(x) == nt.shape(w):
            return nt.substitute(self.loss(), {w: x})
        if (e := usual_function(self.exercise, head.letter, arguments)) is not None:
            self.note_custom(head)
        return e


def at_every_index(e: Expr, indexes: Sequence[nt.Index]) -> Expr:
    """The vector or the matrix whose entries, or rows, are `e` at each value of the indexes."""
    if not indexes or e is S.Zero:
        return e
    lengths = [*(i.size for i in indexes), *(d for d in nt.shape(e) if d != 1)]
    if len(lengths) > 2 or 1 in lengths:
        raise InputError("the free indexes of this line do not fit a vector or a matrix")
    units = [nt.row(nt.eye(i.size), i) for i in indexes]
    across = nt.transpose(units[1]) if units[1:] else nt.transpose(e) if nt.is_column(e) else e
    term = nt.times(units[0], across, *([e] if units[1:] else []))
    for i in dict.fromkeys(indexes):
        term = nt.summation(term, i)
    return term
