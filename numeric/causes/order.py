"""Every cause in one list. The first whose experiment succeeds is told."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from derive.progress import progress

from . import convention, precision, refits, right, roundoff, squared, truncation, unexplained
from .case import Case
from .cause import Cause
from .remedies import Remedy, recommended

# What reproduces or cures the fit comes before what is read from the size of its error alone.
CAUSES: list[type[Cause]] = [
    right.Right,
    right.NotUnique,
    right.NotEstimated,
    right.PrintedShort,
    squared.NormalEquations,
    roundoff.NearlyZero,
    convention.Convention,
    refits.OtherData,
    refits.Unconverged,
    truncation.Truncation,
    truncation.CutoffCured,
    truncation.DroppedColumns,
    precision.PrecisionCured,
    roundoff.Stable,
    squared.GramCured,
    roundoff.LittleToGain,
    right.RoundedShort,
    precision.ShortNumbers,
    squared.LikeNormalEquations,
    precision.ShortData,
    roundoff.Unscaled,
    roundoff.PseudoInverse,
    unexplained.SlowIteration,
    unexplained.OtherModel,
]


@dataclass(frozen=True)
class Diagnosis:
    """`remedies` are those that were run. The one to recommend comes first."""

    cause: Cause
    remedies: list[Remedy]


def diagnosis(case: Case) -> Diagnosis:
    with np.errstate(all="ignore"), warnings.catch_warnings(), progress("Seeking the cause"):
        warnings.simplefilter("ignore")  # The experiments fail on purpose, and say so.
        cause = next(_causes(case), None) or unexplained.Unexplained.experiment(case)
        return Diagnosis(cause, recommended(case, cause.remedies(case)))


def _causes(case: Case) -> Iterator[Cause]:
    for kind in CAUSES:
        if case.penalty.quadratic or not kind.needs_formula:
            try:
                cause = kind.experiment(case)
            except (ArithmeticError, ValueError):  # It left the range of float64, or of our limits.
                continue
            if cause:
                yield cause
