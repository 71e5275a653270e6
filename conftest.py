"""Skip whatever needs NOMAD where it is not installed: tests, doctests and pages alike."""

import sys

import pytest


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
