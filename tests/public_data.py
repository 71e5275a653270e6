"""Find other people's data sets, which are read in place and are not part of the project."""

import os
from pathlib import Path

import pytest


def data_folder():
    """Return the folder of public data sets, or skip the caller where there is none."""
    beside_checkout = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("GRAPHDIST_DATA", beside_checkout))
    if not folder.is_dir():
        pytest.skip(f"no public data at {folder}; set GRAPHDIST_DATA to its folder")
    return folder
