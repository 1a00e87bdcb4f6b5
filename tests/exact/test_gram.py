"""The Gram matrix formed on BLAS, against Python's own integers and fractions."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import numeric
import oracle
from numeric.exact import integers
from numeric.exact.gram import gram
from numeric.exact.slices import BLOCK, MOST_ROWS

_FINITE = st.floats(allow_nan=False, allow_infinity=False)
_EXTREME = st.sampled_from([5e-324, -2.3e-308, 1.7976931348623157e308, 1 - 2**-53, 2.0**21, 0.0])
_SHAPES = st.tuples(st.integers(1, 12), st.integers(1, 4))


def assert_exact(Z, repeats=1):
    """`Z` is stacked `repeats` times, which multiplies its Gram matrix by that."""
    truth = oracle.fractions(Z).T @ oracle.fractions(Z) * repeats
    assert gram([np.tile(Z, (repeats, 1))]).fractions() == list(truth.flat)


@settings(max_examples=150)
@given(arrays(float, _SHAPES, elements=_FINITE | _EXTREME | st.floats(-9, 9)))
def test_the_gram_matrix_of_any_floats_is_exact(Z):
    assert_exact(Z)


@given(st.sampled_from([np.int64, np.uint64, np.int8, bool]).flatmap(lambda t: arrays(t, _SHAPES)))
def test_the_gram_matrix_of_integers_does_not_wrap_or_round(Z):
    assert_exact(Z)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_short_floats_count_as_their_exact_values(dtype):
    assert_exact(np.random.default_rng(0).normal(size=(9, 3)).astype(dtype))


@pytest.mark.parametrize("spread", [0, 10, 40, 150, 1000])
def test_rows_of_any_spread_of_exponents_are_exact_across_blocks(spread):
    rng = np.random.default_rng(spread)
    Z = np.ldexp(rng.normal(size=(101, 4)), rng.integers(-spread, spread + 1, (101, 4)))
    assert_exact(Z, repeats=BLOCK // 40)


@pytest.mark.parametrize("x", [1 - 2**-53, 1 - 2**-22, 0.5 + 2**-22 + 2**-44 - 2**-53, 2.0**1023])
def test_the_largest_slices_do_not_overflow_over_many_blocks(x):
    assert_exact(np.array([[x, -x], [x, x * (1 - 2**-21)]]), repeats=2 * MOST_ROWS + 1)


def test_a_late_block_of_larger_numbers_is_exact():
    Z = np.full((3 * BLOCK, 2), 0.1)
    Z[-1] = 1e200, -3e-200
    assert_exact(Z)


def test_float64_itself_fails_this_test():
    Z = np.array([[0.1], [0.2]])
    assert oracle.rational((Z.T @ Z).item()) != gram([Z]).value()


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_a_sparse_matrix_has_the_gram_matrix_of_its_dense_copy(form):
    X = scipy.sparse.random_array((60, 4), density=0.3, format=form, random_state=0)
    found = numeric.reference(X, np.arange(60.0))

    assert oracle.digits(found.coefficients, oracle.least_squares(X.toarray(), range(60))) >= 50


@settings(max_examples=15)
@given(st.integers(1, 300), st.randoms(use_true_random=True))
def test_products_of_big_integers_by_limbs_are_exact(bits, random):
    def matrix(n, k):
        choices = [-(2**bits), 2**bits - 1, random.getrandbits(bits), -random.getrandbits(bits)]
        return np.array(random.choices(choices, k=n * k), object).reshape(n, k)

    A, T = matrix(32, 32), matrix(32, 32)

    assert (integers.product(A, T) == A @ T).all()
    assert (integers.square(A) == A.T @ A).all()
    assert (integers.congruence(A, T) == T.T @ A @ T).all()
