"""Compare the default distance with R's daisy on ordinary tables that have unknown cells.

    python bench/compare_daisy.py --seeds 5

A share of each public table's cells is blanked at random. Both matrices are then scored by what
five nearest neighbours predict for each row when it is left out, and, where the target is a class,
by how well k-medoids finds the classes. `graphdist.gower` stands for daisy, whose values it gives.
"""

import argparse
import sys
import warnings
from pathlib import Path

import kmedoids
import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, r2_score

import graphdist as gd

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from public_data import data_folder

NEIGHBOURS = 5
DISTANCES = {
    "default": gd.cdist,
    "daisy": gd.gower,
    "excluded": lambda table: gd.cdist(table, empty="excluded"),
}


def nearest(matrix):
    """Return the rows nearest to each row, without itself."""
    others = matrix.copy()
    np.fill_diagonal(others, np.inf)
    return np.argsort(others, axis=1, kind="stable")[:, :NEIGHBOURS]


def class_scores(matrix, target, seed):
    labels, classes = pd.factorize(target)
    votes = labels[nearest(matrix)]
    support = (votes[:, :, None] == votes[:, None, :]).sum(axis=2)
    # The first of the best-supported votes, so that the nearest neighbour settles a tie.
    predicted = votes[np.arange(len(votes)), support.argmax(axis=1)]
    clusters = kmedoids.fasterpam(matrix, len(classes), init="build", random_state=seed, n_cpu=1)
    return {
        "accuracy": np.mean(predicted == labels),
        "adjusted Rand": adjusted_rand_score(labels, clusters.labels),
    }


def number_scores(matrix, target, seed):
    values = target.to_numpy(dtype=float)
    return {"R2": r2_score(values, values[nearest(matrix)].mean(axis=1))}


def results(path, seed, share):
    """Yield a record for each distance and each score on one blanking of one table."""
    rng = np.random.default_rng(seed)
    table = pd.read_parquet(path).dropna(subset="target")
    # Some tables are sorted by class, which would settle ties among neighbours in their favour.
    table = table.iloc[rng.permutation(len(table))]
    target = table.pop("target")
    table = table.mask(rng.random(table.shape) < share)
    scores = class_scores if path.parent.name == "classes" else number_scores
    for name, distance in DISTANCES.items():
        # daisy has no value for two rows that share no cell, so they count as far apart.
        matrix = np.nan_to_num(distance(table), nan=1.0)
        for score, value in scores(matrix, target, seed).items():
            yield {
                "score": score,
                "table": path.stem,
                "seed": seed,
                "distance": name,
                "value": value,
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--share", type=float, default=0.15, help="of the cells to blank")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", gd.InferenceWarning)

    records = pd.DataFrame(
        record
        for path in sorted(data_folder().glob("tables/*/*.parquet"))
        for seed in range(arguments.seeds)
        for record in results(path, seed, arguments.share)
    )
    by_table = records.pivot_table("value", ["score", "table"], "distance")
    print(by_table.round(3).to_string(), end="\n\n")

    by_seed = records.pivot_table("value", ["score", "seed"], "distance")
    lead = (by_seed["default"] - by_seed["daisy"]).groupby("score")
    summary = by_seed.groupby("score").mean()
    summary["default - daisy"] = lead.mean()
    summary["standard error"] = lead.sem()
    print(summary.round(4).to_string())


if __name__ == "__main__":
    main()
