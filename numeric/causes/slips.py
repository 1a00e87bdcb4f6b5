"""The ways in which one tool's regression differs from another's, and the tools that have them."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..penalties import Lasso, Penalty, Ridge


@dataclass(frozen=True)
class Slip:
    """`words` complete “the exact answer with …”."""

    words: str


Slips = tuple[Slip, ...]

REVERSED = Slip("the coefficients in reverse order")
INTERCEPT_LAST = Slip("the intercept listed last")
SLOPES_REVERSED = Slip("all but the intercept in reverse order")

NO_WEIGHTS = Slip("no weights")
SQUARED_WEIGHTS = Slip("the weights squared")
ROOTED_WEIGHTS = Slip("the square roots of the weights")
INVERTED_WEIGHTS = Slip("the reciprocals of the weights")
WEIGHTS_AS_SIGMAS = Slip("the weights taken as standard deviations")

NO_INTERCEPT = Slip("no intercept")
HIDDEN_INTERCEPT = Slip("an intercept, which is missing from these coefficients")
PENALIZED_INTERCEPT = Slip("a penalized intercept")
FREE_CONSTANT = Slip("no penalty on the column of ones")

ON_STANDARDIZED = Slip("the penalty on standardized columns")
ON_UNIT_COLUMNS = Slip("the penalty on columns that are scaled but not centered")
IN_CENTERED = Slip("centered columns, not converted back")
IN_STANDARDIZED = Slip("standardized columns, not converted back")
Y_STANDARDIZED = Slip("y standardized too")
N_LESS_ONE = Slip("n − 1 in the standard deviations")

NO_PENALTY = Slip("no penalty")
ON_THE_SUM = Slip("λ in place of nλ")
TIMES_N = Slip("n²λ in place of nλ")
TWICE = Slip("twice the penalty")
HALF = Slip("half the penalty")
OVER_SPREAD = Slip("λ divided by the standard deviation of y")
TIMES_SPREAD = Slip("λ multiplied by the standard deviation of y")

ON_UNIT_INTERVAL = Slip("x mapped to the interval from −1 to 1")
CENTERED_X = Slip("the mean taken from x")
STANDARDIZED_X = Slip("x standardized")

_STATSMODELS, _GLMNET, _MATLAB = "statsmodels' fit_regularized", "R's glmnet", "MATLAB's ridge"
# Each as that tool's own documentation states it. None stands for any penalty.
_TOOLS: list[tuple[set[Slip], type[Penalty] | None, str]] = [
    ({REVERSED}, None, "numpy.polyfit and of a spreadsheet's LINEST"),
    ({SQUARED_WEIGHTS}, None, "the w of NumPy's polynomial fits"),
    ({SQUARED_WEIGHTS, REVERSED}, None, "numpy.polyfit"),
    ({WEIGHTS_AS_SIGMAS}, None, "the sigma of SciPy's curve_fit"),
    ({HIDDEN_INTERCEPT}, None, "scikit-learn's coef_"),
    ({ON_UNIT_INTERVAL}, None, "the coef of NumPy's Polynomial.fit"),
    ({ON_UNIT_INTERVAL, SQUARED_WEIGHTS}, None, "the coef of NumPy's Polynomial.fit"),
    ({ON_THE_SUM}, Ridge, "the alpha of scikit-learn's Ridge"),
    ({TWICE}, Lasso, "the alpha of scikit-learn's Lasso"),
    ({PENALIZED_INTERCEPT}, Ridge, _STATSMODELS),
    ({PENALIZED_INTERCEPT, TWICE}, Lasso, _STATSMODELS),
    ({ON_STANDARDIZED, OVER_SPREAD}, Ridge, _GLMNET),
    ({ON_STANDARDIZED, TWICE}, Lasso, _GLMNET),
    ({ON_STANDARDIZED, N_LESS_ONE, ON_THE_SUM}, Ridge, _MATLAB),
]


def tool_with(slips: Iterable[Slip], penalty: Penalty) -> str | None:
    given = set(slips)
    matching = (t for s, kind, t in _TOOLS if s == given and kind in (None, type(penalty)))
    return next(matching, None)
