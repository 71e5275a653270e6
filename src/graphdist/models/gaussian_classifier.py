"""Gaussian process classification on a graph-structured domain."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from graphdist._runtime.arrays import Floats, Indices
from graphdist._tables.cells import Empty
from graphdist._tables.selection import Selection
from graphdist.distance import Distance
from graphdist.domain import Points
from graphdist.models._base import Metric, Training, accuracy
from graphdist.models._files.values import State
from graphdist.models._gaussian.estimator import (
    GaussianEstimator,
    Warping,
    mean_weight,
    relative_weights,
)
from graphdist.models._gaussian.learning import Family, require_room
from graphdist.models._gaussian.propagation import (
    Outcomes,
    Sites,
    condition,
    log_chances,
    propagate,
    settings_for,
    tune_on_outcomes,
)
from graphdist.models._gaussian.sharpness import best_power
from graphdist.models._gaussian.tuning import nuggets_of
from graphdist.models._learning.sampling import sample_rows
from graphdist.models._targets import Targets, positions_among, read_targets
from graphdist.models._threads import delaying_forks

# Each latent function costs a factorisation at every step of the search.
_TUNING_ROWS = 1_000
_TUNED_FUNCTIONS = 12
_ROUNDS = 4
_WARM_ROUNDS = 1
_LAST_SWEEPS = 8
_CHECKED_ROWS = 1_000
_MOST_CLASSES = 500


class GaussianProcessClassifier(ClassifierMixin, GaussianEstimator):  # type: ignore[misc]
    """Probabilities of classes, such as the chance that a run fails, from up to 10,000 rows.

    A latent Gaussian process gives each class's chance against the rest, through a probit link.
    The classes share one `Covariance`, which is tuned as the regressor's is.

    Parameters
    ----------
    metric : Distance, Domain or None
        None infers the domain from X. A distance's p must be 2, or 1 with the exponential kernel.
    kernel : {"exponential", "matern32", "matern52", "gaussian"}
    tune : bool
        Learn the weights and thetas, from at most 1,000 of the rows.
    warp : bool or "always"
        While tuning, also learn to bend each number's scale (with p=2). "always" does so with
        ``tune=False`` too.
    warm_start : bool
        Start the next `fit` from the parameters of the last.
    columns, ignore, empty
        Passed to `infer_domain` if `metric` is omitted.

    Attributes
    ----------
    classes_ : array
        The sorted labels.
    metric_ : Distance
    covariance_ : Covariance
        Made of `metric_`, the kernel and the learned bends.

    Examples
    --------
    >>> rates = {"rate": [0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9]}
    >>> model = GaussianProcessClassifier().fit(rates, ["ok"] * 4 + ["diverged"] * 4)
    >>> model.predict({"rate": [0.25, 0.75]}).tolist()
    ['ok', 'diverged']
    >>> model.predict_proba({"rate": [0.5]}).round(2)
    array([[0.5, 0.5]])
    """

    def __init__(
        self,
        metric: Metric = None,
        *,
        kernel: str = "exponential",
        tune: bool = True,
        warp: Warping = True,
        warm_start: bool = False,
        columns: Selection | None = None,
        ignore: Selection = (),
        empty: Empty = "unknown",
    ) -> None:
        self.metric = metric
        self.kernel = kernel
        self.tune = tune
        self.warp = warp
        self.warm_start = warm_start
        self.columns = columns
        self.ignore = ignore
        self.empty = empty

    @delaying_forks()
    def _fit(self, distance: Distance, points: Points, targets: Targets) -> None:
        self._check_settings(distance)
        self._weight_unit = mean_weight(targets)
        outcomes = self._outcomes(targets)
        settings = settings_for(self.kernel, tune=self.tune, bent=self._learns_warps)
        family = Family(distance, settings)

        tuned = _commonest(outcomes, _TUNED_FUNCTIONS)
        most_rows = int(_TUNING_ROWS / len(tuned) ** (1 / 3))
        rows = np.sort(sample_rows(len(points), most_rows))
        sampled = [Outcomes(outcomes[at].signs[rows], outcomes[at].weights[rows]) for at in tuned]
        start = self._earlier_logs()
        mode, found = tune_on_outcomes(
            family,
            points.coordinates[rows],
            sampled,
            [own.first_sites() for own in sampled],
            start,
            _WARM_ROUNDS if start else _ROUNDS,
        )
        self._adopt(family.covariance(mode.parameters), mode, len(points))
        self._optimism = mode.optimism

        sites = [own.first_sites() for own in outcomes]
        for at, own in zip(tuned, found, strict=True):
            sites[at].means[rows], sites[at].variances[rows] = own
        self._settle(points, targets, sites)
        self.metric_ = self.covariance_.metric

    def _outcomes(self, targets: Targets) -> list[Outcomes]:
        """Return the outcomes of each latent function. Two classes need only one."""
        count = len(np.asarray(targets.classes))
        advice = "Use KNeighborsClassifier."
        if count > _MOST_CLASSES:
            raise ValueError(
                f"A Gaussian process takes at most {_MOST_CLASSES} classes, and y has {count:,}: "
                f"each needs a factorisation of its own. {advice}"
            )
        codes = [1] if count == 2 else range(count)
        require_room(len(targets.values), "A Gaussian process", advice, factors=len(codes))
        weights = relative_weights(targets, self._weight_unit)
        return [Outcomes(np.where(targets.codes == code, 1.0, -1.0), weights) for code in codes]

    def _settle(self, points: Points, targets: Targets, sites: list[Sites]) -> None:
        placed = self.covariance_._place(points)
        settled = [
            propagate(self.covariance_, placed, *pair, self._ratio, _LAST_SWEEPS)
            for pair in zip(self._outcomes(targets), sites, strict=True)
        ]
        self._condition(placed, targets, settled)
        self._power = self._choose_power(targets) if len(settled) > 1 else 1.0

    def _choose_power(self, targets: Targets) -> float:
        count = len(targets.values)
        rows = sample_rows(count, _CHECKED_ROWS) if count > _CHECKED_ROWS else None
        logs = self._log_chances([process.leave_one_out(rows) for process in self._processes])
        chosen = slice(None) if rows is None else rows
        weights = relative_weights(targets, self._weight_unit)
        return best_power(logs, targets.codes[chosen], weights[chosen])

    def _condition(self, placed: Floats, targets: Targets, sites: list[Sites]) -> None:
        self._processes = [condition(self.covariance_, placed, own, self._ratio) for own in sites]
        self._sites = sites
        self.classes_ = np.asarray(targets.classes)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a few rows, with the parameters as they are. The first call is a `fit`.

        It takes no new factorisation, unless a new class appears. Once the rows have more than
        doubled since the parameters were tuned, or if those rows had one class, it fits them all
        afresh. `classes` may name labels ahead of their first row.
        """
        is_fitted = self.__sklearn_is_fitted__()
        if is_fitted:
            points, targets = self._read_more(X, y, sample_weight)
        else:
            distance, points, targets = self._read_training(X, y, sample_weight)
        if classes is not None:
            named = read_targets(classes, len(classes), labels=True)
            widened = targets.joined(named)
            targets = Targets(widened.values[: len(points)], widened.classes, targets.weights)
        if is_fitted:
            self._add(points, targets)
        else:
            self._fit_read(distance, points, targets)
        return self

    def _extend(self, training: Training, known: int) -> None:
        points, targets = training.counted()
        outcomes = self._outcomes(targets)
        codes = positions_among(self.classes_, targets.classes)
        if codes.tolist() != list(range(len(self.classes_))):
            self._settle(points, targets, [own.first_sites() for own in outcomes])
            return
        placed = self.covariance_._place(points[known:])
        processes, all_sites = [], []
        for process, sites, own in zip(self._processes, self._sites, outcomes, strict=True):
            means, unexplained = process.marginals(placed)
            added = Outcomes(own.signs[known:], own.weights[known:])
            new = added.sites_given(means, unexplained / self._ratio)
            nuggets = nuggets_of(self._ratio, new.variances)
            processes.append(process.extended(placed, new.means, nuggets))
            all_sites.append(Sites(*np.hstack([sites, new])))
        self._processes, self._sites = processes, all_sites

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest label for each row of a table."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, as rows by ``classes_``."""
        return self._respond(self._read_queries(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of the rows whose label is predicted right."""
        return accuracy(self, X, y, sample_weight)

    @delaying_forks()
    def _respond(self, queries: Points) -> Floats:
        x = self.covariance_._place(queries)
        return self._probabilities([process.marginals(x) for process in self._processes])

    @delaying_forks()
    def _leave_one_out(self) -> Floats:
        return self._probabilities([process.leave_one_out() for process in self._processes])

    def _probabilities(self, latents: list[tuple[Floats, Floats]]) -> Floats:
        return np.asarray(softmax(self._power * self._log_chances(latents), axis=1))

    def _log_chances(self, latents: list[tuple[Floats, Floats]]) -> Floats:
        """Return each class's chance against the rest, as rows by classes."""
        if len(self.classes_) == 2:
            [(means, unexplained)] = latents
            latents = [(-means, unexplained), (means, unexplained)]
        logs = [log_chances(*latent, self._ratio, self._optimism) for latent in latents]
        return np.column_stack(logs)

    def _stored(self) -> State:
        return super()._stored() | {
            "sites": self._sites,
            "optimism": self._optimism,
            "power": self._power,
            "weight": self._weight_unit,
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._optimism, self._power = state["optimism"], state["power"]
        self._weight_unit = state["weight"]
        points, targets = self._training.counted()
        self._outcomes(targets)  # Refuses a model that is too large for this machine.
        sites = [Sites(*own) for own in state["sites"]]
        self._condition(self.covariance_._place(points), targets, sites)


def _commonest(outcomes: list[Outcomes], most: int) -> Indices:
    counts = np.array([np.count_nonzero(own.signs > 0) for own in outcomes])
    return np.argsort(-counts, kind="stable")[:most]
