"""The two plots, and the example from CSV files to a picture."""

import io
import runpy
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from scipy.stats import zscore

from graphdist.interactions import Hierarchy, InteractionRegressor, plot_interactions, plot_lattice

EXAMPLE = Path(__file__).parents[2] / "examples" / "interactions.py"
MARKUP = r"$\nosuch{$"  # Mathtext would fail on it.


def fitted(strength, **options):
    rng = np.random.default_rng(0)
    X = zscore(rng.normal(size=(100, 8)))
    y = strength * X[:, 2:4].mean(axis=1) * X[:, 4:6].mean(axis=1) + rng.normal(size=100)
    tree = Hierarchy.from_labels([["plain", "plain", MARKUP, MARKUP]], ranks=[MARKUP])
    return InteractionRegressor(tree, tree, **options).fit(X, y)


def draw(plot, model):
    ax = Figure().subplots()
    assert plot(model, ax=ax) is ax
    ax.figure.savefig(io.BytesIO())
    return ax


def test_the_heat_map_puts_the_coefficient_at_its_groups():
    model = fitted(-8)
    ax = draw(plot_interactions, model)
    cells = ax.collections[0]
    assert cells.get_array().tolist() == [model.interactions_[0].coef]
    column, row = cells.get_paths()[0].vertices[:4].mean(axis=0).astype(int)
    assert ax.get_yticklabels()[row].get_text() == MARKUP
    assert ax.get_xticklabels()[column].get_text() == "plain"


def test_the_lattice_numbers_the_visits_in_order():
    model = fitted(8, search="greedy")
    ax = draw(plot_lattice, model)
    numbers = {text.get_text(): text.get_position()[::-1] for text in ax.texts if text.get_text()}
    assert numbers == {str(i): heights for i, heights in enumerate(model.visits_, 1)}
    assert ax.get_yticklabels()[1].get_text() == f"{MARKUP} (2)"


@pytest.mark.parametrize("plot", [plot_lattice, plot_interactions])
def test_an_empty_model_says_so(plot):
    assert draw(plot, fitted(0)).get_title().startswith("No interaction selected")


@pytest.mark.parametrize(
    ("files", "column"),
    [
        (["nutrimouse_gene", "nutrimouse_lipid", "nutrimouse_design"], "genotype"),
        pytest.param(
            ["liver_gene", "liver_clinic", "liver_treatment"], "Dose.Group", marks=pytest.mark.slow
        ),
    ],
)
def test_the_example_runs_from_csv_files_to_a_plot(files, column, data, tmp_path, monkeypatch):
    paths = [str(data / "two_views" / f"{name}.csv") for name in files]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["interactions.py", *paths, column])
    result = runpy.run_path(str(EXAMPLE))
    assert result["model"].score(result["X"], result["y"]) > 0.5
    assert imread(tmp_path / "interactions.png").std() > 0.05
