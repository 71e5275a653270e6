"""Numbers, counts and flags are taken in their usual types, and refused by name otherwise."""

import math

import numpy as np
import pytest

from graphdist._runtime.arguments import as_count, as_flag, as_number


def test_numpy_scalars_become_python_ones():
    found = [as_number(np.float32(0.5), "p"), as_count(np.int8(3), "k"), as_flag(np.True_, "on")]
    assert found == [0.5, 3, True]
    assert [type(value) for value in found] == [float, int, bool]
    assert as_number("inf", "p") == math.inf


@pytest.mark.parametrize(
    ("check", "value"),
    [(as_number, True), (as_number, "1"), (as_count, 2.0), (as_count, True), (as_flag, "no")],
)
def test_a_wrong_type_is_refused_by_name(check, value):
    with pytest.raises(TypeError, match="size must be"):
        check(value, "size")


def test_a_count_may_equal_its_bounds_but_not_pass_them():
    assert [as_count(count, "k", least=0, most=2) for count in (0, 2)] == [0, 2]
    with pytest.raises(ValueError, match="k must be at least 1, not 0"):
        as_count(0, "k")
    with pytest.raises(ValueError, match="at most 2, not an integer of 33220 bits"):
        as_count(10**10_000, "k", most=2)
