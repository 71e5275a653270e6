"""The paper's tuner: mesh adaptive direct search on the error of a validation set."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier

from graphdist._runtime.arguments import as_count, as_flag
from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import brief
from graphdist._tables.frames import read_columns
from graphdist.distance import Distance
from graphdist.domain import Points
from graphdist.models._base import Training
from graphdist.models._files.values import State, Storable
from graphdist.models._mads.nomad import minimize
from graphdist.models._mads.problem import Problem, Rows
from graphdist.models._targets import TargetError, Targets, positions_among, read_targets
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
class MADS(Storable):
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
        as_count(self.budget, "budget")
        as_count(self.seed, "seed", least=0)
        as_flag(self.quadratic_models, "quadratic_models")
        held: Any = self.validation
        if isinstance(held, Real):
            if not 0 < float(held) < 1:
                raise ValueError(f"As a share, validation must be between 0 and 1, not {held}.")
        elif not (isinstance(held, tuple) and len(held) == 2):
            raise TypeError(f"validation must be a tuple (X, y) or a share, not {brief(held)}.")

    def __sklearn_clone__(self) -> Self:
        return self  # It is immutable, and a copy would copy the validation rows.

    def _to_file(self) -> State:
        state = super()._to_file()
        if isinstance(self.validation, tuple):
            X, y = self.validation
            state["validation"] = _as_cells(X), y if isinstance(y, list | tuple) else np.asarray(y)
        return state

    def tune(
        self,
        estimator: Any,
        distance: Distance,
        points: Points,
        y: NDArray[Any],
        sample_weight: Floats | None = None,
    ) -> tuple[Distance, Mapping[str, Any]]:
        """Return the best distance, and the estimator's own parameter."""
        targets = Targets.of(y, labels=is_classifier(estimator))._replace(weights=sample_weight)
        problem = self._solve(estimator, distance, points, targets)
        return (distance, {}) if problem is None else problem.result()

    def search(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> Search:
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
        distance, points, targets = model._read_training(X, y, sample_weight)
        if targets.names:
            raise TargetError(
                f"A search has one error, so it takes one target, but y has {len(targets.names)}.",
                fix="Search for each, or fit an estimator that has tune=MADS().",
            )
        problem = self._solve(model, distance, *Training(distance, points, targets).counted())
        tuned, own = (distance, {}) if problem is None else problem.result()
        # The tuned metric has its domain, so nothing is left to infer.
        model.set_params(metric=tuned, tune=False, columns=None, ignore=(), empty="unknown", **own)
        model._fit_read(tuned, points, targets)
        if problem is None:
            return Search(model, math.nan, 0, 0)
        count = len(problem.space.bounds) + int(problem.chooses_neighbors)
        return Search(model, problem.least * problem.unit, problem.evaluations, count)

    def _solve(
        self, estimator: Any, distance: Distance, points: Points, targets: Targets
    ) -> Problem | None:
        """Return the problem after the search, or None if there are too few rows to split."""
        rng = np.random.default_rng(self.seed)
        training, held = self._split(distance, points, targets, rng)
        if not len(held.points):
            return None
        problem = Problem(estimator, distance, training, held)
        bounds = problem.space.bounds
        if not bounds or len(training.points) == 1:
            problem(np.zeros(len(bounds)))
            return problem
        # KNN's error is a step function, on whose flats the mesh collapses early. What is left
        # of the budget goes to new starts, which poll in other directions.
        fruitless = 0
        while problem.evaluations < self.budget and fruitless < _FRUITLESS_RESTARTS:
            left = self.budget - problem.evaluations
            before = problem.least
            seed = int(rng.integers(1, 2**16))  # NOMAD's seeding takes time in proportion.
            minimize(problem, bounds, left, seed, self.quadratic_models)
            fruitless = 0 if problem.least < before else fruitless + 1
        return problem

    def _split(
        self, distance: Distance, points: Points, targets: Targets, rng: np.random.Generator
    ) -> tuple[Rows, Rows]:
        """Return the rows to predict from, and those to predict."""
        y, masses = targets.values, targets.masses
        share = self.validation
        if isinstance(share, tuple):
            held, answers, _ = _read_validation(share, distance, targets)
            subproblems = points.domain.subproblems(Points.concatenate([points, held]))
            of_training, of_held = np.split(subproblems, [len(points)])
            kept = np.ones(len(held), dtype=bool)
            if (of_training == of_training[0]).all():
                kept = of_held == of_training[0]
            if kept.any():
                return Rows(points, y, masses), Rows(held[kept], answers[kept])
            share = 1 / 3
        count = min(max(round(share * len(points)), 1), len(points) - 1)
        out = rng.permutation(len(points)) < count
        rows = Rows(points, y, masses)
        return rows.take(~out), rows.take(out)


def _as_cells(table: Any) -> Any:
    """Return a table in a form that a model file can hold."""
    if isinstance(table, Points | list | tuple) or (
        type(table) is np.ndarray and not table.dtype.names
    ):
        return table
    columns = read_columns(table).items()
    return {name: [column.cell(row) for row in range(len(column))] for name, column in columns}


def _read_validation(validation: tuple[Any, Any], distance: Distance, training: Targets) -> Rows:
    X, y = validation
    try:
        held = distance.encode(X)
        if not len(held):
            raise InvalidPointError("it has no rows.")
        answers = read_targets(y, len(held), labels=training.classes is not None)
    except (InvalidPointError, TargetError) as error:
        cause = "In the validation set: ", error.cause
        raise type(error)(*cause, column=error.column, value=error.value, fix=error.fix) from None
    if training.classes is None:
        return Rows(held, answers.values)
    return Rows(held, positions_among(training.classes, answers.as_given()))
