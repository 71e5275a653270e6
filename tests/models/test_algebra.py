"""The blocked algebra against NumPy's, and the check of the BLAS that whitening calls."""

import signal
import subprocess
import sys

import numpy as np
import pytest

from graphdist.models import GaussianProcessRegressor
from graphdist.models._gaussian import algebra


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(algebra, "_BLOCK", 8)
    monkeypatch.setattr(algebra, "_ROWS_AT_ONCE", 10)


def random_rows(count, width):
    return np.random.default_rng(count).normal(size=(count, width))


@pytest.mark.parametrize("size", [1, 10, 11, 16, 37])
def test_the_factor_is_choleskys(size):
    rows = random_rows(size, 60)
    matrix = np.asfortranarray(rows @ rows.T)
    assert algebra.factor_in_place(matrix)
    np.testing.assert_allclose(np.tril(matrix), np.linalg.cholesky(rows @ rows.T), atol=1e-12)


@pytest.mark.parametrize("size", [5, 30])
def test_an_indefinite_matrix_has_no_factor(size):
    matrix = np.eye(size, order="F")
    matrix[-1, -1] = -1
    assert not algebra.factor_in_place(matrix)


def test_a_gram_matrix_is_subtracted_from_both_triangles():
    rows, matrix = random_rows(21, 5), np.ones((21, 21))
    algebra.subtract_gram(matrix, rows)
    np.testing.assert_allclose(matrix, 1 - rows @ rows.T, atol=1e-13)


def test_draws_can_have_a_singular_covariance():
    rows = random_rows(27, 4)
    # The images of the unit vectors are a square root of the covariance.
    root = np.eye(27)
    algebra.correlate_in_place(root, rows @ rows.T, prior_variance=1)
    np.testing.assert_allclose(root @ root.T, rows @ rows.T, atol=1e-9)


def test_a_blas_with_wider_integers_is_not_called_directly():
    program = """
import ctypes
import numpy as np
import scipy.optimize, sklearn.metrics
from scipy.linalg import cython_blas

calls = []
impostor = ctypes.CFUNCTYPE(None)(lambda: calls.append(1))
name = repr(cython_blas.__pyx_capi__["dtrsm"]).split('"')[1].replace("int *", "int64_t *").encode()
new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))
cython_blas.__pyx_capi__["dtrsm"] = new_capsule(impostor, name, None)

from graphdist.models import GaussianProcessRegressor
from graphdist.models._gaussian.whitening import whiten
rows = np.tile([4.0, 14.0], (300, 1))
whiten(np.asfortranarray([[2.0, 0.0], [1.0, 4.0]]), rows)
assert not calls and (rows == [2, 3]).all()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_signal_is_answered_while_draws_are_made(monkeypatch):
    steps, factor = [], algebra.lapack.dpotrf

    def interrupted(*arguments, **options):
        steps.append(len(arguments[0]))
        if len(steps) == 2:
            signal.raise_signal(signal.SIGINT)
        return factor(*arguments, **options)

    model = GaussianProcessRegressor().fit({"x": [0.0, 0.4, 1.0]}, [1, 3, 2])
    monkeypatch.setattr(algebra.lapack, "dpotrf", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.sample_y({"x": np.linspace(0, 1, 40)})
    assert steps == [8, 8]
