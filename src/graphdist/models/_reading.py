"""What every estimator shares, with targets or without: its metric, its tables and its file."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.storage import FilePath
from graphdist._runtime.wording import Message, brief, suggestion
from graphdist._tables.cells import Empty
from graphdist._tables.selection import Selection, entries
from graphdist._tables.table import Table
from graphdist.distance import Distance
from graphdist.domain import Domain, Points
from graphdist.domain.core import open_for
from graphdist.inference import infer_domain
from graphdist.models._files.archive import write_model
from graphdist.models._files.values import State, Storable
from graphdist.models._leaks import refuse_target_among
from graphdist.models._targets import Targets, name_of
from graphdist.models._threads import delaying_forks
from graphdist.models._weights import check_length, rows_that_count

Metric = Distance | Domain | None

_METRIC_DEFAULTS = {"p": 2.0, "weights": None, "theta": 1.0, "normalize": True}
_WHOLE_DOMAIN = "infer the domain from all rows, as in metric=graphdist.infer_domain(X)"


class TableReader(Storable, BaseEstimator):  # type: ignore[misc]
    """An estimator that reads tables through a distance. A fit sets ``metric_``, as its last step.

    A model file keeps the constructor's arguments, ``metric_`` and the features seen. The rest of a
    fit goes through two methods that each estimator implements: `_stored` and `_restore`.
    """

    columns: Selection | None
    ignore: Selection
    empty: Empty
    metric_: Distance

    def save(self, path: FilePath) -> None:
        """Write the fitted model, atomically, to a file that `graphdist.models.load` reads.

        The file holds the training rows, and no code.
        """
        check_is_fitted(self)
        write_model(path, self)

    def _stored(self) -> State:
        """Return, by name, what `_restore` needs to predict the same bits. See `State`.

        The names are part of the file format. Keep what was learned or drawn at random; what
        follows from it exactly, such as an index, can be made again.
        """
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        """Set the fitted attributes from what `_stored` returned.

        The constructor has run, and ``metric_`` is set. So is `_training` in a model with targets,
        whose ``_training.counted()`` gives the points and targets that `_fit` got. Arrays come back
        writable and in their own memory order; named tuples come back as plain ones.
        """
        raise NotImplementedError

    def _reader(self) -> "MetricReader":
        """Return the estimator whose metric, columns, ignore and empty say how to read X."""
        raise NotImplementedError

    def _query_metric(self) -> Distance:
        """Return the distance that encodes queries."""
        return self.metric_

    @delaying_forks()
    def _read_table(
        self, X: Any, weights: Floats | None = None
    ) -> tuple[Distance, Points, Table | None]:
        """Begin a fit: return the distance to start from, X's points, and X opened."""
        # A fit that fails leaves no mix of two.
        for name in ("metric_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        reader = self._reader()
        inferred = reader.metric is None
        _check_array(X, self, two_dimensional=inferred)
        distance = reader._starting_metric(rows_that_count(X, weights) if inferred else X)
        domain = distance.domain
        table = None if isinstance(X, Points) else open_for(domain, X, domain.columns)
        points = distance.encode(X if table is None else table)
        if not len(points):
            raise InvalidPointError("X has 0 rows, and a model needs at least 1.")
        check_length(weights, len(points))
        return distance, points, table

    def _refuse_leaks(self, domain: Domain, table: Table | None, y: Any, targets: Targets) -> None:
        """Refuse a table that still holds one of the targets, unless it is meant as a variable."""
        if table is None or domain.strict:
            return
        reader = self._reader()
        meant = entries(reader.columns)
        suspects = [name for name in domain.columns if name not in meant]
        for own_name, one in zip(targets.names or [name_of(y)], targets.each(), strict=True):
            refuse_target_among(table, suspects, own_name, one, inferred=reader.metric is None)

    def _record_features(self, domain: Domain, table: Table | None = None) -> None:
        #: The columns of a query that has no names, whose order may not be the domain's.
        self._features: list[str] = list(domain.columns)
        if table is not None and not table.sparse and set(table.names).issuperset(domain.columns):
            self._features = list(table.names)
        self.n_features_in_ = len(self._features)
        if table is None or table.named:
            self.feature_names_in_ = np.array(self._features, dtype=object)

    def _read_queries(self, X: Any) -> Points:
        """Return a table as points of the fitted domain, if the model can predict them."""
        check_is_fitted(self)
        distance = self._query_metric()
        with delaying_forks():
            width = _check_array(X, self, two_dimensional=True)
            if width not in (None, len(self._features)):
                raise InvalidPointError(
                    f"X has {width} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input, "
                    f"in the order {brief(self._features)}."
                )
            if not isinstance(X, Points):
                X = open_for(distance.domain, X, self._features)
            with keyword_advice(distance.domain, _WHOLE_DOMAIN):
                return distance.encode(X)

    def _to_file(self) -> State:
        parameters = self.get_params(deep=False)
        for name in ("columns", "ignore"):
            if not isinstance(parameters[name], str | int | list | tuple | None):
                parameters[name] = entries(parameters[name])  # Such as the columns of a frame.
        fit = self._fit_to_file() if self.__sklearn_is_fitted__() else None
        return {"parameters": parameters, "fit": fit}

    @classmethod
    def _from_file(cls, state: State) -> Self:
        estimator = cls(**state["parameters"])
        fit = state["fit"]
        if fit is not None:
            estimator._features = fit["features"]
            estimator.n_features_in_ = len(fit["features"])
            if fit["named"]:
                estimator.feature_names_in_ = np.array(fit["features"], dtype=object)
            estimator._restore_fit(fit)
        return estimator

    def _fit_to_file(self) -> State:
        named = hasattr(self, "feature_names_in_")
        return {"features": self._features, "named": named, **self._stored_fit()}

    def _stored_fit(self) -> State:
        return {"metric": self.metric_, "own": self._stored()}

    def _restore_fit(self, fit: State) -> None:
        self.metric_ = fit["metric"]
        self._restore(fit["own"])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "metric_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True  # An empty cell is excluded or unknown.
        tags.input_tags.string = True
        return tags


class MetricReader(TableReader):
    """An estimator with a `metric`, whose options are its parameters ``metric__p`` and so on."""

    metric: Metric
    #: Options for a distance that does not exist yet, since its domain is still to be inferred.
    _metric_options: Mapping[str, Any] = MappingProxyType({})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; with `deep`, also the metric's p, weights, theta and normalize."""
        parameters: dict[str, Any] = super().get_params(deep)
        if deep:
            options = self._options()
            if isinstance(self.metric, Distance):
                options = self.metric.__getstate__()
            parameters.update({f"metric__{name}": options[name] for name in _METRIC_DEFAULTS})
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters. ``metric__p=1`` and the like replace the metric by a changed copy."""
        options = {}
        for key in [key for key in parameters if key.startswith("metric__")]:
            name = key.removeprefix("metric__")
            if name not in _METRIC_DEFAULTS:
                raise ValueError(
                    f"Invalid parameter {brief(key)}: a metric has {', '.join(_METRIC_DEFAULTS)}."
                    + suggestion(name, _METRIC_DEFAULTS)
                )
            options[name] = parameters.pop(key)
        super().set_params(**parameters)
        if "metric" in parameters:
            self.__dict__.pop("_metric_options", None)
        if not options:
            return self
        if isinstance(self.metric, Distance):
            self.metric = self.metric.replace(**options)
        elif isinstance(self.metric, Domain):
            self.metric = Distance(self.metric, **{**self._options(), **options})
        else:
            self._metric_options = {**self._metric_options, **options}
        return self

    def __sklearn_clone__(self) -> Self:
        copy: Self = super().__sklearn_clone__()
        if self._metric_options:
            copy._metric_options = dict(self._metric_options)
        return copy

    def _reader(self) -> "MetricReader":
        return self

    def _starting_metric(self, X: Any) -> Distance:
        """Return the distance that a fit to this table starts from."""
        if self.metric is None:
            domain = infer_domain(X, columns=self.columns, ignore=self.ignore, empty=self.empty)
            return Distance(domain, **self._options())
        if not isinstance(self.metric, Distance | Domain):
            raise TypeError(
                f"metric must be a Distance, a Domain or None, not {brief(self.metric)}."
            )
        if self.columns is not None or entries(self.ignore) or self.empty != "unknown":
            raise TypeError(
                "columns, ignore and empty guide inference, so they cannot go with a metric."
            )
        if isinstance(self.metric, Domain):
            return Distance(self.metric, **self._options())
        return self.metric

    def _default_options(self) -> Mapping[str, Any]:
        """Return the options that this estimator prefers, where the user gave no `Distance`."""
        return _METRIC_DEFAULTS

    def _options(self) -> dict[str, Any]:
        if self.metric is None:
            return {**self._default_options(), **self._metric_options}
        return dict(self._default_options())

    def _to_file(self) -> State:
        return {**super()._to_file(), "metric_options": self._metric_options}

    @classmethod
    def _from_file(cls, state: State) -> Self:
        estimator = super()._from_file(state)
        if state["metric_options"]:
            estimator._metric_options = state["metric_options"]
        return estimator


@contextmanager
def keyword_advice(domain: Domain, remedy: str) -> Iterator[None]:
    """Add a remedy to the refusal of a word in a column whose training rows held only numbers."""
    try:
        yield
    except InvalidPointError as error:
        column, value = error.column or "", error.value
        is_word = isinstance(value, str) and value[:1].isalpha()
        if domain.strict or not is_word or column not in domain or not domain[column].is_numeric:
            raise
        advice = f"If that is a keyword and no mistake, {remedy}, and fit again."
        fix = Message.joined(" ", [error.fix, advice])
        raise InvalidPointError(error.cause, column=column, value=value, fix=fix) from None


def _check_array(X: Any, estimator: Any, *, two_dimensional: bool) -> int | None:
    """Refuse the arrays that scikit-learn does, in its words. Return the width of a plain one."""
    if issparse(X):
        raise TypeError("Sparse input is not supported: a zero is a value. Use X.toarray().")
    if not isinstance(X, np.ndarray) or X.dtype.names or (X.ndim == 1 and X.dtype == object):
        return None
    options = {"dtype": None, "ensure_all_finite": False, "ensure_2d": two_dimensional}
    check_array(np.asarray(X), estimator=estimator, **options)
    return int(X.shape[-1])
