"""Each side of a script as an expression, with the notation that a loss never has."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from sympy import Expr, Rational, S

from ... import limits
from ...document.blocks import Math
from ...errors import InputError, ShapeError
from ...language import notation as nt
from ...language import syntax as s
from ...language.building import differentiated
from ...work import count_work
from ..reasons import Why, as_sentence
from .equations import Side
from .glossary import head_of
from .naming import FreeIndex, Meaning, NameReader, Variant, at_every_index

UNSURE_DERIVATIVE = Math(r"\partial", "∂")


def _operations(e: Expr) -> float:
    """About how many it takes at one point: a sum or a derivative evaluates its term often."""
    count_work()
    repeats = 5 if isinstance(e, nt.Summation | nt.Derivative) else 1
    return 1 + repeats * math.fsum(map(_operations, nt.operands(e)))


def _has_terms(node: s.Summation) -> bool:
    return isinstance(node.term, s.Terms) and len(node.term.links) > 1


class Reader(NameReader):
    def meanings(self, sides: Sequence[Side]) -> list[Meaning]:
        """With a free index, each side is the vector of its values at every index."""
        try:
            return [replace(self, found=Meaning(side)).meaning() for side in sides]
        except FreeIndex as free:
            return self.with_index(free.index).meanings(sides)

    def meaning(self) -> Meaning:
        found = self.found
        try:
            e = at_every_index(self.build(found.side.tree), list(self.indexes.values()))
            if _operations(e) > limits.MAX_SIDE_OPERATIONS:
                raise InputError("with its definitions written out, this is too long to evaluate")
        except InputError as error:
            is_clash = isinstance(error, ShapeError) and not self.indexes  # aᵢ may be a column.
            why = Why.SHAPES if is_clash else Why.REFUSED
            return replace(found, failure=why(as_sentence(error)))
        for node in s.walk(found.side.tree):  # How far does Σ yᵢ − a − bxᵢ reach?
            if isinstance(node, s.Summation) and (node.index in self.indexes or _has_terms(node)):
                found.guesses.append(Math(r"\sum", "Σ"))
        found.is_for_one_row = self.observation is not None
        if e in self.exercise.directions.values():  # dw may be a name for the gradient.
            found.guesses.append(Math(found.side.text, found.side.text))
        return replace(found, e=self.exercise.without_hats(e), with_hats=e)

    def build(self, node: s.Node) -> Expr:
        count_work(5)
        match node:
            case s.Differential():
                return self.differential(self.operand(node.of))
            case s.Applied(head=s.Name(letter="d")) if not self.glossary.is_taken(node.head):
                return self.differential(self.build(node.arguments[0]))
            case s.Call(function="log", argument=s.Factorial()):  # The loss leaves it out too.
                return S.Zero
            case s.Extremum() | s.Transposed(of=s.Number(value=0)):
                return self.build(node.of)
            case s.Ones() if self.reads(Variant.ONE_AS_IDENTITY):
                return self.build(s.Name(node.at, "I"))
            case s.Evaluated() if all(self.glossary.unknown(v) is not None for v in node.values):
                return nt.substitute(self.build(node.of), self.exercise.estimates)
            case s.Pseudoinverse():  # It has a value only for independent columns.
                At = nt.transpose(A := self.build(node.of))
                self.found.guesses.append(Math("A^+", "the pseudoinverse"))
                return nt.times(nt.inverse(nt.times(At, A)), At)
            case s.Subscripted() if set(node.letters) <= self.glossary.index_letters:
                for letter, size in zip(node.letters, nt.shape(self.build(node.of)), strict=False):
                    if letter not in self.indexes:
                        raise FreeIndex(nt.index(letter, size))
            case s.Transposed(mark="'") if self.is_a_function(node.of):
                return self.derivative(s.Derivative(node.at, node.of, (None,)))
            case s.Transposed(mark="'") if self.glossary.has_primed_names:
                self.found.guesses.append(Math(r"\prime", "the prime"))
            case s.Call(function="diag"):
                return nt.diag(self.as_vector(node.argument))
            case s.WrittenMatrix():
                return nt.Array(S(node.columns), *self.scalars(node.entries, node))
            case s.GeneralPower():
                base, exponent = self.scalars((node.base, node.exponent), node)
                return nt.function("exp", nt.times(exponent, nt.function("log", base)))
            case s.Power() if not isinstance(node.base, s.Norm):
                return self.power(node)
            case s.Ratio() if 1 not in nt.shape(self.build(node.below)):
                raise InputError("a fraction with a matrix below the line has no one meaning")
            case s.Mean() if self.exercise.rows is not None:
                return nt.divide(self.over_observations(node.of), self.exercise.rows)
            case s.Call(function="sum") if self.reads(Variant.INDEX_LEFT_OUT):
                return self.over_observations(node.argument)
        return super().build(node)

    def as_vector(self, node: s.Node) -> Expr:
        """The v of diag(v) or of diag(vᵢ)."""
        try:
            return replace(self, indexes={}).build(node)
        except FreeIndex as free:
            each = replace(self, indexes={free.index.name: free.index})
            return at_every_index(each.build(node), [free.index])

    def scalars(self, nodes: Sequence[s.Node], whole: s.Unreadable) -> list[Expr]:
        found = [self.build(node) for node in nodes]
        if len(found) < 2 or any(map(nt.is_matrix, found)):
            raise InputError(whole.message)
        return found

    def power(self, node: s.Power) -> Expr:
        """Beyond what a loss may have: W^½ for diagonal weights, and (y − Xw)² for a norm."""
        is_root = node.exponent.denominator == 2
        base = self.build(node.base) if is_root or node.exponent == 2 else S.One
        is_diagonal = isinstance(nt.without_aliases(base), nt.Diag)
        if is_root and (is_diagonal or self.scope.has(base, "diagonal")):
            exponent = Rational(*node.exponent.as_integer_ratio())
            return nt.diag(nt.power(nt.times(base, nt.ones(base.rows)), exponent))
        if not is_root and nt.is_column(base) and self.reads(Variant.SQUARE_AS_NORM):
            return nt.SumSq(base)
        return super().build(node)

    def over_observations(self, term: s.Node) -> Expr:
        each = replace(self, variants=self.variants | {Variant.INDEX_LEFT_OUT})
        return each.summation(
            s.Summation(term.at, next(s.free_indexes(term), "s"), None, None, term)
        )

    def terms(self, node: s.Terms, add: Callable[[Expr, Expr], Expr]) -> Expr:
        """A 0 that is left of a derivative, as in 0 − 2Xᵀy, has any shape."""
        links = [link for link in node.links if getattr(link.operand, "value", None) != 0]
        first, *rest = links or node.links
        match first.operand:
            case s.Derivative(of=s.Node() as of) if rest and self.reads(Variant.OF_ALL_TERMS):
                inside = s.Terms(node.at, (s.Link(first.at, "+", of), *rest))
                return self.build(replace(first.operand, of=inside))
        return super().terms(replace(node, links=(first, *rest)), add)

    # Products, in which d and a prime may stand for derivatives

    def product(self, node: s.Product) -> Expr:
        links: list[s.Link] = []
        for link in node.links:
            if (
                links
                and not link.operator
                and (one := self.joined(links[-1].operand, link.operand))
            ):
                links[-1] = replace(links[-1], operand=one)
            else:
                links.append(link)
        dot = next((i for i, link in enumerate(links[:-1]) if link.operator == "·"), 0)
        if dot and self.reads(Variant.DOT_LAST):
            links[dot:] = [replace(links[dot], operand=s.Product(node.at, tuple(links[dot:])))]
        f, by = links[0].operand, links[-1].operand
        is_quotient = len(links) == 2 and links[1].operator == "/"
        if is_quotient and isinstance(f, s.Differential) and isinstance(by, s.Differential):
            return self.derivative(s.Derivative(node.at, f.of, (by.of,)))
        return super().product(s.Product(node.at, tuple(links)))

    def multiplied(self, link: s.Link, left: Expr, right: Expr) -> Expr:
        """On a blackboard * is the usual product. Unlike in a loss, xᵢw is a second reading."""
        is_usual = not link.operator or (link.operator == "*" and "@" not in link.at.text)
        return super().multiplied(replace(link, operator="×") if is_usual else link, left, right)

    def joined(self, first: s.Node, second: s.Node) -> s.Node | None:
        """d w as one differential, and L′(w) or ∂L/∂w (w) as one derivative."""
        at, z = first.at, s.ungrouped(second)
        is_argument = z is not second and self.glossary.unknown(z) is not None
        match first:
            case s.Name(letter="d") if not self.glossary.is_taken(first):
                return s.Differential(at, second) if not self.glossary.stem(first).below else None
            case s.Derivative(of=s.Name() as f) if is_argument:
                return replace(first, of=s.Applied(at, f, (z,)))
            case s.Transposed(of=s.Name(letter="sigma" | "g"), mark="'") if z is not second:
                return s.Derivative(at, s.Applied(at, s.Name(at, "g"), (z,)), (z,))
            case s.Transposed(mark="'") if is_argument and self.is_a_function(first.of):
                return first
        return None

    # Derivatives

    def is_a_function(self, node: s.Node) -> bool:
        """L or L′, on which a prime is no transpose."""
        if isinstance(node, s.Transposed):
            return self.is_a_function(node.of)
        if not isinstance(node, s.Name) or self.glossary.is_taken(node):
            return False
        return not nt.is_matrix(self.name(node))

    def derivative(self, node: s.Derivative) -> Expr:
        if isinstance(node.of, s.Product):  # Does ∇ (a) b act on b too?
            first = node.of.links[0].operand
            first = first.of if isinstance(first, s.Transposed) and head_of(first.of) else first
            name = head_of(first)
            if isinstance(first, s.Group | s.Call) or (name and not self.glossary.is_taken(name)):
                self.found.guesses.append(UNSURE_DERIVATIVE)
        is_of_unknown = self.glossary.unknown(node.of or node) is not None
        is_name = node.by == (None,) and is_of_unknown  # ∇w
        if is_of_unknown and not is_name:  # ∂ŵ/∂w is written for the gradient, too.
            self.found.guesses.append(UNSURE_DERIVATIVE)
        e = self.operand(s.Name(node.at, "f") if is_name or node.of is None else node.of)
        has_only_hats = not e.has(*self.exercise.unknowns) and e != self.exercise.without_hats(e)
        e = self.exercise.without_hats(e)
        self.found.differentiated.append(e)
        arguments = node.of.arguments if isinstance(node.of, s.Applied) else ()
        own = arguments[0] if len(arguments) == 1 and head_of(arguments[0]) else None  # ∇g(λ)
        if arguments and not head_of(arguments[0]):  # ∇g(Xw) may be by w, or by Xw.
            self.found.guesses.append(UNSURE_DERIVATIVE)
        for variable in node.by:
            e = self.differentiated(e, variable or own, is_only=not node.by[1:])
        return nt.substitute(e, self.exercise.estimates) if has_only_hats else e

    def operand(self, node: s.Node) -> Expr:
        """What is differentiated is a function, though it may have no arguments."""
        return self.function(node, ()) if isinstance(node, s.Name) else self.build(node)

    def differentiated(self, e: Expr, variable: s.Node | None, is_only: bool) -> Expr:
        exercise, unknowns = self.exercise, self.exercise.unknowns
        if variable is None and unknowns[1:]:
            raise InputError(r"name the unknown of this derivative, as in \nabla_w")
        by = unknowns[0] if variable is None else self.build(variable)
        by = exercise.without_hats(nt.without_aliases(by))
        whole = by.args[0] if isinstance(by, nt.Entry) else by
        if whole not in (*unknowns, *map(nt.transpose, unknowns)):
            self.found.guesses.append(UNSURE_DERIVATIVE)
            for nu in filter(by.has, exercise.analysis.multipliers):
                return nt.divide(differentiated(e, nu), self.convention)
            if by.has(*unknowns) and not nt.is_matrix(by):
                # If e depends on the unknowns through z alone, then de = (de/dz) dz.
                return nt.divide(self.differential(e), self.differential(by))
        is_known = e == exercise.analysis.L and by in unknowns
        result = exercise.analysis.gradients[by] if is_known else differentiated(e, by)
        variant = Variant.JACOBIAN if nt.is_matrix(e) else Variant.ROW_GRADIENT
        return (
            nt.transpose(result) if is_only and nt.is_matrix(by) and self.reads(variant) else result
        )

    def differential(self, e: Expr) -> Expr:
        """de is linear in dw: the gradient times dw, summed over the unknowns."""
        e, directions = self.exercise.without_hats(nt.without_aliases(e)), self.exercise.directions
        if e in directions:
            return directions[e]
        self.found.differentiated.append(e)
        if not nt.is_matrix(e):
            return self.exercise.slope(e)
        if nt.degree(e, list(directions)) not in (0, 1):
            raise InputError("the differential of a vector is read only if it is linear")
        return nt.subtract(nt.substitute(e, {u: nt.add(u, du) for u, du in directions.items()}), e)
