"""Digits and lists, as a sentence has them."""

import math
from collections.abc import Sequence

_MOST_NAMED = 5


def count(digits: float | None) -> str:
    """Rounded down, so that 9.97 digits do not read as ten."""
    return "–" if digits is None else f"{math.floor(digits * 10 + 1e-9) / 10:.1f}"


def plural(digits: float) -> str:
    """Whole digits, as in “1 digit” and “3 digits”."""
    return "1 digit" if int(digits) == 1 else f"{int(digits)} digits"


def few(names: Sequence[str]) -> str:
    """As in “a, b and c”. A long list ends in a count."""
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more"]
    return with_and(names)


def with_and(names: Sequence[str]) -> str:
    """The same, with every name."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)
