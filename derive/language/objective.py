"""A loss with its unknowns and constraints, read from text or from a SymPy expression."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

import sympy
from sympy import Expr
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from ..document.blocks import Math
from ..errors import InputError, ShapeError
from ..invocation import listed, option, switch
from ..limits import MAX_CONSTRAINTS, MAX_SIZES, MAX_UNKNOWNS
from . import notation as nt
from . import syntax, unknowns
from .building import AsWritten, Builder
from .conventions import Usage
from .inference import best_reading
from .letters import Role, capital
from .loss_text import read_written
from .macros import Macros
from .operators import BY_NODE, FUNCTIONS, operator_of
from .parsing import parse_tree
from .printing import math, related, written
from .scanning import Vocabulary
from .scope import DEFAULTS, Scope, declared, is_size, listed_symbols
from .shorthand import without_shorthand
from .sizes import inferred_scope
from .syntax import stems, symbol_name
from .written import Piece, Written, no_part

Formula: TypeAlias = str | sympy.Basic
Texts = str | Iterable[str]
Equation = tuple[Expr, Expr]

# What a letter is, if it stands in this relation to 0.
_SIGNS = {
    ">": "positive", r"\gt": "positive", "<": "negative", r"\lt": "negative",
    r"\succ": "spd", "≻": "spd", r"\succeq": "psd", "⪰": "psd",
}  # fmt: skip


@dataclass(frozen=True)
class Objective:
    """`other_forms` were written as equal to the loss. `name` is the writer's, such as J.

    `inferred` has the names whose shapes and properties were not declared. `remarks` are
    sentences that say what of the text was left out.
    """

    loss: Expr
    scope: Scope
    constraints: tuple[Equation, ...] = ()
    maximize: bool = False
    other_forms: tuple[Expr, ...] = ()
    name: syntax.Name | None = None
    inferred: frozenset[str] = frozenset()
    macros: Macros = Macros()  # noqa: RUF009
    remarks: tuple[str, ...] = ()
    definitions: tuple[tuple[syntax.Node, syntax.Node], ...] = ()  # the sides of "where R = …"

    @property
    def unknowns(self) -> tuple[Expr, ...]:
        return self.scope.unknowns

    @cached_property
    def cost(self) -> Expr:
        """What is made small: the loss, or minus the loss if that is to be maximized."""
        return nt.add(*map(nt.negative, nt.terms_of(self.loss))) if self.maximize else self.loss

    @property
    def expressions(self) -> list[Expr]:
        return [self.loss, *(side for sides in self.constraints for side in sides)]

    @cached_property
    def symbols(self) -> list[Expr]:
        return nt.symbols_in(*self.expressions)

    @property
    def label(self) -> Math:
        """The writer's name for the loss, or else a usual one that no symbol has."""
        if self.name and symbol_name(self.name) not in {e.name for e in self.symbols}:
            return written(replace(self.name, above="2" if self.name.above == "2" else ""))
        name = next((name for name in "LJf" if name not in self.scope.symbols), "loss")
        return Math(name, name)


def read_objective(
    loss: Formula,
    let: Texts = (),
    wrt: Texts = (),
    subject_to: Formula | Iterable[Formula] = (),
    assume: Texts = (),
    macros: Macros = Macros(),  # noqa: B008
    maximize: bool = False,
) -> Objective:
    """Raises InputError unless the text has exactly one reading."""
    given = [loss, *listed(subject_to)]
    let = [*(text for e in given for text in declarations(e)), *listed(let)]
    usual = declared(let, DEFAULTS)
    vocabulary = replace(usual.vocabulary, unknowns=["w"])
    loss_text, *equations = (macros.written_out(as_text(e)) for e in given)
    names = listed_symbols(listed(wrt))  # The w_1 of a loss is called w1.
    names = [n if n in usual.symbols else re.sub(r"_(?=\d+$)", "", n) for n in names]
    text = without_shorthand(read_written(loss_text, vocabulary), {*usual.symbols, *names})
    more = [parse_tree(equation, vocabulary) for equation in equations]
    text = replace(text, constraints=(*text.constraints, *more))
    if maximize and text.is_max is False:
        raise InputError(f"the text asks for a minimum, and {switch('maximize')} for a maximum")
    text, scope, inferred = _last_readable(text, declared(let), usual, names)
    scope = replace(scope.assuming(listed(assume)), letters=_letters(text, scope))
    for comparison in text.comparisons:
        narrower = _assuming(comparison, scope, inferred)
        scope, text = (narrower, text) if narrower else (scope, text.noting(comparison.left_out))
    for unused in text.unused:
        if _has_unknown(unused.tree, scope):
            raise no_part(unused.tree.at)
        text = text.noting(unused.left_out)
    other_forms, unread = _other_forms(text, scope)
    objective = replace(
        _built(text, scope),
        maximize=maximize or bool(text.is_max),
        other_forms=other_forms,
        name=text.name,
        inferred=inferred,
        macros=macros,
        remarks=text.noting(*unread).remarks,
        definitions=text.definitions,
    )
    _require_sound(objective)
    return objective


@dataclass(frozen=True)
class Expression:
    """A formula to be evaluated, of any shape. `name` is the H of "H = …"."""

    value: Expr
    scope: Scope
    name: Math | None = None


def read_expression(
    text: Formula,
    let: Texts = (),
    assume: Texts = (),
    macros: Macros = Macros(),  # noqa: B008
    dimensions: Mapping[str, int] | None = None,
) -> Expression:
    """Any formula, with its order of operations kept: see `AsWritten`.

    `dimensions` says of some letters that they are scalars (0), vectors (1) or matrices (2). What
    neither that nor `let` says is inferred. Raises InputError unless there is exactly one reading.

    >>> read_expression("X (X^T X)^{-1} X^T").value.shape
    (n, n)
    """
    given = declared([*declarations(text), *listed(let)])
    kinds = dimensions or {}
    vocabulary = Vocabulary({*declared((), DEFAULTS).symbols, *given.symbols, *kinds})
    tree, name = parse_tree(macros.written_out(as_text(text)), vocabulary), None
    match tree:
        case syntax.Relation(members=(syntax.Name() as left, right), signs=("=",)):
            tree, name = right, written(left)
        case syntax.Relation(members=(syntax.Applied(), right), signs=("=",)):  # Var(β̂) = …
            tree = right
        case syntax.Relation(members=(_, right, *_)):
            raise right.at.error("this is an equation; give one of its sides as the expression")
    _require_readable([tree])
    stated = [syntax.Name(tree.at, name, shape=("",) * count) for name, count in kinds.items()]
    whole = Written((Piece(tree, ""),), declared=tuple(stated), long_names=tuple(kinds))
    scope = inferred_scope(best_reading(Usage(whole, given, is_loss=False)))
    if "lam" in scope.symbols and "lam" not in given.symbols and scope.symbols["lam"].is_Symbol:
        scope = scope.with_properties("lam", ["positive"])
    scope = replace(scope.assuming(listed(assume)), letters=_letters(whole, scope))
    return Expression(AsWritten(scope).formula(tree), scope, name)


def _require_readable(trees: Iterable[syntax.Node]) -> None:
    for node in (node for tree in trees for node in syntax.walk(tree)):
        if isinstance(node, syntax.Unreadable) and not isinstance(node, syntax.Subscripted):
            raise InputError(node.message)
        if isinstance(node, syntax.Derivative):
            raise node.at.error("a derivative is not supported; write it as a matrix, as in Du")


def _built(text: Written, scope: Scope) -> Objective:
    builder = Builder(replace(scope, unknowns=()))  # In a loss, w* cannot stand for w.
    loss = builder.formula(text.loss)
    if nt.is_matrix(loss):
        raise ShapeError(f"a loss is a scalar, but its shape is {nt.describe(loss.shape)}")
    return Objective(loss, scope, tuple(map(builder.equation, text.constraints)))


def _last_readable(
    text: Written, given: Scope, usual: Scope, wrt: Sequence[str]
) -> tuple[Written, Scope, frozenset[str]]:
    """The last form that can be read and has the data in it. RSS + λ‖w‖² and rᵀWr have none."""

    def read(form: Written) -> tuple[Written, Scope, frozenset[str]]:
        return form, *_scope_and_inferred(form, given, usual, wrt)

    def earlier() -> Iterator[tuple[Written, Scope, frozenset[str]]]:
        for form in text.alternatives():
            with contextlib.suppress(InputError):
                found = read(form)
                yield from [found] if _has_data(_built(*found[:2])) else []

    try:
        last = read(text)
    except InputError:
        for found in earlier():
            return found
        raise
    if not text.forms[1:]:
        return last
    named = {name.letter for name in text.over or text.arguments} - {"x", "X", "y", "Y"}
    if lacking := named - {name.letter for name in syntax.names_in(text.loss)}:  # εᵀε for ‖y − Xβ‖²
        for found in earlier():
            if lacking & {name.letter for name in syntax.names_in(found[0].loss)}:
                return found
    if _has_data(_built(*last[:2])):
        return last
    # It may be in other letters, as rᵀr is. With the same unknown, it must equal the others.
    return next((found for found in earlier() if not _has_unknown(text.loss, found[1])), last)


def _has_data(objective: Objective) -> bool:
    """Does a constraint or a term tie an unknown to data that are more than weights?"""
    scope = objective.scope

    def is_weight(A: Expr) -> bool:
        rows, columns = nt.shape(A)
        return bool(A.is_positive) or scope.has(A, "positive") or rows == columns != 1

    terms = [t for t in nt.terms_of(objective.loss) if t.has(*scope.unknowns)]
    return bool(terms and objective.constraints) or any(
        not is_weight(A) for t in terms for A in set(nt.symbols_in(t)) - {*scope.unknowns}
    )


def _scope_and_inferred(
    text: Written, given: Scope, usual: Scope, wrt: Sequence[str]
) -> tuple[Scope, frozenset[str]]:
    """`given` has the declarations, and `usual` the defaults too. Those are tried first."""
    nodes = [node for tree in text.trees for node in syntax.walk(tree)]
    _require_readable(text.trees)
    barred = (n for n in nodes if isinstance(n, syntax.Name) and n.accent == "bar")
    has_mean = any(symbol_name(name, usual.symbols) not in usual.symbols for name in barred)
    has_sum = any(isinstance(node, syntax.Summation) for node in nodes)
    has_two_ws = "omega" in Usage(text, given).known - {*given.symbols}
    if has_mean or has_sum or has_two_ws or text.declared:
        return _inferred_scope(text, given, wrt)
    try:
        expressions = _built(text, usual).expressions
    except InputError:
        names = [symbol_name(n, usual.symbols) for n in nodes if isinstance(n, syntax.Name)]
        if not set(names) <= {*usual.symbols, "I"}:
            return _inferred_scope(text, given, wrt)
        with contextlib.suppress(InputError):
            return _inferred_scope(text, given, wrt)
        raise
    chosen = wrt or unknowns.unknowns_of(text, usual, expressions, ())
    return usual.with_unknowns(chosen), frozenset()


def _inferred_scope(
    text: Written, given: Scope, wrt: Sequence[str]
) -> tuple[Scope, frozenset[str]]:
    named = wrt or unknowns.named_unknowns(text, given.symbols)
    reading = best_reading(Usage(text, given, named))
    scope = inferred_scope(reading)
    inferred = frozenset(scope.symbols) - set(given.symbols)
    expressions = _built(text, scope).expressions
    scope = scope.with_unknowns(wrt or unknowns.unknowns_of(text, scope, expressions, inferred))
    names = [u.name for u in scope.unknowns]
    barred = {f"{name}_bar" for name in names if name not in named}
    if barred & set(reading.usage.occurrences):  # Only data have a mean: this x̄ is a symbol.
        return _inferred_scope(text, given, names)
    scope = inferred_scope(reading, names).with_unknowns(names)  # They show what 1/n counts.
    inferred = frozenset(scope.symbols) - set(given.symbols)
    loss, *_ = expressions = _built(text, scope).expressions
    unknowns.require_plain_roles(reading.usage, scope, expressions)
    for name in unknowns.positive_letters(loss, scope) & inferred:
        scope = scope.with_properties(name, ["positive"])
    return scope, inferred


def _letters(text: Written, scope: Scope) -> dict[str, Math]:
    """How the writer prints each symbol. Bold rows xᵢ make a bold X."""
    found: dict[str, Math] = {}
    for stem, indexes, _ in (entry for tree in text.trees for entry in stems(tree)):
        name = symbol_name(stem, scope.symbols)
        name = name if name in scope.symbols else name.removesuffix("_hat")
        if name not in scope.symbols:
            name, letter = capital(name), math(nt.symbol(capital(stem.letter), nt.SCALAR))
            found.setdefault(
                name, Math(rf"\mathbf{{{letter.latex}}}", letter.text) if stem.is_bold else letter
            )
        elif not indexes or name not in found:
            found[name] = written(syntax.Name(stem.at, stem.letter, stem.latex))
    return found


def _assuming(comparison: Piece, scope: Scope, inferred: frozenset[str]) -> Scope | None:
    """The scope with λ > 0, Q ≻ 0 or m > n in it. None for any other condition on the data.

    Raises InputError for a condition on an unknown.
    """
    tree = comparison.tree
    names = _plain_names(tree, scope)
    symbols = [scope.symbols[name] for name in names if name in scope.symbols]
    sign = _sign_in(tree) if symbols else ""
    if sign == "positive" and symbols[0].is_positive:
        return scope
    if _has_unknown(tree, scope):
        raise tree.at.error("an inequality or a set as a condition on an unknown is not supported")
    if sign == "negative":
        raise tree.at.error("write a negative number as minus a positive one")
    if sign and names[0] in inferred and not is_size(symbols[0]):
        rows, columns = nt.shape(symbols[0])
        fits = columns == 1 if sign == "positive" else rows == columns != 1
        return scope.with_properties(names[0], [sign]) if fits else None
    if symbols[1:] and all(map(is_size, symbols)):
        with contextlib.suppress(InputError):
            return scope.assuming([comparison.text])
    return None


def _plain_names(tree: syntax.Node, scope: Scope) -> list[str]:
    """Without hats and indexes. Raises InputError if some cannot be read."""
    _require_readable([tree])
    letters = (replace(entry.stem, accent="") for entry in stems(tree, tuple(Role.INDEX)))
    return [symbol_name(letter, scope.symbols) for letter in letters]


def _has_unknown(tree: syntax.Node, scope: Scope) -> bool:
    """Or an entry of one, such as w₁, or a row."""
    names = {*_plain_names(tree, scope)}
    names |= {re.split(r"[_\d]", name)[0] for name in names if name not in scope.symbols}
    return any(u.name in (*names, *map(capital, names)) for u in scope.unknowns)


def _sign_in(tree: syntax.Node) -> str:
    match tree:
        case syntax.Relation(members=(syntax.Name() | syntax.Power(), syntax.Number(value=0))):
            return _SIGNS.get(tree.signs[0], "")
    return ""


def _other_forms(text: Written, scope: Scope) -> tuple[tuple[Expr, ...], list[str]]:
    """The earlier forms that can be read, which must equal the loss, and remarks on the rest."""
    builder, found, remarks = Builder(replace(scope, unknowns=())), [], []
    for form in text.forms[:-1]:
        with contextlib.suppress(InputError):
            e = builder.formula(form.tree)
            if not nt.is_matrix(e) and e.has(*scope.unknowns):
                found.append(e)
                continue
        remarks.append(form.left_out)
    # In "‖y − Xw‖² + λR  R = ‖w‖²" the last form is a definition that nothing sets apart.
    given = (e for e in _built(text, scope).symbols if e not in scope.unknowns)
    is_linear = nt.degree(builder.formula(text.loss), scope.unknowns) == 1 and not text.constraints
    if remarks and (is_linear or all(e.is_positive for e in given)):  # A strength is no data.
        raise text.loss.at.error(
            "this has no data or no optimum, and the formula before it cannot be read; if it "
            "defines a letter, write \\text{ where } before the definition"
        )
    return tuple(found), remarks


def _require_sound(objective: Objective) -> None:
    if len(objective.unknowns) > MAX_UNKNOWNS or len(objective.constraints) > MAX_CONSTRAINTS:
        raise InputError(
            f"the limits are {MAX_UNKNOWNS} unknowns and {MAX_CONSTRAINTS} constraints; "
            "gather coefficients in one vector"
        )
    for unknown in objective.unknowns:
        if unknown not in objective.symbols:
            raise InputError(
                f"the loss does not contain the unknown {unknown}; name it with {option('wrt')}"
            )
    if not objective.loss.has(*objective.unknowns):
        raise InputError("the loss has none of the unknowns; only a constraint has")
    for left, right in objective.constraints:
        if not left.has(*objective.unknowns) and not right.has(*objective.unknowns):
            raise InputError(f"the constraint {related(left, '=', right).text} has no unknown")
    if sum(map(is_size, objective.symbols)) > MAX_SIZES:
        raise InputError(f"the loss has more than {MAX_SIZES} different sizes, the limit")


# A SymPy expression becomes text and declarations, so that it meets the same checks and limits


def declarations(given: Formula) -> list[str]:
    """A SymPy expression declares its own symbols."""
    if not isinstance(given, sympy.Basic):
        return []
    matrices = sorted(given.atoms(sympy.MatrixSymbol), key=str)
    sizes = {d for A in given.atoms(sympy.MatrixExpr) for d in A.shape}
    scalars = sorted(given.atoms(sympy.Symbol) - sizes - given.atoms(sympy.Dummy), key=str)
    return [f"{A.name}: {A.rows} x {A.cols}" for A in matrices] + [
        f"{s.name}: scalar{' positive' if s.is_positive else ''}" for s in scalars
    ]


def as_text(e: Formula) -> str:
    """Formula syntax. Text is returned as it is."""
    if isinstance(e, str):
        return e
    if not isinstance(e, sympy.Basic):
        raise InputError(f"a formula is text or a SymPy expression, not {type(e).__name__}")
    match e:
        case sympy.Symbol() | sympy.MatrixSymbol():
            return e.name
        case sympy.Rational() | sympy.Float():
            return f"({Fraction(str(e))})"
        case _ if e is sympy.pi:
            return "pi"
        case sympy.Equality():
            return f"{as_text(e.lhs)} == {as_text(e.rhs)}"
        case sympy.Add():
            return _joined(" + ", e)
        case sympy.HadamardProduct() | nt.Hadamard():
            return _joined(" ⊙ ", e)
        case sympy.Mul():
            return _joined(" · ", e)
        case nt.EntryPower() | sympy.HadamardPower() if e.args[1] == -1:
            return f"(1 / {as_text(e.args[0])})"
        case sympy.Pow() | sympy.MatPow() | nt.EntryPower():
            return f"({as_text(e.args[0])}**{as_text(e.args[1])})"
        case sympy.HadamardPower() if e.cols == 1:
            return f"({as_text(e.base)}**{as_text(e.exp)})"
        case sympy.Transpose():
            return f"{as_text(e.arg)}.T"
        case sympy.OneMatrix() | sympy.ZeroMatrix():
            columns = [f"ones({e.rows})"] if e.rows != 1 else []
            rows = [f"ones({e.cols}).T"] if e.cols != 1 else []
            return f"({' · '.join(['0' if e.is_ZeroMatrix else '1', *columns, *rows])})"
        case sympy.Identity():
            return f"eye({e.rows})"
        case MatrixElement() if e.parent.shape == (1, 1):
            return as_text(e.parent)
        case ElementwiseApplyFunction() if e.function.expr.args == e.function.variables:
            return f"{_function_name(e.function.expr)}({as_text(e.expr)})"
    return f"{_function_name(e)}({as_text(e.args[0])})"


def _joined(operator: str, e: sympy.Basic) -> str:
    return f"({operator.join(map(as_text, e.args))})"


def _function_name(e: sympy.Basic) -> str:
    is_ours = isinstance(e, nt.Function) or type(e) in BY_NODE
    name = operator_of(e).name if is_ours else type(e).__name__
    name = {"Abs": "norm1", "DiagMatrix": "diag"}.get(name, name)
    if name not in FUNCTIONS or (name == "norm1" and not is_ours and nt.is_matrix(e.args[0])):
        raise InputError(f"SymPy's {type(e).__name__} is not supported in a formula")
    return name
