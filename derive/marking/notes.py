"""What the reading of a side reports besides its value, and the habits that can change it."""

from dataclasses import dataclass, field
from enum import Enum, auto

from sympy import Expr

from ..document.blocks import Math
from ..errors import InputError
from ..language import notation as nt
from ..language import syntax as s
from ..language.names import symbol_name
from .glossary import Key


class Habit(Enum):
    """A way of writing that a second reading of a line allows for."""

    ROW_GRADIENTS = auto()  # ∂L/∂w is a row.
    JACOBIANS = auto()  # ∂(Xw)/∂w is X.
    OPERATOR_TAKES_ALL = auto()  # ∂/∂w a + b is the derivative of a + b.
    OPERATOR_TAKES_ONE = auto()  # ∂/∂w (a) b is the derivative of a, times b.
    SQUARE_IS_NORM = auto()  # (y − Xw)² is ‖y − Xw‖².
    INDEX_LEFT_OUT = auto()  # Σxy is Σxᵢyᵢ.
    FLAT_ROWS = auto()  # xᵢ is a row vector.
    ONE_OBSERVATION = auto()  # x and y are one observation, and the loss is its own.
    PLAIN_SUM_OF_SQUARES = auto()  # RSS is Σ residual², whatever the loss adds to it.
    WIDE_PSEUDOINVERSE = auto()  # A⁺ is Aᵀ(AAᵀ)⁻¹, and not (AᵀA)⁻¹Aᵀ.
    MATRIX_FORM = auto()  # In a simple regression, X is the design matrix [1, x].
    IDENTITY_IS_ONE = auto()  # I is 1 × 1, as in tr(wIwᵀA), which fits a rule for traces.
    ONE_IS_IDENTITY = auto()  # 𝟙 is I, and no vector of ones.
    LAGRANGIAN = auto()  # L has the multipliers' terms.


class UnknownLetter(InputError):
    def __init__(self, name: s.Name) -> None:
        super().__init__(symbol_name(name))
        self.name = name


class RestsOnModel(InputError):
    """The side rests on a name that only the model defines, such as a likelihood."""


class FreeIndex(Exception):
    """An index that no sum runs over. The line then speaks of every entry."""

    def __init__(self, index: nt.Index) -> None:
        self.index = index


@dataclass
class Notes:
    """What was met on the way. `guesses` has the names whose meaning was only guessed."""

    habits: set[Habit] = field(default_factory=set)
    guesses: list[Math] = field(default_factory=list)
    customary: set[str] = field(default_factory=set)  # the letters that have their usual meaning
    foreign: list[Expr] = field(default_factory=list)
    helpers: set[Key] = field(default_factory=set)
    has_derivative: bool = False  # at arbitrary values of the unknowns
    names_loss: bool = False
    has_noise: bool = False
    has_constant: bool = False
