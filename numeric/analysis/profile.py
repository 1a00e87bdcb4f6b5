"""What can be said of the data, whichever solver is used."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from derive.errors import InputError

from ..data.dataset import Dataset
from ..problem import Problem
from ..solvers.arithmetic import FLOAT64, Breakdown
from ..solvers.system import System, stored_in
from . import conditioning, dependencies, sensitivity
from .digits import digits


@dataclass(frozen=True, eq=False)
class Profile:
    """Each part is worked out when it is first needed, and from Gram matrices formed once."""

    data: Dataset

    @property
    def problem(self) -> Problem:
        return self.data.problem

    @cached_property
    def float64(self) -> System:
        try:
            return stored_in(self.problem, FLOAT64)
        except Breakdown:
            raise InputError("the data overflow float64; numeric.reference takes them") from None

    @cached_property
    def conditioning(self) -> conditioning.Conditioning | None:
        return conditioning.conditioning(self.problem)

    @cached_property
    def dependencies(self) -> list[dependencies.Dependency]:
        return dependencies.dependencies(self.problem)

    @cached_property
    def standard_errors(self) -> list[Any] | None:
        return sensitivity.standard_errors(self.problem)

    @cached_property
    def input_digits(self) -> float:
        """Of the exact answer for the data as stored in float64."""
        return digits(self.float64.stored.solution.w, self.problem)

    @cached_property
    def surviving_digits(self) -> float:
        return sensitivity.surviving_digits(self.data, self.float64.stored)
