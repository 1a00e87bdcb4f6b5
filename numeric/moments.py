"""All that least squares needs to know of its data: their Gram matrix, and the total weight."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from .exact.factored import Factored, gram_of
from .exact.linear import null_space, null_space_of_rows
from .exact.rational import Exact, from_fractions


@dataclass(frozen=True, eq=False)
class Moments:
    """`gram` is [X y]ᵀC[X y] exactly, for the diagonal matrix C of weights, whose sum is `n`.

    With an `intercept`, the first column of X is all ones and is never penalized. Nothing here
    reads the data again, so a model with other columns costs no pass over them. `cells` is the
    size of the X that they came from, which decides how long work on them may take.
    """

    gram: Exact
    n: Fraction
    intercept: bool = False
    cells: int = 0

    @property
    def k(self) -> int:
        return len(self.gram) - 1

    @property
    def rows(self) -> Exact | None:
        """[X y], if it is so wide that it is kept in place of its Gram matrix."""
        return self.gram.Z if isinstance(self.gram, Factored) else None

    @cached_property
    def XtX(self) -> Exact:
        return self.gram[:-1, :-1]

    @cached_property
    def Xty(self) -> Exact:
        return self.gram[:-1, -1]

    @cached_property
    def yty(self) -> Fraction:
        return self.gram[-1, -1].value()

    @cached_property
    def null_space(self) -> Exact:
        """Its columns are a basis of the v with Xv = 0, found with no tolerance."""
        return null_space(self.XtX) if self.rows is None else null_space_of_rows(self.rows[:, :-1])

    def squared_residual(self, w: Exact) -> Fraction:
        """‖Xw − y‖² = yᵀy + wᵀ(XᵀXw − 2Xᵀy)."""
        return self.yty + (w @ (self.XtX @ w - self.Xty * 2)).value()

    def only(self, kept: Sequence[int]) -> "Moments":
        """Of these columns of X, given in increasing order."""
        gram = self.gram.part([*kept, self.k])
        return replace(self, gram=gram, intercept=self.intercept and 0 in kept)

    def scaled(self, factors: Sequence[Fraction]) -> "Moments":
        """With each column of [X y] multiplied by its factor. An intercept's must be 1."""
        s = from_fractions(factors)
        gram = self.gram * s[:, None] * s[None] if self.rows is None else gram_of(self.rows * s)
        return replace(self, gram=gram)

    def centered(self, target: bool = True) -> "Moments":
        """With the mean taken from each feature, and from y if `target`. Column 0 must be ones.

        For the sums s of the columns and the means m that are taken, the Gram matrix loses
        msᵀ + smᵀ − n·mmᵀ.
        """
        s = self.gram[0]
        m = s * from_fractions([0, *[1] * (self.k - 1), int(target)]) * (1 / self.n)
        if self.rows is not None:
            return replace(self, gram=gram_of(self.rows - m))
        half = m[:, None] * (s - m * (self.n / 2))[None]
        return replace(self, gram=(self.gram - half - half.T).reduced())

    def mean_squares(self) -> list[Fraction]:
        """Of each column of [X y]. Those of centered columns are their variances."""
        return [square / self.n for square in self.gram.diagonal().fractions()]
