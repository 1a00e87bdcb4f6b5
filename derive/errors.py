"""What can go wrong, for both packages."""

from collections.abc import Iterable


class InputError(ValueError):
    """The input cannot be used. The message names the cause.

    >>> import derive
    >>> derive.minimize("X @ w")
    Traceback (most recent call last):
    derive.errors.ShapeError: a loss is a scalar, but its shape is n × 1
    """


class ShapeError(InputError):
    """A formula is well spelled, but its shapes do not fit."""


class CheckFailed(RuntimeError):
    """A derived step failed its check: a bug in lsqlab, and never a printed step."""


def unknown_name(kind: str, name: object, choices: Iterable[str]) -> InputError:
    return InputError(f"unknown {kind} {name!r}; the choices are {', '.join(choices)}")
