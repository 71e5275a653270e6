"""What tests, doctests and pages share: draws that repeat, and skipping where NOMAD is absent."""

import random
import sys

import numpy as np
import pytest


def pytest_addoption(parser):
    parser.addoption("--draws", default="0", help="a seed for the draws that tests leave unseeded")


@pytest.fixture(autouse=True)
def repeatable_draws(request, monkeypatch):
    """Seed what `seed=None` draws from, so that no test passes or fails by chance."""
    source = random.Random(request.config.getoption("--draws") + request.node.nodeid)
    monkeypatch.setattr(np.random.bit_generator, "randbits", source.getrandbits, raising=False)
    np.random.seed(source.getrandbits(32))  # noqa: NPY002 (scikit-learn draws from it)
    random.seed(source.getrandbits(32))


class SkipOnImport:
    """An import hook, so that a test skips exactly when it comes to need the module."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "PyNomad":
            pytest.skip("PyNomadBBO is not installed; it has no build for Linux on aarch64")


try:
    import PyNomad  # noqa: F401
except ModuleNotFoundError:
    sys.modules.pop("PyNomad", None)
    sys.meta_path.insert(0, SkipOnImport)
