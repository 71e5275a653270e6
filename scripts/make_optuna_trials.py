"""Run the Optuna study that the tutorial reads, and write its export.

The study picks a classifier for scikit-learn's handwritten digits. It is seeded, but another
version of Optuna or scikit-learn may take another path, and the times always differ.
"""

from pathlib import Path

import optuna
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

EXPORT = Path(__file__).resolve().parents[1] / "src/graphdist/datasets/optuna_trials.csv"
IMAGES, DIGITS = load_digits(return_X_y=True)


def classifier(trial):
    model = trial.suggest_categorical("model", ["forest", "knn", "svm"])
    if model == "knn":
        return KNeighborsClassifier(trial.suggest_int("neighbors", 1, 60))
    if model == "forest":
        trees = trial.suggest_int("trees", 5, 50)
        depth = trial.suggest_int("depth", 2, 12)
        return RandomForestClassifier(trees, max_depth=depth, random_state=0)
    cost = trial.suggest_float("cost", 1e-2, 1e2, log=True)
    if trial.suggest_categorical("kernel", ["linear", "rbf"]) == "linear":
        return SVC(C=cost, kernel="linear")
    return SVC(C=cost, gamma=trial.suggest_float("gamma", 1e-3, 1, log=True))


def objective(trial):
    reduction = PCA(trial.suggest_int("components", 4, 40), random_state=0)
    pipeline = make_pipeline(reduction, classifier(trial))
    accuracy = cross_val_score(pipeline, IMAGES / 16, DIGITS, cv=3).mean()
    return round(1 - accuracy, 4)


def main():
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=100, seed=0)
    study = optuna.create_study(sampler=sampler)
    study.optimize(objective, n_trials=120)
    study.trials_dataframe().to_csv(EXPORT, index=False, lineterminator="\n")
    print(f"Wrote {len(study.trials)} trials to {EXPORT}")


if __name__ == "__main__":
    main()
