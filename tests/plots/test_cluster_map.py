"""A map coloured by cluster."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import graphdist as gd
from graphdist import plots
from graphdist.cluster import HDBSCAN, KMedoids

LINE = gd.Distance(gd.Domain([gd.Real("x", 0, 60)]))
TABLE = {"x": [0, 1, 2, 20, 21, 22, 60], "group": [0, 0, 0, 1, 1, 1, -1]}


def draw(**options):
    ax = plots.map2d(LINE, TABLE, ax=Figure().subplots(), **options)
    ax.figure.draw_without_rendering()
    return ax


@pytest.mark.parametrize(
    "clusters",
    [np.array(TABLE["group"]), "group", HDBSCAN(3, metric=LINE).fit(TABLE)],
    ids=lambda each: type(each).__name__,
)
def test_each_cluster_has_a_colour_and_noise_has_crosses(clusters):
    ax = draw(clusters=clusters)
    dots, crosses = ax.collections
    _, colours = np.unique(dots.get_facecolors(), axis=0, return_inverse=True)
    assert (colours.tolist(), len(crosses.get_offsets())) == ([0, 0, 0, 1, 1, 1], 1)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["0", "1", "noise"]


def test_medoids_are_ringed_and_numbered_even_if_the_sample_lacks_them():
    model = KMedoids(3, metric=LINE, random_state=0).fit(TABLE)
    ax = draw(clusters=model)
    dots, rings = ax.collections
    assert_allclose(rings.get_offsets(), dots.get_offsets()[[1, 4, 6]], atol=1e-9)
    assert [text.get_text() for text in ax.texts] == ["0", "1", "2"]
    assert len(draw(clusters=model, max_rows=2).collections[1].get_offsets()) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clusters": [0, 1]}, "clusters has 2 values, but X has 7 rows"),
        ({"clusters": "group", "target": "x"}, "not by both"),
        ({"clusters": KMedoids()}, "KMedoids is not fitted"),
    ],
)
def test_bad_clusters_are_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        draw(**options)
