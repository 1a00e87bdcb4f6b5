"""How far the exact answer moves when the data move. No arithmetic cures this error."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from ..data.dataset import Dataset, Writing, shortest, writing_of
from ..design import Design
from ..exact.integers import bit_length
from ..exact.rational import Array, Exact, exact
from ..moments import Moments
from .derived_columns import COMPUTED, recipes
from .rounding import Yardstick

_SAMPLED_ROWS = 500  # at least, and under four times as many
_FEW_CELLS, _FEW_COLUMNS = 5000, 24
_SHORT = 2500  # bits in the Gram matrix; only extreme exponents and high degrees give more


@dataclass(frozen=True)
class Sensitivity:
    """An estimate of the `digits` of the exact answer that the data fix.

    `worst` is the coefficient that moved most, if they are unique. The columns in `derived` were
    moved with those that they are computed from.
    """

    digits: float
    worst: str | None
    derived: list[str]


def sensitivity(data: Dataset, yardstick: Yardstick) -> Sensitivity:
    """Move each measured value by half its last written place, up or down at random, and solve.

    A small problem takes the median of five trials. In a long table one row in s² is moved, s
    times as far: random moves E add XᵀE + EᵀX + EᵀE to the Gram matrix, and so each of those
    terms keeps its size.
    """
    answer, rng = yardstick.answer, np.random.default_rng(0)
    design = answer.design
    stretch = max(math.isqrt(design.rows // max(_SAMPLED_ROWS, design.k)), 1)
    rows = np.sort(rng.choice(design.rows, design.rows // stretch**2, replace=False))
    sample = replace(data, measured=data.measured.of_rows(rows)) if stretch > 1 else data
    moves, derived = _moves(sample)

    def trial() -> Exact:
        moved = replace(sample, measured=_moved(sample.measured, moves(rng))).design
        if stretch == 1:
            return answer.on(moved).w
        return answer.penalty.minimize(_with_rows_moved(design, sample.design, moved, stretch))[0]

    is_small = design.rows * design.k <= _FEW_CELLS and design.k <= _FEW_COLUMNS
    is_small &= bit_length(design.XtX.diagonal().numerators) <= _SHORT
    trials = sorted((trial() for _ in range(5 if is_small else 1)), key=yardstick.digits)
    median = trials[len(trials) // 2]
    worst = design.columns[int(np.argmin(yardstick.each(median)))] if answer.unique else None
    return Sensitivity(yardstick.digits(median), worst, derived)


def _moves(data: Dataset) -> tuple[Callable[[np.random.Generator], Array], list[str]]:
    """A function that draws the moves of [X y], and the names of the derived columns.

    Columns of 0 and 1 stay, as do those that are named as exact.
    """
    measured = data.measured
    Z, first, names = measured.floats(), int(measured.intercept), [*measured.columns, data.target]
    writings = data.writings or [writing_of(column, shortest) for column in Z.T[first:]]
    writings = [Writing(0, 1), *writings] if first else writings
    places = np.column_stack([w.places(column) for w, column in zip(writings, Z.T, strict=True)])
    stays = ((Z == 0) | (Z == 1)).all(axis=0) | np.isin(names, data.exact)
    # Computing lengthens a number, so parents are looked for among the shorter columns.
    order = sorted(range(first, measured.k), key=lambda j: (not stays[j], writings[j].most_digits))
    with np.errstate(all="ignore"):
        steps = 10.0**places / 2
        found = [] if measured.k > measured.rows else list(recipes(Z, order, 2 * steps.max(axis=0)))
    found = [recipe for recipe in found if not stays[recipe.column]]
    stays[[recipe.column for recipe in found if recipe.misfit <= COMPUTED]] = True

    def draw(rng: np.random.Generator) -> Array:
        E = rng.choice([-1, 1], Z.shape) * steps * ~stays
        with np.errstate(all="ignore"):
            for recipe in found:
                E[:, recipe.column] += recipe.change(Z, Z + E)
        return E

    return draw, [names[recipe.column] for recipe in found]


def _moved(design: Design, E: Array) -> Design:
    Z = design.floats()
    with np.errstate(all="ignore"):
        last_bit = np.spacing(abs(Z) / 2) * 2
        if isinstance(design.features, Exact) and (E != 0)[abs(E) < 100 * last_bit].any():
            return design.with_data(exact(design.data) + exact(E))
        # Floats are far quicker. One cannot move by less than its last bit, nor past the largest.
        E = np.sign(E) * np.maximum(abs(E), last_bit)
        return design.with_data(np.where(np.isfinite(Z + E), Z + E, Z - E))


def _with_rows_moved(design: Design, before: Design, after: Design, stretch: int) -> Moments:
    """Of the design, when its rows `before` have gone `stretch` times as far as to `after`."""
    start, end = exact(before.data), exact(after.data)
    stretched = before.with_data(start + (end - start) * Fraction(stretch))
    gram = design.moments.gram - before.moments.gram + stretched.moments.gram
    return replace(design.moments, gram=gram)
