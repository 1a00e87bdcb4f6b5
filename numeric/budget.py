"""The time that an experiment may take, which grows with the size of its input.

Times are estimates from counts of operations, for one slow core. No clock is read, so the same
input is refused on every machine.
"""

import math

_SMALL = 50_000  # cells
_SECONDS = 10  # for small input
_SLOWDOWN = 3


class Budget:
    """For input of so many `cells`, which are the entries of its matrices.

    Whoever asks for many problems may wait for them. `plain` is the time that they would take
    with a direct solver in float64, and a few times that is allowed.
    """

    def __init__(self, cells: int, plain: float = 0) -> None:
        by_size = _SECONDS * max(cells / _SMALL, 1) ** 2  # Work grows faster than cells do.
        self.limit = int(max(by_size, _SLOWDOWN * plain))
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
