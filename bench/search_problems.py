"""Conditional problems to minimise, each a ConfigSpace space and a function of a dict.

The tuning surrogates are YAHPO Gym's, and are read beside the public data. A failure is NaN.
"""

import json
import runpy
import warnings
import zlib
from functools import cache, partial

import ConfigSpace as cs
import numpy as np
from public_data import data_folder
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

LEARNERS = {
    "svc": SVC,
    "knn": KNeighborsClassifier,
    "tree": partial(DecisionTreeClassifier, random_state=0),
    "forest": partial(ExtraTreesClassifier, 8, random_state=0),
    "ridge": RidgeClassifier,
}


@cache
def published():
    """Return the names that the public data's own module of problems defines."""
    return runpy.run_path(str(data_folder().parent / "problems.py"))


def scales():
    """Return each tuning problem's best known value, and random search's after 100 evaluations."""
    return json.loads((data_folder() / "yahpo" / "scales.json").read_text())


def architectures(name):
    """Return a hierarchical problem of SBArchOpt, with a variable for each fork of its tree."""
    from sb_arch_opt.problems import hidden_constraints

    problem = getattr(hidden_constraints, name)()
    leaves, active = problem.all_discrete_x
    discrete = np.flatnonzero(problem.is_discrete_mask)
    options, parents = {}, {}
    for leaf, is_active in zip(leaves.astype(int), active, strict=True):
        path, parent = "", None
        for column in discrete[is_active[discrete]]:
            fork = f"x{column}{path}"
            options.setdefault(fork, set()).add(int(leaf[column]))
            parents[fork] = parent
            parent = (fork, int(leaf[column]))
            path += f"_{leaf[column]}"

    space = cs.ConfigurationSpace()
    space.add([cs.Categorical(fork, sorted(levels)) for fork, levels in options.items()])
    for fork, parent in parents.items():
        if parent:
            space.add(cs.EqualsCondition(space[fork], space[parent[0]], parent[1]))
    for column in np.flatnonzero(problem.is_cont_mask):
        space.add(cs.Float(f"x{column}", (problem.xl[column], problem.xu[column])))

    def objective(point):
        x = np.zeros((1, problem.n_var))
        for name, value in point.items():
            x[0, int(name[1:].partition("_")[0])] = value
        return float(problem.evaluate(x, return_as_dictionary=True)["F"][0, 0])

    return space, objective


def pipeline_space():
    """Return a choice of scaling, of reduction and of five learners."""
    space = cs.ConfigurationSpace()
    learner = cs.Categorical("learner", list(LEARNERS))
    reduce = cs.Categorical("reduce", ["none", "pca"])
    kernel = cs.Categorical("svc.kernel", ["rbf", "poly", "sigmoid"])
    space.add(learner, reduce, kernel, cs.Categorical("scale", ["none", "standard", "range"]))
    space.add(cs.EqualsCondition(kernel, learner, "svc"))
    for child, parent, level in [
        (cs.Float("pca.share", (0.3, 0.999)), reduce, "pca"),
        (cs.Float("svc.C", (1e-3, 1e3), log=True), learner, "svc"),
        (cs.Float("svc.gamma", (1e-6, 10), log=True), learner, "svc"),
        (cs.Integer("svc.degree", (2, 5)), kernel, "poly"),
        (cs.Integer("knn.n_neighbors", (1, 50), log=True), learner, "knn"),
        (cs.Categorical("knn.weights", ["uniform", "distance"]), learner, "knn"),
        (cs.Integer("knn.p", (1, 2)), learner, "knn"),
        (cs.Integer("tree.max_depth", (1, 20)), learner, "tree"),
        (cs.Integer("tree.min_samples_leaf", (1, 30), log=True), learner, "tree"),
        (cs.Float("forest.max_features", (0.05, 1)), learner, "forest"),
        (cs.Integer("forest.min_samples_leaf", (1, 30), log=True), learner, "forest"),
        (cs.Float("ridge.alpha", (1e-4, 1e4), log=True), learner, "ridge"),
    ]:
        space.add(child, cs.EqualsCondition(child, parent, level))
    return space


def pipelines(X, y):
    """Return a real search, whose score is the error on a random split that each point draws."""

    def objective(point):
        steps = []
        if point["scale"] != "none":
            steps.append(StandardScaler() if point["scale"] == "standard" else MinMaxScaler())
        if point["reduce"] == "pca":
            steps.append(PCA(point["pca.share"]))
        prefix = point["learner"] + "."
        own = {k.removeprefix(prefix): v for k, v in point.items() if k.startswith(prefix)}
        if point["learner"] == "svc":
            own["max_iter"] = 10_000
        model = make_pipeline(*steps, LEARNERS[point["learner"]](**own))
        seed = zlib.crc32(" ".join(f"{point[name]}" for name in sorted(point)).encode())
        fit_X, held_X, fit_y, held_y = train_test_split(
            X, y, train_size=200, test_size=300, random_state=seed
        )
        with warnings.catch_warnings(action="ignore"):
            try:
                model.fit(fit_X, fit_y)
            except ValueError:  # A polynomial kernel can overflow.
                return np.nan
            return 1 - model.score(held_X, held_y)

    return pipeline_space(), objective


def tuning_problems():
    return dict(published()["PROBLEMS"])


ROUGH = {"digits": lambda: pipelines(*load_digits(return_X_y=True))}
FAILING = {"HierAlimo": partial(architectures, "HierAlimo")}
