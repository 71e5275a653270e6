"""The tests that Optuna ships for the authors of samplers."""

from functools import partial

import pytest

from graphdist.optimize import OptunaSampler

shipped = pytest.importorskip("optuna.testing.pytest_samplers")


class TestOptunaSampler(
    shipped.BasicSamplerTestCase,
    shipped.RelativeSamplerTestCase,
    shipped.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return partial(OptunaSampler, seed=0)
