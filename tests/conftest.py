"""Fixtures for all tests."""

import signal

import pytest
from hypothesis import HealthCheck, settings
from public_data import data_folder

from graphdist import _kernels

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and several tests send one.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    return data_folder()


@pytest.fixture(params=_kernels.INSTRUCTION_SETS)
def each_build(request):
    """Run a test on each instruction set that this CPU has."""
    before = _kernels.instruction_set()
    _kernels.use_instruction_set(request.param)
    yield
    _kernels.use_instruction_set(before)
