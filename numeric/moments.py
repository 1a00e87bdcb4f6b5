"""All that least squares needs to know of its data: their Gram matrix, and the total weight."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from .exact.linear import null_space
from .exact.rational import Exact, from_fractions


@dataclass(frozen=True, eq=False)
class Moments:
    """`gram` is [X y]ᵀC[X y] exactly, for the diagonal matrix C of weights, whose sum is `n`.

    With an `intercept`, the first column of X is all ones and is never penalized. Nothing here
    looks at a row again, so a model with other columns costs no pass over the data.
    """

    gram: Exact
    n: Fraction
    intercept: bool = False

    @property
    def k(self) -> int:
        return len(self.gram) - 1

    @cached_property
    def XtX(self) -> Exact:
        return self.gram[:-1, :-1]

    @property
    def Xty(self) -> Exact:
        return self.gram[:-1, -1]

    @property
    def yty(self) -> Fraction:
        return self.gram[-1, -1].value()

    @cached_property
    def null_space(self) -> Exact:
        """Its columns are a basis of the v with Xv = 0, found with no tolerance."""
        return null_space(self.XtX)

    def squared_residual(self, w: Exact) -> Fraction:
        """‖Xw − y‖² = yᵀy + wᵀ(XᵀXw − 2Xᵀy)."""
        return self.yty + (w @ (self.XtX @ w - self.Xty * 2)).value()

    def only(self, kept: Sequence[int]) -> "Moments":
        """Of these columns of X, given in increasing order."""
        return Moments(self.gram.part([*kept, self.k]), self.n, self.intercept and 0 in kept)

    def scaled(self, factors: Sequence[Fraction]) -> "Moments":
        """With each column of [X y] multiplied by its factor. An intercept's must be 1."""
        s = from_fractions(factors)
        return Moments(self.gram * s[:, None] * s[None], self.n, self.intercept)

    def centered(self) -> "Moments":
        """With the mean taken from each column of [X y] but the first, which must be all ones."""
        sums = self.gram[0] * from_fractions([0, *[1] * self.k])
        first = from_fractions([1, *[0] * self.k])
        gram = self.gram - sums[:, None] * sums[None] * (1 / self.n)
        gram = gram - first[:, None] * sums[None] - sums[:, None] * first[None]
        return Moments(gram, self.n, self.intercept)

    def mean_squares(self) -> list[Fraction]:
        """Of each column of [X y]. Those of centered columns are their variances."""
        return [square / self.n for square in self.gram.diagonal().fractions()]
