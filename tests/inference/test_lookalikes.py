"""Cells that look like ordinary numbers or levels, and are not."""

import numpy as np
import pandas as pd
import pytest

import graphdist as gd

VERSIONS = ["3.1", "3.10", "3.9"]


@pytest.mark.parametrize("name", ["version", "python_version", "appVersion"])
def test_versions_are_labels_in_a_file_and_in_memory(tmp_path, name):
    path = tmp_path / "machines.csv"
    path.write_text("\n".join([name, *VERSIONS]))
    for table in (gd.read_table(path), {name: VERSIONS}):
        assert gd.pdist(table).tolist() == [1, 1, 1]


def test_a_conversion_is_no_version():
    assert gd.pdist({"conversion": VERSIONS}) == pytest.approx([0, 1, 1])


def test_what_cancelling_leaves_of_zero_is_no_distance():
    assert gd.pdist({"shift": [0.0, 0.1 + 0.2 - 0.3, 0.3 - 0.2 - 0.1]}).max() < 1e-15
    assert gd.pdist({"charge": [0.0, 1.6e-19, 3.2e-19]}) == pytest.approx([0.5, 1, 0.5])


def test_a_rule_may_name_a_tuple():
    table = {"steps": [("a",), ("b", "c")] * 15, "x": [None, 1.5, None, 2.5, None, 3] * 5}
    domain = gd.infer_domain(table)
    assert domain["x"].when is not None
    assert domain.check({"steps": [("a",)], "x": [None]}) == []


def test_a_zone_may_have_one_digit():
    times = ["2024-01-03 12:00 GMT+2", "2024-01-03 10:00 UTC", "2024-01-03 16:30 GMT+5:30"]
    assert gd.pdist({"at": times}).tolist() == [0, 1, 1]


def test_a_setting_called_state_is_not_the_state_of_a_trial():
    columns = [("number", ""), ("value", ""), ("params", "state"), ("state", "")]
    rows = [[0, 0.5, "on", "COMPLETE"], [1, 0.7, "off", "COMPLETE"]]
    frame = pd.DataFrame(rows, columns=pd.MultiIndex.from_tuples(columns))
    domain = gd.Domain([gd.Categorical("state", ["on", "off"])], strict=False)
    assert np.array_equal(domain.encode(frame).coordinates, [[0], [1]])
