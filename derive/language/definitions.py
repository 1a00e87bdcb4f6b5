"""Each "where R = …" of a loss is written into it, or left out, or refused."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..errors import InputError
from ..limits import MAX_DEFINITIONS, MAX_LENGTH
from . import syntax as s
from .letters import Role, letter_name
from .spellings import Source
from .tokens import formula_tokens
from .written import Piece, Written, names_listed_in, no_part

_WORD = re.compile("[A-Z]{2,}|[A-Za-z]{3,}")  # as under w_ML or w_ridge, and unlike ij


@dataclass(frozen=True)
class _Definition:
    """R = ‖w‖², eᵢ = yᵢ − wᵀxᵢ, or h(x) = θᵀx."""

    head: s.Name
    parameters: tuple[s.Node, ...]
    body: s.Node
    text: str

    def in_place_of(self, node: s.Node) -> s.Node | None:
        if node == self.head:
            return s.Group(node.at, self.body)
        if not isinstance(node, s.Applied) or node.head != self.head:
            return None
        given = [s.rewritten(a, self.in_place_of) for a in (*node.arguments, *node.given)]
        if len(given) != len(self.parameters):
            raise node.at.error("the definition of this function has another number of arguments")
        return s.Group(node.at, s.bound(self.body, self.parameters, given))


def with_definitions(written: Written, equations: Sequence[tuple[Piece, Piece]]) -> Written:
    """Each is written into the loss and into the others, so their order does not matter."""
    if len(equations) > MAX_DEFINITIONS:
        raise InputError(f"the loss has more than {MAX_DEFINITIONS} definitions, the limit")
    pending = []
    for left, right in equations:
        text = f"{left.text} = {right.text}"
        match left.tree:
            case s.Name() if (
                written.arguments == (left.tree,)
                and (parts := names_listed_in(right))
                and left.tree not in s.names_in(written.loss)
            ):
                written = replace(written, arguments=parts)  # L(θ), θ = (α, β)
            case s.Name() if _lists_entries(left.tree, right, written):
                written = written.noting(Piece(left.tree, text).left_out)
            case s.Name():
                pending.append(_Definition(left.tree, (), right.tree, text))
            case s.Applied(head=head, arguments=arguments, given=given):
                pending.append(_Definition(head, (*arguments, *given), right.tree, text))
            case _:
                raise no_part(left.tree.at)
    written = replace(written, definitions=tuple((a.tree, b.tree) for a, b in equations))
    while pending:
        used = [name for tree in written.all_trees for name in s.names_in(tree)]
        definition = next((d for d in pending if d.head in used), None)
        if definition is None:
            return _with_unused(written, pending)
        pending.remove(definition)
        pending = [replace(d, body=s.rewritten(d.body, definition.in_place_of)) for d in pending]
        written = _with_definition(written, definition)
        trees = [*written.all_trees, *(d.body for d in pending)]
        if any(len(list(s.walk(tree))) > MAX_LENGTH for tree in trees):
            raise InputError(f"written out, the loss has over {MAX_LENGTH} parts, the limit")
    return written


def _with_unused(written: Written, definitions: Sequence[_Definition]) -> Written:
    """Those of names that the loss lacks, such as ŵ. But b = Ax may be a constraint."""
    for unread in (node for node in s.walk(written.loss) if type(node) is s.Unreadable):
        raise InputError(unread.message)
    found = []
    for d in definitions:
        if d.head.letter in Role.LOSS or written.name in s.names_in(d.body):  # another loss
            raise no_part(d.head.at)
        labels = d.head.below, d.head.above
        is_estimate = d.head.is_marked or any(map(_WORD.fullmatch, labels))
        sides: tuple[s.Node, ...] = (d.head, d.body)  # Neither may have an unknown.
        if d.head.accent == "hat" and d.head.letter in ("p", *Role.TARGET):  # a prediction
            sides = ()
        elif is_estimate and s.names_in(d.body):
            sides = (d.body,)
        found.append(Piece(s.Relation(d.head.at, sides, ("=",)), d.text))
    return replace(written, unused=tuple(found))


def _with_definition(written: Written, definition: _Definition) -> Written:
    head = definition.head
    is_fitted, is_noisy = _signs_of_a_model(definition, written.loss)
    if is_fitted and is_noisy:
        return written.noting(Piece(head, definition.text).left_out)
    if is_fitted or is_noisy:
        raise head.at.error("this is the model of the data, and no definition; leave it out")
    changed = written.mapped(definition.in_place_of)
    stem = s.indexed(head, tuple(Role.INDEX)).stem
    for name in (name for tree in changed.trees for name in s.names_in(tree)):
        if s.indexed(name, tuple(Role.INDEX)).stem == stem:
            raise name.at.error(f"write {s.symbol_name(head)} here exactly as it is defined")
    return changed


def _signs_of_a_model(definition: _Definition, loss: s.Node) -> tuple[bool, bool]:
    """y = Xw + ε defines nothing. One sign is a term that the loss fits, and another is noise."""
    head, body, parts = definition.head, definition.body, list(s.walk(loss))
    if head.letter not in Role.TARGET:
        return False, False
    terms = [link.operand for link in body.links] if isinstance(body, s.Terms) else [body]
    is_fitted = any(isinstance(term, s.Product) and term in parts for term in terms)
    noise = [e for e in terms[1:][-1:] if isinstance(e, s.Name) and e.letter in Role.ERROR]
    is_noisy = any(e not in parts for e in noise) and (is_fitted or head.letter in ("y", "Y"))
    return is_fitted, is_noisy and not head.accent


def _lists_entries(head: s.Name, right: Piece, written: Written) -> bool:
    """y = (y₁, …, yₙ)ᵀ and X = [1, x] say what data look like, with no other letter of ours."""
    if not re.search(r"dots|\.\.\.|matrix", right.text) or not isinstance(
        right.tree, s.Unreadable | s.Transposed
    ):
        return False
    tokens = formula_tokens(Source.of(right.text).sub(r"[_^]\s*(?:\{[^{}]*\}|\\?\w)", " "))
    inside = {letter_name(t.text) for t in tokens if t.kind == "command"}
    inside |= {letter for t in tokens if t.kind == "letters" for letter in t.text}
    others = {name.letter for name in s.names_in(written.loss)} - {head.letter, head.letter.lower()}
    return not inside & others
