"""The paper's tuner: mesh adaptive direct search on the error of a validation set."""

import ctypes
import math
import signal
import threading
from collections.abc import Callable, Generator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import combinations
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier

from graphdist._axes import _axis, axes_of
from graphdist._extras import needs_extra
from graphdist._kernels import Engine
from graphdist._native.search import Searcher
from graphdist._plan import compile_plan, weigh
from graphdist.distance import Distance
from graphdist.domain import Categorical, Points
from graphdist.models._base import Floats, read_labels, read_targets
from graphdist.models._learning.means import inverse_distance_means
from graphdist.models.neighbors import IDWRegressor, KNeighborsClassifier, KNeighborsRegressor
from graphdist.neighbors import NeighborIndex

# How far each kind of parameter may move from its start, in powers of ten.
_WEIGHT_REACH, _THETA_REACH, _GAP_REACH, _POWER_REACH = 4.0, 3.0, 1.5, 0.7
_FIRST_POWER = 4.0
_FRUITLESS_RESTARTS = 3
# Each pair of levels is a parameter, and 12 levels already make 66.
_MOST_LEVELS = 12
# NOMAD keeps its cache, its generator and its stop flags in globals.
_NOMAD_LOCK = threading.Lock()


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

    Pass it as an estimator's `tune`. It searches for the weights, the thetas and, if that is left
    at None, `n_neighbors` or `power`. It starts from the estimator's metric, in which a weight of
    0 and an infinite theta are kept. `search` also tunes the distances between categories.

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
        """Return the best distance on the same domain, and the estimator's own parameter."""
        problem = self._solve(estimator, distance, points, y, categories=False)
        return (distance, {}) if problem is None else problem.result()

    def search(self, estimator: Any, X: Any, y: Any) -> Search:
        """Return a tuned and fitted copy of the estimator, with its error and what that cost.

        The distances between the levels of each categorical variable that has 3 to 12 are tuned
        too, and stay a metric. They belong to the domain, so the result has a domain of its own.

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
        problem = self._solve(model, distance, points, _read(model, y, len(points)), True)
        tuned, own = (distance, {}) if problem is None else problem.result()
        if tuned.domain != distance.domain:
            points = tuned.domain.encode(distance.domain.decode(points))
        model.set_params(metric=tuned, tune=False, **own).fit(points, y)
        if problem is None:
            return Search(model, math.nan, 0, 0)
        count = len(problem.space.bounds) + problem.chooses_neighbors
        return Search(model, problem.least * problem.unit, problem.evaluations, count)

    def _solve(
        self, estimator: Any, distance: Distance, points: Points, y: NDArray[Any], categories: bool
    ) -> "_Problem | None":
        """Return the problem after the search, or None if there are too few rows to split."""
        rng = np.random.default_rng(self.seed)
        training, held = self._split(estimator, points, y, rng)
        if not len(held[0]):
            return None
        problem = _Problem(estimator, distance, training, held, categories)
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
            _minimize(problem, bounds, left, seed, self.quadratic_models)
            fruitless = 0 if problem.least < before else fruitless + 1
        return problem

    def _split(
        self, estimator: Any, points: Points, y: NDArray[Any], rng: np.random.Generator
    ) -> tuple["_Rows", "_Rows"]:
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


_Rows = tuple[Points, NDArray[Any]]


def _read(estimator: Any, y: Any, rows: int) -> NDArray[Any]:
    if not is_classifier(estimator):
        return read_targets(y, rows)
    classes, codes = read_labels(y, rows)
    return classes[codes]


class _Space:
    """The metrics that can be reached, each a vector of base-10 offsets from the first.

    The offsets are those of weights, then of thetas, then of the gaps between levels. A parameter
    that no pair of the rows depends on is left out.
    """

    def __init__(self, distance: Distance, coordinates: Floats, categories: bool) -> None:
        self.first, self.axes = distance, axes_of(distance.domain)
        self.weights = np.array(list(distance.weights.values()))
        self.thetas = np.array(list(distance.theta.values()))
        excluded, used = np.isnan(coordinates), self.weights > 0
        mixed = used & excluded.any(axis=0) & ~excluded.all(axis=0) & (self.thetas < math.inf)
        differs = used & (np.fmax.reduce(coordinates) > np.fmin.reduce(coordinates))
        self.varying, self.mixed = np.flatnonzero(differs | mixed), np.flatnonzero(mixed)
        self.bounds = [(-_WEIGHT_REACH, _WEIGHT_REACH)] * len(self.varying)
        self.bounds += [(math.log10(0.5 / theta), _THETA_REACH) for theta in self.thetas[mixed]]
        self.gaps: list[tuple[int, Categorical, NDArray[np.intp], slice]] = []
        for column, variable in enumerate(distance.domain.variables if categories else ()):
            if isinstance(variable, Categorical) and len(variable.levels) <= _MOST_LEVELS:
                seen = np.flatnonzero(np.isin(range(len(variable.levels)), coordinates[:, column]))
                if used[column] and len(seen) > 2:  # The weight is the gap between two levels.
                    pairs, start = np.array(list(combinations(seen, 2))), len(self.bounds)
                    self.bounds += [(-_GAP_REACH, _GAP_REACH)] * len(pairs)
                    self.gaps.append((column, variable, pairs, slice(start, len(self.bounds))))

    def _unpack(self, offsets: Floats) -> tuple[list[float], list[float], dict[int, Categorical]]:
        factors, count = 10.0**offsets, len(self.varying)
        weights, thetas = self.weights.copy(), self.thetas.copy()
        weights[self.varying] *= factors[:count]
        thetas[self.mixed] *= factors[count : count + len(self.mixed)]
        variables = {}
        for column, variable, pairs, span in self.gaps:
            matrix = np.array(variable.distances or 1 - np.eye(len(variable.levels)))
            matrix[*pairs.T] *= factors[span]
            matrix[*pairs.T[::-1]] = matrix[*pairs.T]
            # Shortest paths obey the triangle inequality, and leave a metric as it is.
            for via in range(len(matrix)):
                matrix = np.minimum(matrix, matrix[via, :, None] + matrix[via])
            variables[column] = replace(variable, distances=matrix.tolist())
        weights /= weights.max() or 1.0
        return weights.tolist(), np.maximum(thetas, 0.5).tolist(), variables

    def engine(self, offsets: Floats) -> Engine:
        """Return the kernel of `distance(offsets)`, without building a domain for it."""
        weights, thetas, variables = self._unpack(offsets)
        axes = list(self.axes)
        for column, variable in variables.items():
            axes[column] = _axis(self.first.domain, variable)
        terms = weigh(axes, weights, thetas, self.first.normalize)
        return Engine(compile_plan(terms, len(axes), self.first.p))

    def distance(self, offsets: Floats) -> Distance:
        weights, thetas, changed = self._unpack(offsets)
        domain = self.first.domain
        if changed:
            variables = [changed.get(*entry) for entry in enumerate(domain.variables)]
            domain = domain.replace(variables=variables)
        return self.first.replace(
            domain=domain,
            weights=dict(zip(domain.names, weights, strict=True)),
            theta=dict(zip(domain.names, thetas, strict=True)),
        )


class _Problem:
    """The validation error as a function of the offsets. It remembers its best argument."""

    def __init__(
        self, estimator: Any, distance: Distance, training: _Rows, held: _Rows, categories: bool
    ) -> None:
        self.known, self.queries = training[0].coordinates, held[0].coordinates
        self.space = _Space(distance, np.concatenate([self.known, self.queries]), categories)
        self.targets, self.answers, self.unit = training[1], held[1], 1.0
        self.labels = is_classifier(estimator)
        if self.labels:
            codes = {label: code for code, label in enumerate(set(self.targets.tolist()))}
            self.targets, self.answers = (
                np.array([codes.get(label, -1) for label in column.tolist()])
                for column in (self.targets, self.answers)
            )
        else:
            # NOMAD compares values to an absolute tolerance, and squares could overflow.
            both = np.concatenate([self.targets, self.answers])
            middle = both.max() / 2 + both.min() / 2
            self.unit = float(both.max() - middle) or 1.0
            self.targets, self.answers = np.split((both - middle) / self.unit, [len(self.known)])

        self.name = estimator._parameter
        given = getattr(estimator, self.name)
        self.given = None if given is None else estimator._check_parameter(given)
        self.chooses_neighbors = self.name == "n_neighbors" and given is None
        if self.name == "n_neighbors":
            # A full scan reads no boxes, so one tree serves every metric.
            self.tree = NeighborIndex(distance, training[0])._tree
            self.rows = np.arange(len(self.queries), dtype=np.int64)
            self.most = min(len(self.known), self.given or max(24, math.isqrt(len(self.known))))
        elif given is None:
            self.space.bounds.append((-_POWER_REACH, _POWER_REACH))
        self.evaluations, self.least = 0, math.inf

    def __call__(self, offsets: Floats) -> float:
        engine = self.space.engine(offsets)
        error, value = self._idw(engine, offsets) if self.name == "power" else self._knn(engine)
        self.evaluations += 1
        if error < self.least:
            self.least, self.best = error, (offsets, value)
        return error

    def result(self) -> tuple[Distance, dict[str, Any]]:
        return self.space.distance(self.best[0]), {self.name: self.given or self.best[1]}

    def _idw(self, engine: Engine, offsets: Floats) -> tuple[float, float]:
        power = self.given or _FIRST_POWER * 10 ** float(offsets[-1])
        means = inverse_distance_means(
            engine, self.queries, self.known, self.targets, [power], leave_out=False
        )
        return math.sqrt(np.square(means[:, 0] - self.answers).mean()), power

    def _knn(self, engine: Engine) -> tuple[float, float]:
        (_, neighbors), _ = Searcher(engine, self.tree, None).search(
            self.queries, self.rows, self.rows, self.most, 0.0, False, False, None
        )
        misses = self.targets[neighbors] - self.answers[:, None]
        # One search gives the error of every K, so K needs no dimension in the mesh.
        sums = np.cumsum(misses != 0 if self.labels else misses, axis=1, dtype=np.float64)
        squares = np.einsum("ij,ij->j", sums, sums) / np.arange(1, self.most + 1) ** 2
        count = int(squares.argmin()) + 1 if self.chooses_neighbors else self.most
        return math.sqrt(squares[count - 1] / len(sums)), count


def _minimize(
    function: Callable[[Floats], float],
    bounds: list[tuple[float, float]],
    budget: int,
    seed: int,
    quadratic_models: bool,
) -> None:
    """Let NOMAD minimise a function from the origin, and raise whatever the function raised."""
    with needs_extra("nomad"):
        import PyNomad

    options = [
        "BB_OUTPUT_TYPE OBJ",
        "DISPLAY_DEGREE 0",
        f"MAX_BB_EVAL {min(budget, 2**31 - 1)}",
        f"SEED {seed}",
        "INITIAL_FRAME_SIZE * 1",
        "MIN_FRAME_SIZE * 0.0001",
        "DIRECTION_TYPE ORTHO 2N",
        "NM_SEARCH no",  # On the paper's instances it costs more than evaluations, for no gain.
    ]
    if not quadratic_models:
        # By default the models also decide the order of a poll's points.
        options += ["QUAD_MODEL_SEARCH no", "EVAL_QUEUE_SORT DIR_LAST_SUCCESS"]
    raised: list[BaseException] = []

    def answer(restore_handlers: Callable[[], None]) -> Generator[int, Any, None]:
        # NOMAD drops exceptions. A function could be interrupted on entry, before its `try`,
        # whereas a generator resumes inside it.
        try:
            point = yield 0
            while True:
                restore_handlers()
                offsets = np.array([point.get_coord(i) for i in range(len(bounds))])
                point.setBBO(repr(function(offsets)).encode())
                point = yield 1
        except GeneratorExit:
            return
        except BaseException as error:
            raised.append(error)
        while True:  # With nothing but failures, the mesh soon shrinks to its end.
            yield 0

    with _NOMAD_LOCK:
        restore_handlers = _keep_signal_handlers()
        blackbox = answer(restore_handlers)
        next(blackbox)
        PyNomad.setSeed(0)  # SEED is ignored if it is the seed of the run before.
        try:
            lows, highs = map(list, zip(*bounds, strict=True))
            result = PyNomad.optimize(blackbox.send, [0.0] * len(bounds), lows, highs, options)
        finally:
            restore_handlers()
    if raised:
        raise raised[0]
    if "Ctrl-C" in result["stop_reason"]:
        raise KeyboardInterrupt


def _keep_signal_handlers() -> Callable[[], None]:
    """Return a function that puts back the handlers which NOMAD replaces and never restores."""
    # The signal module can do this in the main thread only, and not for faulthandler's.
    pointer, number = ctypes.c_void_p, ctypes.c_int
    get = ctypes.PYFUNCTYPE(pointer, number)(("PyOS_getsig", ctypes.pythonapi))
    put = ctypes.PYFUNCTYPE(pointer, number, pointer)(("PyOS_setsig", ctypes.pythonapi))
    handlers = [(int(kind), get(kind)) for kind in (signal.SIGINT, signal.SIGSEGV)]

    def restore() -> None:
        for kind, handler in handlers:
            put(kind, handler)

    return restore
