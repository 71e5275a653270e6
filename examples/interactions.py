"""Find which groups of genes interact with which groups of microbes, and plot the result.

    python examples/interactions.py
    python examples/interactions.py GENES.csv MICROBES.csv RESPONSE.csv COLUMN

With no arguments the data are simulated. Otherwise each file has a header and one row per sample,
in the same order, and may start with a column of sample names. COLUMN holds numbers or two classes.
The plot goes to interactions.png.
Needs the extras "interactions", "plots" and "files".
"""

import sys

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from graphdist.interactions import (
    Hierarchy,
    InteractionClassifier,
    InteractionRegressor,
    plot_interactions,
    plot_lattice,
    selection_frequencies,
    significance,
    simulate,
)


def simulated():
    data = simulate(150, 0.75, heights=(3, 2), random_state=0)
    G, M = np.hsplit(data.X, 2)
    print("The true heights are", data.heights)
    return (G, M), data.y, data.tree_g, data.tree_m


def read_view(path, response):
    # The response may be one of a view's own columns, and must not explain itself.
    table = pd.read_csv(path).drop(columns=response, errors="ignore")
    first = table.columns[0]
    # R's write.csv and pandas leave the header of the row names blank, even where they are numbers.
    named = first.startswith("Unnamed:") or not pd.api.types.is_numeric_dtype(table[first])
    return table.set_index(first) if named else table


def from_files(path_g, path_m, path_y, column):
    y = pd.read_csv(path_y)[column]
    G, M = read_view(path_g, column), read_view(path_m, column)
    return (G, M), y, Hierarchy.from_data(G), Hierarchy.from_data(M)


if len(sys.argv) not in (1, 5):
    sys.exit(__doc__)
X, y, tree_g, tree_m = from_files(*sys.argv[1:]) if sys.argv[1:] else simulated()

estimator = InteractionClassifier if len(set(y)) == 2 else InteractionRegressor
model = estimator(tree_g, tree_m).fit(X, y)
stability = selection_frequencies(model, X, y, n_subsamples=20)
if estimator is InteractionClassifier:
    print("Coefficients are log odds of", model.classes_[1])
print("Selected heights:", model.heights_)
print("Heights over subsamples:", stability.heights)
for effect in model.main_effects_:
    print(f"{effect.group} alone: {effect.coef:+.3g}")
for (pair, share), p in zip(stability.interactions.items(), significance(model, X, y), strict=True):
    print(f"{pair.group_g} x {pair.group_m}: {pair.coef:+.3g}, p = {p:.2g}, {share:.0%} stable")

figure = Figure(figsize=(14, 6), layout="constrained")
left, right = figure.subplots(1, 2)
plot_lattice(model, ax=left)
plot_interactions(model, ax=right)
figure.savefig("interactions.png", dpi=110)
