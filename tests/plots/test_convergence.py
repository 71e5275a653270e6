"""The picture of an optimisation's course."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

import graphdist as gd
from graphdist import plots
from graphdist.optimize import Optimizer

nan = np.nan


def told(values, **options):
    optimizer = Optimizer([gd.Integer("n", 0, 99)], **options)
    optimizer.tell({"n": list(range(len(values)))}, values)
    return optimizer


def drawn(result, **options):
    return plots.convergence(result, ax=Figure().subplots(), **options)


def marks(ax):
    labels = [text.get_text() for text in ax.get_legend().get_texts()][1:]
    runs = (dots.get_offsets()[:, 0].tolist() for dots in ax.collections)
    return dict(zip(labels, runs, strict=True))


def test_the_line_follows_only_feasible_runs():
    runs = [(9, 5), (3, 1), None, (8, 2), (4, 1), (2, 1)]
    optimizer = told(runs, objectives={"thrust": "max"}, constraints={"mass": (None, 1)})
    ax = drawn(optimizer.result)
    assert_array_equal(ax.lines[0].get_ydata(), [nan, 3, 3, 3, 4, 4])
    assert marks(ax) == {"a run": [2, 5, 6], "not feasible": [1, 4], "failed": [3]}
    assert (ax.get_title(), ax.get_ylabel()) == ("Best: 4, at run 5 of 6", "thrust")


def test_penalties_do_not_flatten_the_rest():
    ax = drawn(told([1e30, 5, 4, 1e30, 3, 2]))
    assert 5 < ax.get_ylim()[1] < 6
    assert marks(ax)["off the scale"] == [1, 4]


def test_the_way_down_stays_in_view_once_the_search_has_settled():
    ax = drawn(told([9, 7, 8, 6, 5, 7, 4, 8, 6, 3, *np.linspace(1.01, 1, 80)]))
    assert list(marks(ax)) == ["a run"]
    assert ax.get_yscale() == "linear"


def test_values_that_fall_by_decades_get_a_logarithmic_scale():
    assert drawn(told([10.0**-power for power in range(8)])).get_yscale() == "log"


def test_several_results_get_a_line_each_under_plain_labels():
    ax = drawn({"_$a^$": told([3, 1]), "b": told([2, 4, 0]).result})
    assert [line.get_ydata().tolist() for line in ax.lines] == [[3, 1], [2, 2, 0]]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_$a^$", "b"]
    ax.figure.savefig(io.BytesIO())  # As mathematics, that label would raise.


def test_one_of_several_objectives_is_drawn():
    optimizer = told([(1, 5), (2, 7), (0, 6)], objectives={"cost": "min", "thrust": "max"})
    assert drawn(optimizer, objective="thrust").lines[0].get_ydata().tolist() == [5, 7, 7]
    with pytest.raises(ValueError, match="one of"):
        drawn(optimizer, objective="mass")
    with pytest.raises(ValueError, match="same objective"):
        drawn({"a": optimizer, "b": told([1])})


@pytest.mark.parametrize("values", [[], [None, None]])
def test_a_result_without_a_success_says_so(values):
    assert drawn(told(values)).get_title().endswith("none feasible")
