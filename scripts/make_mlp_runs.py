"""Train the small MLPs behind graphdist.datasets.load_mlp_runs and write their files.

Run `python scripts/make_mlp_runs.py`. Everything is seeded, but another BLAS or scikit-learn
may move an accuracy by a few test images.
"""

import argparse
import csv
import warnings
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from graphdist.domain import Categorical, Domain, Integer, Real

FOLDER = Path(__file__).resolve().parents[1] / "src" / "graphdist" / "datasets"
SEED = 0
EPOCHS = 20

DOMAIN = Domain(
    [
        Categorical("optimizer", ["sgd", "adam"]),
        Real("learning_rate", 1e-4, 1e-1, log=True),
        Real("l2_penalty", 1e-6, 1, log=True),
        Categorical("activation", ["relu", "tanh", "logistic"]),
        Integer("layers", 1, "2 if optimizer == 'sgd' else 3"),
        Integer("units_1", 4, 64, log=True),
        *(Integer(f"units_{i}", 4, 64, log=True, when=f"layers >= {i}") for i in (2, 3)),
        Real("momentum", 0.5, 0.99, when="optimizer == 'sgd'"),
        Categorical("nesterov", ["no", "yes"], when="optimizer == 'sgd'"),
        Real("beta_1", 0.5, 0.99, when="optimizer == 'adam'"),
        Real("beta_2", 0.9, 0.9999, when="optimizer == 'adam'"),
        Real("epsilon", 1e-9, 1e-3, log=True, when="optimizer == 'adam'"),
    ]
)


def draw(count):
    """Return runs as dicts of their included variables."""
    columns = DOMAIN.decode(DOMAIN.sample(count, seed=SEED))
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    # Rounded before training, so that the short numbers in the file are the ones that were used.
    return [
        {name: float(f"{x:.4g}") if isinstance(x, float) else x for name, x in run.items()}
        for run in map(DOMAIN.reduce, rows)
    ]


def network(run):
    """Return the untrained classifier of a run."""
    if run["optimizer"] == "sgd":
        options = {"momentum": run["momentum"], "nesterovs_momentum": run["nesterov"] == "yes"}
    else:
        options = {name: run[name] for name in ("beta_1", "beta_2", "epsilon")}
    return MLPClassifier(
        [int(run[f"units_{i + 1}"]) for i in range(int(run["layers"]))],
        activation=run["activation"],
        solver=run["optimizer"],
        alpha=run["l2_penalty"],
        learning_rate_init=run["learning_rate"],
        batch_size=64,
        max_iter=EPOCHS,
        n_iter_no_change=EPOCHS,
        random_state=SEED,
        **options,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=600, help="how many networks to train")
    parser.add_argument("--folder", type=Path, default=FOLDER, help="where to write the files")
    arguments = parser.parse_args()

    images, digits = load_digits(return_X_y=True)
    train_images, test_images, train_digits, test_digits = train_test_split(
        images / 16, digits, test_size=500, stratify=digits, random_state=SEED
    )
    runs = draw(arguments.runs)
    # A fixed number of epochs is the experiment, not a failure to converge.
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        for run in runs:
            model = network(run).fit(train_images, train_digits)
            run["accuracy"] = round(model.score(test_images, test_digits), 3)

    DOMAIN.save(arguments.folder / "mlp_domain.json")
    with (arguments.folder / "mlp_runs.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, [*DOMAIN.names, "accuracy"], lineterminator="\n")
        writer.writeheader()
        writer.writerows(runs)
    print(f"Wrote {len(runs)} runs to {arguments.folder}")


if __name__ == "__main__":
    main()
