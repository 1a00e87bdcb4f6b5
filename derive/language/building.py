"""From a syntax tree to an expression, in a scope that gives each name its shape."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from sympy import Add, Dummy, Expr, Integer, Mul, Pow, Rational, S, Symbol

from ..errors import InputError, ShapeError
from ..invocation import option
from ..limits import MAX_FACTORS, MAX_FIXED_SIZE
from . import notation as nt
from . import syntax as s
from .letters import Role, capital
from .operators import FUNCTIONS
from .parsing import parse_tree
from .printing import called, in_brackets, math, mean_of, written
from .scope import Scope, is_size
from .syntax import (
    Indexed,
    as_feature_row,
    indexed,
    limit_of,
    stems,
    symbol_name,
    with_root_as_weights,
)


def parse(text: str, scope: Scope, like: Expr | None = None) -> Expr:
    """One expression. A bare 0, I or 1 takes its shape from `like`."""
    return Builder(scope).formula(parse_tree(text, scope.vocabulary), like)


@dataclass(frozen=True)
class Builder:
    """`indexes` has those of the sums around the node. A hat or a star on an unknown is dropped."""

    scope: Scope
    indexes: Mapping[str, nt.Index] = field(default_factory=dict)

    def formula(self, node: s.Node, like: Expr | None = None) -> Expr:
        e = self.outermost(node)
        return _settled(e if like is None else (same_shape(e, like) or (e, like))[0])

    def equation(self, node: s.Node) -> tuple[Expr, Expr]:
        if not isinstance(node, s.Relation) or len(node.members) != 2:
            raise node.at.error("an equation has one = sign, with a formula on each side")
        if node.signs != ("=",):
            raise node.at.error("an inequality is not supported")
        left, right = map(self.outermost, node.members)
        if (sides := same_shape(left, right)) is None:
            first, second = nt.describe(nt.shape(left)), nt.describe(nt.shape(right))
            message = f"the shapes of the sides clash: the left is {first}, the right {second}"
            raise node.members[1].at.error(message, ShapeError)
        return _settled(sides[0]), _settled(sides[1])

    def outermost(self, node: s.Node) -> Expr:
        """In brackets a scalar may be added to each entry, as in (Xw + b). Here it is a slip."""
        return self.terms(node, nt.add) if isinstance(node, s.Terms) else self.build(node)

    def build(self, node: s.Node) -> Expr:
        match node:
            case s.Number():
                return Rational(node.value.numerator, node.value.denominator)
            case s.Name():
                return self.name(node)
            case s.Subscripted() if node.letters and set(node.letters) <= set(self.indexes):
                A, indexes = self.build(node.of), [self.indexes[i] for i in node.letters]
                if tuple(i.size for i in indexes) != nt.shape(A)[: len(indexes)]:
                    raise node.at.error(f"the ranges of {node.below} do not fit this")
                return nt.Entry(A, *indexes) if indexes[1:] else nt.row(A, indexes[0])
            case s.Factorial():
                raise node.at.error("a factorial is supported only in the constant term log(y!)")
            case s.Ones():
                return nt.ones(self.size(node.size, node))
            case s.Terms():
                return self.terms(node, added_to_each)
            case s.Product():
                return self.product(node)
            case s.Group():
                return self.build(self.slash_as_fraction(node.inside))
            case s.Ratio():
                return _applied(node, quotient, self.build(node.above), self.build(node.below))
            case s.Transposed():
                return self.transposed(node)
            case s.Power(base=s.Norm() as base):
                return self.norm(base, Rational(*node.exponent.as_integer_ratio()))
            case s.Power():
                exponent = Rational(*node.exponent.as_integer_ratio())
                return _applied(node, raised, self.build(node.base), exponent)
            case s.Norm():
                return self.norm(node, S.One)
            case s.Inner():
                return _applied(node, nt.inner, self.build(node.left), self.build(node.right))
            case s.Call():
                return self.call(node)
            case s.Applied():
                return self.applied(node)
            case s.Summation():
                return self.summation(node)
            case s.Derivative():
                return self.derivative(node)
            case s.Unreadable():
                raise InputError(node.message)
            case s.Relation():
                raise node.members[1].at.error("expected one formula, but found an equation")
        raise node.at.error("this has no value as part of a formula")

    # Names

    def name(self, node: s.Name) -> Expr:
        symbols = self.scope.symbols
        if node.starred:
            labeled = s.with_star_as_label(node)
            stem = symbol_name(indexed(labeled, self.indexes).stem, symbols)
            node = labeled if {stem, capital(stem)} & set(symbols) else node
        if (entry := indexed(node, self.indexes)).indexes:
            return self.entry(entry, node)
        if (name := symbol_name(node, symbols)) in symbols and not node.starred:
            return symbols[name]
        if node.is_marked:
            return self.marked(node)
        if node.accent == "bar" and (data := self.data_behind(replace(node, accent=""))):
            return mean_of(data, written(node))
        if node.letter == "I" and not node.accent:
            rows, _, columns = node.below.partition("times")  # I_{k × k}
            return nt.eye(self.size(rows if rows == columns else node.below, node))
        if name == "pi":
            return S.Pi
        raise self.undeclared(node)

    def marked(self, node: s.Name) -> Expr:
        plain = replace(node, starred=False, accent="" if node.accent == "hat" else node.accent)
        if (e := self.scope.symbols.get(symbol_name(plain, self.scope.symbols))) is not None and (
            e in self.scope.unknowns or symbol_name(plain) in self.scope.hatted
        ):
            return e
        raise node.at.error(
            "a hat or a star marks the minimizer, in an answer; for anything else declare a "
            "symbol, such as w_hat"
        )

    def undeclared(self, node: s.Name) -> InputError:
        name, known = symbol_name(node), ", ".join(self.scope.symbols)
        if indexed(node, tuple(Role.INDEX)).indexes:
            return node.at.error(f"{name} is not declared, and no sum runs over its index")
        return node.at.error(
            f"{name} is not declared; declare it with {option('let')}. The symbols are {known}"
        )

    def data_behind(self, stem: s.Name) -> Expr | None:
        """What xᵢ is a part of: the vector x if there is one, and else the matrix X."""
        for letter in (stem.letter, capital(stem.letter)):
            if letter == "I" and letter not in self.scope.symbols:  # the identity
                continue
            try:
                e = self.name(replace(stem, letter=letter))
            except InputError:
                continue
            if nt.is_matrix(e):
                return e
        return None

    def whole(self, entry: Indexed) -> Expr:
        stem = entry.stem
        if len(entry.indexes) == 2:
            stem = replace(stem, letter=capital(stem.letter))
        A = self.data_behind(stem)
        if A is None or len(entry.indexes) > (1 if A.cols == 1 else 2):
            raise stem.at.error(f"{symbol_name(stem)} has no entry at {', '.join(entry.indexes)}")
        return A

    def entry(self, entry: Indexed, node: s.Name) -> Expr:
        A, indexes = self.whole(entry), [self.indexes[letter] for letter in entry.indexes]
        sizes = tuple(i.size for i in indexes)
        if sizes != A.shape[: len(sizes)]:
            A = nt.transpose(A)  # xⱼ may be a column.
        if sizes != A.shape[: len(sizes)]:
            ranges = ", ".join(f"{i.name} runs up to {i.size}" for i in indexes)
            shape = nt.describe(self.whole(entry).shape)
            raise node.at.error(f"the shapes clash: {ranges}, and this is {shape}", ShapeError)
        e = nt.Entry(A, *indexes) if indexes[1:] else nt.row(A, indexes[0])
        return called(nt.transpose(e) if entry.is_whole_row else e, written(node))

    def applied(self, node: s.Applied) -> Expr:
        """φ(xᵢ) is row i of Φ. No other function of the writer's has a known meaning."""
        if (features := as_feature_row(node)) is not None:
            return self.name(features)
        raise node.at.error(
            f"{symbol_name(node.head)}(…) is a function that is not defined here; write it out, "
            "or write · if it is a product"
        )

    def size(self, label: str, node: s.Node) -> Expr:
        """An open size, for no label, is settled by the neighbors."""
        if not label:
            return Dummy()
        e = Integer(label[:9]) if label.isdecimal() else self.scope.symbols.get(label, S.Zero)
        return _as_size(e, node)

    # Sums and products

    def terms(self, node: s.Terms, add: Callable[[Expr, Expr], Expr]) -> Expr:
        def signed(link: s.Link) -> Expr:
            e = self.build(link.operand)
            return nt.negative(e) if link.operator == "-" else e

        result = signed(node.links[0])
        for link in node.links[1:]:
            result = _blaming(link, add, result, signed(link))
        return result

    def product(self, node: s.Product) -> Expr:
        result, previous = self.build(node.links[0].operand), ""
        for link in node.links[1:]:
            factor = self.build(link.operand)
            is_plain_scalar = all(isinstance(x, Symbol) for x in nt.symbols_in(factor))
            if previous == "/" and not link.operator and is_plain_scalar:
                raise link.at.error("a/b c is ambiguous; write a/(b c) or (a/b) c")
            result = self.multiplied(link, result, factor)
            previous = link.operator
        return result

    def multiplied(self, link: s.Link, left: Expr, right: Expr) -> Expr:
        return _applied(link, PRODUCTS[link.operator], left, right)

    def slash_as_fraction(self, node: s.Node) -> s.Node:
        """Alone in a bracket, 1/2n and 1/2σ² have all that follows the slash below the line."""
        if not isinstance(node, s.Product) or node.links[1].operator != "/" or not node.links[2:]:
            return node
        top, first, *rest = node.links
        factors = [self.build(link.operand) for link in rest if not link.operator]
        is_usual = [is_size(f) or (type(f) is Pow and f.base.is_Symbol) for f in factors]
        if len(factors) < len(rest) or not all(is_usual):
            return node
        return s.Ratio(
            first.at, top.operand, s.Product(first.at, (replace(first, operator=""), *rest))
        )

    def summation(self, node: s.Summation) -> Expr:
        i = nt.index(node.index, self.range_of(node))
        return nt.summation(self.with_index(i).build(node.term), i)

    def with_index(self, i: nt.Index) -> Self:
        return replace(self, indexes={**self.indexes, i.name: i})

    def range_of(self, node: s.Summation) -> Expr:
        """The size that the limits name; failing that, the length of what the index stands on."""
        count = limit_of(node)
        named = self.size(count, node) if count.isdecimal() else self.scope.symbols.get(count)
        if named is not None and (is_size(named) or named.is_Integer):
            return named
        for entry in stems(node.term, {node.index, *self.indexes}):
            if node.index in entry.indexes:
                size = self.whole(entry).shape[entry.indexes.index(node.index)]
                if count == f"{size}+1":
                    raise node.at.error(f"from 0 to {size} is one more term than there are")
                return size
        for entry_node in (n for n in s.walk(node.term) if isinstance(n, s.Subscripted)):
            if entry_node.below == node.index:
                return nt.shape(self.build(entry_node.of))[0]
        raise node.at.error(f"nothing in this sum says how far {node.index} runs")

    # Functions

    def transposed(self, node: s.Transposed) -> Expr:
        e = self.build(node.of)
        if e.is_Rational:
            raise node.at.error(
                r"a number has no transpose; a vector of ones is \mathbf{1} or ones(n)"
            )
        if isinstance(e, Symbol) and node.mark in ("'", "′", "’"):
            raise node.at.error("a prime is a transpose; for another scalar declare another name")
        letter = self.scope.symbols.get(node.mark.strip("^{} "))
        is_square = nt.is_matrix(e) and e.rows == e.cols
        if isinstance(letter, Symbol) and (e.is_Symbol or (is_square and not is_size(letter))):
            raise node.at.error(f"{letter} is declared, and cannot be an exponent; transpose by .T")
        return nt.transpose(e)

    def norm(self, node: s.Norm, exponent: Expr) -> Expr:
        weighted = with_root_as_weights(node)
        if weighted is not node and isinstance(root := weighted.weights, s.Power):
            node = weighted if self.scope.has(self.build(root.base), "psd") else node
        e = self.build(node.of)
        if node.single_bars and is_size(e):  # |D|, where a sum runs over the set D
            return nt.power(e, exponent)
        if node.single_bars and not node.kind and exponent != 2:
            if nt.is_matrix(e):
                raise node.at.error("single bars are for a scalar; write a norm as ||v||")
            return _applied(node, raised, nt.Norm1(e), exponent)
        if node.kind == "1":
            return _applied(node, raised, nt.Norm1(e), exponent)
        if 1 not in nt.shape(e) and (node.kind == "2" or node.single_bars):
            raise node.at.error("the 2-norm of a matrix is not a sum of squares; write _F")
        if exponent.q != 1:
            raise node.at.error("the exponent of a norm is a whole number")
        square = nt.SumSq(e)
        if node.weights is not None:
            if not nt.is_matrix(W := self.build(node.weights)):
                raise node.at.error("the norms are _1, _2, _F, and _W for a matrix of weights")
            square = _applied(node, nt.inner, e, _applied(node, nt.times, W, e))
        return _applied(node, raised, square, exponent / 2)

    def call(self, node: s.Call) -> Expr:
        function, argument = FUNCTIONS[node.function], self.build(node.argument)
        assert function.build is not None
        if function.signature.startswith("n→"):
            argument = _as_size(argument, node)
        return _applied(node, function.build, argument, *map(self.build, node.others))

    def derivative(self, node: s.Derivative) -> Expr:
        """Only a worked solution has derivatives, and its builder reads them."""
        raise node.at.error("work this derivative out; only a worked solution may have ∇ or ∂")


class AsWritten(Builder):
    """Keeps the order of operations: A(Bx) and (AB)x are one value, but two computations.

    What is computed first is held in an alias, which no sum or product is flattened through. The
    terms of a sum and the matrices of a product that stay side by side are taken from the left.
    """

    def terms(self, node: s.Terms, add: Callable[[Expr, Expr], Expr]) -> Expr:
        def in_order(a: Expr, b: Expr) -> Expr:
            return add(a, called(b, in_brackets(b)) if isinstance(b, Add) else b)

        return super().terms(node, in_order)

    def multiplied(self, link: s.Link, left: Expr, right: Expr) -> Expr:
        is_chain = all(map(nt.is_matrix, (*nt.factors_of(left), right)))
        if isinstance(left, Mul) and not is_chain:
            left = called(left, math(left))
        if isinstance(right, Mul) and link.operator != "/":
            right = called(right, in_brackets(right))
        return super().multiplied(link, left, right)

    def call(self, node: s.Call) -> Expr:
        if node.function != "solve":
            return super().call(node)
        return _applied(node, nt.solve, *map(self.build, (node.argument, *node.others)))


def same_shape(a: Expr, b: Expr) -> tuple[Expr, Expr] | None:
    """Both with their open sizes settled, and a bare 0 in the other's shape."""
    if a is S.Zero:
        return nt.zeros(nt.shape(b)), b
    if b is S.Zero:
        return a, nt.zeros(nt.shape(a))
    return nt.matched(a, b, [(0, 0), (1, 1)])


def _settled(e: Expr) -> Expr:
    if e.has(Dummy):
        raise InputError("the size of I or of 1 does not follow from its neighbors; write I_n, 1_n")
    return e


def _as_size(e: Expr, node: s.Node) -> Expr:
    if is_size(e) or (e.is_Integer and 1 <= e <= MAX_FIXED_SIZE):
        return e
    raise node.at.error(f"a size is a letter such as n, or a number up to {MAX_FIXED_SIZE}")


def _blaming(node: s.Node, operation: Callable[..., Expr], *operands: Expr) -> Expr:
    try:
        return operation(*operands)
    except InputError as error:
        raise node.at.error(str(error), type(error)) from None


def _applied(node: s.Node, operation: Callable[..., Expr], *operands: Expr) -> Expr:
    """Apply an operation that may lengthen a product, and blame `node` for what goes wrong."""
    e = _blaming(node, operation, *operands)
    if factor_count(e) > MAX_FACTORS:
        raise node.at.error(f"this multiplies out to more than {MAX_FACTORS} factors, the limit")
    return e


def differentiated(of: Expr, by: Expr) -> Expr:
    """By a symbol, by its transpose, or by one entry of it."""
    if by.is_symbol and not is_size(by):
        return nt.derivative(of, by)
    if nt.is_matrix(by) and nt.transpose(by).is_symbol:
        return nt.transpose(nt.derivative(of, nt.transpose(by)))
    if isinstance(by, nt.Entry) and not nt.is_matrix(of):
        return nt.Entry(differentiated(of, by.args[0]), *by.args[1:])
    raise InputError("a derivative is taken by a symbol, or by an entry of one")


# What each written sign of arithmetic means, given the shapes on either side of it


@functools.lru_cache(maxsize=4096)
def factor_count(e: Expr) -> int:
    """How many factors the longest term has once multiplied out."""
    counts = list(map(factor_count, nt.operands(e)))
    if nt.is_power(e):
        return counts[0] * abs(e.args[1].p)
    if isinstance(e, Mul | nt.Hadamard):
        return sum(counts)
    return max(counts, default=1) * (2 if isinstance(e, nt.SumSq) else 1)


def _has_factor_zero(e: Expr) -> bool:
    return S.Zero in nt.factors_of(e)


def added_to_each(a: Expr, b: Expr) -> Expr:
    """In Xw + b, the scalar b is added to each entry."""

    def spread(x: Expr, other: Expr) -> Expr:
        fits = nt.is_column(other) and not nt.is_matrix(x)
        return nt.times(x, nt.ones(other.rows)) if fits else x

    return nt.add(spread(a, b), spread(b, a))


def _juxtaposed(a: Expr, b: Expr) -> Expr:
    """In Xᵢw the row Xᵢ lies flat, since upright it could not multiply w."""
    *before, last = nt.factors_of(a)
    is_row = isinstance(last, nt.MatrixAlias) and isinstance(last.args[0], nt.Row)
    if is_row and nt.shape(b)[0] == last.rows:
        return nt.times(*before, last.func(nt.transpose(last.args[0]), *last.args[1:]), b)
    return nt.times(a, b)


def _dotted(a: Expr, b: Expr) -> Expr:
    """Between two vectors a dot is their inner product."""
    if not (nt.is_column(a) and nt.is_column(b)):
        return nt.times(a, b)
    scalars, v = nt.scalars_and_matrix(a)
    return nt.times(*scalars, nt.inner(v, b))


def _starred(a: Expr, b: Expr) -> Expr:
    if nt.is_matrix(a) and nt.is_matrix(b) and not (nt.is_column(a) and a.shape == b.shape):
        shapes = f"{nt.describe(a.shape)} and {nt.describe(b.shape)}"
        # No ShapeError, which would mark an answer wrong: in MATLAB this is a matrix product.
        raise InputError(f"* multiplies entry by entry, but the shapes are {shapes}; use @")
    return nt.hadamard(a, b)


def _matmul(a: Expr, b: Expr) -> Expr:
    if not nt.matched(a, b, [(1, 0)]):
        raise nt.product_clash(a, b)
    return nt.times(a, b)


def quotient(a: Expr, b: Expr) -> Expr:
    if _has_factor_zero(b):
        raise InputError("division by zero")
    return nt.divide(a, b)


PRODUCTS: dict[str, Callable[..., Expr]] = {
    "": _juxtaposed,
    "×": nt.times,  # strictly that of matrices
    "·": _dotted,
    "*": _starred,
    "⊙": _starred,
    "@": _matmul,
    "/": quotient,
}


def raised(base: Expr, exponent: Expr) -> Expr:
    """A square matrix is multiplied by itself; the entries of a vector are raised one by one."""
    if exponent < 0 and _has_factor_zero(base):
        raise InputError("division by zero")
    if type(base) is Pow and base.exp == S.Half and exponent.q == 1:
        return nt.power(base.base, exponent / 2)
    if not nt.is_matrix(base) or (nt.is_column(base) and exponent not in (0, -1)):
        return nt.power(base, exponent)
    if exponent.q != 1 or exponent == 0:
        raise InputError(
            "the power of a matrix is a whole number other than 0; write ||W^{1/2} v||^2 as v^T W v"
        )
    return nt.times(*[nt.inverse(base) if exponent < 0 else base] * abs(exponent.p))
