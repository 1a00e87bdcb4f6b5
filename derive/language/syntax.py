"""A formula as it was written: a tree that knows nothing of shapes or values."""

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

from ..limits import MAX_FIXED_SIZE
from .letters import Role
from .spellings import Place


@dataclass(frozen=True)
class Node:
    at: Place = field(compare=False)


@dataclass(frozen=True)
class Number(Node):
    value: Fraction


@dataclass(frozen=True)
class Name(Node):
    """A letter and what is attached to it. `letter` is spelled as in a declaration: w, beta, lam.

    `below` is the subscript as plain text: "0", "ij", "i,:", "OLS". `above` is a superscript that
    is no power: the i of x⁽ⁱ⁾, or a label. `latex` is the letter in the writer's font.
    """

    letter: str
    latex: str = field(default="", compare=False)
    accent: str = ""
    below: str = ""
    above: str = ""
    starred: bool = False
    is_bold: bool = field(default=False, compare=False)
    before_bracket: bool = field(default=False, compare=False)  # as the g of g(a + b)
    shape: tuple[str, ...] | None = field(default=None, compare=False)  # as in X_{n × k}, w ∈ ℝᵏ
    may_be_power: bool = field(default=False, compare=False)  # xᵢʲ, held as xᵢⱼ; or gᵟ

    @property
    def is_marked(self) -> bool:
        """A hat or a star, as on an estimate."""
        return self.accent == "hat" or self.starred


@dataclass(frozen=True)
class Ones(Node):
    size: str


@dataclass(frozen=True)
class Link(Node):
    """An operand with the operator before it. Mere juxtaposition is the operator ""."""

    operator: str
    operand: Node


@dataclass(frozen=True)
class Terms(Node):
    """The operators are + and -."""

    links: tuple[Link, ...]


@dataclass(frozen=True)
class Product(Node):
    """The operators are "", *, /, @, · and ⊙, taken from the left."""

    links: tuple[Link, ...]


@dataclass(frozen=True)
class Group(Node):
    """Brackets that the reader sees."""

    inside: Node


@dataclass(frozen=True)
class Factorial(Node):
    """It has no value here. It is read so that the constant log yᵢ! can be left out."""

    of: Node


@dataclass(frozen=True)
class Ratio(Node):
    above: Node
    below: Node


@dataclass(frozen=True)
class Transposed(Node):
    of: Node
    mark: str = field(default="", compare=False)


@dataclass(frozen=True)
class Power(Node):
    base: Node
    exponent: Fraction


@dataclass(frozen=True)
class Call(Node):
    """`function` is a key of `operators.FUNCTIONS`. Only solve has `others` after its argument."""

    function: str
    argument: Node
    others: tuple[Node, ...] = ()


@dataclass(frozen=True)
class Applied(Node):
    """A function of the writer's, as in J(θ; λ) or ŵ(λ). `given` follows a semicolon or a bar."""

    head: Name
    arguments: tuple[Node, ...]
    given: tuple[Node, ...] = ()


@dataclass(frozen=True)
class Norm(Node):
    """`kind` is "", "1", "2" or "F". With `weights` W it is ‖v‖_W."""

    of: Node
    single_bars: bool = False
    kind: str = ""
    weights: Node | None = None


@dataclass(frozen=True)
class Inner(Node):
    left: Node
    right: Node


@dataclass(frozen=True)
class Summation(Node):
    """Σ over `index` from `first` to `last`, where those are written."""

    index: str
    first: Node | None
    last: Node | None
    term: Node


@dataclass(frozen=True)
class Derivative(Node):
    """∇ or ∂, once for each entry of `by`. None stands for what is not named."""

    of: Node | None
    by: tuple[Node | None, ...]


@dataclass(frozen=True)
class Differential(Node):
    of: Node


@dataclass(frozen=True)
class Evaluated(Node):
    """f|_{w = ŵ}. `values` has what stands under the bar, after each equals sign."""

    of: Node
    values: tuple[Node, ...]


@dataclass(frozen=True)
class Extremum(Node):
    """min or max, with or without arg, before its operand or after an arrow."""

    is_max: bool
    over: tuple[Name, ...]
    of: Node


@dataclass(frozen=True)
class Relation(Node):
    """Members with = or an inequality between each two."""

    members: tuple[Node, ...]
    signs: tuple[str, ...]


@dataclass(frozen=True)
class Unreadable(Node):
    """A member of a relation that could not be parsed. The others may still be of use."""

    message: str


@dataclass(frozen=True)
class Pseudoinverse(Unreadable):
    """A⁺. Like those below, it is refused in a loss, and has a value in a worked solution."""

    of: Node


@dataclass(frozen=True)
class GeneralPower(Unreadable):
    """A power whose exponent is no small number, as in pʸ."""

    base: Node
    exponent: Node


@dataclass(frozen=True)
class Subscripted(Unreadable):
    """An entry of something that is no single letter, as in (Ax − b)ᵢ. A loss may have one too."""

    of: Node
    below: str

    @property
    def letters(self) -> str:
        return self.below.replace(",", "")


@dataclass(frozen=True)
class Mean(Unreadable):
    """A bar over more than one letter."""

    of: Node


@dataclass(frozen=True)
class WrittenMatrix(Unreadable):
    """A matrix that is written out. `entries` are in the order of its rows."""

    entries: tuple[Node, ...]
    columns: int


@dataclass(frozen=True)
class Dots(Unreadable):
    """An ellipsis that is left over: one between terms that show a pattern is a `Summation`."""


def children(node: Node) -> Iterator[Node]:
    for entry in fields(node):
        value = getattr(node, entry.name)
        parts = value if isinstance(value, tuple) else (value,)
        yield from (part for part in parts if isinstance(part, Node))


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, in the order written."""
    yield node
    for child in children(node):
        yield from walk(child)


Change = Callable[[Node], Node | None]
N = TypeVar("N", bound=Node)


def rewritten(node: N, change: Change) -> N:
    """The tree with `change(part)` in place of each outermost part for which that is not None."""

    def new(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(new, value))
        if not isinstance(value, Node):
            return value
        parts = fields(value)
        return change(value) or replace(
            value, **{f.name: new(getattr(value, f.name)) for f in parts}
        )

    return new(node)


def bound(body: Node, parameters: Sequence[Node], arguments: Sequence[Node]) -> Node:
    """With each argument for its parameter. With x⁽ⁱ⁾ for x, the entry xⱼ becomes xⱼ⁽ⁱ⁾."""
    values = dict(zip(parameters, arguments, strict=False))

    def change(node: Node) -> Node | None:
        if node in values:
            return value if isinstance(value := values[node], Name) else Group(node.at, value)
        if not isinstance(node, Name) or not (whole := values.get(replace(node, below=""))):
            return None
        if not isinstance(whole, Name):
            raise node.at.error("an entry of an argument is read only if the argument is a letter")
        return replace(whole, below=",".join(filter(None, [whole.below, node.below])))

    return rewritten(body, change)


def names_in(node: Node) -> list[Name]:
    return [part for part in walk(node) if isinstance(part, Name)]


def adjacent_factors(nodes: Iterable[Node]) -> list[tuple[Link, Link]]:
    """Each two that stand side by side in one of the nodes."""
    products = (node for node in nodes if isinstance(node, Product))
    return [pair for node in products for pair in itertools.pairwise(node.links)]


def ungrouped(node: Node) -> Node:
    return ungrouped(node.inside) if isinstance(node, Group) else node


# From a name as it is written to the name of a symbol, and to the indexes on it

_WHOLE_ROW = ("*", ":", ".")  # as in X_{i*}


STEP = re.compile(r"^[a-z][+-]\d$")  # of an iteration, as in x_{k+1}
_SHIFT = re.compile(r"(?<=[a-z])[+-](?=\d$)")
_IN_WORDS = {"+": "plus", "-": "minus"}


def symbol_name(name: Name, known: Collection[str] = ()) -> str:
    """β₀ is beta0, unless beta_0 is known; ȳ is y_bar; ω is w, unless omega is known."""
    labels = [part for part in (name.below.replace(",", ""), name.above) if part]
    labels = [_SHIFT.sub(lambda sign: _IN_WORDS[sign[0]], label) for label in labels]
    ending = f"_{name.accent}" if name.accent else ""
    letters = [name.letter, "w"] if name.letter == "omega" else [name.letter]
    joints = ["", "_"] if (name.below or name.above).isdecimal() else ["_", ""]
    spellings = [
        letter + (joint + "_".join(labels) if labels else "") + ending
        for letter in letters
        for joint in joints
    ]
    return next((s for s in spellings if s in known), spellings[-2])


class Indexed(NamedTuple):
    """x_{i1} is the name x₁ with the index i. A raised index comes first: it counts the rows."""

    stem: Name
    indexes: tuple[str, ...]
    is_whole_row: bool = False


def _parts_of(subscript: str) -> list[str]:
    return subscript.split(",") if "," in subscript or len(subscript) > 2 else list(subscript)


def labels_of(name: Name) -> list[str]:
    """Those above and below the letter: i and 1 for x_{i1} or x_1^{(i)}."""
    return [label for label in (name.above, *_parts_of(name.below)) if label]


def relabeled(node: N, old: str, new: str) -> N:
    """With the index `new` for the label `old`. It stands last, as that of a column does."""

    def change(name: Node) -> Node | None:
        if not isinstance(name, Name) or old not in labels_of(name):
            return None
        parts = [*(part for part in _parts_of(name.below) if part != old), new]
        below = ("," if len("".join(parts)) > 2 else "").join(parts)
        return replace(name, below=below, above="" if name.above == old else name.above)

    return rewritten(node, change)


def listed_names(nodes: Sequence[Node]) -> tuple[Name, ...]:
    """The names in a list. "b₀, b₁, …, bₖ" names the letter b."""
    is_dots = [isinstance(node, Dots) for node in nodes]
    last = [
        n for n, after in zip(nodes[1:], is_dots, strict=False) if after and isinstance(n, Name)
    ]
    families = {name.letter for name in last}
    names = (n for n in nodes if isinstance(n, Name))
    return tuple(dict.fromkeys(replace(n, below="") if n.letter in families else n for n in names))


def with_star_as_label(name: Name) -> Name:
    """y* as the name y_star."""
    return replace(name, starred=False, above="star") if name.starred and not name.above else name


def increment(delta: Node, x: Node) -> Node | None:
    """Δx or δx as one name, Delta_x. None for any other pair."""
    if isinstance(x, Transposed):
        return (inner := increment(delta, x.of)) and replace(x, of=inner)
    if isinstance(x, Power):
        return (inner := increment(delta, x.base)) and replace(x, base=inner)
    if not (isinstance(delta, Name) and isinstance(x, Name) and delta.letter.lower() == "delta"):
        return None
    below = ",".join([x.letter, *_parts_of(x.below)])
    return None if labels_of(delta) or x.above or x.accent else replace(delta, below=below)


def indexed(name: Name, indexes: Collection[str]) -> Indexed:
    """Take these index letters off a name. A longer subscript, such as "train", is a label."""
    parts = _parts_of(name.below)
    found = [part for part in (name.above, *parts) if part in indexes]
    if not found:
        return Indexed(name, ())
    rest = "".join(part for part in parts if part not in indexes and part not in _WHOLE_ROW)
    stem = replace(name, below=rest, above="" if name.above in indexes else name.above)
    return Indexed(stem, tuple(found), bool(parts) and parts[-1] in _WHOLE_ROW)


def free_indexes(node: Node, candidates: Collection[str] = tuple(Role.INDEX)) -> Iterator[str]:
    """The index letters on the names in a formula that no sum inside it runs over."""
    if isinstance(node, Name):
        yield from indexed(node, candidates).indexes
    if isinstance(node, Subscripted) and node.below in candidates:
        yield node.below
    inner = set(candidates) - {node.index} if isinstance(node, Summation) else candidates
    for child in children(node):
        yield from free_indexes(child, inner)


def as_feature_row(node: Applied) -> Name | None:
    """φ(xᵢ) as φᵢ, φⱼ(xᵢ) as φᵢⱼ, and Φ(X) as Φ."""
    head, (argument, *others) = node.head, node.arguments
    if head.letter not in Role.FEATURE_MAP or others or not isinstance(argument, Name):
        return None
    if argument == Name(argument.at, "X") and head == Name(head.at, "Phi"):
        return head
    index = argument.above or argument.below
    return replace(head, below=index + head.below) if len(index) == 1 and index.isalpha() else None


def stems(node: Node, indexes: Collection[str] = ()) -> Iterator[Indexed]:
    """Each name, with these indexes and those of the sums around it taken off. φ(xᵢ) is φᵢ."""
    if isinstance(node, Applied) and (features := as_feature_row(node)):
        node = features
    if isinstance(node, Name):
        yield indexed(node, indexes)
    inner = {*indexes, node.index} if isinstance(node, Summation) else indexes
    for child in children(node):
        yield from stems(child, inner)


# Notation that is understood before any shape is known, so that all passes read it alike


def with_root_as_weights(node: Norm) -> Norm:
    """‖W^½ r‖ is ‖r‖_W, for a positive semidefinite W."""
    if not isinstance(node.of, Product) or node.weights or node.kind == "1":
        return node
    root, second, *others = node.of.links
    if not (isinstance(root.operand, Power) and abs(2 * root.operand.exponent) == 1):
        return node
    rest = replace(node.of, links=(second, *others)) if others else second.operand
    return replace(node, of=rest, weights=replace(root.operand, exponent=2 * root.operand.exponent))


def limit_of(node: Summation) -> str:
    """How many terms the limits name: "n" for 1 … n and for 0 … n − 1, "p+1" for 0 … p, or ""."""
    match node.first or Number(node.at, Fraction(1)), node.last:
        case Number(value=0 | 1), None:
            return ""
        case Number(value=0 | 1 as start), Number(value=last) if last.denominator == 1:
            return str(last + 1 - start) if last <= MAX_FIXED_SIZE else ""  # Any size will do.
        case Number(value=0 | 1 as start), Name() as last:
            return symbol_name(last) + ("" if start else "+1")
        case Number(value=1), Norm(of=Name() as group, single_bars=True):
            return symbol_name(group)
        case Number(value=0), Terms(
            links=(
                Link(operand=Name() as last),
                Link(operator="-", operand=Number(value=1)),
            )
        ):
            return symbol_name(last)
    raise node.at.error("a sum runs over all entries: from 1 to n, or from 0 to n − 1")
