"""What a regression course means by a name that a script uses and never defines.

These are guesses. A line that holds with one is right; a line that fails with one is not judged,
unless another line confirms the guess.
"""

from collections.abc import Sequence

from sympy import Expr, S

from ..language import notation as nt
from ..language.aliases import mean_of
from ..language.names import capital
from .exercise import Exercise
from .glossary import Key

# One right line confirms these. It does not settle the sign of a residual, or the scale of S_xy.
RESIDUALS = ("e", "r", "u", "epsilon", "E")
CONFIRMABLE = ("y", "Y", "h", "g", "p", "pi", "mu", "W", *RESIDUALS)


def usual_meanings(exercise: Exercise) -> dict[Key, Expr]:
    if "customs" not in exercise.remembered:
        found = (
            _weights(exercise)
            | _matrix_form(exercise)
            | _fit(exercise)
            | _sums_of_products(exercise)
        )
        exercise.remembered["customs"] = found
    return exercise.remembered["customs"]


def usual_function(exercise: Exercise, letter: str, arguments: Sequence[Expr]) -> Expr | None:
    """Cov(x, y); g(z), the sigmoid; and h(x), the prediction for one row."""
    x, w = nt.without_aliases(arguments[0]), exercise.analysis.sole_vector
    if letter.lower() in ("cov", "var") and all(map(nt.is_column, arguments)):
        return covariance(x, arguments[-1])
    if letter == "g" and exercise.is_logistic:
        return nt.function("sigmoid", x)
    if letter not in ("h", "f", "p", "pi", "m") or arguments[1:] or exercise.residual is None:
        return None
    if isinstance(x, nt.Entry | nt.Row) and x.args[1].size == exercise.residual.rows:
        return nt.row(nt.subtract(exercise.target, exercise.residual), x.args[1])
    if w is None or not nt.is_matrix(x) or x.shape != nt.shape(w):
        return None
    return nt.function("sigmoid", nt.inner(w, x)) if exercise.is_logistic else nt.inner(w, x)


def _weights(exercise: Exercise) -> dict[Key, Expr]:
    """W is the diagonal matrix of the wᵢ."""
    vectors = (v for v in exercise.data if nt.is_column(v) and v.name not in ("x", "y"))
    found = {Key(name): nt.diag(v) for v in vectors for name in (capital(v.name), "W")}
    W = exercise.symbols.get("W")
    if W is not None and exercise.analysis.objective.scope.has(W, "diagonal"):
        found[Key("w")] = nt.times(W, nt.ones(W.rows))
    return found


def _matrix_form(exercise: Exercise) -> dict[Key, Expr]:
    """A regression on scalar unknowns is y = Xβ, with a column of X for each."""
    unknowns, r = exercise.unknowns, exercise.residual
    if r is None or len(unknowns) < 2 or any(map(nt.is_matrix, unknowns)):
        return {}
    rows = (nt.Array(S(len(unknowns)), *(S(int(v == u)) for v in unknowns)) for u in unknowns)

    def residual_at(unit: Expr | None) -> Expr:
        return nt.substitute(r, {u: S(int(u == unit)) for u in unknowns})

    columns = (nt.subtract(residual_at(None), residual_at(u)) for u in unknowns)
    X = nt.add(*map(nt.times, columns, rows))
    found = {Key("X"): X}
    for accent, values in (("", unknowns), ("hat", exercise.estimates.values())):
        found |= {
            Key(letter, accent): nt.Array(S.One, *values) for letter in ("beta", "theta", "w")
        }
    return found


def _fit(exercise: Exercise) -> dict[Key, Expr]:
    """Residuals, fitted values and the hat matrix; for a classifier, probabilities and weights."""
    y, r, X = exercise.target, exercise.residual, exercise.design
    if y is None or r is None:
        return {}
    fitted = nt.subtract(y, r)
    found = {Key(e, accent): r for e in RESIDUALS for accent in ("", "hat")}
    found |= {Key(letter, "hat"): fitted for letter in (y.name.lower(), y.name.upper())}
    if exercise.is_logistic:
        variances = nt.diag(nt.hadamard(fitted, nt.subtract(nt.ones(y.rows), fitted)))
        found |= {Key(letter): fitted for letter in ("p", "mu", "pi", "h", "a", "sigma")}
        return found | {Key("p", "hat"): fitted} | {Key(letter): variances for letter in "SWDR"}
    if X is not None:
        hat = nt.times(X, nt.inverse(nt.times(nt.transpose(X), X)), nt.transpose(X))
        found |= {Key("H"): hat, Key("P"): hat, Key("M"): nt.subtract(nt.eye(X.rows), hat)}
    return found


def _sums_of_products(exercise: Exercise) -> dict[Key, Expr]:
    """S_xy = Σ(xᵢ − x̄)(yᵢ − ȳ), the covariance s_xy, the correlation r_xy and the deviation s_x."""
    vectors = {v.name.lower(): v for v in exercise.data if nt.is_column(v)}
    found: dict[Key, Expr] = {}
    for a, b in ("xx", "xy", "yx", "yy") if {"x", "y"} <= set(vectors) else ():
        u, v = vectors[a], vectors[b]
        for pair in (a + b, (a + b).upper()):
            total = nt.inner(_centered(u), _centered(v))
            found |= {Key(letter, below=pair): total for letter in ("S", "SS", "l", "L")}
            found |= {Key("S" + pair): total}
            found |= {Key(letter, below=pair): covariance(u, v) for letter in "cs"}
            spreads = nt.power(nt.times(covariance(u, u), covariance(v, v)), S.Half)
            found[Key("r", below=pair)] = nt.divide(covariance(u, v), spreads)
            found[Key("s", below=pair[0])] = nt.power(covariance(u, u), S.Half)
    return found


def covariance(u: Expr, v: Expr) -> Expr:
    return nt.divide(nt.inner(_centered(u), _centered(v)), nt.add(u.rows, S.NegativeOne))


def _centered(v: Expr) -> Expr:
    return nt.subtract(v, nt.times(mean_of(v), nt.ones(v.rows)))
