"""What can go wrong, for both packages."""

from collections.abc import Iterable


class InputError(ValueError):
    """The input cannot be used. The message names the cause."""


class ShapeError(InputError):
    """A formula is well spelled, but its shapes do not fit."""


class CheckFailed(RuntimeError):
    """A derived step failed its check: a bug in lsqlab, and never a printed step."""


def unknown_name(kind: str, name: object, choices: Iterable[str]) -> InputError:
    return InputError(f"unknown {kind} {name!r}; the choices are {', '.join(choices)}")
