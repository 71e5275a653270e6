"""Run every kernel test on each instruction set that this CPU has."""

import pytest


@pytest.fixture(autouse=True)
def on_each_build(each_build):
    pass
