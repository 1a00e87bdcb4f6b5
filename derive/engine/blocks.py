"""Elimination for three or more unknowns, whose formulas are readable only with named parts."""

import itertools
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field

from sympy import Expr, S

from ..language import notation as nt
from ..language.aliases import subscripted
from ..language.printing import math
from ..steps import Condition, Statement, Step
from ..verify.conditions import all_hold, invertible
from .curvature import jacobian
from .elimination import Elimination, stationary
from .factoring import tidy
from .length import printed_length
from .needs import invertibility
from .outcome import NoPivot

_RIGHT_SIDE = S.Zero  # the key of its column among the blocks


@dataclass
class BlockElimination(Elimination):
    """The equations are Σᵥ A[u, v] v = A[u, right side], one for each vector or scalar unknown u.

    Taking out the unknown p leaves the Schur complements A[u, v] − A[u, p] A[p, p]⁻¹ A[p, v].
    """

    A: dict[tuple[Expr, Expr], Expr] = field(default_factory=dict)

    def run(self, gradients: Mapping[Expr, Expr]) -> Elimination:
        algebra, unknowns = self.algebra, list(gradients)
        zeros = {u: nt.zeros(nt.shape(u)) for u in unknowns}
        blocks = {(u, v): jacobian(gradients[v], u, algebra) for u in unknowns for v in unknowns}
        leads = (blocks[u, u].lead() for u in unknowns if blocks[u, u].terms)
        lead = statistics.mode([*leads] or [S.One])
        for u, g in gradients.items():
            blocks[u, _RIGHT_SIDE] = algebra.expand(nt.negative(nt.substitute(g, zeros)))
        self.A = {key: tidy(P.divided(lead), algebra) for key, P in blocks.items()}
        words = "Collect the unknowns on the left. These are the normal equations."
        self.steps.append(Step(words, tuple(self._equation(u, unknowns) for u in unknowns)))
        order = sorted(unknowns, key=lambda u: printed_length(self.A[u, u]))
        for place, p in enumerate(order):
            if place == 0 and blocks[p, p].terms:
                needs = invertibility(blocks[p, p].divided(lead), algebra)
            else:
                needs = [invertible(self.A[p, p])]
            if not (solvable := [at for at in self.points if all_hold(needs, at)]):
                self.stuck = NoPivot()
                return self
            self.points = solvable
            self._take_out(
                p, order[place + 1 :], "MNR"[place % 3], [] if p in self.penalized else needs
            )
        for u, value in reversed(self.triangular.items()):
            self.solution[u] = nt.substitute(value, self.solution)
        return self

    def _terms(self, u: Expr, unknowns: list[Expr]) -> list[Expr]:
        return [nt.times(self.A[u, v], v) for v in unknowns if not nt.is_zero(self.A[u, v])]

    def _equation(self, u: Expr, unknowns: list[Expr]) -> Statement:
        left = nt.add(*self._terms(u, unknowns) or [nt.zeros(nt.shape(u))])
        return stationary(left, self.A[u, _RIGHT_SIDE])

    def _take_out(self, p: Expr, rest: list[Expr], letter: str, needs: list[Condition]) -> None:
        A = self.A
        inverse = A[p, p] if A[p, p] == nt.eye(nt.shape(p)[0]) else nt.inverse(A[p, p])
        remainder = nt.add(A[p, _RIGHT_SIDE], *map(nt.negative, self._terms(p, rest)))
        self.triangular[p] = nt.times(inverse, remainder)
        self.conditions += needs
        words = ("Solve one equation for ", math(p), ".")
        self.steps.append(Step(words, (stationary(p, self.triangular[p]),), tuple(needs)))
        name = self.algebra.scope.fresh([letter, "G"], nt.SCALAR)[1]
        number = {u: str(i) for i, u in enumerate(self.algebra.scope.unknowns, start=1)}
        pairs = [
            *itertools.combinations_with_replacement(rest, 2),
            *((u, _RIGHT_SIDE) for u in rest),
        ]
        definitions = []
        for u, v in pairs:
            if not (nt.is_zero(A[u, p]) or nt.is_zero(A[p, v])):
                value = nt.subtract(A[u, v], nt.times(A[u, p], inverse, A[p, v]))
                A[u, v] = subscripted(name, value, number[u] + number.get(v, "0"))
                A[v, u] = A[u, v] if u == v else nt.transpose(A[u, v])
                definitions.append(stationary(A[u, v], value))
        self.definitions += definitions
        if definitions:
            equations = (self._equation(u, rest) for u in rest)
            words = ("Put this in place of ", math(p), ", and give the new coefficients names.")
            self.steps.append(Step(words, (*definitions, *equations)))
