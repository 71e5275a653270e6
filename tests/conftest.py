"""Fixtures for all tests."""

import pytest
from hypothesis import HealthCheck, settings
from public_data import data_folder

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    return data_folder()
