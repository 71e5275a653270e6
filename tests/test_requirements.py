"""The declared floors agree with each other, and shut out the releases that are known to fail."""

import tomllib
from collections import defaultdict
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
DECLARED = chain(PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())
REQUIREMENTS = [Requirement(text) for text in DECLARED]


def test_every_extra_asks_for_the_same_versions_of_a_package():
    asked = defaultdict(set)
    for requirement in REQUIREMENTS:
        asked[requirement.name].add(str(requirement.specifier))
    assert {name: versions for name, versions in asked.items() if len(versions) > 1} == {}


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("Cython", "3.2.0"),  # It has recursive helpers, which the kernels would force inline.
        ("pyarrow", "16.1.0"),
        ("xlsxwriter", "3.2.0"),  # It cannot be made to write a number's 17th digit.
        ("zarr", "3.0.7"),  # Withdrawn from the index, as are all from 3.0.0.
        ("scipy", "1.11.2"),  # Its connected_components miscounts a graph with 64-bit indices.
        ("ConfigSpace", "1.2.0"),  # It lacks forbidden clauses that the tests compare with.
        ("smt", "2.9.5"),  # Its DesignSpace takes no seed, as in the manual.
    ],
)
def test_a_release_that_fails_is_not_admitted(name, version):
    admitted = {version in one.specifier for one in REQUIREMENTS if one.name == name}
    assert admitted == {False}
