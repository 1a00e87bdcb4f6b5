"""Columns that were computed from others, such as year², a product or a logarithm."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..exact.rational import Array

_FUNCTIONS: list[Callable[[Array], Array]] = [np.log, np.log1p, np.sqrt, np.exp, np.reciprocal]
_MOST_FOR_PAIRS = 60  # columns; with more, products of two different ones are not looked for
_FEWEST_ROWS = 6
_SCREENED_ROWS = 200
_MOST_TRIED = 30
COMPUTED = 1e-9  # of a column's spread: a formula this close leaves nothing to its own rounding


@dataclass(frozen=True)
class Form:
    """c₀ + c₁a + c₂b + c₃ab in the columns a and b, or c₀ + c₁a + c₂f(a) with a `function`."""

    a: int
    b: int
    function: Callable[[Array], Array] | None = None

    def terms(self, X: Array, means: Array) -> Array:
        """The last term is the one that is not linear. Centering keeps the terms apart."""
        a, b = X[:, self.a] - means[self.a], X[:, self.b] - means[self.b]
        last = self.function(X[:, self.a]) if self.function else a * b
        return np.column_stack([np.ones(len(X)), a, b if self.a != self.b else 0 * a, last])


@dataclass(frozen=True, eq=False)
class Recipe:
    """`column` is a form with these coefficients, but for `misfit` times its spread."""

    column: int
    form: Form
    means: Array
    coefficients: Array
    misfit: float

    def change(self, X: Array, moved: Array) -> Array:
        """In the column, when its parents go from X to `moved`. Zero outside their domain."""
        terms = self.form.terms(moved, self.means) - self.form.terms(X, self.means)
        return np.nan_to_num(terms @ self.coefficients, posinf=0, neginf=0)


def recipes(X: Array, order: Sequence[int], units: Array) -> Iterator[Recipe]:
    """Each column that is computed from columns before it in `order`, parents first.

    `units` are the columns' last written places. A formula must hold in every row to within them.
    """
    means, spreads = X.mean(axis=0), X.std(axis=0)
    order = [j for j in order if 0 < spreads[j] < np.inf]
    if len(X) < _FEWEST_ROWS or len(order) < 2:
        return
    forms, place = list(_forms(order)), {j: i for i, j in enumerate(order)}
    ready = np.array([place[form.b] for form in forms])
    screened = X[:: len(X) // _SCREENED_ROWS + 1]
    Z = screened - screened.mean(axis=0)
    Z /= np.linalg.norm(Z, axis=0)
    misfits = np.array([_misfits(form.terms(screened, means), Z) for form in forms])
    for j in order:
        allowed = COMPUTED + min(units[j] / spreads[j], 1e-3)
        likely = np.flatnonzero((ready < place[j]) & (misfits[:, j] < 1e-6 + 2 * allowed))
        likely = likely[np.argsort(misfits[likely, j], kind="stable")[:_MOST_TRIED]]
        found = filter(None, (_fitted(X, j, forms[i], means) for i in likely))
        if (best := min(found, key=lambda r: r.misfit, default=None)) and best.misfit <= allowed:
            yield best


def _forms(order: Sequence[int]) -> Iterator[Form]:
    for a in order:
        yield Form(a, a)
        yield from (Form(a, a, function) for function in _FUNCTIONS)
    if len(order) <= _MOST_FOR_PAIRS:
        yield from itertools.starmap(Form, itertools.combinations(order, 2))


def _misfits(terms: Array, Z: Array) -> Array:
    """The sine of the angle between the terms and each unit column of Z, to about 1e-8."""
    if not np.isfinite(terms).all():
        return np.ones(Z.shape[1])
    projected = np.linalg.qr(terms)[0].T @ Z
    return np.sqrt(abs(1 - (projected**2).sum(axis=0)))


def _fitted(X: Array, j: int, form: Form, means: Array) -> Recipe | None:
    """None if the linear terms do as well alone: that is a dependency, and no formula."""
    terms, z = form.terms(X, means), X[:, j] - means[j]
    if not np.isfinite(terms).all():
        return None
    sizes = abs(terms).max(axis=0)
    terms = terms / np.where(sizes, sizes, 1)
    full, linear = (np.linalg.lstsq(terms[:, :count], z)[0] for count in (4, 3))
    misfit, linear_misfit = (
        abs(terms[:, : len(c)] @ c - z).max() / z.std() for c in (full, linear)
    )
    if linear_misfit <= max(100 * misfit, 1e-12):
        return None
    return Recipe(j, form, means, full / np.where(sizes, sizes, 1), misfit)
