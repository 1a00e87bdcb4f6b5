"""What Python hands over is taken exactly, or refused in one clear error."""

from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest

import numeric
import oracle

X, y = np.array([[1.0, 2], [3, 5], [7, 11]]), np.array([1.0, 2, 4])


@pytest.mark.parametrize(
    "x",
    [
        2**70 + 1,
        np.int64(2**62 + 1),
        np.float32(0.1),
        Fraction(1, 3),
        Decimal("0.1"),
        "1e-400",
        mpmath.mpf(0.1),
    ],
    ids=lambda x: type(x).__name__,
)
def test_a_number_of_any_type_counts_as_its_exact_value(x):
    assert oracle.digits(numeric.reference([[1]], [x]).coefficients, [x]) >= 50


def test_a_matrix_of_mpmath_keeps_its_shape():
    assert numeric.reference(mpmath.matrix(X.tolist()), mpmath.matrix(y)) == numeric.reference(X, y)


def test_a_frame_of_mixed_types_keeps_its_large_integers_and_its_names():
    times = [2**60 + 1, 2**60 + 2, 2**60 + 7]
    found = numeric.compare(pd.DataFrame({"ns": times, "v": X[:, 0]}), pd.Series(y), intercept=True)

    assert found.columns == ["intercept", "ns", "v"]
    assert (found.rank, found.stored.rank) == (3, 2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": X * [1, np.nan]}, "X is not finite: NaN in row 0, column 1"),
        ({"X": X.T * np.inf, "y": y[:2]}, "X is not finite: infinity"),
        ({"y": [1, np.inf, 2]}, "y is not finite: infinity in row 1"),
        ({"X": X * 1j}, "complex"),
        ({"y": y[:2]}, "shapes clash"),
        ({"y": X}, "one target"),
        ({"X": [[1, 2], [3], [4, 5]]}, "differ in"),
        ({"X": np.empty((3, 0))}, "empty"),
        ({"y": [1, None, 2]}, "not a number"),
        ({"y": np.ma.masked_equal(y, 2)}, "masked"),
        ({"y": pd.Series([1, pd.NA, 2], dtype="Int64")}, "not finite|not a number"),
        ({"X": pd.DataFrame(X), "y": pd.Series(y)[::-1]}, "different orders"),
        ({"lam": -1}, "negative"),
        ({"lam": "1e999999"}, "limit"),
        ({"digits": 10**9}, "digits"),
    ],
)
@pytest.mark.parametrize("function", [numeric.reference, numeric.compare])
def test_bad_input_is_one_clear_error(function, changes, message):
    with pytest.raises(numeric.InputError, match=message):
        function(**({"X": X, "y": y} | changes))


def test_the_users_arrays_are_never_changed():
    def destructive(A, b):
        A *= 0
        return b[:2]

    A, b = X.copy(), y.copy()
    A.flags.writeable = b.flags.writeable = False

    repr(numeric.compare(A, b, 1, True, solvers=["householder", "mgs", "lu", "refined"]))
    repr(numeric.audit(destructive, A, b))

    assert (A.tolist(), b.tolist()) == (X.tolist(), y.tolist())
