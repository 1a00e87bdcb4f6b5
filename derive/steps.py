"""A derivation as frozen data, and how it is laid out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from sympy import Expr

from .document.blocks import (
    Block,
    Bullets,
    Document,
    Equations,
    Heading,
    Math,
    Paragraph,
    Prose,
    joined,
    plain,
    spans,
)
from .document.output import Shown
from .language.notation import alias
from .language.objective import Objective
from .language.printing import BREAK, breakable, formula, math

_LINE_WIDTH = 54
_RELATIONS = {"=": "=", "≤": r"\le", "<": "<", "←": r"\leftarrow"}


class Holds(Enum):
    """Where a statement is claimed to hold, which decides how it is checked."""

    EVERYWHERE = auto()
    AT_STATIONARY_POINT = auto()
    AS_COORDINATE_MINIMUM = auto()
    IF_OPTIMAL_AND_NONZERO = auto()
    IF_OPTIMAL_AT_ZERO = auto()
    IF_DESCENT_CONVERGES = auto()


@dataclass(frozen=True)
class Statement:
    left: Expr
    right: Expr
    holds: Holds = Holds.EVERYWHERE
    relation: str = "="
    proviso: Math | None = None


@dataclass(frozen=True)
class Step:
    """One step. `rule` says in plain words what is done, and `assumes` what it needs."""

    _words: Prose
    _statements: tuple[Statement, ...]
    _assumptions: tuple[Prose, ...] = ()

    @property
    def rule(self) -> str:
        return plain(self._words)

    @property
    def assumes(self) -> list[str]:
        return list(map(plain, self._assumptions))

    @property
    def latex(self) -> str:
        return displayed(self._statements).latex()

    def __repr__(self) -> str:
        lines = (f"{left.text} {right.text}" for left, right in displayed(self._statements).lines)
        return "\n    ".join([self.rule, *lines])


def displayed(statements: tuple[Statement, ...]) -> Equations:
    lines: list[tuple[Math, Math]] = []
    for previous, statement in zip((None, *statements), statements, strict=False):
        continues = previous is not None and previous.left == statement.left
        lines += _lines(statement, continues and not statement.proviso)
    return Equations(lines)


def _lines(statement: Statement, continues: bool) -> Iterator[tuple[Math, Math]]:
    """Break a long right side before a plus or a minus."""
    left = Math("", "") if continues else math(statement.left)
    right = breakable(statement.right)
    latex, text = _RELATIONS[statement.relation] + " ", statement.relation + " "
    pieces = right.latex.split(BREAK), right.text.split(BREAK)
    if len(pieces[0]) != len(pieces[1]):
        pieces = ["".join(pieces[0])], ["".join(pieces[1])]
    for more_latex, more_text in zip(*pieces, strict=True):
        if len(text) > 12 and len(text + more_text) > _LINE_WIDTH:
            yield left, Math(latex, text)
            left, latex, text = Math("", ""), r"\quad {}", " "
        latex, text = latex + more_latex, text + more_text
    if statement.proviso:
        latex, text = (
            rf"{latex} \quad {statement.proviso.latex}",
            f"{text}   {statement.proviso.text}",
        )
    yield left, Math(latex, text)


@dataclass(frozen=True, repr=False)
class Derivation(Shown):
    """The checked steps from a loss to its minimizer.

    `gradient` and `minimizer` map each unknown's name to a SymPy expression. Where there is no
    unique minimizer in closed form, `minimizer` is None and `why` gives the reason. `update`
    holds the iteration of Lasso or of gradient descent, and is otherwise None.

    >>> import derive
    >>> derive.normal_equation().conditions
    ['X has independent columns, which needs n ≥ k']
    """

    _objective: Objective
    steps: tuple[Step, ...]
    gradient: Mapping[str, Expr]
    minimizer: Mapping[str, Expr] | None = None
    update: Mapping[str, Expr] | None = None
    _result: tuple[Statement, ...] = ()
    _conditions: tuple[Prose, ...] = ()
    _why: Prose = ""
    _title: str = "Minimizing the loss"
    _remark: Prose = ""

    @property
    def conditions(self) -> list[str]:
        return list(map(plain, self._conditions))

    @property
    def why(self) -> str | None:
        return plain(self._why) or None

    def _repr_latex_(self) -> str:
        statements = tuple(s for step in self.steps for s in step._statements)
        return f"$${displayed(statements).latex()}$$"

    def _summary(self) -> list[Block]:
        """The loss and the result, without the steps between."""
        loss = self._objective.loss
        return [displayed((Statement(alias(loss, "L", "L"), loss), *self._result))]

    def _step_blocks(self, skipped: int = 0) -> list[Block]:
        blocks: list[Block] = []
        for number, step in enumerate(self.steps[skipped:], start=1):
            needs = (
                (" Assumes: ", *joined(step._assumptions, "; "), ".") if step._assumptions else ()
            )
            blocks += [Paragraph((f"{number}. ", *spans(step._words), *needs))]
            blocks += [displayed(step._statements)]
        return blocks

    def _document(self) -> Document:
        blocks = [*self._step_blocks(), Heading("Result")]
        blocks += [Paragraph(self._why)] if self._why else []
        blocks += [displayed(self._result)] if self._result else []
        blocks += [Paragraph("Conditions:"), Bullets(self._conditions)] if self._conditions else []
        blocks += [Paragraph(self._remark)] if self._remark else []
        blocks.append(
            Paragraph("Every step was checked on random exact rationals, at several sizes.")
        )
        return Document(self._title, blocks, self._data())

    def _data(self) -> dict[str, Any]:
        def formulas(found: Mapping[str, Expr] | None) -> dict[str, str] | None:
            return {name: formula(e) for name, e in found.items()} if found else None

        return {
            "gradient": formulas(self.gradient),
            "minimizer": formulas(self.minimizer),
            "why": self.why,
            "conditions": self.conditions,
            "steps": [{"rule": s.rule, "latex": s.latex, "assumes": s.assumes} for s in self.steps],
        }
