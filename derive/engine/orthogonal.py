"""The steps that solve ‖Az − b‖² by QR, on the null space of Cz = d if there are constraints.

They hold for any matrices, so they are checked on symbols of their own, and only printed under the
names that the stacked loss has.
"""

from collections.abc import Sequence
from dataclasses import replace

from ..document.blocks import Math
from ..language import notation as nt
from ..language.aliases import called, in_brackets
from ..language.objective import Objective
from ..language.printing import math
from ..language.scope import Scope, declare
from ..steps import Statement, Step
from ..verify.checks import Evidence
from ..verify.points import points

_SYMBOLS = [
    "A: n x k", "z: k", "b: n", "C: m x k", "d: m", "Y: k x m", "t: m",
    "Q: n x k orthonormal", "R: k x k",
]  # fmt: skip


def solving_steps(names: Sequence[Math], taken: Scope) -> list[Step]:
    """`names` are those of A, z and b, and then of C and d. Raises CheckFailed on a wrong step."""
    scope = declare(_SYMBOLS).assuming(["m < k", "k < n"])

    def letter(*choices: str) -> Math:
        return math(taken.fresh(choices, nt.SCALAR)[1])

    steps, (A, z, b) = [], names[:3]
    if names[3:]:
        step, (A, z, b) = _on_null_space(scope, names, letter("N", "Z"), letter("t", "s"))
        steps.append(step)
    steps.append(_by_qr(scope, A, z, b, letter("Q", "U"), letter("R", "T")))
    everywhere = points(scope, [scope.symbols["A"], scope.symbols["C"]])
    Evidence(Objective(nt.zeros(nt.SCALAR), scope), everywhere[:2]).require(steps)
    return [replace(step, _scope=scope) for step in steps]


def _on_null_space(
    scope: Scope, names: Sequence[Math], basis: Math, coordinates: Math
) -> tuple[Step, list[Math]]:
    A, _, b, C, d = (called(scope.symbols[s], name) for s, name in zip("AzbCd", names, strict=True))
    right_inverse = nt.times(nt.transpose(C), nt.inverse(nt.times(C, nt.transpose(C))))
    Y, start = scope.symbols["Y"], Math(f"{{{names[1].latex}}}_0", f"{names[1].text}₀")
    N = called(nt.subtract(Y, nt.times(right_inverse, C, Y)), basis)
    z0, t = called(nt.times(right_inverse, d), start), called(scope.symbols["t"], coordinates)
    z = called(value := nt.add(z0, nt.times(N, t)), names[1])
    AN, rest = nt.times(A, N), nt.subtract(b, nt.times(A, z0))
    reduced = nt.subtract(nt.times(AN, t), called(rest, in_brackets(rest)))
    words = (
        "A QR factorization of ", math(nt.transpose(C)), " gives one point ", start,
        " that meets the constraints, and orthonormal columns ", basis,
        " that span the moves which keep them. No constraint is left on ", coordinates, ".",
    )  # fmt: skip
    statements = (
        Statement(z, value),
        Statement(nt.times(C, z), d),
        Statement(nt.SumSq(nt.subtract(nt.times(A, z), b)), nt.SumSq(reduced)),
    )
    return Step(words, statements), [math(AN), coordinates, in_brackets(rest)]


def _by_qr(scope: Scope, matrix: Math, unknown: Math, target: Math, *factors: Math) -> Step:
    names = [unknown, target, *factors]
    z, b, Q, R = (called(scope.symbols[s], name) for s, name in zip("zbQR", names, strict=True))
    A, Qtb = called(nt.times(Q, R), matrix), nt.times(nt.transpose(Q), b)
    reached = nt.SumSq(nt.subtract(nt.times(R, z), Qtb))
    unreached = nt.SumSq(nt.subtract(b, nt.times(Q, Qtb)))
    best = called(nt.times(nt.inverse(R), Qtb), unknown)
    words = (
        "Factor ", matrix, " into ", math(nt.times(Q, R)), ", with orthonormal columns in ",
        math(Q), " and a triangular ", math(R), ". Only the first square below depends on ",
        unknown, ", and back substitution makes it zero. No matrix is multiplied by its own "
        "transpose, so the condition number is not squared.",
    )  # fmt: skip
    return Step(
        words,
        (
            Statement(nt.SumSq(nt.subtract(nt.times(A, z), b)), nt.add(reached, unreached)),
            Statement(nt.times(R, best), Qtb),
        ),
    )
