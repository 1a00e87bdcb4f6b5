"""What the results of `compare` and `audit` share. They hold no data and no model, only values."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import mpmath

from derive.errors import InputError

from .. import limits
from ..analysis.dependencies import Dependency
from ..analysis.profile import Profile
from ..budget import Budget
from ..data.dataset import Dataset
from ..exact.rounding import WIDE, scientific, wide
from ..penalties import Answer
from ..solvers.arithmetic import Breakdown
from .plotted import Paged
from .reference import Mpf, numbers_of

_KAPPA_DIGITS = 8


@dataclass(frozen=True, repr=False, kw_only=True)
class Findings(Paged):
    """The attributes are the keys of the JSON, with mpmath numbers where that has them as text."""

    columns: list[str]
    rank: int
    unique: bool
    reference: list[Mpf]
    condition: Mpf | None
    scaled_condition: Mpf | None
    dependencies: list[Dependency]
    input_digits: float
    sensitivity_digits: float
    standard_errors: list[Mpf] | None
    residual_deviation: Mpf | None
    r_squared: Mpf | None
    notes: list[str]
    warnings: list[str]


def time_left(data: Dataset, per_cube: float) -> Budget:
    """After work on k × k matrices, at an estimated `per_cube`·k³ seconds.

    That refuses only few rows of very many columns. With weights, their Gram matrix is also
    formed in full, as Python's integers.
    """
    n, k = data.design.rows, data.design.k
    limits.check_dense(n, k)
    budget, forming = Budget(n * k), 0 if data.design.weights is None else 2.5e-5 * k**2
    if refusal := budget.spend(per_cube * k**3 + forming):
        raise InputError(
            f"X has {k:,} columns for its {n:,} rows, so this {refusal}; use fewer columns, or "
            "numeric.reference for the answer alone"
        )
    return budget


def findings(profile: Profile, answer: Answer, dependencies: list[Dependency]) -> dict[str, Any]:
    """The attributes that are the same for any solver."""
    found, inference = profile.conditioning, profile.inference if answer.unique else None
    r_squared = inference.r_squared if inference else None
    return {
        "columns": answer.design.columns,
        "rank": answer.rank,
        "unique": answer.unique,
        "reference": numbers_of(answer),
        "condition": found and _portable(found.raw.kappa),
        "scaled_condition": found and _portable(found.scaled.kappa),
        "dependencies": dependencies,
        "input_digits": profile.input_digits,
        "sensitivity_digits": profile.sensitivity.digits,
        "standard_errors": inference and list(map(_portable, inference.standard_errors)),
        "residual_deviation": inference and _portable(inference.deviation),
        "r_squared": None if r_squared is None else _portable(wide(r_squared)),
        "notes": list(profile.data.notes),
        "warnings": profile.warnings,
    }


def _portable(x: Any) -> Mpf:
    """Only the numbers of mpmath's own context can be pickled."""
    return mpmath.mp.make_mpf(WIDE.mpf(x)._mpf_)


def as_json(attributes: dict[str, Any], profile: Profile) -> dict[str, Any]:
    """Each high-precision number becomes text, with the digits that can be promised."""
    statistics = profile.inference.digits if profile.inference else 0
    digits = dict.fromkeys(["standard_errors", "residual_deviation", "r_squared"], statistics)
    digits |= dict.fromkeys(["condition", "scaled_condition"], _KAPPA_DIGITS)

    def plain(value: Any, shown: int) -> Any:
        if isinstance(value, list):
            return [plain(entry, shown) for entry in value]
        if isinstance(value, Stored):
            return {"rank": value.rank, "reference": plain(value.reference, shown)}
        if hasattr(value, "to_dict"):
            return value.to_dict()
        return scientific(value, shown) if hasattr(value, "_mpf_") else value

    # One digit more than is promised keeps the promise after rounding.
    usual = profile.data.digits + 1
    return {key: plain(value, digits.get(key, usual)) for key, value in attributes.items()}


@dataclass(frozen=True)
class Stored:
    """The rank and the reference for the data rounded to float64."""

    rank: int
    reference: list[Mpf]


@contextlib.contextmanager
def within_float64() -> Iterator[None]:
    """Both tasks work in float64 too, and refuse what leaves its range."""
    try:
        yield
    except (Breakdown, OverflowError) as error:
        raise InputError(
            f"the data, the penalty or the answer lie beyond the range of float64 ({error}); "
            "numeric.reference takes them"
        ) from None
