"""How small a change in the data makes given coefficients exactly right."""

from fractions import Fraction

from ..design import Design
from ..exact.least_squares import inverse_form
from ..exact.rational import Exact, from_fractions, ones
from ..exact.rounding import WIDE, fraction, root, wide
from ..penalties import NO_PENALTY, Penalty


def _squared_lengths(A: Exact) -> Exact:
    return from_fractions(length or 1 for length in A.diagonal().fractions())


def backward_error(
    w: Exact, design: Design, penalty: Penalty = NO_PENALTY, scaled: bool = True
) -> float:
    """Karlson and Waldén's estimate of the least relative change in X and y, in Frobenius norm.

    For the residual r and g = Xᵀr it is ‖(mXᵀX + ‖r‖²I)^(−1/2) g‖ / ‖X‖, where
    m = ‖w‖² + ‖y‖²/‖X‖². With `scaled`, each column is measured against its own length. The
    penalty must be quadratic, and counts as more rows of X.
    """
    A, b = penalty.matrix(design), design.Xty
    g = b - A @ w
    if not g.numerators.any():
        return 0.0
    lengths = _squared_lengths(A)
    metric = lengths if scaled else ones(design.k)
    X_squared = Fraction(design.k) if scaled else (lengths @ metric).value()
    m = (w @ (metric * w)).value() + design.yty / X_squared
    r_squared = design.yty - (w @ (g + b)).value()
    shift = fraction(wide(r_squared / m))  # Rounding keeps the integers short.
    return float(root(abs(inverse_form(A.plus_diagonal(metric * shift), g)) / (m * X_squared)))


def normal_residual(w: Exact, design: Design, penalty: Penalty = NO_PENALTY) -> float:
    """‖Xᵀy − XᵀXw‖ / (‖X‖²‖w‖ + ‖X‖‖y‖), with columns of length 1.

    It is the backward error of w as a solution of the normal equations, so it is of the size of
    round-off for whoever solves those stably, however many digits that costs.
    """
    A = penalty.matrix(design)
    lengths, k = _squared_lengths(A), design.k
    g = (design.Xty - A @ w).fractions()
    residual = WIDE.sqrt(sum(wide(x * x / d) for x, d in zip(g, lengths.fractions(), strict=True)))
    size = k * root((w @ (lengths * w)).value()) + root(k * design.yty)
    return float(residual / size) if residual else 0.0
