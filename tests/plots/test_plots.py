"""Pictures show the right numbers, stay readable, and leave users' text alone."""

import io
import math
import re
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from example_domains import paper_domain
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from public_domains import space_domain
from scipy.spatial.distance import pdist
from sklearn.pipeline import make_pipeline

import graphdist as gd
from graphdist import plots
from graphdist.models import IDWRegressor, KNeighborsClassifier

DOMAIN = paper_domain()
DISTANCE = gd.Distance(DOMAIN)
POINTS = DOMAIN.sample(60, seed=0)
PLANE = gd.Distance(gd.Domain([gd.Real("a", 0, 1), gd.Real("b", 0, 1)]))
# Mathtext cannot parse the first name, and legends skip labels that start with an underscore.
ODD = gd.Distance(
    gd.Domain(
        [
            gd.Categorical("$k^$", ["_a", "$b^$"]),
            gd.Real("_x", 0, math.inf, when="var('$k^$') == '$b^$'"),
        ]
    )
)
ODD_ROWS = [{"$k^$": "_a"}, {"$k^$": "$b^$", "_x": 1}, {"$k^$": "$b^$", "_x": 4}]


@pytest.fixture(autouse=True)
def _no_windows():
    plt.switch_backend("agg")
    plt.close("all")  # The manual's code leaves figures open.
    yield
    plt.close("all")


def odd_model(kind, y):
    return kind(ODD, tune=False).fit(ODD_ROWS, y)


def drawn(ax):
    ax.figure.savefig(io.BytesIO(), format="raw")
    return ax


def words(texts):
    return [text.get_text() for text in texts]


def boxes(ax):
    return dict(zip(words(ax.texts), ax.patches, strict=True))


def assert_readable(ax, points):
    frames = [patch.get_window_extent() for patch in ax.patches]
    assert not any(a.overlaps(b) for a, b in combinations(frames, 2))
    for text, frame in zip(ax.texts, frames, strict=True):
        extent = text.get_window_extent()
        assert frame.x0 < extent.x0 < extent.x1 < frame.x1
        assert points <= text.get_fontsize() <= 16


PICTURES = {
    "role_graph": lambda d, X, **options: plots.role_graph(d.domain, **options),
    "heatmap": plots.heatmap,
    "map2d": plots.map2d,
    "explain": lambda d, X, **options: plots.explain(d, X[0], X[-1], **options),
    "weights": lambda d, X, **options: plots.weights(d, **options),
}


@pytest.mark.parametrize("picture", PICTURES)
def test_given_axes_are_used_and_returned_even_for_one_row(picture):
    ax, figures = Figure().subplots(), plt.get_fignums()
    assert drawn(PICTURES[picture](DISTANCE, POINTS[:1], ax=ax)) is ax
    assert plt.get_fignums() == figures


@pytest.mark.parametrize("picture", PICTURES)
def test_nothing_is_cut_off_in_a_new_figure(picture):
    figure = drawn(PICTURES[picture](DISTANCE, POINTS)).figure
    used, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.02)
    assert page.contains(*used.min)
    assert page.contains(*used.max)


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda: plots.role_graph(ODD.domain), ["$k^$", "_x"]),
        (lambda: plots.heatmap(ODD, ODD_ROWS), ["$k^$=_a", "$k^$=$b^$", "grey: infinite"]),
        (lambda: plots.map2d(ODD, ODD_ROWS, "$k^$"), ["$k^$", "_a", "$b^$", "infinite distances"]),
        (lambda: plots.map2d(ODD, ODD_ROWS, pd.Series([1, 2, 3], name="$y^$")), ["$y^$"]),
        (
            lambda: plots.explain(ODD, *ODD_ROWS[:2]),
            ["$k^$: 100%", "infinite: _a → $b^$", "decides _x"],
        ),
        (lambda: plots.weights(ODD), ["$k^$", "_x"]),
        (lambda: plots.importances({"$k^$": 0.5, "_x": 0.5}), ["$k^$: 50%", "_x: 50%"]),
        (lambda: plots.parity(odd_model(KNeighborsClassifier, [*"$$", "$b^$"])), ["of $b^$"]),
        (
            lambda: plots.parity(
                odd_model(IDWRegressor, {"$y^$": [1, 2, 4], "z": [3, 1, 2]}), target="$y^$"
            ),
            ["actual $y^$"],
        ),
    ],
)
def test_odd_names_and_infinite_distances_appear_as_they_are(draw, expected):
    with plt.rc_context({"svg.fonttype": "none"}):
        draw().figure.savefig(svg := io.StringIO(), format="svg")
    shown = "\n".join(re.findall(r">([^<]*)</text>", svg.getvalue()))
    assert [text for text in expected if text not in shown] == []


def test_role_graph_has_the_papers_layers_roles_and_arcs():
    ax = drawn(plots.role_graph(DOMAIN))
    box = boxes(ax)
    assert box["o"].get_x() < box["l"].get_x() < box["u1"].get_x() < box["rho"].get_x()
    key = ax.get_legend()
    colors = [handle.get_facecolor() for handle in key.legend_handles]
    role_of = dict(zip(colors, words(key.get_texts()), strict=True))
    assert {name: role_of[patch.get_edgecolor()] for name, patch in box.items()} == DOMAIN.roles

    def at(point):
        return next(name for name, b in box.items() if b.get_bbox().padded(0.1, 0).contains(*point))

    lines, heads = (collection.get_paths() for collection in ax.collections)
    arcs = {(at(line.vertices[0]), at(line.vertices[-1] + (0.6, 0))) for line in lines}
    assert arcs == {(parent, name) for name in DOMAIN.names for parent in DOMAIN.parents(name)}
    assert len(heads) == 12
    for line in lines:
        assert not any(
            line.intersects_bbox(b.get_bbox().padded(-0.05), False) for b in box.values()
        )


@pytest.mark.parametrize("inches", [(3, 3), (14, 12)])
def test_role_graph_fits_its_text_to_the_axes(inches):
    assert_readable(drawn(plots.role_graph(DOMAIN, ax=Figure(inches).subplots())), 4)


def test_outlier_space_is_whole_and_readable(data):
    ax = drawn(plots.role_graph(space_domain(data, "outlier")))
    assert len(ax.texts) == 39
    assert "…SGDOptimizer:momentum" in words(ax.texts)
    assert_readable(ax, 9)


def count_shown(ax):
    folded = [re.fullmatch(r"\+ ([\d,]+) more", label) for label in words(ax.texts)]
    return sum(int(match[1].replace(",", "")) if match else 1 for match in folded)


def test_auto_weka_is_folded_and_every_variable_is_counted(data):
    ax = drawn(plots.role_graph(space_domain(data, "autoweka")))
    assert len(ax.texts) <= 60
    assert count_shown(ax) == 786
    assert_readable(ax, 8)


@pytest.mark.parametrize("when", [lambda i: None, lambda i: f"v{i - 1} > 0" if i else None])
def test_wide_and_deep_graphs_are_folded(when):
    domain = gd.Domain([gd.Real(f"v{i}", 0, 1, when=when(i)) for i in range(1500)])
    ax = drawn(plots.role_graph(domain, max_boxes=10))
    assert len(ax.texts) <= 10
    assert count_shown(ax) == 1500


def test_heatmap_gathers_each_subproblem_under_its_label():
    domain = gd.Domain([gd.Categorical("k", ["a", "b"]), gd.Real("x", 0, 1, when="k == 'b'")])
    rows = [{"k": "b", "x": 0}, {"k": "a"}, {"k": "b", "x": 0.25}, {"k": "a"}]
    ax = plots.heatmap(gd.Distance(domain, p=1), rows)
    expected = [[0, 0, 2, 2], [0, 0, 2, 2], [2, 2, 0, 0.25], [2, 2, 0.25, 0]]
    assert_array_equal(ax.images[0].get_array(), expected)
    assert words(ax.get_yticklabels()) == ["A: k=a", "B: k=b"]
    assert ax.get_yticks().tolist() == [0.5, 2.5]


def test_heatmap_keeps_its_scale_finite():
    image = plots.heatmap(ODD, ODD_ROWS).images[0]
    assert image.get_clim() == (0, 3)
    assert image.get_array().mask.sum() == 4


def test_large_tables_are_sampled_and_say_so():
    points = DOMAIN.sample(100_000, seed=0)
    ax = plots.heatmap(DISTANCE, points, max_rows=200)
    assert ax.images[0].get_array().shape == (200, 200)
    assert ax.get_title().startswith("200 random rows of 100,000")
    assert plots.map2d(DISTANCE, points, max_rows=200).get_title() == "200 random rows of 100,000"


@pytest.mark.parametrize(("n", "weight"), [(2, 1), (30, 1), (30, 1e200), (2000, 1)])
def test_map_of_a_plane_is_that_plane_and_colours_follow_rows(n, weight):
    X = np.random.default_rng(0).random((n, 2))
    dots = plots.map2d(PLANE.replace(weights=weight), X, np.arange(n), max_rows=700).collections[0]
    rows = np.asarray(dots.get_array(), int)
    assert len(rows) == min(n, 700)
    assert_allclose(pdist(dots.get_offsets() / weight), pdist(X[rows]), atol=1e-3)  # half a pixel


def test_map_shows_failed_runs_apart():
    ax = drawn(plots.map2d(DISTANCE, POINTS[:5], [1, math.inf, None, 3, "EXC"]))
    dots, crosses = ax.collections
    assert (dots.get_clim(), len(crosses.get_offsets())) == ((1, 3), 3)
    assert words(ax.get_legend().get_texts()) == ["no finite value"]
    assert (
        len(drawn(plots.map2d(DISTANCE, POINTS[:2], [None, None])).collections[1].get_offsets())
        == 2
    )


def test_map_classes_match_their_legend():
    target = [f"c{min(i, 20)}" for i in range(60)]
    ax = plots.map2d(DISTANCE, POINTS, target)
    key = ax.get_legend()
    color = dict(zip(words(key.get_texts()), key.legend_handles, strict=True))
    assert "c20" in color
    expected = [to_rgba(color.get(name, color["12 more"]).get_color()) for name in target]
    assert_allclose(ax.collections[0].get_facecolors(), expected)
    flags = plots.map2d(DISTANCE, POINTS[:2], [True, False]).get_legend()
    assert words(flags.get_texts()) == ["False", "True"]


def test_weights_of_a_fitted_model():
    metric = DISTANCE.replace(weights={"r": 4, "u2": 2}, theta={"u2": 0.75})
    model = IDWRegressor(metric, power=1, tune=False).fit(POINTS, np.arange(60.0))
    ax = plots.weights(model, max_bars=2)
    assert [bar.get_width() for bar in ax.patches] == [4, 2]
    assert words(ax.get_yticklabels()) == ["r", "u2"]
    assert words(ax.texts) == ["4", "2  (θ = 0.75)"]
    assert ax.get_xlabel() == "weight (13 more variables not shown)"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plots.weights(IDWRegressor()), TypeError, "Is it fitted"),
        (lambda: plots.weights(make_pipeline(IDWRegressor())), TypeError, r"pipeline\[-1\]"),
        (lambda: plots.role_graph(DISTANCE), TypeError, "must be a Domain"),
        (lambda: plots.role_graph(DOMAIN, root="rh"), KeyError, "Did you mean 'rho'"),
        (lambda: plots.heatmap(DISTANCE, POINTS[:0]), ValueError, "no rows"),
        (lambda: plots.heatmap(DISTANCE, POINTS, max_rows=0), ValueError, "max_rows must be"),
        (lambda: plots.map2d(DISTANCE, POINTS, [1, 2]), ValueError, "2 values, but X has 60"),
        (lambda: plots.explain(DISTANCE, POINTS, POINTS), ValueError, "one point"),
    ],
)
def test_bad_arguments_are_named_and_leave_no_figure(call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert not plt.get_fignums()


FOUR = {"a": [0, 0.2, 0.9, 1], "b": [0, 1, 0.3, 1]}


@pytest.mark.parametrize(
    "target",
    [
        np.ma.array([1, 5, 2, 4], mask=[0, 1, 0, 0]),
        pd.array([1, None, 2, 4], "Int64"),
        pl.Series([1, None, 2, 4]),
        pa.array([1, None, 2, 4]),
        ["1", "NA", "2", "4"],
        pd.DataFrame({"loss": [1, None, 2, 4]}),
        [1, gd.EXC, 2, 4],
    ],
)
def test_map_reads_numbers_and_gaps_from_any_column(target):
    dots, crosses = plots.map2d(PLANE, FOUR, target).collections
    assert dots.get_array().tolist() == [1, 2, 4]
    assert len(crosses.get_offsets()) == 1


GRADES = pd.Categorical(["top", "poor", None, "fair"], ["poor", "fair", "top"], ordered=True)


@pytest.mark.parametrize(
    ("target", "key"),
    [
        (GRADES, ["poor", "fair", "top", "no value"]),
        (pa.array(GRADES), ["poor", "fair", "top", "no value"]),
        (pd.Categorical([10, 9, 10, 100]), ["9", "10", "100"]),
        (["3.1", "3.10", "3.9", "3.1"], ["3.1", "3.10", "3.9"]),
        (np.ma.array(["x", "y", "z", "x"], mask=[0, 0, 1, 0]), ["x", "y", "no value"]),
        (["x", "", "y", "x"], ["x", "y", "no value"]),
    ],
)
def test_map_keeps_classes_apart_and_in_order(target, key):
    assert words(plots.map2d(PLANE, FOUR, target).get_legend().get_texts()) == key


@pytest.mark.parametrize("form", [list, pd.to_datetime])
def test_map_shows_dates_as_dates(form):
    days = form(["2021-01-01", "2022-06-01", "2025-01-01", "2027-01-01"])
    dots = drawn(plots.map2d(PLANE, FOUR, days)).collections[0]
    assert {"2022", "2026"} <= set(words(dots.colorbar.ax.get_yticklabels()))


def test_map_finds_a_named_column_of_a_bare_array():
    ax = plots.map2d(PLANE, np.column_stack(list(FOUR.values())), "b")
    assert ax.collections[0].get_array().tolist() == FOUR["b"]
    with pytest.raises(ValueError, match="no column 'loss'"):
        plots.map2d(PLANE, [{"a": 0, "b": 0}], "loss")


def test_an_unknown_cell_is_drawn_as_such_and_makes_no_subproblem():
    domain = gd.Domain([gd.Real("a", 0, 1), gd.Real("b", 0, 1, optional=True, unknown=0.5)])
    distance, rows = gd.Distance(domain), [{"a": 0, "b": 1}, {"a": 0}, {"a": 1, "b": 0}]
    assert plots.heatmap(distance, rows).get_title() == "3 rows in 1 subproblem"
    ax = plots.explain(distance, rows[0], rows[1])
    assert words(ax.texts) == ["1 → unknown"]
    assert words(ax.get_legend().get_texts()) == ["unknown in one"]
    assert "θ" not in "".join(words(plots.weights(distance).texts))


def test_folded_columns():
    sizes = [(64, 32), (16,), (8, 8), (32,)] * 6
    table = {"sizes": sizes, "net": [{"drop": row / 24} for row in range(24)]}
    distance = gd.Distance(gd.infer_domain(table))
    labels = words(plots.heatmap(distance, table).get_yticklabels())
    assert labels == ["A: sizes.length=1", "B: sizes.length=2"]
    points = distance.domain.encode(table)
    ax = plots.explain(distance, points[0], points[1])
    assert words(ax.get_yticklabels()) == ["sizes: 100%", "net: 0%"]
    assert words(ax.texts)[0] == "(64, 32) → (16,)"
    assert "(16,)" in words(plots.map2d(distance, points, "sizes").get_legend().get_texts())
    for picture in PICTURES.values():
        drawn(picture(distance, points))
