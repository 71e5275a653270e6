"""What every model with targets shares: weights, several targets, leave-one-out and tuners."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin, clone, is_classifier
from sklearn.metrics import r2_score
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from graphdist._runtime.arrays import Floats, Indices
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import brief
from graphdist.distance import Distance
from graphdist.domain import Points
from graphdist.models._files.values import State, Storable
from graphdist.models._reading import Metric as Metric
from graphdist.models._reading import MetricReader, TableReader
from graphdist.models._reliance import Reliance
from graphdist.models._targets import (
    Targets,
    columns_like,
    one_dimensional,
    positions_among,
    read_several,
    read_targets,
)
from graphdist.models._threads import delaying_forks
from graphdist.models._weights import read_weights


@runtime_checkable
class Tuner(Protocol):
    """What an estimator's `tune` may be besides True and False."""

    def tune(
        self, estimator: Any, distance: Distance, points: Points, y: NDArray[Any]
    ) -> tuple[Distance, Mapping[str, Any]]:
        """Return a distance, and values for the estimator's parameters.

        The distance's domain is the given one, or differs only in its categories' `distances`.
        `estimator` is not fitted yet, and `y` holds the targets as given: labels, not codes.
        A fit with weights also passes the keyword ``sample_weight``.
        """


class Training(NamedTuple):
    """All that a model was fitted to, in the user's order, and with the rows of weight 0."""

    #: The distance that the fit started from.
    distance: Distance
    points: Points
    #: With several targets, the values have a column for each.
    targets: Targets

    @property
    def rows(self) -> Indices:
        """The user's position of each row that counts, which are those that `_fit` gets."""
        weights = self.targets.weights
        return np.arange(len(self.points)) if weights is None else np.flatnonzero(weights)

    def counted(self) -> tuple[Points, Targets]:
        """Return the points and the targets without the rows of weight 0."""
        rows = self.rows
        if len(rows) == len(self.points):
            return self.points, self.targets
        return self.points[rows], self.targets.take(rows)


class TableEstimator(TableReader):
    """A model of one target, or of several if it is a `Regressor`.

    A subclass implements `_fit`, `_respond`, `_leave_one_out`, `_stored` and `_restore`, all for
    one target and for the rows whose weight is positive. With several targets those methods run
    in the copies, ``estimators_``, and the model has no ``metric_`` of its own. Each public method
    then starts by handing over::

        if self._has_several_targets:
            return self._for_each_target(X, lambda model, rows: model.predict(rows, return_std))

    That stacks means, deviations and covariances on a last axis, as scikit-learn does. Its
    `sample_y` has the targets on ``axis=1``; make one generator first and pass it to every copy,
    or a seed would give all targets the same draws.
    """

    #: For plots and the command line too. A method that adds rows must replace it.
    _training: Training
    _reliance: Reliance | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a table in any form, and a target for each of its rows.

        Parameters
        ----------
        X : table
        y : column or table
            A regressor also takes several targets, as the columns of a table.
        sample_weight : column, optional
            How much each row counts. A row of weight 0 is left out.
        """
        self._fit_read(*self._read_training(X, y, sample_weight))
        return self

    def leave_one_out(self) -> Any:
        """Return the prediction of each training row from all the others, in the rows' order.

        A classifier gives probabilities, as rows by ``classes_``, and a model with error bars gives
        ``(mean, std)``. The metric and the other parameters stay as they were tuned, on all rows,
        so the errors are somewhat smaller than those on new rows.

        Examples
        --------
        >>> from graphdist.models import KNeighborsRegressor
        >>> KNeighborsRegressor(n_neighbors=1).fit({"x": [0, 1, 5]}, [10, 20, 40]).leave_one_out()
        array([20., 10., 20.])
        """
        check_is_fitted(self)
        if self._has_several_targets:
            return _stacked([model.leave_one_out() for model in self.estimators_], axis=-1)
        points, rows = self._training.points, self._training.rows
        if len(rows) < 2:
            raise InvalidPointError("The model has 1 row, so no other row can predict it.")
        answers = self._leave_one_out()
        if len(rows) == len(points):
            return answers
        unused = np.delete(np.arange(len(points)), rows)
        return in_row_order([answers, self._held_out(points[unused])], [rows, unused])

    def _fit(self, distance: Distance, points: Points, targets: Targets) -> None:
        """Fit to one target. Its weights are None, or positive and as the user gave them."""
        raise NotImplementedError

    def _respond(self, queries: Points) -> Floats:
        """Return each query's prediction or, for a classifier, its probabilities."""
        raise NotImplementedError

    def _leave_one_out(self) -> Any:
        """Return an array, or a tuple of arrays, over the rows that `_fit` got: two or more."""
        raise NotImplementedError

    def _held_out(self, queries: Points) -> Any:
        """Return predictions for rows that the fit did not see, in the form of `_leave_one_out`."""
        return self._respond(queries)

    @delaying_forks()
    def _read_training(
        self, X: Any, y: Any, sample_weight: Any = None
    ) -> tuple[Distance, Points, Targets]:
        """Return the distance to start from, X's points and y, and record the features seen."""
        for name in ("metric_", "_training", "_reliance"):
            self.__dict__.pop(name, None)
        weights = read_weights(sample_weight)
        distance, points, table = self._read_table(X, weights)
        targets = None
        if get_tags(self).target_tags.multi_output:
            targets = read_several(y, len(points), weights)
        if targets is None:
            targets = read_targets(y, len(points), labels=is_classifier(self), weights=weights)
        self._refuse_leaks(distance.domain, table, y, targets)
        self._record_features(distance.domain, table)
        return distance, points, targets

    def _fit_read(self, distance: Distance, points: Points, targets: Targets) -> None:
        """Fit to what `_read_training` returned."""
        training = Training(distance, points, targets)
        if targets.names:
            self._fit_each_target(training)
        else:
            for name in ("estimators_", "target_names_"):
                self.__dict__.pop(name, None)
            points, targets = training.counted()
            self._fit(distance, points, targets)
            # A strict domain refuses the gaps that it does not foresee.
            self._reliance = None if distance.domain.strict else Reliance(points, targets)
        self._training = training

    def _fit_each_target(self, training: Training) -> None:
        models = self._copies_for(training.targets.names)
        features = {"n_features_in_", "feature_names_in_", "_features"} & vars(self).keys()
        for model, targets in zip(models, training.targets.each(), strict=True):
            for name in features:
                setattr(model, name, getattr(self, name))
            model._fit_read(training.distance, training.points, targets)
        # What an earlier fit to one target learned would pass for this one's.
        for name in [name for name in vars(self) if name.endswith("_") and name not in features]:
            delattr(self, name)
        self.estimators_: list[Any] = models
        self.target_names_ = list(training.targets.names)

    def _copies_for(self, names: Sequence[str]) -> list[Self]:
        """Return a model to fit to each target. The last fit's ``estimators_`` are still there."""
        return [clone(self) for _ in names]

    @property
    def _has_several_targets(self) -> bool:
        return hasattr(self, "_training") and bool(self._training.targets.names)

    def _for_each_target(self, X: Any, ask: Callable[[Any, Points], Any], axis: int = -1) -> Any:
        """Read X once, and stack what ``ask(copy, points)`` gives: arrays, or tuples of them."""
        queries = self._read_queries(X)
        return _stacked([ask(model, queries) for model in self.estimators_], axis)

    def _query_metric(self) -> Distance:
        return self._training.distance if self._has_several_targets else self.metric_

    def _read_queries(self, X: Any) -> Points:
        queries = super()._read_queries(X)
        if self._reliance is not None:
            with delaying_forks():
                self._reliance.check(queries, self._respond)
        return queries

    def _to_file(self) -> State:
        state = super()._to_file()
        tune = state["parameters"].get("tune")
        if isinstance(tune, Tuner) and not type(tune).__module__.startswith("graphdist."):
            state["parameters"]["tune"] = AbsentTuner(type(tune).__name__)
        return state

    def _stored_fit(self) -> State:
        distance, points, targets = self._training
        training = {"start": distance, "points": points, "targets": targets._asdict()}
        if self._has_several_targets:
            return {**training, "estimators": self.estimators_}
        return {**training, "reliance": self._reliance, **super()._stored_fit()}

    def _restore_fit(self, fit: State) -> None:
        targets = Targets(**fit["targets"])
        if len(targets.values) != len(fit["points"]):
            raise ValueError("its targets do not fit its points")
        self._training = Training(fit["start"], fit["points"], targets)
        if self._has_several_targets:
            self.estimators_ = fit["estimators"]
            self.target_names_ = list(targets.names)
        else:
            self._reliance = fit["reliance"]
            super()._restore_fit(fit)

    def __sklearn_is_fitted__(self) -> bool:
        return self._has_several_targets or super().__sklearn_is_fitted__()


class MetricEstimator(MetricReader, TableEstimator):
    """A model with a `metric`."""


class Regressor(MultiOutputMixin, RegressorMixin):  # type: ignore[misc]
    """Makes a `TableEstimator` a regressor, of one target or of several."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the R squared of the predictions, on average over the targets."""
        return r_squared(self, X, y, sample_weight)


class AbsentTuner(Storable):
    """Stands, in a loaded model, for a tuner of the user's own: a file holds no code."""

    def __init__(self, name: str) -> None:
        self.name = name

    def tune(self, *_: Any, **__: Any) -> tuple[Distance, Mapping[str, Any]]:
        raise ValueError(
            f"This model was tuned by a {self.name}, which its file could not hold. "
            "To fit it again, call set_params(tune=...) first."
        )

    def __repr__(self) -> str:
        return f"<{self.name}, not saved>"


def in_row_order(parts: Sequence[Any], rows: Sequence[Indices]) -> Any:
    """Join the answers for some sets of rows. Each is an array, or a tuple of arrays."""
    if isinstance(parts[0], tuple):
        return tuple(in_row_order(arrays, rows) for arrays in zip(*parts, strict=True))
    return np.concatenate(parts)[np.argsort(np.concatenate(rows))]


def _stacked(answers: Sequence[Any], axis: int) -> Any:
    if isinstance(answers[0], tuple):
        return tuple(np.stack(arrays, axis) for arrays in zip(*answers, strict=True))
    return np.stack(answers, axis)


def accuracy(classifier: Any, X: Any, y: Any, sample_weight: Any) -> float:
    """Return the share of right predictions. scikit-learn's would take 1 and True for one class."""
    predicted = classifier.predict_proba(X).argmax(axis=1)
    truth = positions_among(classifier.classes_, y)
    if len(truth) != len(predicted):
        raise ValueError(f"X has {len(predicted):,} rows, but y has {len(truth):,}.")
    right = truth == predicted
    return float(np.average(right, weights=sample_weight))


def r_squared(regressor: Any, X: Any, y: Any, sample_weight: Any) -> float:
    """Return the R squared. scikit-learn's would match named targets by their positions."""
    predicted = regressor.predict(X)
    if regressor._has_several_targets:
        columns = columns_like(regressor.target_names_, y)
        y = np.column_stack([column.numbers() for column in columns.values()])
    elif isinstance(y, Mapping):
        y = one_dimensional(y)
    return float(r2_score(y, predicted, sample_weight=sample_weight))


def check_tune(tune: object) -> bool | Tuner:
    """Return an estimator's `tune` parameter, if it is valid."""
    if isinstance(tune, bool | np.bool_):
        return bool(tune)
    if isinstance(tune, Tuner) and not isinstance(tune, type):
        return tune
    raise TypeError(f"tune must be True, False or a tuner such as MADS(), not {brief(tune)}.")
