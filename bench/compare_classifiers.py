"""Cross-validate the classifiers beside a random forest: accuracy and log loss, table by table.

    python bench/compare_classifiers.py [usual] [other] [paper] [turbofan] [--models knn forest]

In the log loss, a probability below 0.001 counts as 0.001, or one 0 would make it infinite.
On which turbofan designs fail, the Gaussian process must beat 300 trees, or the exit status is 1.
"""

import argparse
import sys
import warnings

import numpy as np
import pandas as pd
from labelled_tables import GROUPS, turbofan_failures
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import ShuffleSplit, StratifiedKFold, cross_val_predict

from graphdist.inference import InferenceWarning
from graphdist.models import GaussianProcessClassifier, KNeighborsClassifier

LEAST_PROBABILITY = 1e-3
TURBOFAN_SPLITS = 10


def as_given(X):
    return X


def one_hot(X):
    """Return numbers for a forest, which takes NaN as it is."""
    return pd.get_dummies(X).to_numpy(dtype=float, na_value=np.nan)


#: By name: a model, and the form in which it takes a table.
MODELS = {
    "gp": (GaussianProcessClassifier(), as_given),
    "knn": (KNeighborsClassifier(), as_given),
    "untuned": (KNeighborsClassifier(tune=False), as_given),
    "forest": (RandomForestClassifier(random_state=0), one_hot),
}


def scores(name, X, y, seed):
    """Return a model's accuracy in percent, and its log loss, over five folds."""
    model, form = MODELS[name]
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    chances = cross_val_predict(model, form(X), y, cv=folds, method="predict_proba")
    return accuracy_and_loss(chances, y)


def accuracy_and_loss(chances, y):
    of_truth = np.maximum(chances[np.arange(len(y)), y], LEAST_PROBABILITY)
    return 100 * np.mean(chances.argmax(axis=1) == y), -np.log(of_truth).mean()


def print_line(title, figures):
    cells = (f"{accuracy:9.1f} {loss:6.3f}" for accuracy, loss in figures)
    print(f"{title:16}", *cells, flush=True)


def print_group(group, names, seed):
    print(f"{group:16}", *(f"{name:>16}" for name in names))
    results = []
    for title, X, y in GROUPS[group]():
        results.append([scores(name, X, y, seed) for name in names])
        print_line(title, results[-1])
    print_line("mean", np.mean(results, axis=0))
    print()


def print_turbofan(seed):
    """Print the scores on all other designs. Return whether the Gaussian process beat the trees."""
    X, failed = turbofan_failures()
    models = {
        "gp": GaussianProcessClassifier(),
        "knn": KNeighborsClassifier(),
        "300 trees": RandomForestClassifier(300, random_state=0),
    }
    print(f"{'turbofan':16}", *(f"{name:>16}" for name in models))
    always_won = True
    for rows in (80, 400):
        results = []
        splits = ShuffleSplit(TURBOFAN_SPLITS, train_size=rows, random_state=seed)
        for train, test in splits.split(X):
            fitted = (model.fit(X.iloc[train], failed[train]) for model in models.values())
            chances = (model.predict_proba(X.iloc[test]) for model in fitted)
            results.append([accuracy_and_loss(own, failed[test]) for own in chances])
        print_line(f"from {rows} rows", np.mean(results, axis=0))
        ours, _, trees = np.array(results)[:, :, 1].T
        print(f"  gp has the lower log loss in {np.sum(ours < trees)} of {len(ours)} splits")
        always_won &= ours.mean() < trees.mean()
    return always_won


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    choices = ", ".join([*GROUPS, "turbofan"])
    parser.add_argument("groups", nargs="*", default=["usual", "turbofan"], help=choices)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--seed", type=int, default=0, help="of the folds")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", InferenceWarning)
    # Some classes have fewer rows than there are folds.
    warnings.filterwarnings("ignore", "The least populated class|Number of classes in training")
    for group in arguments.groups:
        if group != "turbofan":
            print_group(group, arguments.models, arguments.seed)
    if "turbofan" in arguments.groups and not print_turbofan(arguments.seed):
        sys.exit("On the turbofan, the Gaussian process's log loss is not below the forest's.")


if __name__ == "__main__":
    main()
