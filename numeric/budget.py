"""The time that work on given data may take, which grows with the size of its input.

Times are estimates from counts of operations, for one slow core. No clock is read, so the same
input is refused on every machine.
"""

import math

from derive.errors import InputError

_SMALL = 10_000  # cells
_SECONDS = 10  # for small input


class TooCostly(InputError):
    """Work that is refused for its estimated time alone."""


class Budget:
    """For input of so many `cells`, which are the entries of its matrices."""

    def __init__(self, cells: int) -> None:
        self.limit = int(_SECONDS * max(cells / _SMALL, 1) ** 2)  # Work grows faster than cells do.
        self.spent = 0.0

    def spend(self, seconds: float) -> str | None:
        """Call it before the work. If too little is left, it returns the end of a refusal."""
        if self.spent + seconds > self.limit:
            return (
                f"could take about {math.ceil(self.spent + seconds):,} seconds in all, and the "
                f"limit for input of this size is {self.limit:,}"
            )
        self.spent += seconds
        return None
