"""From a letter as it is written to the name of a symbol, and to the indexes on it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from ..document.latex import GREEK
from .syntax import Applied, Name, Node, Subscripted, Summation, children

ACCENTS = ("hat", "tilde", "bar")
LETTERS = {**GREEK, "lam": "λ", "ell": "ℓ"}
INDEX_LETTERS = "ijklmnstp"
_WORDS = {letter: word for word, letter in LETTERS.items()}
_WHOLE_ROW = ("*", ":", ".")  # as in X_{i*}


def letter_name(written: str) -> str:
    """\\beta, \\varphi and λ are beta, phi and lam."""
    word = re.sub(r"^\\(var)?", "", written)
    return "lam" if word == "lambda" else _WORDS.get(word, word)


def is_letter(word: str) -> bool:
    """One Latin or Greek letter, whose shape may be inferred."""
    return len(word) == 1 or word in LETTERS


def capital(letter: str) -> str:
    """The matrix whose rows are the xᵢ is X."""
    return "Lambda" if letter == "lam" else letter[0].upper() + letter[1:]


def symbol_name(name: Name, known: Collection[str] = ()) -> str:
    """β₀ is beta0, unless beta_0 is known; ȳ is y_bar; ω is w, unless omega is known."""
    labels = [part for part in (name.below.replace(",", ""), name.above) if part]
    ending = f"_{name.accent}" if name.accent else ""
    letters = [name.letter, "w"] if name.letter == "omega" else [name.letter]
    joints = ["", "_"] if name.below.isdecimal() else ["_", ""]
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


def indexed(name: Name, indexes: Collection[str]) -> Indexed:
    """Take these index letters off a name. A longer subscript, such as "train", is a label."""
    short = len(name.below) <= 2
    parts = name.below.split(",") if "," in name.below or not short else list(name.below)
    found = [part for part in (name.above, *parts) if part in indexes]
    if not found:
        return Indexed(name, ())
    rest = "".join(part for part in parts if part not in indexes and part not in _WHOLE_ROW)
    stem = replace(name, below=rest, above="" if name.above in indexes else name.above)
    return Indexed(stem, tuple(found), bool(parts) and parts[-1] in _WHOLE_ROW)


def free_indexes(node: Node, candidates: Collection[str] = tuple(INDEX_LETTERS)) -> Iterator[str]:
    """The index letters on the names in a formula that no sum inside it runs over."""
    if isinstance(node, Name):
        yield from indexed(node, candidates).indexes
    if isinstance(node, Subscripted) and node.below in candidates:
        yield node.below
    inner = set(candidates) - {node.index} if isinstance(node, Summation) else candidates
    for child in children(node):
        yield from free_indexes(child, inner)


def as_feature_row(node: Applied) -> Name | None:
    """φ(xᵢ) as φᵢ, and φⱼ(xᵢ) as φᵢⱼ."""
    head, (argument, *others) = node.head, node.arguments
    if head.letter not in ("phi", "psi", "Phi") or others or not isinstance(argument, Name):
        return None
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
