"""A claim, and how its verdict follows from what its demonstration finds."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from derive.document.blocks import Block


@dataclass(frozen=True)
class Finding:
    """`trials` says, for each case that was tried, whether the claim held there."""

    trials: Sequence[bool]
    evidence: str
    blocks: Sequence[Block] = ()

    @property
    def verdict(self) -> str:
        return "true" if all(self.trials) else "conditional" if any(self.trials) else "false"


@dataclass(frozen=True)
class Claim:
    id: str
    said: str
    explanation: str
    repeat: str
    demonstrate: Callable[[], Finding]


def claim(said: str, repeat: str) -> Callable[[Callable[[], Finding]], Claim]:
    """Make a claim of a demonstration, whose name is the id and whose docstring explains it."""

    def make(demonstrate: Callable[[], Finding]) -> Claim:
        explanation = " ".join((demonstrate.__doc__ or "").split())
        name = demonstrate.__name__.replace("_", "-")
        return Claim(name, said, explanation, inspect.cleandoc(repeat), demonstrate)

    return make
