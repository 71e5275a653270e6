"""Cross-validate the classifiers beside a random forest: accuracy and log loss, table by table.

    python bench/compare_classifiers.py [usual] [other] [paper] [--models knn forest]

In the log loss, a probability below 0.001 counts as 0.001, or one 0 would make it infinite.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from labelled_tables import GROUPS
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from graphdist.inference import InferenceWarning
from graphdist.models import KNeighborsClassifier

LEAST_PROBABILITY = 1e-3


def as_given(X):
    return X


def one_hot(X):
    """Return numbers for a forest, which takes NaN as it is."""
    return pd.get_dummies(X).to_numpy(dtype=float, na_value=np.nan)


#: By name: a model, and the form in which it takes a table.
MODELS = {
    "knn": (KNeighborsClassifier(), as_given),
    "untuned": (KNeighborsClassifier(tune=False), as_given),
    "forest": (RandomForestClassifier(random_state=0), one_hot),
}


def scores(name, X, y, seed):
    """Return a model's accuracy in percent, and its log loss, over five folds."""
    model, form = MODELS[name]
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    chances = cross_val_predict(model, form(X), y, cv=folds, method="predict_proba")
    of_truth = np.maximum(chances[np.arange(len(y)), y], LEAST_PROBABILITY)
    return 100 * np.mean(chances.argmax(axis=1) == y), -np.log(of_truth).mean()


def print_line(title, figures):
    cells = (f"{accuracy:9.1f} {loss:6.3f}" for accuracy, loss in figures)
    print(f"{title:16}", *cells, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=["usual"], help=", ".join(GROUPS))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--seed", type=int, default=0, help="of the folds")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", InferenceWarning)
    # Some classes have fewer rows than there are folds.
    warnings.filterwarnings("ignore", "The least populated class|Number of classes in training")
    for group in arguments.groups:
        print(f"{group:16}", *(f"{name:>16}" for name in arguments.models))
        results = []
        for title, X, y in GROUPS[group]():
            results.append([scores(name, X, y, arguments.seed) for name in arguments.models])
            print_line(title, results[-1])
        print_line("mean", np.mean(results, axis=0))
        print()


if __name__ == "__main__":
    main()
