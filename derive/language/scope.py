"""What each name stands for: its shape, its properties, and what is assumed of the sizes."""

import functools
import keyword
import operator
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from sympy import Expr, Integer, S, Symbol

from ..document.blocks import Math
from ..errors import InputError, ShapeError, unknown_name
from ..invocation import option
from ..limits import MAX_FIXED_SIZE, MAX_SIZES
from . import syntax
from .notation import SCALAR, Shape, shape, symbol
from .parsing import parse_tree
from .scanning import Vocabulary
from .syntax import symbol_name

DEFAULTS = ("X: n x k", "y: n", "w: k", "lam: scalar positive")
PROPERTIES = ("positive", "diagonal", "symmetric", "spd", "psd", "orthonormal")
RESERVED = ("inv", "solve", "eye", "ones", "trace", "sumsq", "norm1", "sign")
RELATIONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


@dataclass(frozen=True)
class Scope:
    """`symbols` holds sizes too. Each of `assumptions` is (size, relation, size).

    `letters` has the writer's own letter for a name, such as ω or a bold w for w. The names in
    `hatted` stood under a hat wherever the loss has them.
    """

    symbols: Mapping[str, Expr] = field(default_factory=dict)
    properties: Mapping[str, frozenset[str]] = field(default_factory=dict)
    unknowns: tuple[Expr, ...] = ()
    assumptions: tuple[tuple[Expr, str, Expr], ...] = ()
    letters: Mapping[str, Math] = field(default_factory=dict)
    hatted: frozenset[str] = frozenset()

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.symbols, [u.name for u in self.unknowns])

    def has(self, e: Expr, wanted: str) -> bool:
        return wanted in self.properties.get(getattr(e, "name", ""), ())

    def with_symbol(self, name: str, e: Expr, properties: Iterable[str] = ()) -> "Scope":
        return replace(
            self,
            symbols={**self.symbols, name: e},
            properties={**self.properties, name: frozenset(properties)},
            unknowns=tuple(e if u.name == name else u for u in self.unknowns),
        )

    def with_properties(self, name: str, properties: Iterable[str]) -> "Scope":
        implied = _implied(set(properties))
        new = symbol(name, shape(self.symbols[name]), "positive" in implied)
        return self.with_symbol(name, new, implied)

    def with_unknowns(self, names: Iterable[str]) -> "Scope":
        names = ["w" if n == "omega" and n not in self.symbols else n for n in names]
        choices = [name for name, e in self.symbols.items() if not is_size(e)]
        for name in names:
            if name not in choices:
                raise unknown_name("letter", name, choices)
        return replace(self, unknowns=tuple(self.symbols[name] for name in dict.fromkeys(names)))

    def assuming(self, assumptions: Iterable[str]) -> "Scope":
        return functools.reduce(_assuming, assumptions, self)

    def fresh(self, names: Iterable[str], size: Shape) -> tuple["Scope", Expr]:
        """A new symbol under the first of `names` that is free, and the scope that has it."""
        names = list(names)
        numbered = (f"{names[0]}{i}" for i in range(2, len(self.symbols) + 3))
        name = next(name for name in (*names, *numbered) if name not in self.symbols)
        return self.with_symbol(name, new := symbol(name, size)), new


def is_size(e: Expr) -> bool:
    return isinstance(e, Symbol) and bool(e.is_integer)


def size_named(name: str) -> Expr:
    return _size(name) if name.isdecimal() else Symbol(name, integer=True, positive=True)


def declare(let: Iterable[str] = (), wrt: Iterable[str] = (), assume: Iterable[str] = ()) -> Scope:
    """The defaults and the declarations, with w as the unknown unless `wrt` names others."""
    return declared(let, DEFAULTS).with_unknowns(listed_symbols(wrt) or ["w"]).assuming(assume)


def declared(let: Iterable[str], defaults: Iterable[str] = ()) -> Scope:
    """Read declarations such as "W: n x n diagonal positive". A later one overrides."""
    given = dict(entry for text in let for entry in _declaration(text))
    given_sizes = {str(d) for size, _ in given.values() for d in size}
    if both := given_sizes & set(given):
        raise InputError(f"{min(both)} is declared both as a symbol and as a size")
    usual = {
        name: (size, properties)
        for text in defaults
        for name, (size, properties) in _declaration(text)
        if name not in given_sizes and not {str(d) for d in size} & set(given)
    }
    found = usual | given
    sizes = {d.name: d for size, _ in found.values() for d in size if d.is_Symbol}
    if len(sizes) > MAX_SIZES + 2:
        raise InputError(f"{len(sizes)} sizes are declared; the limit is {MAX_SIZES} beside n, k")
    symbols = {name: symbol(name, size, "positive" in p) for name, (size, p) in found.items()}
    return Scope(symbols | sizes, {name: properties for name, (_, properties) in found.items()})


def declaration_of(e: Expr, scope: Scope) -> str:
    """The shape and the properties of a symbol, as a declaration has them."""
    rows, columns = shape(e)
    words = [
        "scalar" if shape(e) == SCALAR else str(rows) if columns == 1 else f"{rows} x {columns}"
    ]
    properties = scope.properties.get(e.name, frozenset())
    implied = {p for own in properties for p in _implied({own}) - {own}}
    implied |= {"spd"} if {"diagonal", "positive"} <= properties else set()
    return " ".join(words + [p for p in PROPERTIES[::-1] if p in properties - implied])


def listed_symbols(texts: Iterable[str]) -> list[str]:
    """The names in lists such as "w, b". σ² stands for σ."""
    parts = (part for text in texts for part in str(text).split(","))
    return [_name(re.sub(r"(\^\{?2\}?|\*\*2|²)\s*$", "", part)) for part in parts]


def spelled_out(written: str) -> str:
    """The name of a symbol as declared: \\beta and β are beta, lambda is lam, \\bar y is y_bar."""
    if re.fullmatch(r"[A-Za-z0-9_]+", written):
        return re.sub(r"^lambda(?![a-z])", "lam", written)
    try:
        node = parse_tree(written, Vocabulary())
    except InputError:
        return written.removeprefix("\\")
    if not isinstance(node, syntax.Name) or node.starred:
        return written
    return symbol_name(node, [f"{node.letter}_{node.below}" if node.below else node.letter])


def _name(text: str) -> str:
    name = spelled_out(text.strip())
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]{0,19}(_[A-Za-z0-9]{1,20}){0,3}", name):
        raise InputError(f"{text.strip()!r} is not a name: use letters and digits, as in w0 or X_1")
    if keyword.iskeyword(name) or name in RESERVED:
        raise InputError(f"the name {name!r} is reserved")
    return name


def _size(text: str) -> Expr:
    if not text.isdecimal():
        return Symbol(_name(text), integer=True, positive=True)
    if len(text) > 3 or not 1 <= int(text) <= MAX_FIXED_SIZE:
        raise InputError(f"a fixed size is from 1 to {MAX_FIXED_SIZE}; give a letter for any size")
    return Integer(int(text))


def _declaration(text: str) -> list[tuple[str, tuple[Shape, frozenset[str]]]]:
    found = re.fullmatch(r"([^:]+):\s*(\w+)(?:\s*[×*]\s*(\w+)|\s+[xX]\s+(\w+))?([-\w\s,]*)", text)
    if not found or found[2].lower() in PROPERTIES:
        raise InputError(f'cannot read the declaration {text!r}; write it as "W: n x n diagonal"')
    names, rows, columns = found[1], found[2], found[3] or found[4]
    if not columns and (tight := re.fullmatch(r"([a-z]|\d+)x([a-z]|\d+)", rows)):
        rows, columns = tight.groups()
    size = SCALAR if rows.lower() == "scalar" else (_size(rows), _size(columns or "1"))
    words = re.sub(r"positive\W+semi\W?definite", "psd", found[5].lower())
    properties = set(re.sub(r"positive\W+definite", "spd", words).replace(",", " ").split())
    for word in sorted(properties - set(PROPERTIES)):
        raise unknown_name("property", word, PROPERTIES)
    if size[0] != size[1] and (square := properties - {"positive", "orthonormal"}):
        raise ShapeError(f"{names} cannot be {min(square)}: its shape is not square")
    if "orthonormal" in properties and (len(properties) > 1 or size[0] == S.One):
        raise InputError(f"{names}: orthonormal describes columns, and takes no other property")
    if size == SCALAR and properties - {"positive"}:
        raise InputError(f"{names} is a scalar, so its only property can be positive")
    return [(_name(name), (size, _implied(properties))) for name in names.split(",")]


def _implied(properties: set[str]) -> frozenset[str]:
    if {"diagonal", "positive"} <= properties:
        properties.add("spd")
    if "spd" in properties:
        properties.add("psd")
    if properties & {"diagonal", "psd"}:
        properties.add("symmetric")
    return frozenset(properties)


def _assuming(scope: Scope, text: str) -> Scope:
    plain = re.sub(r"≤|\\leq?\b", "<=", re.sub(r"≥|\\geq?\b", ">=", text.strip()))
    pieces = re.split(r"\s*(>=|<=|>|<)\s*", plain)
    if len(pieces) < 3:
        raise InputError(
            f'cannot read the assumption {text!r}; compare sizes, as in "n > k". '
            "Equal sizes are declared with one letter"
        )
    if pieces[1:] == [">", "0"]:
        subject = scope.symbols.get(_name(pieces[0]))
        if isinstance(subject, Symbol):
            return scope if is_size(subject) else scope.with_properties(subject.name, ["positive"])
    sizes = [_size(piece) for piece in pieces[::2]]
    known = [name for name, e in scope.symbols.items() if is_size(e)]
    for size in sizes:
        if size.is_Symbol and size.name not in known:
            raise unknown_name(f"size in {option('assume')}", size.name, known)
    found = zip(sizes, pieces[1::2], sizes[1:], strict=False)
    return replace(scope, assumptions=(*scope.assumptions, *found))
