"""Functions whose importances are known, and the same runs as an Optuna study."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.importance import (
    FanovaImportanceEvaluator,
    PedAnovaImportanceEvaluator,
    get_param_importances,
)

from graphdist import Categorical, Domain, Integer, Real

PEERS = {
    "fANOVA": lambda study: get_param_importances(
        study, evaluator=FanovaImportanceEvaluator(seed=0)
    ),
    "PED-ANOVA": lambda study: get_param_importances(
        study, evaluator=PedAnovaImportanceEvaluator()
    ),
}


class Problem(NamedTuple):
    """A function of a domain's columns, and the variance that is each variable's, where any is."""

    domain: Domain
    formula: Callable
    variances: dict[str, float]

    def runs(self, rows, seed):
        """Return random points and their results, with noise of a tenth of the results' spread."""
        points = self.domain.sample(rows, seed=seed)
        y = self.formula(self.domain.decode(points))
        return points, y + np.random.default_rng([seed, 1]).normal(0, 0.1 * y.std(), rows)

    @property
    def shares(self):
        total = sum(self.variances.values())
        return {name: self.variances.get(name, 0) / total for name in self.domain.names}


def as_study(points, y):
    """Return a study whose trials are these runs."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    domain = points.domain
    study = optuna.create_study()
    for point, value in zip(points, y.tolist(), strict=True):
        params = domain.reduce(point)
        spaces = {name: _distribution(domain, name, params) for name in params}
        study.add_trial(optuna.trial.create_trial(params=params, distributions=spaces, value=value))
    return study


def _distribution(domain, name, point):
    variable = domain[name]
    if not variable.is_numeric:
        return CategoricalDistribution(variable.levels)
    [(low, high)] = domain.restricted_set(name, point).intervals
    kind = IntDistribution if variable.is_whole else FloatDistribution
    return kind(low, high, log=variable.log)


def _units(*names, when=None):
    return [Real(name, 0, 1, when=when) for name in names]


def _standard(cells):
    """Return a uniform variable with mean 0 and variance 1, and 0 where it is excluded."""
    return np.nan_to_num((cells - 0.5) * math.sqrt(12))


# Ishigami's function has one interaction, of a and c.
_TOGETHER = 0.01 * math.pi**8 * (1 / 18 - 1 / 50)
_ALONE = (1 + 0.1 * math.pi**4 / 5) ** 2 / 2

PROBLEMS = {
    "A sum of 3 variables, of 8": Problem(
        Domain(_units(*"abcdefgh")),
        lambda x: 3 * x["a"] + 2 * x["b"] + x["c"],
        {"a": 9, "b": 4, "c": 1},
    ),
    "Ishigami's function": Problem(
        Domain([Real(name, -math.pi, math.pi) for name in "abc"]),
        lambda x: np.sin(x["a"]) * (1 + 0.1 * x["c"] ** 4) + 7 * np.sin(x["b"]) ** 2,
        {"a": _ALONE + _TOGETHER / 2, "b": 49 / 8, "c": _TOGETHER / 2},
    ),
    "A switch with idle children": Problem(
        Domain([Categorical("on", [0, 1]), *_units(*"abc", when="on == 1"), *_units("rate")]),
        lambda x: 2.0 * (x["on"] == 1) + 0.5 * _standard(x["rate"]),
        {"on": 1, "rate": 1 / 4},
    ),
    "Two branches with equal means": Problem(
        Domain(
            [
                Categorical("kind", ["x", "y"]),
                *_units("a", "b", when="kind == 'x'"),
                *_units("c", "d", when="kind == 'y'"),
            ]
        ),
        lambda x: 2 * _standard(x["a"]) + _standard(x["c"]),
        {"a": 4 / 2, "c": 1 / 2},
    ),
    "Nested switches": Problem(
        Domain(
            [
                Integer("fan", 0, 1),
                Integer("gear", 0, 1, when="fan == 1"),
                *_units("ratio", "idle", when="gear == 1"),
                *_units("rate"),
            ]
        ),
        lambda x: 4 * (x["gear"] == 1) + 2 * _standard(x["ratio"]) + _standard(x["rate"]),
        {"fan": 1, "gear": 2, "ratio": 1, "rate": 1},
    ),
}
