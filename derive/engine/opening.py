"""The first steps, which say how the loss was read."""

from sympy import Expr, OneMatrix

from ..document.blocks import Math, Prose, Span, in_a_list
from ..invocation import option_with
from ..language import notation as nt
from ..language.objective import Objective
from ..language.printing import math, related
from ..language.scope import is_size
from ..steps import Statement, Step
from .entrywise import ENTRYWISE
from .rules import identity


def opening_steps(written: Objective, lowered: Objective, L: Expr) -> list[Step]:
    forms = tuple(Statement(L, form) for form in (*written.other_forms, written.loss))
    steps = [Step(_reading(written), forms)]
    sides = zip(written.expressions[1:], lowered.expressions[1:], strict=True)
    changed = [Statement(before, after) for before, after in sides if math(before) != math(after)]
    if math(written.loss) != math(lowered.loss):
        changed.insert(0, Statement(L, lowered.loss))
    if changed:
        steps.append(
            Step(
                (
                    "Write it with matrices.",
                    *_ones_note(lowered.loss),
                    *_entrywise_note(lowered.loss),
                ),
                tuple(changed),
            )
        )
    return steps


def _reading(objective: Objective) -> Prose:
    verb = "maximized" if objective.maximize else "minimized"
    unknowns = in_a_list([math(u) for u in objective.unknowns])
    symbols = [e for e in objective.symbols if not is_size(e)]
    guessed = [e for e in symbols if e.name in objective.inferred]
    positive = [e for e in guessed if objective.scope.has(e, "positive")]
    numbers = [e for e in guessed if not nt.is_matrix(e) and e not in positive]
    definite = [e for e in guessed if objective.scope.has(e, "spd")]
    facts: list[Prose] = [_shape_words(e) for e in symbols if nt.is_matrix(e)]
    facts += [(math(e), " is a number") for e in numbers]
    facts += _rows_words(objective.loss)
    return (
        f"The loss, to be {verb} over ",
        *unknowns,
        ".",
        *((" Here ", *in_a_list(facts), ".") if facts else ()),
        *_taken_as(positive, "positive"),
        *_taken_as(definite, "positive definite"),
        *_sigmoid_note(objective.loss),
        *_entrywise_note(objective.loss),
        " A constant term is left out." if objective.has_lost_constant else "",
    )


def _shape_words(symbol: Expr) -> Prose:
    rows, columns = map(math, symbol.shape)
    if symbol.cols == 1:
        return (math(symbol), " has ", rows, " entries")
    return (math(symbol), " is ", rows, " × ", columns)


def _rows_words(loss: Expr) -> list[Prose]:
    """That xᵢ is row i of X, for each letter that the writer gave an index."""
    found: dict[Expr, Prose] = {}
    for part in nt.parts(loss):
        inside = nt.transpose(part.args[0]) if isinstance(part, nt.Alias) else part
        inside = nt.transpose(inside) if not isinstance(inside, nt.Row) else inside
        if isinstance(part, nt.Alias) and isinstance(inside, nt.Row | nt.Entry):
            A, *indexes = inside.args
            place = ", ".join(i.name for i in indexes)
            if A.cols != 1:
                posture = " (as a column)" if nt.is_column(part) else ""
                kind = f"entry ({place})" if indexes[1:] else f"row {place}"
                found.setdefault(A, (math(part), f" is {kind} of ", math(A), posture))
    return list(found.values())


def _taken_as(symbols: list[Expr], what: str) -> tuple[Span, ...]:
    if not symbols:
        return ()
    return (" We take ", *in_a_list([math(e) for e in symbols]), f" to be {what}.")


def _sigmoid_note(loss: Expr) -> tuple[Span, ...]:
    if not any(nt.is_call(e, "sigmoid") for e in nt.parts(loss)):
        return ()
    meaning = identity("sigmoid's meaning")
    return (" The sigmoid is ", related(meaning.left, "=", meaning.right), ".")


def _ones_note(loss: Expr) -> tuple[Span, ...]:
    if not (ones := [e for e in nt.parts(loss) if isinstance(e, OneMatrix)]):
        return ()
    return (
        " Here ",
        math(ones[0]),
        " is a vector of ones, so ",
        math(nt.transpose(ones[0])),
        " adds up entries.",
    )


def held_fixed(objective: Objective) -> Prose:
    """A warning for a number such as an intercept b, which the writer may have meant to fit."""
    numbers = (e for e in objective.symbols if e.is_Symbol and e.name in objective.inferred)
    fixed = [e for e in numbers if e not in objective.unknowns and not e.is_positive]
    if not fixed:
        return ""
    names = ", ".join(e.name for e in (*objective.unknowns, *fixed))
    advice = f" as given. To solve for all, give {option_with('wrt', names)}."
    return ("This takes ", *in_a_list([math(e) for e in fixed]), advice)


def _entrywise_note(loss: Expr) -> tuple[Span, ...]:
    if not loss.has(*ENTRYWISE):
        return ()
    product = (", and so does the product ", Math(r"\odot", "⊙")) if loss.has(nt.Hadamard) else ()
    return (" A function or a power of a vector acts on each entry", *product, ".")
