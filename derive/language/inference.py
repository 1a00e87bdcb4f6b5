"""The one reading of a formula's shapes; or a refusal, where two tie or one rests on a guess."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import replace

from ..errors import InputError, ShapeError
from ..invocation import option_with
from ..limits import MAX_SIZES
from . import syntax as s
from .conventions import Usage, require_one_meaning
from .letters import Role, capital, is_letter
from .scope import declaration_of, declared
from .sizes import inferred_scope
from .syntax import limit_of
from .unification import SCALAR, Clash, Oddity, Reading, cheapest

_STAND_LAST = ("w", "theta", "beta", "mu", "lam", "sigma", "Delta", "y")  # as in xβ, vΔt and xᵢyᵢ


def best_reading(used: Usage) -> Reading:
    """The one most usual reading. Otherwise an InputError, whose advice leads to a reading."""
    require_one_meaning(used)
    try:
        best, *rivals = cheapest(used)
    except Clash as clash:
        _require_declared_words(used, None)
        message = f"the shapes clash here{_unusual_shape(used)}"
        raise clash.args[0].at.error(message, ShapeError) from None
    _require_declared_words(used, best)
    if rivals:
        raise _ambiguity(best, rivals[0])
    if guess := next(_guesses(best), None):
        raise guess
    return best


def _guesses(reading: Reading) -> Iterator[InputError]:
    """Anything fits if enough letters are numbers. Here one is, though it does not look so."""
    used, shape = reading.usage, reading.shape_found
    norms = [shape(n.of) for n in used.nodes if isinstance(n, s.Norm) and not n.single_bars]
    for node in used.nodes:
        match node:
            case s.Transposed() if reading.took_for_number(node.of):  # yᵢ′
                yield node.at.error(
                    "this letter fits only as a number, which has no transpose; if the mark is a "
                    "part of its name, give it another name"
                )
            case s.Norm(kind="F", of=s.Name()) if shape(node.of)[1] == 1 and SCALAR in norms:
                yield node.at.error("this fits only as a vector; is a transpose missing?")
            case s.Norm(kind="F") if shape(node.of)[1] == 1 and _capitals(node, used)[2:]:
                yield node.at.error(  # ‖XW + b − Y‖_F
                    "this fits only as a vector, but _F is the norm of a matrix. To add b to each "
                    r"row write \mathbf{1} b^T, and for a vector write _2"
                )
    for left, right in used.neighbors:
        A = left.base if isinstance(left, s.Power) else left
        is_capital = isinstance(A, s.Name) and A.letter[0].isupper() and A.letter != "Y"
        is_block = is_capital and any(s.free_indexes(A, used.indexes))  # Aᵢx
        if is_block and reading.took_for_number(A) and shape(right)[0] != 1:
            yield A.at.error(
                "a matrix for each index is not supported; stack the matrices into one, as in "
                "||Ax - b||^2. For a number use a small letter"
            )
    for before, link in used.factors:
        yield from _guesses_in_product(before, link, reading)
    flat = [b for a, b in used.neighbors if isinstance(b, s.Name) and _is_flat_row(a, b, reading)]
    if len({*flat}) > 1:  # aᵢx + bᵢy
        advice = option_with("let", f"{', '.join(map(used.name_of, dict.fromkeys(flat)))}: scalar")
        yield flat[0].at.error(f"is this a number? Give {advice}; for a vector write a_i^T x")
    for name in filter(reading.took_for_number, _looking_like_vectors(used)):
        yield _only_a_number(name, used)


def _guesses_in_product(before: s.Link, link: s.Link, reading: Reading) -> Iterator[InputError]:
    """A number stands first in a product, and beside no @ or ⊙."""
    used, shape = reading.usage, reading.shape_found
    pair = before.operand, link.operand
    for number in filter(reading.took_for_number, pair if link.operator in ("@", "⊙") else ()):
        yield _only_a_number(number, used)
    last = link.operand.base if isinstance(link.operand, s.Power) else link.operand
    is_usual = isinstance(last, s.Name) and last.letter in _STAND_LAST
    is_ones = all(name.letter == "iota" for name in s.names_in(before))
    is_usual |= link.operator in ("*", "/") or is_ones
    is_glued = link.at.offset == before.at.offset + 1
    is_usual |= not is_glued and any(link is first for first, _ in used.factors)  # rᵀτr
    if _is_like_an_argument(before.operand, link, reading):
        yield link.at.error("is this an argument? Write it below the letter, as in x_k")
    if reading.took_for_number(last) and shape(link) != SCALAR and not is_usual:
        a, b = (s.names_in(e)[-1].letter for e in (before, last))
        yield link.at.error(
            f"{b} fits only as a number after a vector or a matrix. Put a number first. Is "
            f"{a}{b} one name? Write {a}_{b}; and an inner product as w^T x"
        )


def _is_like_an_argument(left: s.Node, link: s.Link, reading: Reading) -> bool:
    """The bracket of γ(0), unless γ is a coefficient; after a vector, that of y(k) or u(k − 1)."""
    left, bracket = left.of if isinstance(left, s.Transposed) else left, link.operand
    bracket = next(s.children(bracket)) if isinstance(bracket, s.Transposed | s.Power) else bracket
    if link.operator or not (isinstance(left, s.Name) and isinstance(bracket, s.Group)):
        return False
    names, is_number = s.names_in(bracket), isinstance(bracket.inside, s.Number)
    if reading.shape_found(link) == SCALAR:
        return is_number and left.letter not in (*Role.COEFFICIENT, "m")
    return is_number or names in ([s.Name(link.at, time)] for time in "knt")


def _is_flat_row(a: s.Node, x: s.Node, reading: Reading) -> bool:
    """aᵢx as an inner product, though nothing in its letters says so."""
    names = [n for n in (a, x) if isinstance(n, s.Name) and not reading.usage.has_shape(n)]
    is_plain = all(len(n.letter) == 1 and n.letter.islower() and not n.is_bold for n in names)
    is_row = (
        names[1:] and names[0].letter not in "xz" and any(s.free_indexes(a, reading.usage.indexes))
    )
    return bool(is_plain and is_row) and SCALAR not in map(reading.shape_found, names)


def _only_a_number(name: s.Node, used: Usage) -> InputError:
    letter = used.name_of(s.names_in(name)[0])
    return name.at.error(
        f"{letter} fits only as a number here. Is a transpose or an index missing? If it is "
        f"a number, give {option_with('let', f'{letter}: scalar')}"
    )


def _capitals(node: s.Node, used: Usage) -> list[s.Name]:
    return [n for n in s.names_in(node) if n.letter[0].isupper() and not used.has_shape(n)]


def _looking_like_vectors(used: Usage) -> Iterator[s.Name]:
    """The y of Σ(y − axᵢ)², the w of ‖w‖, the x of xA, and a bold w before another bold letter."""
    bare = [n for n in used.nodes if isinstance(n, s.Name) and not s.labels_of(n) and not n.accent]
    summed = [n for node in used.nodes if isinstance(node, s.Summation) for n in s.names_in(node)]
    yield from (name for name in summed if name in bare and name.letter in ("y", "Y"))
    norms = (node for node in used.nodes if isinstance(node, s.Norm) and not node.single_bars)
    yield from (norm.of for norm in norms if isinstance(norm.of, s.Name) and norm.of in bare)
    for pair in used.neighbors:
        for name, other in (pair, pair[::-1]):
            other = other.of if isinstance(other, s.Transposed) else other
            if isinstance(name, s.Name) and isinstance(other, s.Name) and name in bare:
                is_bold = name.is_bold and other.is_bold and name.letter != "lam"
                is_feature = name.letter in ("x", "t") and name in summed  # Σ(yᵢ − a − bx)²
                is_feature &= other.letter in Role.COEFFICIENT and not any(s.free_indexes(other))
                is_feature &= name.letter not in used.unknowns
                if is_bold or is_feature or (name.letter == "x" and other.letter.isupper()):
                    yield name


def _require_declared_words(used: Usage, reading: Reading | None) -> None:
    """Only single letters are inferred: RSS more often stands for a formula than for data."""
    for name, (stem, *_) in used.occurrences.items():
        if is_letter(stem.letter) or name in (*used.known, *used.constants, *used.stated):
            continue
        if any(isinstance(node, s.Applied) and node.head is stem for node in used.nodes):
            continue  # The builder says that this function is not defined.
        is_found = reading and {name, capital(name)} & set(reading.shapes)
        shape = _declaration(name, reading) if reading and is_found else f"{name}: n x k"
        define = f"If it stands for a formula, add \\text{{ where }} {name} = …. "
        raise stem.at.error(
            f"{name} is not declared, and only single letters are inferred. "
            f"{define * used.is_loss}For data give its shape, as in {option_with('let', shape)}"
        )


def _unusual_shape(used: Usage) -> str:
    """Advice: one declaration or one change with which everything fits, if there is any."""
    names = [name for name in used.occurrences if name in used.bare - used.known - used.constants]
    for name, size in itertools.product(names[:MAX_SIZES], ("k x n", "n x n")):
        with contextlib.suppress(InputError):
            scope = declared([let := f"{name}: {size}"])
            wider = replace(used.declared, symbols={**scope.symbols, **used.declared.symbols})
            if _fits(replace(used, declared=wider)):
                return f"; if {name} is {size.replace('x', '×')}, give {option_with('let', let)}"
    calls = (n for n in used.nodes if isinstance(n, s.Call) and n.function == "diag")
    if any(isinstance(A := call.argument, s.Name) and A.letter.isupper() for call in calls):
        return "; diag makes a matrix of a vector, and the diagonal of a matrix is not supported"
    limits = [limit_of(node) for node in used.nodes if isinstance(node, s.Summation)]
    lengths = [*limits, *(size for sizes in used.stated.values() for size in sizes)]
    if any(f"{limit}+1" in lengths for limit in limits):
        return "; a sum runs over all entries, so give the intercept a letter of its own"
    if not limits and _fits(replace(used, text=used.text.mapped(_square_as_norm))):
        return "; write the squared length of a vector as ||v||^2"
    return "; is a transpose missing, or are two factors in the wrong order?"


def _fits(used: Usage) -> bool:
    """Has it a reading that is neither odd nor a guess?"""
    try:
        reading = cheapest(used)[0]
    except (Clash, InputError):
        return False
    return reading.cost < Oddity.SCALAR_AS_MATRIX.value and not any(_guesses(reading))


def _square_as_norm(node: s.Node) -> s.Node | None:
    if isinstance(node, s.Power) and isinstance(node.base, s.Group) and node.exponent == 2:
        return replace(node, base=s.Norm(node.at, node.base.inside))
    return None


def _ambiguity(first: Reading, second: Reading) -> InputError:
    differing = [letter for letter, kind in first.kinds.items() if kind != second.kinds.get(letter)]
    bare = [name for name, indexes in differing if not indexes]
    name = bare[0] if bare else min(differing)[0]
    advice = " or ".join(option_with("let", _declaration(name, r)) for r in (first, second))
    return InputError(f"there are two readings, with different shapes of {name}; give {advice}")


def _declaration(name: str, reading: Reading) -> str:
    """What would declare the letter as this reading has it. The rows xᵢ are declared as X."""
    scope = inferred_scope(reading)
    name = name if name in reading.shapes else capital(name)
    return f"{name}: {declaration_of(scope.symbols[name], scope)}"
