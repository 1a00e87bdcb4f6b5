"""The letters of mathematics: their names, and the one table of what each usually stands for."""

import re
from collections.abc import Iterator
from enum import Enum

from ..document.latex import GREEK

ACCENTS = ("hat", "tilde", "bar", "ddot", "dot")
LETTERS = {**GREEK, "lam": "λ", "ell": "ℓ"}
_WORDS = {letter: word for word, letter in LETTERS.items()}


class Role(Enum):
    """What a letter usually stands for, with its letters from the most usual on.

    A letter may have several roles. The table never settles one: the formula must support it.

    >>> "M" in Role.ROW_COUNT, next(iter(Role.TARGET))
    (True, 'y')
    """

    # Counting
    ROW_COUNT = "n m N ell M T n_samples"
    SIZE = "k p m q r d n N K M P Q"
    INDEX = "i j k l m n s t p"
    # Data
    TARGET = "y Y t b d z"
    FEATURE = "x X z Z a A phi Phi"
    FEATURE_MAP = "phi psi Phi"  # as in φ(xᵢ)
    WEIGHT_MATRIX = "W Sigma Omega V Lambda"
    ERROR = "epsilon e u"  # as in y = Xw + ε
    # Unknowns
    UNKNOWN = "w theta beta Theta W B alpha"
    COEFFICIENT = "beta theta w b a alpha c"  # with a 0 below, it is an intercept
    INTERCEPT = "b a alpha c mu"
    SLOPE = "a b c"
    MULTIPLIER = "nu mu xi"  # Lagrange's
    # Numbers that are given
    STRENGTH = "lam alpha beta gamma mu eta tau rho delta kappa nu epsilon C c"  # of a penalty
    NOISE = "sigma s tau"  # its standard deviation
    # Results
    LOSS = "L J E S Q ell MSE loss Loss cost Cost NLL RSS SSE SSR SCR SS"

    def __iter__(self) -> Iterator[str]:
        return iter(self.value.split())


def letter_name(written: str) -> str:
    """\\beta, \\varphi and λ are beta, phi and lam."""
    word = re.sub(r"^\\(var)?", "", written)
    return "lam" if word == "lambda" else _WORDS.get(word, word)


def is_letter(word: str) -> bool:
    """One Latin or Greek letter, whose shape may be inferred."""
    return len(word) == 1 or word in LETTERS


def capital(letter: str) -> str:
    """The matrix whose rows are the xᵢ is X."""
    return "Lambda" if letter == "lam" else letter[0].upper() + letter[1:]
