"""A limit on the processor's time for one derivation, answer or script.

The limits on size do not bound the work: a short loss can have a very long minimizer.
"""

import contextlib
import time
from collections.abc import Iterator
from contextvars import ContextVar

from .errors import InputError

MAX_SECONDS = 12

_DEADLINE: ContextVar[float] = ContextVar("deadline", default=float("inf"))


class _OutOfTime(Exception):
    """No InputError, which would pass for a side that cannot be read."""


@contextlib.contextmanager
def time_limit(work: str, extra_seconds: int = 0) -> Iterator[None]:
    """Raises InputError at the first `keep_deadline` after MAX_SECONDS and the extra ones."""
    seconds = MAX_SECONDS + extra_seconds
    token = _DEADLINE.set(time.thread_time() + seconds)
    try:
        yield
    except _OutOfTime:
        raise InputError(f"{work} takes more than {seconds} seconds, the limit") from None
    finally:
        _DEADLINE.reset(token)


def keep_deadline() -> None:
    if time.thread_time() > _DEADLINE.get():
        raise _OutOfTime
