"""A loss as it was written: its forms, its heading and its clauses, each parsed."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..errors import InputError
from ..invocation import option
from . import syntax as s
from .parsing import Parser
from .scanning import Vocabulary
from .spellings import Place


@dataclass(frozen=True)
class Piece:
    """A part of the text, and what it was parsed as."""

    tree: s.Node
    text: str

    @property
    def left_out(self) -> str:
        return f"“{self.text}” is left out."


@dataclass(frozen=True)
class Written:
    """In "J(θ) = a = b", the `forms` are a and b, and θ is one of the `arguments`.

    Definitions have been written into the forms. `declared` has the letters whose shape the text
    gives, and `comparisons` the likes of λ > 0. `remarks` are sentences for the reader.
    """

    forms: tuple[Piece, ...]
    problems: tuple[Piece, ...] = ()  # the a of "argmin a = argmin b", which need not equal b
    constraints: tuple[s.Node, ...] = ()
    comparisons: tuple[Piece, ...] = ()
    unused: tuple[Piece, ...] = ()  # definitions that the loss does not need
    declared: tuple[s.Name, ...] = ()
    long_names: tuple[str, ...] = ()  # such as the Op of a bold Op x
    name: s.Name | None = None
    arguments: tuple[s.Name, ...] = ()
    has_given: bool = False  # Something follows a semicolon or a bar in the heading.
    over: tuple[s.Name, ...] = ()
    is_max: bool | None = None  # None where neither min nor max is written
    remarks: tuple[str, ...] = ()
    definitions: tuple[tuple[s.Node, s.Node], ...] = ()

    @property
    def loss(self) -> s.Node:
        return self.forms[-1].tree

    @property
    def trees(self) -> tuple[s.Node, ...]:
        return self.loss, *self.constraints

    @property
    def all_trees(self) -> tuple[s.Node, ...]:
        return *(form.tree for form in self.forms), *self.constraints

    def noting(self, *remarks: str) -> "Written":
        return replace(self, remarks=tuple(dict.fromkeys((*self.remarks, *remarks))))

    def alternatives(self) -> Iterator["Written"]:
        """The same with each earlier form as the loss, for when the last cannot be read."""
        for count in reversed(range(1, len(self.forms))):
            shorter = replace(self, forms=self.forms[:count])
            yield shorter.noting(*(form.left_out for form in self.forms[count:]))
        for form in reversed(self.problems):
            remarks = (remark for remark in self.remarks if remark != form.left_out)
            other = replace(self, forms=(form,), remarks=tuple(remarks))
            yield other.noting(*(form.left_out for form in self.forms))

    def mapped(self, change: s.Change) -> "Written":
        forms, problems = (
            tuple(replace(form, tree=s.rewritten(form.tree, change)) for form in pieces)
            for pieces in (self.forms, self.problems)
        )
        constraints = tuple(s.rewritten(tree, change) for tree in self.constraints)
        return replace(self, forms=forms, problems=problems, constraints=constraints)


def no_part(at: Place) -> InputError:
    return at.error(
        "this is no part of the loss, and defines none of its letters. Leave it out; or, if it is "
        f"a constraint, write \\text{{ s.t. }} before it or give it with {option('subject_to')}"
    )


def names_listed_in(piece: Piece) -> tuple[s.Name, ...]:
    """The names of (α, β)ᵀ or {w, b}."""
    with contextlib.suppress(InputError):
        if "," in piece.text:
            return Parser(re.sub(r"(?<=\))(?:'|\^\S+)$", "", piece.text), Vocabulary()).variables()
    return ()
