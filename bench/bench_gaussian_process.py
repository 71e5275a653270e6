"""The Gaussian process on the paper's instance 5, beside scikit-learn's and SMT's.

All three use Matérn 3/2, one length scale per variable, a learned noise and one start. The peers'
inputs are prepared outside the clock, and each contender's test RMSE goes into `extra_info`.
The classifiers learn which half or fifth the accuracy is in, with their kernel Matérn 1/2.
"""

import numpy as np
import pandas as pd
import pytest
from example_domains import instance_domain
from public_data import data_folder
from sklearn import gaussian_process
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.metrics import log_loss
from smt.applications.mixed_integer import MixedIntegerKrigingModel
from smt.design_space import CategoricalVariable, DesignSpace, FloatVariable, IntegerVariable
from smt.surrogate_models import KRG, MixHrcKernelType, MixIntKernelType

import graphdist as gd
from graphdist.models import GaussianProcessClassifier, GaussianProcessRegressor

FIT = "Gaussian process, fit, instance 5 (510 rows)"
CLASSIFY = "Gaussian process, fit to {} classes, instance 5 (510 rows)"
PREDICT = "Gaussian process, mean and std of 10,000 rows"

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def job():
    data = data_folder()
    domain, table = instance_domain(data, 5), pd.read_csv(data / "mlp" / "instance5.csv")
    return domain, table.query("split != 'test'"), table.query("split == 'test'")


def record(benchmark, predictions, test):
    rmse = float(np.sqrt(np.mean((np.ravel(predictions) - test["accuracy"]) ** 2)))
    benchmark.extra_info["test RMSE"] = rmse
    print(f"test RMSE {rmse:.2f}")
    assert rmse < test["accuracy"].std() * 0.7


def filled(domain, train, table):
    """Return the table scaled to [0, 1], with 0.5 in its excluded cells."""
    seen = domain.encode(train).coordinates
    low, high = np.nanmin(seen, axis=0), np.nanmax(seen, axis=0)
    return np.nan_to_num((domain.encode(table).coordinates - low) / (high - low), nan=0.5)


def scikit_learns(variables):
    kernel = ConstantKernel() * Matern(np.ones(variables), nu=1.5) + WhiteKernel(0.1)
    return gaussian_process.GaussianProcessRegressor(kernel, normalize_y=True)


def test_fit(race, benchmark, job):
    domain, train, test = job
    model = GaussianProcessRegressor(domain)
    race(FIT, "graphdist", lambda: model.fit(train, train["accuracy"]))
    record(benchmark, model.predict(test), test)


def test_fit_scikit_learn(race, benchmark, job):
    domain, train, test = job
    model, X = scikit_learns(len(domain)), filled(domain, train, train)
    race(FIT, "scikit-learn", lambda: model.fit(X, train["accuracy"]))
    record(benchmark, model.predict(filled(domain, train, test)), test)


def test_fit_smt(race, benchmark, job):
    domain, train, test = job
    variables = [CategoricalVariable(["ASGD", "ADAM"])]
    for variable in domain.variables[1:]:
        bounds = domain.universal_set(variable.name)
        kind = IntegerVariable if isinstance(variable, gd.Integer) else FloatVariable
        variables.append(kind(bounds.low, bounds.high))
    space, at = DesignSpace(variables), domain.names.index
    space.declare_decreed_var(at("u2"), at("l"), [2, 3])
    space.declare_decreed_var(at("u3"), at("l"), 3)
    owners = {"ASGD": ["lambda", "alpha", "t0"], "ADAM": ["beta1", "beta2", "eps"]}
    for optimizer, names in owners.items():
        for name in names:
            space.declare_decreed_var(at(name), at("o"), optimizer)
    # SMT puts its own filler into the excluded cells.
    X, Q = (
        space.correct_get_acting(np.nan_to_num(domain.encode(table).coordinates))[0]
        for table in (train, test)
    )

    def fit():
        kriging = KRG(
            design_space=space,
            corr="matern32",
            categorical_kernel=MixIntKernelType.GOWER,
            hierarchical_kernel=MixHrcKernelType.ALG_KERNEL,
            hyper_opt="Cobyla",  # The only one that it has for mixed variables.
            eval_noise=True,
            n_start=1,
            print_global=False,
        )
        model = MixedIntegerKrigingModel(surrogate=kriging)
        model.set_training_values(X, train["accuracy"].to_numpy())
        model.train()
        return model

    record(benchmark, race(FIT, "SMT", fit).predict_values(Q), test)


def labels(train, test, count):
    """Return each training and test row's class, by quantile of the training accuracies."""
    edges = np.quantile(train["accuracy"], np.arange(1, count) / count)
    return (np.digitize(table["accuracy"], edges) for table in (train, test))


def record_log_loss(benchmark, chances, truth):
    loss = log_loss(truth, chances)
    benchmark.extra_info["test log loss"] = loss
    print(f"test log loss {loss:.3f}")
    assert loss < np.log(chances.shape[1])


@pytest.mark.parametrize("classes", [2, 5])
def test_classify(race, benchmark, job, classes):
    domain, train, test = job
    model, (y, truth) = GaussianProcessClassifier(domain), labels(train, test, classes)
    race(CLASSIFY.format(classes), "graphdist", lambda: model.fit(train, y))
    record_log_loss(benchmark, model.predict_proba(test), truth)


@pytest.mark.parametrize("classes", [2, 5])
def test_classify_scikit_learn(race, benchmark, job, classes):
    domain, train, test = job
    kernel = ConstantKernel() * Matern(np.ones(len(domain)), nu=0.5)
    model = gaussian_process.GaussianProcessClassifier(kernel)
    X, (y, truth) = filled(domain, train, train), labels(train, test, classes)
    race(CLASSIFY.format(classes), "scikit-learn", lambda: model.fit(X, y))
    record_log_loss(benchmark, model.predict_proba(filled(domain, train, test)), truth)


def test_predict(race, job):
    domain, train, _ = job
    model = GaussianProcessRegressor(domain).fit(train, train["accuracy"])
    queries = domain.sample(10_000, seed=0)
    race(PREDICT, "graphdist", lambda: model.predict(queries, return_std=True))


def test_predict_scikit_learn(race, job):
    domain, train, _ = job
    model = scikit_learns(len(domain)).fit(filled(domain, train, train), train["accuracy"])
    queries = filled(domain, train, domain.sample(10_000, seed=0))
    race(PREDICT, "scikit-learn", lambda: model.predict(queries, return_std=True))
