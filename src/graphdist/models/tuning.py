"""The paper's tuner: mesh adaptive direct search on the error of a validation set."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier

from graphdist.distance import Distance
from graphdist.domain import Points
from graphdist.models._base import read_labels, read_targets
from graphdist.models._mads.nomad import minimize
from graphdist.models._mads.problem import Problem, Rows
from graphdist.models.neighbors import IDWRegressor, KNeighborsClassifier, KNeighborsRegressor

_FRUITLESS_RESTARTS = 3


class Search(NamedTuple):
    """What `MADS.search` found."""

    #: Fitted with ``tune=False``, and with the best metric and parameter as its own.
    estimator: Any
    #: The validation RMSE; for a classifier, that of the share of votes for the right label.
    error: float
    evaluations: int
    #: How many numbers were tuned.
    parameters: int


@dataclass(frozen=True, eq=False)
class MADS:
    """Tune a neighbour model as the paper does, with NOMAD. It needs the ``nomad`` extra.

    Pass it as an estimator's `tune`. It searches for the weights, the thetas, the distances between
    the levels of each categorical variable that has 3 to 12, and, if that is left at None,
    `n_neighbors` or `power`. It starts from the estimator's metric, in which a weight of 0 and an
    infinite theta are kept. The distances between levels stay a metric, and are found in
    ``metric_.domain``.

    Parameters
    ----------
    budget : int
        The most evaluations of the validation error in one fit. `PerSubproblem` makes one fit per
        subproblem. The search ends sooner if three restarts in a row find nothing better.
    validation : (X, y) or float
        Rows that serve for tuning only. Where the training rows are of one subproblem, only the
        validation rows of that one count, and if it has none, a third of its rows is held out.
        A float is the share of the training rows to hold out during the search.
    seed : int
    quadratic_models : bool
        Let NOMAD fit quadratic models, as it does by default. They cost far more than evaluations.

    Examples
    --------
    >>> import graphdist as gd
    >>> from graphdist.models import MADS, KNeighborsRegressor
    >>> domain = gd.Domain([gd.Real("signal", 0, 1), gd.Real("noise", 0, 1)])
    >>> X = domain.sample(90, seed=0)
    >>> model = KNeighborsRegressor(domain, tune=MADS(100)).fit(X, domain.decode(X)["signal"])
    >>> model.metric_.weights["signal"] > 3 * model.metric_.weights["noise"]
    True
    """

    budget: int = 1000
    _: KW_ONLY
    validation: tuple[Any, Any] | float = field(default=1 / 3, repr=False)
    seed: int = 0
    quadratic_models: bool = False

    def __post_init__(self) -> None:
        for name, least in (("budget", 1), ("seed", 0)):
            value = getattr(self, name)
            if isinstance(value, bool) or not isinstance(value, Integral):
                raise TypeError(f"{name} must be an integer, not {value!r:.80}.")
            if int(value) < least:
                raise ValueError(f"{name} must be at least {least}, not {value}.")
        if not isinstance(self.quadratic_models, bool | np.bool_):
            raise TypeError("quadratic_models must be True or False.")
        held: Any = self.validation
        if isinstance(held, Real):
            if not 0 < float(held) < 1:
                raise ValueError(f"As a share, validation must be between 0 and 1, not {held}.")
        elif not (isinstance(held, tuple) and len(held) == 2):
            raise TypeError(f"validation must be a tuple (X, y) or a share, not {held!r:.80}.")

    def __sklearn_clone__(self) -> Self:
        return self  # It is immutable, and a copy would copy the validation rows.

    def tune(
        self, estimator: Any, distance: Distance, points: Points, y: NDArray[Any]
    ) -> tuple[Distance, Mapping[str, Any]]:
        """Return the best distance, and the estimator's own parameter."""
        problem = self._solve(estimator, distance, points, y)
        return (distance, {}) if problem is None else problem.result()

    def search(self, estimator: Any, X: Any, y: Any) -> Search:
        """Return a tuned and fitted copy of the estimator, with its error and what that cost.

        Examples
        --------
        >>> from graphdist.models import MADS, IDWRegressor
        >>> runs, scores = {"unit": ["relu", "gelu", "tanh"] * 9}, [0.9, 0.9, 0.2] * 9
        >>> found = MADS(50).search(IDWRegressor(), runs, scores)
        >>> found.estimator.predict({"unit": ["tanh"]}).round(2), found.evaluations <= 50
        (array([0.2]), True)
        """
        if not isinstance(estimator, IDWRegressor | KNeighborsRegressor | KNeighborsClassifier):
            raise TypeError(
                f"MADS tunes the neighbour and IDW models, not {type(estimator).__name__}. "
                "For a model per subproblem, use PerSubproblem(estimator(tune=MADS()))."
            )
        model = clone(estimator)
        distance, points = model._read_training(X, model.metric)
        problem = self._solve(model, distance, points, _read(model, y, len(points)))
        tuned, own = (distance, {}) if problem is None else problem.result()
        model.set_params(metric=tuned, tune=False, **own).fit(X, y)
        if problem is None:
            return Search(model, math.nan, 0, 0)
        count = len(problem.space.bounds) + problem.chooses_neighbors
        return Search(model, problem.least * problem.unit, problem.evaluations, count)

    def _solve(
        self, estimator: Any, distance: Distance, points: Points, y: NDArray[Any]
    ) -> Problem | None:
        """Return the problem after the search, or None if there are too few rows to split."""
        rng = np.random.default_rng(self.seed)
        training, held = self._split(estimator, points, y, rng)
        if not len(held[0]):
            return None
        problem = Problem(estimator, distance, training, held)
        bounds = problem.space.bounds
        if not bounds or len(training[0]) == 1:
            problem(np.zeros(len(bounds)))
            return problem
        # KNN's error is a step function, on whose flats the mesh collapses early. What is left
        # of the budget goes to new starts, which poll in other directions.
        fruitless = 0
        while (left := self.budget - problem.evaluations) and fruitless < _FRUITLESS_RESTARTS:
            before = problem.least
            seed = int(rng.integers(1, 2**16))  # NOMAD's seeding takes time in proportion.
            minimize(problem, bounds, left, seed, self.quadratic_models)
            fruitless = 0 if problem.least < before else fruitless + 1
        return problem

    def _split(
        self, estimator: Any, points: Points, y: NDArray[Any], rng: np.random.Generator
    ) -> tuple[Rows, Rows]:
        share = self.validation
        if isinstance(share, tuple):
            try:
                held = points.domain.encode(share[0])
                if not len(held):
                    raise ValueError("it has no rows.")
                answers = _read(estimator, share[1], len(held))
            except ValueError as error:
                raise ValueError(f"In the validation set: {error}") from error
            excluded = np.isnan(points.coordinates)
            kept = np.ones(len(held), dtype=bool)
            if (excluded == excluded[0]).all():
                kept = (np.isnan(held.coordinates) == excluded[0]).all(axis=1)
            if kept.any():
                return (points, y), (held[kept], answers[kept])
            share = 1 / 3
        count = min(max(round(share * len(points)), 1), len(points) - 1)
        out = rng.permutation(len(points)) < count
        return (points[~out], y[~out]), (points[out], y[out])


def _read(estimator: Any, y: Any, rows: int) -> NDArray[Any]:
    if not is_classifier(estimator):
        return read_targets(y, rows)
    classes, codes = read_labels(y, rows)
    return classes[codes]
