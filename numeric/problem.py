"""A regression with exact data, and its true answer."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from derive.errors import InputError

from . import limits
from .exact.gram import gram, is_dask
from .exact.lasso import lasso
from .exact.least_squares import Solution, by_dual_form, weights
from .exact.linear import completed, null_space
from .exact.rational import (
    Array,
    Exact,
    NotFinite,
    dense,
    exact,
    finite,
    fits_float64,
    from_fractions,
    joined,
    ones,
)

_WORKING_DIGITS = 30  # The diagnoses need these, however few are asked for.


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimize ‖Xw − y‖²/n + λ‖w‖², or with `lasso` λ‖w‖₁.

    X is `features`, after an unpenalized column of ones if there is an `intercept`. `features`
    and the one column of `target` are Exact, or arrays whose entries count as exact.
    """

    features: Any
    target: Any
    intercept: bool = False
    lam: Fraction = Fraction(0)
    lasso: bool = False
    names: tuple[str, ...] = ()
    digits: int = 50

    @property
    def n(self) -> int:
        return self.features.shape[0]

    @property
    def k(self) -> int:
        return self.features.shape[1] + self.intercept

    @cached_property
    def columns(self) -> list[str]:
        names = self.names or [f"x{j + 1}" for j in range(self.features.shape[1])]
        return ["intercept"] * self.intercept + list(names)

    @property
    def penalized(self) -> list[int]:
        return [0] * self.intercept + [1] * self.features.shape[1]

    @cached_property
    def gram(self) -> Exact:
        """[X y]ᵀ[X y]."""
        constant = [np.broadcast_to(True, (self.n, 1))] * self.intercept
        try:
            return gram([*constant, self.features, self.target])
        except NotFinite:
            raise self._not_finite() from None

    @property
    def XtX(self) -> Exact:
        return self.gram[:-1, :-1]

    @property
    def Xty(self) -> Exact:
        return self.gram[:-1, -1]

    @property
    def yty(self) -> Fraction:
        return self.gram[-1, -1].value()

    @cached_property
    def A(self) -> Exact:
        """The matrix of the normal equations, XᵀX + nλD."""
        if not self.lam or self.lasso:
            return self.XtX
        return self.XtX + from_fractions(self.penalized).as_diagonal() * (self.n * self.lam)

    @cached_property
    def null_space(self) -> Exact:
        return null_space(self.XtX)

    @cached_property
    def solution(self) -> Solution:
        """Of several least-squares solutions, the one of least norm."""
        digits = max(self.digits, _WORKING_DIGITS)
        if self.k > self.n and not self.lasso and self.features.shape[1]:
            try:
                y = exact(finite(self.target))[:, 0]
                return by_dual_form(self.features, y, self.lam, self.intercept, digits)
            except NotFinite:
                raise self._not_finite() from None
        rank = self.k - self.null_space.shape[1]
        if self.lasso:
            w, unique = self._lasso()
            return Solution(w, rank, unique)
        A = self.A if self.lam else completed(self.A, self.null_space)
        return Solution(weights(A, self.Xty, digits), rank, bool(self.lam) or rank == self.k)

    def _lasso(self) -> tuple[Exact, bool]:
        G, t = self.gram, self.n * self.lam / 2
        if not self.intercept:
            return lasso(self.XtX, self.Xty, t)
        means = G[0, 1:] * Fraction(1, self.n)
        centered = G[1:, 1:] - means[:, None] * G[:1, 1:]
        w, unique = lasso(centered[:-1, :-1], centered[:-1, -1], t)
        return joined([means[-1:] - means[None, :-1] @ w, w]), unique

    def squared_residual(self, w: Exact) -> Fraction:
        """‖Xw − y‖²."""
        return self.yty + (w @ (self.XtX @ w - self.Xty * 2)).value()

    def with_penalty(self, lam: Fraction) -> "Problem":
        """The same data, whose Gram matrix is not formed again."""
        other = replace(self, lam=lam)
        vars(other).update(gram=self.gram, null_space=self.null_space)
        return other

    @cached_property
    def data(self) -> Array | Exact:
        """[X y] in memory: as float64 where that is exact."""
        limits.check_dense(self.n, self.k)
        try:
            parts = [
                np.ones((self.n, int(self.intercept))),
                finite(self.features),
                finite(self.target),
            ]
        except NotFinite:
            raise self._not_finite() from None
        if all(map(fits_float64, parts)):
            return np.hstack(parts, dtype=float)
        return joined([ones(*parts[0].shape), *map(exact, parts[1:])])

    def floats(self) -> Array:
        """A copy of [X y], rounded to float64."""
        return self.data.floats() if isinstance(self.data, Exact) else self.data.copy()

    def with_data(self, data: Array | Exact) -> "Problem":
        """The same model for another [X y]."""
        other = replace(self, features=data[:, int(self.intercept) : -1], target=data[:, -1:])
        vars(other).update(data=data)
        return other

    def _not_finite(self) -> InputError:
        step = max(1, 10**6 // self.k)
        for name, part in (("y", self.target), ("X", self.features)):
            if isinstance(part, Exact) or is_dask(part):
                continue
            for start in range(0, self.n, step):
                block = dense(part[start : start + step])
                for i, j in np.argwhere(~np.isfinite(block))[:1]:
                    column = f", column {self.names[j] if self.names else j}" if name == "X" else ""
                    what = "NaN" if np.isnan(block[i, j]) else "infinity"
                    return InputError(f"{name} is not finite: {what} in row {start + i}{column}")
        return InputError("X or y is not finite: it holds NaN or infinity")
