"""Which letters are the unknowns, where no option says so; and which are positive.

The text may name them: under a min, or as in J(θ) or E_{(w, b)}. If it does not, they are the
coefficients of the data, with every letter that is penalized alone and with the intercept. Where
a letter could be either an unknown or data, the loss is refused.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sympy import Add, Expr, Identity, Inverse, Mul, OneMatrix, Pow, Symbol, Trace, Transpose

from ..errors import InputError
from ..invocation import option, option_with
from ..limits import MAX_UNKNOWNS
from . import notation as nt
from . import syntax as s
from .conventions import Usage
from .letters import LETTERS, Role, capital
from .scanning import is_formula_syntax
from .scope import Scope, is_size
from .written import Written

_OBSERVED = ("y", "Y")
_GREEK = [name for name in LETTERS if name.islower()]


def _names(e: Expr) -> list[str]:
    return [symbol.name for symbol in nt.symbols_in(e) if not is_size(symbol)]


def _stem(name: str) -> str:
    """The letter of beta0 or of W_out."""
    return name.partition("_")[0].rstrip("0123456789")


@dataclass(frozen=True)
class _Letters:
    """How a loss and its constraints use their symbols. `inferred` were not declared."""

    expressions: Sequence[Expr]
    inferred: Collection[str]
    hatted: Collection[str] = ()

    @cached_property
    def present(self) -> dict[str, Expr]:
        return {e.name: e for e in nt.symbols_in(*self.expressions) if not is_size(e)}

    @cached_property
    def parts(self) -> list[Expr]:
        return [part for e in self.expressions for part in nt.parts(e)]

    @cached_property
    def factors(self) -> set[str]:
        """Those that only scale a term, as λ does."""
        found = {e.name for e in scaling_letters(self.expressions[0], ())}
        lam = self.present.get("lam")
        is_strength = isinstance(lam, Symbol) and not self.is_beside_entries(lam)
        return found | {"lam"} if is_strength else found

    def is_beside_entries(self, e: Expr) -> bool:
        """As λ is in (yᵢ − λtᵢ)² or in yᵢ log λ, and is not in λΣwⱼ² or (K + λI)w."""
        sums = (part for part in self.parts if isinstance(part, nt.Summation))
        inner = (p for part in sums for p in nt.parts(part) if isinstance(p, Pow | nt.Function))
        return any(p.has(e) and not p.has(Identity) for p in inner)

    @cached_property
    def terms(self) -> list[Expr]:
        """The terms of the loss, without their factors and their Σ."""

        def of(e: Expr) -> Iterator[Expr]:
            varying = [f for f in nt.factors_of(e) if set(_names(f)) - self.factors]
            if isinstance(e, Add | nt.Summation):
                yield from (term for part in nt.operands(e) for term in of(part))
            elif isinstance(e, Mul) and len(varying) == 1:
                yield from of(varying[0])
            else:
                yield e

        return list(of(self.expressions[0]))

    @cached_property
    def residuals(self) -> list[Expr]:
        """The sums inside a square or a function, as Xw − y is in ‖Xw − y‖²."""
        return [part for term in self.terms for part in nt.parts(term) if isinstance(part, Add)]

    def is_drawn_towards(self, name: str, other: str) -> bool:
        """As β is towards β₀ in (β − β₀)²."""
        differences = (set(_names(residual)) for residual in self.residuals)
        return other != name == _stem(other) and {name, other} in differences

    @cached_property
    def penalized(self) -> list[str]:
        """Those with a term such as ‖w‖² to themselves. The yᵀy of an expanded square is none."""
        fits = [t for t in self.terms if t.has(Add, nt.ScalarFunction, nt.MatrixFunction)]
        fitted = {name for e in (*fits, *self.expressions[1:]) for name in _names(e)}
        norms = (t for t in self.terms if t not in fits and nt.degree(t, nt.symbols_in(t)) > 1)
        alone = (names[0] for names in map(_names, norms) if len(names) == 1)
        return [name for name in dict.fromkeys(alone) if name in fitted]

    @cached_property
    def multiplied(self) -> list[str]:
        """Those that data multiply: the x of Ax − b, and the θ of θᵀxᵢ.

        What multiplies a penalized letter is data. So is a target, as in the Aᵀb of an expanded
        square, unless nothing else is multiplied.
        """
        found: list[str] = []
        targets: list[str] = []
        for product in (part for part in self.parts if isinstance(part, Mul)):
            if set(_names(product)) & set(self.penalized) and not product.has(Add):
                continue
            matrices = [f for f in product.args if nt.is_matrix(f)]
            is_turned = any(isinstance(A, Transpose) and A.rows != 1 for A in matrices[-2:-1])
            for u in _coefficient_in(matrices) if matrices[1:] else _entry_beside_matrix(product):
                is_target = u.name in _OBSERVED or (is_turned and u.name in Role.TARGET)
                (targets if is_target else found).append(u.name)
        return list(dict.fromkeys(found if found or self.penalized else targets))

    @cached_property
    def indexed(self) -> list[Expr]:
        """The symbol under each index."""
        return [part.args[0] for part in self.parts if isinstance(part, nt.Entry | nt.Row)]

    def is_whole(self, name: str) -> bool:
        """Does it stand anywhere without an index?"""
        return self.parts.count(self.present[name]) > self.indexed.count(self.present[name])

    def bends(self, name: str) -> bool:
        """Is the loss anything but linear in it?"""
        return nt.degree(self.expressions[0], [self.present[name]]) != 1

    def families(self, names: Iterable[str]) -> list[str]:
        """β stands for β₀ and β₁ too, unless β is drawn towards them, as in β − β₀."""

        def belongs(other: str, name: str) -> bool:
            is_numbered = other.removeprefix(name).isdecimal() and other in self.inferred
            if not is_numbered or other in self.factors or name not in self.present:
                return other == name or (is_numbered and other not in self.factors)
            whole, part = self.present[name], self.present[other]
            is_smaller = nt.shape(part).count(1) > nt.shape(whole).count(1) or part.is_Symbol
            return is_smaller and not self.is_drawn_towards(name, other)

        members = (other for name in names for other in self.present if belongs(other, name))
        return list(dict.fromkeys(members))


def _coefficient_in(matrices: Sequence[Expr]) -> list[Expr]:
    """The unknown of a product of matrices. Of one that could be read both ways, both."""
    first, before, last = nt.transpose(matrices[0]), matrices[-2], matrices[-1]
    if first.is_symbol and first.cols == 1 and isinstance(last, nt.Row):  # θᵀxᵢ
        return [first]
    if not last.is_symbol or (1 in before.shape and not isinstance(first, nt.Row)):
        return []
    left = nt.untransposed(before)
    if not left.is_symbol or last in (first, left):  # xᵢᵀθ, or xᵀAx
        return [last] if last.cols == 1 or last.name not in Role.FEATURE else []
    if last.name == "X" and _stem(left.name) in Role.UNKNOWN:  # WᵀX
        return [left]
    if last.cols == 1:
        return [left, last] if (left.name, last.name) == ("W", "x") else [last]
    is_usual = left.name in Role.FEATURE or last.name in Role.UNKNOWN  # XB, unlike UV or AXB
    return [last] if is_usual and len(_names(nt.times(*matrices))) == 2 else [left, last]


def _entry_beside_matrix(product: Expr) -> list[Expr]:
    """The a of Σⱼ aⱼXᵢⱼ."""
    entries = [f for f in product.args if isinstance(f, nt.Entry) and f.args[0].is_symbol]
    vectors = [entry.args[0] for entry in entries if nt.is_column(entry.args[0])]
    return vectors if len(vectors) < len(entries) else []


# Unknowns that the text names


def named_unknowns(written: Written, known: Collection[str]) -> list[str]:
    """Those under the min, or else the arguments of J(…), or else those of E_{(w, b)}."""
    present = s.names_in(written.loss)

    def in_the_loss(name: s.Name) -> str:
        """β̂^{ridge} is β, unless the loss has it so too."""
        name = name if name in present else replace(name, above="")
        is_plain = name.accent == "hat" and s.symbol_name(name, known) not in known
        is_apart = name in present and replace(name, accent="") in present
        return s.symbol_name(replace(name, accent="") if is_plain and not is_apart else name, known)

    below = written.name.below.strip("()").replace("_", "") if written.name else ""
    names = list(map(in_the_loss, written.over or written.arguments))
    return names or (below.split(",") if "," in below else [])


def unknowns_of(
    written: Written, scope: Scope, expressions: Sequence[Expr], inferred: Collection[str]
) -> list[str]:
    """The unknowns that the text names, or else the usual ones. Raises InputError in doubt."""
    letters = _Letters(list(map(nt.without_aliases, expressions)), inferred, scope.hatted)
    named = named_unknowns(written, scope.symbols)
    if written.over:
        found = (letters.families([n]) or letters.families([capital(n)]) or [n] for n in named)
        return [member for family in found for member in family]
    label = written.name.below if written.name else ""
    if not named and _may_be_unknown(label, letters):  # J_θ, unlike φ_d
        named = [label]
    is_sample = named in (["x"], ["y"]) and letters.indexed and not letters.multiplied
    if written.has_given and is_sample:  # ℓ(x; μ) is a function of μ.
        named = []
    rows = {n for n in named if not letters.families([n]) and n not in Role.FEATURE}  # the μₖ
    arguments = letters.families(capital(n) if n in rows else n for n in named)
    chosen = [name for name in arguments if not _is_given(name, arguments, letters)]
    if not chosen and arguments == ["X"]:
        raise _doubt(arguments)
    leaves_out_w = "w" in letters.multiplied and not set(chosen) & set(letters.multiplied)
    if chosen and not leaves_out_w:
        return chosen
    first, *_ = usual = _usual_unknowns(letters)
    is_coefficient = _stem(first) in Role.UNKNOWN or letters.present[first].is_Symbol
    if named and not (arguments or letters.multiplied or is_coefficient):  # ℓ(β) = Σ yᵢ log μᵢ − μᵢ
        raise InputError(
            f"how does {first} depend on {named[0]}? Define it after \\text{{ where }}, or give "
            f"{option_with('wrt', first)}"
        )
    return usual


def _may_be_unknown(name: str, letters: _Letters) -> bool:
    is_free = name.islower() and not letters.multiplied and name not in Role.TARGET
    is_usual = is_free or name in (*Role.UNKNOWN, *letters.multiplied)
    return is_usual and name not in letters.factors and bool(letters.families([name]))


def _is_given(name: str, arguments: Sequence[str], letters: _Letters) -> bool:
    """L(X, y, w, λ) is a function of its data too, and of the strength of its penalty."""
    is_coefficient = name in letters.multiplied and not {*arguments} & {*_OBSERVED}
    if name in letters.penalized or is_coefficient:
        return False
    if name in letters.factors and name in Role.STRENGTH:  # unlike a multiplier, or α in log α
        sought = {*arguments, *letters.multiplied, *letters.penalized} - {name}
        others = [letters.present[other] for other in sought]
        terms = (t for t in nt.terms_of(letters.expressions[0]) if name in _names(t))
        return all(nt.degree(term, others) > 1 for term in terms)
    if name in letters.factors and nt.is_matrix(letters.present[name]):  # weights
        return bool(arguments[1:])
    if name.partition("_")[0] in ("x", "X", *_OBSERVED):  # or the xₙ of one observation
        coefficients = {*arguments, *set(letters.multiplied) - {"B"}} - letters.factors
        if any(_stem(other) in Role.UNKNOWN for other in coefficients):
            return True
    return name in Role.TARGET and bool(arguments[1:]) and _is_target(name, arguments, letters)


def _is_target(name: str, arguments: Sequence[str], letters: _Letters) -> bool:
    """Is it all that a product is fitted to? The b of Ax − b is, and that of Ap + b − q is not."""
    sums = [list(map(_names, _unbracketed(r))) for r in letters.residuals if name in _names(r)]
    others = set(arguments) - {name}
    is_alone = all([t for t in terms if not others & {*t}] == [[name]] for terms in sums)
    has_product = any(term[1:] for terms in sums for term in terms)
    targets = [n for n, e in letters.present.items() if n in Role.TARGET and nt.is_matrix(e)]
    return is_alone and has_product and targets == [name]


# Unknowns that the text does not name


def _usual_unknowns(letters: _Letters) -> list[str]:
    chosen = letters.families(_coefficients(letters)) or _numbers(letters) or _only_letter(letters)
    intercepts, doubtful = _beside(chosen, letters)
    if doubtful:
        raise _doubt([*chosen, *intercepts, *doubtful])
    if not chosen:
        others = [n for n in letters.present if n not in (*letters.factors, *_OBSERVED)]
        has_vectors = any(map(nt.is_matrix, letters.present.values()))
        whole = list(filter(letters.is_whole, others)) if letters.indexed else []
        numbers = [name for name in others if _stem(name) not in ("x", "y")] or others
        raise _doubt(
            _linear_together(whole, letters)
            or (_likeliest(others, letters) if has_vectors else numbers)
        )
    return [name for name in letters.present if name in (*chosen, *intercepts)]


def _likeliest(names: Sequence[str], letters: _Letters) -> list[str]:
    """For advice: the last letter that is a factor in a residual, and a number if one is."""
    products = [_names(t) for r in letters.residuals for t in r.args if len(_names(t)) > 1]
    factors = [name for name in names if any(name in product for product in products)]
    return sorted(factors, key=lambda name: letters.present[name].is_Symbol)[-1:] or [*names[:1]]


def _doubt(names: Sequence[str]) -> InputError:
    likely = ", ".join(list(dict.fromkeys(names))[:MAX_UNKNOWNS])
    advice = f"as in {option_with('wrt', likely)}" if likely else f"with {option('wrt')}"
    return InputError(f"which letters are the unknowns? Name them, {advice}")


def _coefficients(letters: _Letters) -> list[str]:
    """The penalized letters and those that data multiply; failing those, a w, a θ or a β."""
    present, penalized = letters.present, letters.penalized
    if "w" in present and "w" not in letters.factors and not letters.inferred:
        return ["w", *(name for name in penalized if name not in _OBSERVED)]
    usual = [name for name in letters.families(Role.UNKNOWN) if name not in letters.factors]
    usual = list(filter(letters.bends, usual))  # The α of αᵀx + ‖x‖² has no best value.
    if not penalized and not letters.multiplied:
        has_numbers = any(e.is_Symbol for r in letters.residuals for e in nt.symbols_in(r))
        usual = [name for name in usual if letters.is_whole(name) or not has_numbers]  # λβᵢ
        return [name for name in usual if nt.is_matrix(present[name]) or not letters.inferred][:1]
    # A vector that is called w or θ is a rival, whatever it does. The x₀ of Lx − Lx₀ is none.
    rivals = [n for n in usual if nt.is_column(present[n]) and letters.is_whole(n) and n != "B"]
    rivals = [n for n in rivals if nt.diag(present[n]) not in letters.parts]
    found = list(dict.fromkeys([*penalized, *letters.multiplied, *rivals]))
    found = [n for n in found if _stem(n) not in found or n in letters.families([_stem(n)])]
    if penalized:
        usual = [name for name in letters.multiplied if name in Role.UNKNOWN]
        is_clear = all(name in penalized or name in usual for name in found)
    elif marked := [name for name in found if name in letters.hatted] or _shared(found, letters):
        found, is_clear = marked, True
    else:
        is_clear = len(set(map(_stem, found))) == 1 and _linear_together(found, letters) == found
    if not is_clear or (found[1:] and set(found) & set(_OBSERVED)):
        raise _doubt(_linear_together(found, letters))
    return found


def _shared(names: Sequence[str], letters: _Letters) -> list[str]:
    """The P of ‖KP − F‖² + ‖LP‖²: it alone is in the penalty and in every other term."""
    shared = [name for name in names if all(name in _names(term) for term in letters.terms)]
    has_penalty = any(isinstance(t, nt.SumSq) and not t.has(Add) for t in letters.terms)
    are_matrices = all(1 not in nt.shape(letters.present[name]) for name in names)
    return shared if len(shared) == 1 and has_penalty and are_matrices else []


def _linear_together(names: Sequence[str], letters: _Letters) -> list[str]:
    """Of two letters that multiply each other only one, so that advice has a minimizer: the one
    that is in more terms, or else the second."""
    terms = [_names(term) for residual in letters.residuals for term in residual.args]
    kept: list[str] = []
    for name in sorted(names, key=lambda name: sum(name in term for term in terms))[::-1]:
        symbols = [letters.present[other] for other in (name, *kept)]
        if not kept or all(nt.degree(r, symbols) <= 1 for r in letters.residuals):
            kept.append(name)
    return [name for name in names if name in kept]


def _numbers(letters: _Letters) -> list[str]:
    """The a and b of Σ(yᵢ − a − bxᵢ)²: all the numbers in a residual that is linear in them."""
    inside = dict.fromkeys(name for residual in letters.residuals for name in _names(residual))
    numbers = [
        name
        for name in inside
        if letters.present[name].is_Symbol
        and name not in (*letters.factors, *_OBSERVED)
        and (name in letters.inferred or name in Role.COEFFICIENT)
        and not letters.is_drawn_towards(_stem(name), name)
    ]
    stems = set(map(_stem, numbers))
    if len(stems) == 1 and stems <= set(Role.UNKNOWN):
        return numbers
    whole = (name for name in inside if name not in numbers and letters.is_whole(name))
    is_beside_data = set(map(_stem, whole)) <= {*Role.FEATURE, *Role.TARGET, *letters.factors}
    has_rows = any(isinstance(part, nt.Summation | OneMatrix) for part in letters.parts)
    if not (numbers and is_beside_data and has_rows):
        return []
    symbols = [letters.present[name] for name in numbers]
    if not any(nt.degree(r, symbols) == 1 and all(map(r.has, symbols)) for r in letters.residuals):
        raise _doubt(numbers)
    return numbers


def _only_letter(letters: _Letters) -> list[str]:
    """The μ of Σ‖xᵢ − μ‖², where no other letter could be the unknown."""
    data = (*letters.factors, "X", *_OBSERVED)
    names = [n for n, e in letters.present.items() if n not in data and e not in letters.indexed]
    usual = [name for name in names if name in Role.UNKNOWN or name in letters.hatted]
    usual = list(filter(letters.bends, usual))
    plain = [n for n in names if any(other != n == _stem(other) for other in names)]  # m, by m₀
    names = usual or plain or [name for name in names if name not in Role.WEIGHT_MATRIX]
    if names == ["x"] and isinstance(letters.present.get("y"), Symbol):
        raise _doubt(["x", "y"])  # (x + y − 3)²
    return names if len(names) == 1 and not names[0].endswith(("_hat", "_bar")) else []


def _beside(chosen: Sequence[str], letters: _Letters) -> tuple[list[str], list[str]]:
    """The intercepts beside the chosen letters, and other letters there that may be unknowns."""
    unknowns, present = [letters.present[name] for name in chosen], letters.present
    intercepts, doubtful = [], []
    for residual in (r for r in letters.residuals if nt.degree(r, unknowns) == 1):
        terms = _unbracketed(residual)
        model = {name for term in terms if term.has(*unknowns) for name in _names(term)}
        has_data = model - {*chosen, *letters.factors}  # Without any it is a prior, as w − μ is.
        others = present.keys() - model - letters.factors
        has_target = any(nt.is_matrix(present[name]) or name in _OBSERVED for name in others)
        given = [term for term in terms if _names(term) and not term.has(*unknowns)]
        for term in given if has_data or given[1:] else ():
            in_each_row = term.has(OneMatrix) or (residual.has(nt.Index) and not term.has(nt.Index))
            for name in (name for name in _names(term) if name not in _OBSERVED):
                is_number = present[name].is_Symbol and not present[name].is_positive
                is_alone = _names(term) == [name] and nt.degree(term, [present[name]]) == 1
                is_offset = is_number and "y" in present
                is_offset = (is_number or name in Role.COEFFICIENT) if in_each_row else is_offset
                is_slope = is_number and not in_each_row and _names(term) != [name]
                # One term is the target. Beside it, a letter such as b or γ may be a coefficient.
                is_second = given[1:] and (_stem(name) in (*Role.INTERCEPT, *_GREEK))
                if is_alone and is_offset and has_target and has_data:
                    intercepts.append(name)
                elif name in letters.inferred and (
                    (is_alone and is_offset) or is_slope or is_second
                ):
                    doubtful.append(name)
    return intercepts, doubtful


def _unbracketed(e: Expr) -> list[Expr]:
    """The terms of y − (Xw + b) are y, Xw and b, but for their signs."""
    inner = nt.negative(e) if nt.factors_of(e)[0] == -1 and len(e.args) == 2 else e
    return [t for term in inner.args for t in _unbracketed(term)] if isinstance(inner, Add) else [e]


# Every other letter must have a role that the loss supports


def require_plain_roles(used: Usage, scope: Scope, expressions: Sequence[Expr]) -> None:
    """Raises InputError where a letter that was read as given data may be something else."""
    unknowns = {u.name for u in scope.unknowns}
    letters = _Letters(list(map(nt.without_aliases, expressions)), ())
    fitted = {name for term in letters.terms if term.has(*scope.unknowns) for name in _names(term)}
    _require_no_operator(used, unknowns)
    has_no_data = fitted <= unknowns | letters.factors and not expressions[1:]
    products = (part for part in letters.parts if isinstance(part, Mul))
    tied = {name for e in products if e.has(*scope.unknowns) for name in _names(e)}  # xᵢ log p
    for name, (first, *_) in used.occurrences.items():
        if name in used.declared.symbols or name in used.stated or name in used.constants:
            continue
        e = scope.symbols.get(name)
        is_prediction = name in ("y_hat", "Y_hat") and name.removesuffix("_hat") in used.occurrences
        is_unexplained = (
            has_no_data
            and name not in (*letters.factors, *_OBSERVED, *tied)
            and not is_size(e)
            and name != "I"
        )
        if name not in unknowns and (is_prediction or is_unexplained):
            raise first.at.error(
                f"how does {name} depend on the unknowns? Write it out, or define it after "
                "\\text{ where }"
            )
        if nt.is_column(e) and _may_be_times_ones(first, used):
            raise first.at.error(
                f"is {name} one name? Write {first.letter}_1; or {first.letter} \\mathbf{{1}} for "
                "a number in each entry"
            )
        if (
            e is not None
            and e.is_Symbol
            and not is_size(e)
            and (other := _not_a_number(name, used, scope))
        ):
            advice = option_with("let", f"{name}: scalar")
            raise first.at.error(f"{other}; if it is a number, give {advice}")
    X, x = (letters.present.get(name) for name in "Xx")
    has_twins = X is not None and x is not None and nt.shape(x) == nt.shape(X)
    if has_twins and "x" not in used.known and 1 not in nt.shape(x):
        raise used.occurrences["x"][0].at.error("is this X? Write one letter for both")


def _require_no_operator(used: Usage, unknowns: Collection[str]) -> None:
    """Δzᵢ is no given datum if z is an unknown, and σ(yᵢ) is no sigmoid if y is observed."""
    for name, (first, *_) in used.occurrences.items():
        is_difference = first.letter.lower() == "delta" and first.below[:1] in unknowns
        if is_difference and name not in (*unknowns, *used.known):
            raise first.at.error(
                "a difference of the unknown is not supported; write it with a matrix, as in Dx"
            )
    for call in (n for n in used.nodes if isinstance(n, s.Call) and n.function == "sigmoid"):
        names = {used.name_of(entry.stem) for entry in s.stems(call, used.indexes)}
        is_letter = not call.at.text.startswith("sigmoid", call.at.offset)
        if is_letter and names and names <= {*_OBSERVED} - {*unknowns}:
            raise call.at.error("is this the sigmoid of y? For a standard deviation write σ_i")


def _may_be_times_ones(name: s.Name, used: Usage) -> bool:
    """The b1 of Xw + b1 − y, in a text that has no b0 or b2."""
    text, letter = name.at.text, name.letter
    is_joined = text.startswith(f"{letter}1", name.at.offset) and not is_formula_syntax(text)
    is_alone = not {f"{letter}0", f"{letter}2"} & set(used.occurrences)
    return is_joined and is_alone and letter in Role.INTERCEPT and bool(used.bare & {*_OBSERVED})


def _not_a_number(name: str, used: Usage, scope: Scope) -> str:
    """What else a letter that was read as a number may well be, or ""."""
    written = used.occurrences[name]
    letter, is_given = written[0].letter, scope.symbols[name] not in scope.unknowns
    if name == "E" and is_given:
        return "is E an expectation? That is not supported"
    if letter == "Sigma" and any(left in written for left, _ in used.neighbors):
        return r"is Σ a sum? Write \sum"
    # g(wᵀx) could be g times wᵀx. Only a usual factor is read so, and ρ(r) is a robust loss.
    is_factor = letter in Role.STRENGTH and letter != "rho"
    if is_given and not is_factor and all(stem.before_bracket for stem in written):
        return f"is {name} a function? Write it out"
    is_intercept = (
        written[0].below == "0" and name in used.enclosed and letter not in used.counted_from_zero
    )
    vectors = [u.name for u in scope.unknowns if nt.is_matrix(u)]
    if written[0].below.isdecimal() and _stem(name) in vectors and not is_intercept:
        return f"is {name} an entry of {_stem(name)}? That is not supported"
    return ""


# Letters that only scale a term are given, and are taken to be positive


def positive_letters(loss: Expr, scope: Scope) -> set[str]:
    """λ, the letters that only scale a term, and an unknown scale such as the σ of log σ²."""
    logarithms = [e for e in nt.parts(loss) if nt.is_call(e, "log")]
    logged = [factor for e in logarithms for factor in nt.factors_of(e.args[0])]
    letters = scaling_letters(loss, scope.unknowns)
    for argument in (nt.without_aliases(e.args[0]) for e in logarithms):  # log xᵢ
        whole = argument.args[0] if isinstance(argument, nt.Entry) else argument
        letters += [whole] if whole.is_symbol and whole not in scope.unknowns else []
    for u in scope.unknowns:
        is_scale = u.is_Symbol and any(nt.symbols_in(f) == [u] for f in logged)
        if is_scale and u in scaling_letters(loss, [v for v in scope.unknowns if v != u]):
            letters.append(u)
    is_strength = [e for e in nt.symbols_in(loss) if e.name == "lam" and e not in scope.unknowns]
    return {e.name for e in letters} | {e.name for e in is_strength if e.is_Symbol}


def scaling_letters(loss: Expr, unknowns: Sequence[Expr]) -> list[Expr]:
    """The scalars that only scale terms, as λ and σ do, and the weights on squares, as wᵢ is."""
    scaling, other = [], []

    def visit(e: Expr, is_enclosed: bool) -> None:
        """In a sum that a square or a function encloses, as in (a x − y)², nothing only scales."""
        if e.is_symbol or (is_enclosed and isinstance(e, Add)):
            other.extend(nt.symbols_in(e))
        elif isinstance(e, nt.Function) and _is_weight(e, [], unknowns):
            scaling.extend(nt.symbols_in(e))
        elif isinstance(e, Mul):
            for factor in e.args:
                if _is_weight(factor, [f for f in e.args if f is not factor], unknowns):
                    scaling.extend(nt.symbols_in(factor))
                else:
                    visit(factor, is_enclosed)
        else:
            for operand in nt.operands(e):
                visit(operand, is_enclosed or not isinstance(e, Add | nt.Summation))

    visit(nt.without_aliases(loss), False)
    return [e for e in dict.fromkeys(scaling) if e not in other and not is_size(e)]


def _is_weight(factor: Expr, rest: Sequence[Expr], unknowns: Sequence[Expr]) -> bool:
    """A factor of scalars beside data, or one letter's entry that weighs a square or divides."""
    if factor.has(*unknowns):
        return False
    if not any(map(nt.is_matrix, nt.symbols_in(factor))):
        has_data = any(nt.is_matrix(e) or e in unknowns for f in rest for e in nt.symbols_in(f))
        return (
            has_data or factor.has(nt.ScalarFunction) or any(f.has(nt.ScalarFunction) for f in rest)
        )
    divides = type(factor) is Pow and factor.exp < 0
    letters = {e for e in nt.symbols_in(factor) if nt.is_matrix(e)}
    is_entry = (
        len(letters) == 1
        and factor.has(nt.Entry)
        and not factor.has(Add, Trace, Inverse, nt.ScalarSum)
    )
    squares = (isinstance(f, nt.SumSq | nt.Norm1) or (type(f) is Pow and f.exp == 2) for f in rest)
    return is_entry and (divides or any(squares))
