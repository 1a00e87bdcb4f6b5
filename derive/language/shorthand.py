"""What writers abbreviate in a loss, rewritten as the plain formula that it stands for."""

import re
from collections.abc import Collection
from dataclasses import replace
from fractions import Fraction

from . import syntax as s
from .letters import Role
from .scanning import is_formula_syntax
from .written import Written


def without_shorthand(written: Written, known: Collection[str]) -> Written:
    """`known` has the names that the options declare, or make unknowns."""
    written = _with_starred_data(_with_increments(_without_constants(written), known))
    has_count = any(name.letter in ("n", "m", "N") for name in s.names_in(written.loss))
    written = written if has_count else written.mapped(_blocks_apart)  # It counts all blocks.
    written = _with_open_limits(written.mapped(_absolute_entries))
    is_code = is_formula_syntax(written.loss.at.text)
    return written if is_code else written.mapped(_star_as_matrix_product)


def _without_constants(written: Written) -> Written:
    """Leave out "+ const", and the log yᵢ! of a Poisson likelihood. Neither moves the optimum."""
    forms = tuple(replace(form, tree=_varying_part(form.tree)) for form in written.forms)
    if forms[-1] != written.forms[-1]:
        written = written.noting("A constant term is left out.")
    return replace(written, forms=forms)


def _varying_part(node: s.Node) -> s.Node:
    match node:
        case s.Terms():
            kept = [link for link in node.links if not _is_constant(link.operand)]
            links = (replace(link, operand=_varying_part(link.operand)) for link in kept)
            return replace(node, links=tuple(links)) if kept else node
        # A factor such as 1/n has no unknown that the constant would multiply.
        case s.Product(links=(*factors, last)) if (
            all(name.letter in Role.ROW_COUNT for factor in factors for name in s.names_in(factor))
            and last.operator != "/"
        ):
            return replace(
                node, links=(*factors, replace(last, operand=_varying_part(last.operand)))
            )
        case s.Summation():
            return replace(node, term=_varying_part(node.term))
        case s.Group():
            return replace(node, inside=_varying_part(node.inside))
    return node


def _is_constant(node: s.Node) -> bool:
    match node:
        case s.Summation(term=term) | s.Terms(links=(s.Link(operand=term),)):
            return _is_constant(term)
        case s.Call(function="log", argument=s.Factorial(of=s.Name())):
            return True
    return isinstance(node, s.Name) and node.letter.lower() in ("const", "constant", "cst")


def _with_increments(written: Written, known: Collection[str]) -> Written:
    """Δx and δx as one name, where the text shows that they are no product."""
    named = {*written.over, *written.arguments}
    nodes = [node for tree in written.trees for node in s.walk(tree)]
    pairs = [(a.operand, b.operand) for a, b in s.adjacent_factors(nodes)]
    sums = [node for node in nodes if isinstance(node, s.Terms)]

    def is_one_name(delta: s.Node, x: s.Name) -> bool:
        if s.increment(delta, x) in named:
            return True
        letter = s.names_in(delta)[0].letter
        followers = [s.names_in(b)[0] for a, b in pairs if a == delta and s.increment(a, b)]
        is_factor = delta in named or letter in known or len(followers) < nodes.count(delta)
        if is_factor or x.letter == "I":
            return False
        is_also_alone = followers.count(x) < nodes.count(x)
        if any(s.free_indexes(x)):  # an error bar δyᵢ, unlike a coefficient in δzᵢ
            return letter == "Delta" or is_also_alone
        is_step = any(delta in s.walk(e) and x in (a.operand for a in e.links) for e in sums)
        is_scaled = letter == "delta" and x.letter[0].isupper()  # δΣw
        return x not in named and (is_step or not (is_also_alone or is_scaled))

    def joined(node: s.Node) -> s.Node | None:
        if not isinstance(node, s.Product):
            return None
        links: list[s.Link] = []
        for link in (s.rewritten(link, joined) for link in node.links):
            both = s.increment(links[-1].operand, link.operand) if links else None
            if both and not link.operator and is_one_name(links[-1].operand, s.names_in(link)[0]):
                links[-1] = replace(links[-1], operand=both)
            else:
                links.append(link)
        return replace(node, links=tuple(links)) if links[1:] else links[0].operand

    return written.mapped(joined)


def _with_starred_data(written: Written) -> Written:
    """The y* of y* − X*β is a name, and then so is X*. Elsewhere a star may be an adjoint."""
    sums = (node for node in s.walk(written.loss) if isinstance(node, s.Terms))
    terms = [link.operand for node in sums for link in node.links]
    added = [n for n in terms if isinstance(n, s.Name) and (n.letter.islower() or n.letter == "Y")]
    sides = (side for constraint in written.constraints for side in s.children(constraint))
    added += [side for side in sides if isinstance(side, s.Name)]
    names = [name for tree in written.trees for name in s.names_in(tree)]

    def named(node: s.Node) -> s.Node | None:
        if not isinstance(node, s.Name):
            return None
        is_name = node in added or replace(node, starred=False) not in names
        return s.with_star_as_label(node) if is_name else None

    return written.mapped(named) if any(name.starred for name in added) else written


def _blocks_apart(node: s.Node) -> s.Node | None:
    """‖[A; B]x − [b; c]‖² is ‖Ax − b‖² + ‖Bx − c‖². Each term must start with its blocks."""
    norm = node.base if isinstance(node, s.Power) and node.exponent == 2 else None
    if not (isinstance(norm, s.Norm) and isinstance(norm.of, s.Terms)) or norm.weights:
        return None
    terms = [_blocks_of(link) for link in norm.of.links]
    if norm.kind == "1" or not terms[0] or len(set(map(len, terms))) > 1:
        return None
    rows = (tuple(filter(None, row)) for row in zip(*terms, strict=True))
    norms = (replace(norm, of=s.Terms(node.at, row)) for row in rows if row)
    squares = (s.Power(node.at, each, Fraction(2)) for each in norms)
    return s.Group(node.at, s.Terms(node.at, tuple(s.Link(node.at, "+", e) for e in squares)))


def _blocks_of(term: s.Link) -> list[s.Link | None]:
    """Ax and Bx for [A; B]x, with None for a block 0. Empty if it starts with no column."""
    first = term.operand.links[0].operand if isinstance(term.operand, s.Product) else term.operand
    stack = s.ungrouped(first)
    if not isinstance(stack, s.WrittenMatrix) or stack.columns > 1 or not s.names_in(stack):
        return []

    def with_block(block: s.Node) -> s.Link:
        return s.rewritten(term, lambda n: s.Group(n.at, block) if n is first else None)

    return [None if b == s.Number(b.at, Fraction(0)) else with_block(b) for b in stack.entries]


def _absolute_entries(node: s.Node) -> s.Node | None:
    """cᵀ|w| is Σₗ cₗ|wₗ|."""
    match node:
        case s.Product(
            links=(
                *before,
                s.Link(operand=s.Transposed(of=s.Name() as c)) as first,
                s.Link(operator="", operand=s.Norm(single_bars=True, kind="") as bars) as last,
            )
        ) if first.operator != "/":
            weight, entry = (s.Subscripted(v.at, "", v, "l") for v in (c, bars.of))
            factors = s.Link(c.at, "", weight), replace(last, operand=replace(bars, of=entry))
            total = s.Summation(c.at, "l", None, None, s.Product(c.at, factors))
            return s.Product(node.at, (*before, replace(first, operand=total))) if before else total
    return None


def _with_open_limits(written: Written) -> Written:
    """Without the limits that name no size of their own, so that the entries settle it."""
    sums = [node for node in s.walk(written.loss) if isinstance(node, s.Summation)]
    names = s.names_in(written.loss)

    def is_open(node: s.Summation) -> bool:
        stems = {entry.stem for entry in s.stems(node.term, [node.index]) if entry.indexes}
        match node.first, node.last:
            case s.Number(value=1), s.Name() as n:  # Σ nᵢ up to n; or Σ wᵢ², with the n of the rows
                is_penalty = all(w.letter in Role.UNKNOWN for w in s.names_in(node.term))
                return n in stems or (is_penalty and sums[0] is not node and sums[0].last == n)
            case s.Number(value=1), s.Terms(links=(s.Link(operand=s.Name() as M), _)):  # M − 1
                is_inner = node in s.walk(sums[0].term) and names.count(M) == 1
                return is_inner and M.letter.isupper() and not stems & set(names)
        return False

    def opened(node: s.Node) -> s.Node | None:
        if not (isinstance(node, s.Summation) and is_open(node)):
            return None
        return replace(node, last=None, term=s.rewritten(node.term, opened))

    return written.mapped(opened) if sums else written


def _may_be_signal(node: s.Node | None) -> bool:
    """A small Latin letter, other than the usual numbers: those of a*x + b, m*x, w*x and n*lam."""
    return isinstance(node, s.Name) and bool(re.fullmatch("[c-lo-vx-z]", s.symbol_name(node)))


def _star_as_matrix_product(node: s.Node) -> s.Node | None:
    """Outside NumPy's syntax A*x and x'*y are matrix products, and h*x may be a convolution."""
    if not isinstance(node, s.Product):
        return None
    links = [s.rewritten(link, _star_as_matrix_product) for link in node.links]
    for place, link in enumerate(links[1:], start=1):
        match links[place - 1].operand if link.operator == "*" else None:
            case left if _may_be_signal(left) and _may_be_signal(link.operand):
                raise link.at.error(
                    "is this a convolution? Write it with a matrix, as in Hx; for a product leave "
                    "out the *"
                )
            case s.Name(letter=letter) if letter[0].isupper():
                links[place] = replace(link, operator="")
            case s.Transposed():
                links[place] = replace(link, operator="")
    return replace(node, links=tuple(links))
