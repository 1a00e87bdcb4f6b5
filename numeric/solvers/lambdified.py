"""A derived formula as a function, in any arithmetic.

SymPy's own printers make the identity matrix the imaginary unit under mpmath, and promote
float32. So `sympy.lambdify` gets the printer of `derive`, and each arithmetic its own namespace.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import sympy

from derive import Derivation
from derive.errors import InputError, unknown_name
from derive.language import notation as nt
from derive.language.printing import FormulaPrinter
from derive.language.scope import Scope, is_size

from .. import limits
from ..data.arrays import check_aligned, matrix
from ..exact.rational import Array, NotFinite, finite
from .arithmetic import Arithmetic, Breakdown, named
from .factorizations import inverse


class _SourcePrinter(FormulaPrinter):
    """Writes v0, v1, … for the symbols, so that no name of the user's is ever run."""

    def __init__(self, symbols: Sequence[sympy.Expr]) -> None:
        self.names = {symbol: f"v{i}" for i, symbol in enumerate(symbols)}

    def name(self, e: sympy.Expr) -> str:
        return f"number({self.names[e]})" if is_size(e) else self.names[e]

    def number(self, e: sympy.Expr) -> str:
        return f"number({e.p})"

    def size(self, e: sympy.Expr) -> str:
        return self.names.get(e) or str(int(e))


def _namespace(a: Arithmetic) -> dict[str, Any]:
    """Every value is a matrix here: a scalar is 1 × 1, and broadcasts."""
    number = functools.cache(lambda p: np.array([[a.number(p)]], a.zeros(1).dtype))

    def total(A: Array) -> Array:
        return A.sum(keepdims=True)

    def sign(A: Array) -> Array:
        return np.where(A > 0, number(1), np.where(A < 0, number(-1), number(0)))

    return {
        "number": number,
        "eye": a.eye,
        "ones": lambda n: a.array(np.ones((n, 1))),
        "inv": lambda A: inverse(A, a),
        "trace": lambda A: total(A.diagonal()[:, None]),
        "sumsq": lambda A: total(A * A),
        "norm1": lambda A: total(abs(A)),
        "sign": sign,
        "soft": lambda z, t: z - np.minimum(np.maximum(z, -t), t),
    }


def compiled(expression: sympy.Expr, a: Arithmetic) -> Callable[[Mapping[str, Any]], Array]:
    """The expression as a function of matrices in the arithmetic, and of sizes, by name."""
    symbols = nt.symbols_in(expression)
    printer = _SourcePrinter(symbols)
    arguments = sympy.symbols(list(printer.names.values()))
    function = sympy.lambdify(
        arguments, expression, [_namespace(a)], lambda e: printer.show(e), docstring_limit=0
    )
    names = [symbol.name for symbol in symbols]
    return lambda values: function(*(values[name] for name in names))


def lambdify(
    derivation: Derivation, arithmetic: str = "float64", *, part: str | None = None
) -> Callable[..., Any]:
    """The derived formula as a function of its symbols, by name or in the order declared.

    `arithmetic` is float64, float32, float16, bits:P, or mpmath, which has 50 digits. `part` is
    minimizer, gradient or update; by default the update if there is one, else the minimizer.
    Lasso's update takes the coordinate as `j`, from 0. Sizes are read from the shapes. With
    several unknowns the function returns a dictionary. It raises ArithmeticError on a breakdown.

    >>> import derive, numeric
    >>> numeric.lambdify(derive.ridge())(X=[[1], [1]], y=[0, 2], lam=1)
    array([0.5])
    """
    a, formulas = named(arithmetic), _formulas(derivation, part)
    scope = derivation._objective.scope
    functions = {name: compiled(e, a) for name, e in formulas.items()}
    needed = [s for s in nt.symbols_in(*formulas.values()) if not is_size(s)]

    in_order = [name for name, symbol in scope.symbols.items() if symbol in needed]

    def function(*first: Any, **given: Any) -> Any:
        if len(first) > len(in_order) or set(in_order[: len(first)]) & set(given):
            raise InputError(f"give each of {', '.join(in_order)} once")
        check_aligned(given := dict(zip(in_order, first, strict=False)) | given)
        index = given.pop("j", None) if "j" not in scope.symbols else None
        unit = next((s for s in needed if scope.has(s, "unit")), None)
        values = _bound(scope, given, a)
        if unit is not None and (k := len(values.get(next(iter(formulas)), ()))):
            values[unit.name] = a.eye(k)[:, [limits.whole_number("j", index, 0, k - 1)]]
        if missing := [s.name for s in nt.symbols_in(*formulas.values()) if s.name not in values]:
            raise InputError(f"give a value for {', '.join(missing)}")
        results = {name: _shaped(f, values, formulas[name], a) for name, f in functions.items()}
        return results if len(results) > 1 else results.popitem()[1]

    return function


def _formulas(derivation: Derivation, part: str | None) -> Mapping[str, sympy.Expr]:
    if not isinstance(derivation, Derivation):
        raise InputError("lambdify takes a Derivation, such as derive.ridge()")
    part = part or ("update" if derivation.update else "minimizer")
    if part not in (parts := ("minimizer", "gradient", "update")):
        raise unknown_name("part", part, parts)
    if not (formulas := getattr(derivation, part)):
        raise InputError(f"this derivation has no {part}. {derivation.why or ''}".strip())
    return formulas


def _bound(scope: Scope, given: dict[str, Any], a: Arithmetic) -> dict[str, Any]:
    """The given values in the arithmetic, and the sizes that their shapes imply."""
    values: dict[str, Any] = {}
    for name, value in given.items():
        if name not in scope.symbols:
            raise unknown_name("symbol", name, scope.symbols)
        symbol = scope.symbols[name]
        if is_size(symbol):
            shapes = [(symbol, limits.whole_number(name, value, 1, 10**12))]
        else:
            values[name] = _stored(value, symbol, a)
            shapes = list(zip(nt.shape(symbol), values[name].shape, strict=True))
        for size, length in shapes:
            wanted = int(size) if size.is_Integer else values.setdefault(size.name, length)
            if length != wanted:
                raise InputError(
                    f"the shapes clash: {name} is {nt.describe(nt.shape(symbol))}, and has "
                    f"{length} where it needs {wanted}"
                )
        for declared in sorted(scope.properties.get(name, ())):
            if not _has(values[name].astype(float), declared, a):
                rule = "not be negative" if declared == "positive" else f"be {declared}"
                raise InputError(f"{name} must {rule}, as the derivation assumes")
    return values


def _has(A: Array, declared: str, a: Arithmetic) -> bool:
    """Up to round-off. The edge of a property, such as λ = 0, is let through."""
    tolerance = max(float(a.u), 2.0**-53) ** 0.5 * abs(A).max()
    match declared:
        case "diagonal":
            return np.count_nonzero(A) == np.count_nonzero(A.diagonal())
        case "symmetric":
            return abs(A - A.T).max() <= tolerance
        case "spd" | "psd":
            return np.linalg.eigvalsh(A)[0] >= -tolerance
        case "orthonormal":
            return abs(A.T @ A - np.eye(A.shape[1])).max() <= tolerance
    return A.min() >= 0


def _stored(value: Any, symbol: sympy.Expr, a: Arithmetic) -> Array:
    try:
        stored = a.array(
            finite(matrix(value if nt.is_matrix(symbol) else np.ravel(value), symbol.name))
        )
    except NotFinite:
        raise InputError(f"{symbol.name} is not finite: it holds NaN or infinity") from None
    return stored.T if nt.shape(symbol)[0] == 1 and stored.shape[1] == 1 else stored


def _shaped(
    function: Callable[..., Array], values: dict[str, Any], e: sympy.Expr, a: Arithmetic
) -> Any:
    with np.errstate(all="ignore"):
        result = function(values)
    if not a.is_finite(result):
        raise Breakdown(f"the result is not finite in {a.name}")
    return result[0, 0] if not nt.is_matrix(e) else result[:, 0] if e.cols == 1 else result
