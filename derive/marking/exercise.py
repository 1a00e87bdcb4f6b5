"""All that is worked out from the loss alone, once for a whole class."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from flint import fmpq
from sympy import Add, Expr, S

from ..engine.analysis import Analysis, analyze
from ..errors import InputError
from ..language import notation as nt
from ..language.aliases import called, hatted
from ..language.objective import Objective
from ..language.scope import is_size
from ..rationals import each
from ..verify.points import Point, spread
from .claims import minimizers
from .places import Places, solved, value_at

_TARGETS = ("y", "Y", "t", "b", "d", "z")
_WEIGHTS = ("W", "Sigma", "Omega", "V", "Lambda")
_LARGEST_SIZE = 20


@dataclass(frozen=True)
class Exercise:
    """A script may tell w from ŵ, so each unknown has a second symbol, its estimate.

    They take values in three ways: both the same and arbitrary (`anywhere`), ŵ the minimizer and w
    arbitrary (`around_minimizer`), and both the minimizer (`at_minimizer`).
    `symmetric` has the undeclared matrices of weights that were taken to be so.
    """

    analysis: Analysis
    symmetric: tuple[Expr, ...] = ()
    remembered: dict = field(default_factory=dict)  # explanations, which a class has in common

    @property
    def unknowns(self) -> tuple[Expr, ...]:
        return self.analysis.objective.unknowns

    @cached_property
    def symbols(self) -> dict[str, Expr]:
        return {e.name: e for e in self.analysis.objective.symbols}

    @cached_property
    def estimates(self) -> dict[Expr, Expr]:
        return {u: nt.symbol(f"{u.name}_hat", nt.shape(u)) for u in self.unknowns}

    @cached_property
    def directions(self) -> dict[Expr, Expr]:
        """The dw of a differential."""
        return {u: nt.symbol(f"d{u.name}", nt.shape(u)) for u in self.unknowns}

    def with_hats(self, e: Expr) -> Expr:
        return nt.substitute(e, self.estimates)

    def without_hats(self, e: Expr) -> Expr:
        return nt.substitute(e, {hat: u for u, hat in self.estimates.items()})

    def estimate(self, u: Expr) -> Expr:
        return called(self.estimates[u], hatted(u))

    def has_unknown(self, e: Expr) -> bool:
        return e.has(*self.unknowns, *self.estimates.values(), *self.analysis.multipliers)

    # The parts of a regression

    @cached_property
    def data(self) -> list[Expr]:
        return [e for e in self.symbols.values() if e not in self.unknowns and not is_size(e)]

    @cached_property
    def target(self) -> Expr | None:
        named = (self.symbols[name] for name in _TARGETS if name in self.symbols)
        return next((e for e in named if e in self.data and nt.is_matrix(e)), None)

    @cached_property
    def design(self) -> Expr | None:
        tall = (A for A in self.data if 1 not in nt.shape(A) and A.rows != A.cols)
        return next((A for A in tall if self.target is None or A.rows == self.target.rows), None)

    @cached_property
    def residual(self) -> Expr | None:
        """The target minus the prediction."""
        y, w = self.target, self.analysis.sole_vector
        if y is None:
            return None
        if not self.analysis.is_quadratic and self.is_logistic:
            return nt.subtract(y, nt.function("sigmoid", nt.times(self.design, w)))
        for part in nt.parts(nt.without_aliases(self.analysis.objective.loss)):
            terms = part.args if isinstance(part, Add) and part.has(*self.unknowns) else ()
            if y in terms or nt.negative(y) in terms:
                return part if y in terms else nt.negative(part)
        return None

    @cached_property
    def is_logistic(self) -> bool:
        functions = {e.args[1].name for e in self.analysis.L.atoms(nt.MatrixFunction)}
        X, w = self.design, self.analysis.sole_vector
        return "log" in functions and None not in (X, w) and X.cols == nt.shape(w)[0]  # type: ignore[union-attr]

    # Where sides are compared

    def placed(self, points: Iterable[Point]) -> Places:
        """The points, with each estimate at the value of its unknown."""
        return Places(at.moved({hat: at[u] for u, hat in self.estimates.items()}) for at in points)

    @cached_property
    def anywhere(self) -> Places:
        return self.placed(_one_of_each_size(self.analysis.points))

    @cached_property
    def at_minimizer(self) -> Places:
        if self.analysis.is_quadratic:
            return self.placed(_one_of_each_size(minimizers(self.analysis)))
        return self.solutions(self.analysis.lagrangian_gradients, self._starts)

    @cached_property
    def around_minimizer(self) -> Places:
        return Places(self.elsewhere(at, 1) for at in self.at_minimizer.points)

    def elsewhere(self, at: Point, turn: int) -> Point:
        """The same data, and another value of each unknown."""
        other = Point(at.scope, at.sizes, at.seed + 100 * turn, tame=at.tame)
        return at.moved({u: other[u] for u in self.unknowns})

    @cached_property
    def with_labels(self) -> list[Places]:
        """A classifier's y may be taken from {0, 1} or from {−1, 1}, where more identities hold."""
        if self.analysis.is_quadratic or (y := self.target) is None:
            return []
        return [
            Places(
                at.moved({y: each(lambda x, low=low: fmpq(1 if x > 0 else low), at[y])})  # type: ignore[misc]
                for at in self.anywhere.points
            )
            for low in (0, -1)
        ]

    @cached_property
    def one_observation(self) -> Places:
        rows = {} if self.target is None else {self.target.rows: 1}
        points = self.anywhere.points
        return self.placed(Point(p.scope, {**p.sizes, **rows}, p.seed, tame=p.tame) for p in points)

    @cached_property
    def _starts(self) -> list[Point]:
        """With many rows and targets between 0 and 1, a smooth loss has a finite minimizer."""
        first, y = self.anywhere.points[-1], self.target
        if y is None:
            return [replace(at, tame=True) for at in self.anywhere.points]
        sizes = {d: 2 if d != y.rows else 7 for d in first.sizes}
        points = [Point(first.scope, sizes, seed, tame=True) for seed in range(4)]
        return [at.moved({y: each(lambda x: abs(x) * 3 / 5, at[y])}) for at in points]

    def solutions(self, equations: Mapping[Expr, Expr], starts: Iterable[Point]) -> Places:
        """Up to two points at which the equations, one for each unknown, are solved."""
        plain = [self.without_hats(e) for e in equations.values()]
        found = (solved(plain, list(equations), start) for start in starts)
        return self.placed(itertools.islice(filter(None, found), 2))

    def supposing(self, symbol: Expr, value: Expr) -> Places:
        """The minimizers when a symbol has a special value, as in λ = 0."""
        if (symbol, value) not in self.remembered:
            starts = ((at, value_at(value, at)) for at in self.at_minimizer.points[::-1])
            moved = (at.moved({symbol: x}) for at, x in starts if x is not None)
            equations = self.analysis.lagrangian_gradients
            self.remembered[symbol, value] = self.solutions(equations, moved)
        return self.remembered[symbol, value]

    @cached_property
    def plain_cases(self) -> list[tuple[Expr, Expr]]:
        """The values that turn the loss into plain least squares: λ = 0 or W = I."""
        square = (A for A in self.data if nt.shape(A)[0] == nt.shape(A)[1])
        return [(A, nt.eye(A.rows) if nt.is_matrix(A) else S.Zero) for A in square]

    def is_like(self, e: Expr, f: Expr) -> bool:
        """Is e = a·f + b, where a ≠ 0 and b do not depend on the unknowns?"""
        if nt.is_matrix(e) or not self.has_unknown(e):
            return False
        along = self._along_the_unknowns
        es, fs = ([along.value(g, place) for place in range(4)] for g in (e, f))
        if any(x is None for x in es + fs) or fs[0] in fs[1:]:
            return False
        a, *others = ((x - es[0]) / (v - fs[0]) for x, v in zip(es[1:], fs[1:], strict=True))  # type: ignore[operator]
        return abs(a) > fmpq(1, 2**200) and all(abs(b - a) <= abs(a) / 2**400 for b in others)

    def is_loss_or_term(self, e: Expr) -> bool:
        """Is it the loss or one of its terms, but for a factor and a constant?"""
        loss = self.analysis.objective.loss
        return any(self.is_like(e, f) for f in (loss, *nt.terms_of(loss)))

    @cached_property
    def _along_the_unknowns(self) -> Places:
        at = self.anywhere.points[-1]
        return self.placed(self.elsewhere(at, turn) for turn in range(4))


def exercise_on(objective: Objective) -> Exercise:
    """Raises InputError for a loss on which no script can be judged."""
    scope = objective.scope
    weights = [scope.symbols[name] for name in _WEIGHTS if name in objective.inferred]
    symmetric = tuple(
        W
        for W in weights
        if nt.is_matrix(W) and W.rows == W.cols and W not in objective.unknowns
        if not scope.has(W, "symmetric")
    )
    for W in symmetric:
        scope = scope.with_properties(
            W.name, ["diagonal", "positive"] if W.name == "W" else ["spd"]
        )
    analysis = analyze(replace(objective, scope=scope))
    if analysis.restricted:
        raise InputError(
            f"cannot mark steps: a declared property restricts {analysis.restricted[0]}"
        )
    if analysis.is_quadratic and not minimizers(analysis):
        raise InputError("steps are marked for a loss that has a minimum; see derive show")
    return Exercise(analysis, symmetric)


def _one_of_each_size(points: Iterable[Point]) -> list[Point]:
    """A few points, smallest first."""
    points = list(points)
    small = [at for at in points if max(at.sizes.values(), default=0) <= _LARGEST_SIZE] or points
    distinct = list({tuple(at.sizes.items()): at for at in small}.values())
    chosen = spread(distinct, 6) if distinct[2:] else small[:3]
    return sorted(chosen, key=lambda at: sum(at.sizes.values()))
