"""What the two Gaussian estimators share: warm starts, more rows, and their part of a file."""

from collections.abc import Sequence
from copy import copy
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import is_classifier

from graphdist._runtime.arguments import as_flag
from graphdist._runtime.arrays import Floats
from graphdist._runtime.wording import brief
from graphdist.distance import Distance
from graphdist.domain import Points
from graphdist.models._base import MetricEstimator, Training
from graphdist.models._files.values import State
from graphdist.models._gaussian.kernels import check_kernel
from graphdist.models._gaussian.tuning import Mode
from graphdist.models._reading import TableReader
from graphdist.models._targets import (
    TargetError,
    Targets,
    columns_like,
    read_columns,
    read_several,
    read_targets,
    refuse_penalties,
)
from graphdist.models._threads import delaying_forks
from graphdist.models._weights import check_length, read_weights
from graphdist.models.covariance import Covariance

Warping = bool | Literal["always"]


class GaussianEstimator(MetricEstimator):
    """A Gaussian process whose covariance is tuned by marginal likelihood."""

    kernel: str
    tune: bool
    warp: Warping
    warm_start: bool
    covariance_: Covariance

    def _check_settings(self, distance: Distance) -> None:
        for name in ("tune", "warm_start"):
            as_flag(getattr(self, name), name)
        if not isinstance(self.warp, bool | np.bool_) and self.warp != "always":
            raise TypeError(f"warp must be True or False, or 'always', not {brief(self.warp)}.")
        check_kernel(self.kernel, distance.p)

    @property
    def _learns_warps(self) -> bool:
        return self.warp == "always" or bool(self.warp and self.tune)

    def _earlier_logs(self) -> dict[str, float] | None:
        return getattr(self, "_logs", None) if self.warm_start else None

    def _adopt(self, covariance: Covariance, mode: Mode, rows: int) -> None:
        self.covariance_ = covariance
        self._tuned_rows = rows
        self._logs = mode.logs
        #: The noise's variance over the signal's.
        self._ratio = mode.parameters.ratio

    def _copies_for(self, names: Sequence[str]) -> list[Self]:
        models = super()._copies_for(names)
        earlier = getattr(self, "estimators_", [])
        if len(earlier) == len(models):
            for model, last in zip(models, earlier, strict=True):
                model._logs = last._logs
        return models

    def _place_queries(self, X: Any) -> Floats:
        points = self._read_queries(X)
        return self.covariance_._place(points)

    def _read_more(self, X: Any, y: Any, sample_weight: Any) -> tuple[Points, Targets]:
        """Return rows to add. They may have gaps, as those of a fit may."""
        points = TableReader._read_queries(self, X)
        weights = read_weights(sample_weight)
        check_length(weights, len(points))
        if self._has_several_targets:
            return points, read_columns(columns_like(self.target_names_, y), len(points), weights)
        labels = is_classifier(self)
        targets = None if labels else read_several(y, len(points), weights)
        if targets is None:
            targets = read_targets(y, len(points), labels=labels, weights=weights)
        if targets.names:
            raise TargetError("y must have one column, as that of the earlier rows had.")
        return points, targets

    @delaying_forks()
    def _add(self, points: Points, targets: Targets) -> None:
        """Add rows to a fitted model, which stays as it was if that fails."""
        distance, earlier_points, earlier_targets = self._training
        points = distance.encode(points)
        training = Training(
            distance, Points.concatenate([earlier_points, points]), earlier_targets.joined(targets)
        )
        if self._has_several_targets:
            models = [copy(model) for model in self.estimators_]
            for model, own in zip(models, targets.each(), strict=True):
                model._add(points, own)
            self.estimators_ = models
        else:
            self._take_in(training)
        self._training = training

    def _take_in(self, training: Training) -> None:
        if not is_classifier(self):
            refuse_penalties(training.targets.values, training.targets.weights)
        values, known = training.targets.values[training.rows], len(self._training.rows)
        # Parameters from so little would give all later rows wrong error bars. Waiting until the
        # rows have doubled keeps the cost of all such fits near that of the last.
        begins_to_vary = _is_constant(values[:known]) and not _is_constant(values)
        if begins_to_vary or len(values) > 2 * self._tuned_rows:
            refitted = copy(self)
            refitted._fit_read(*training)
            self.__dict__.update(refitted.__dict__)
        else:
            self._extend(training, known)

    def _extend(self, training: Training, known: int) -> None:
        """Condition on the rows that count, of which the first `known` have been seen."""
        raise NotImplementedError

    def _stored(self) -> State:
        return {
            "kernel": self.covariance_.kernel,
            "bends": dict(self.covariance_.bends),
            "logs": self._logs,
            "ratio": self._ratio,
            "tuned_rows": self._tuned_rows,
        }

    def _restore(self, state: State) -> None:
        self.covariance_ = Covariance(self.metric_, kernel=state["kernel"], bends=state["bends"])
        self._logs = state["logs"]
        self._ratio = state["ratio"]
        self._tuned_rows = state["tuned_rows"]


def _is_constant(values: Floats) -> bool:
    return bool(values.min() == values.max())


def relative_weights(targets: Targets, unit: float) -> Floats:
    """Return each row's weight in some unit, within what the algebra can take."""
    if targets.weights is None:
        return np.full(len(targets.values), 1 / unit)
    return np.clip(targets.weights / unit, 1e-30, 1e30)


def mean_weight(targets: Targets) -> float:
    """Return the mean of the weights, whose sum may overflow."""
    if targets.weights is None:
        return 1.0
    largest = float(targets.weights.max())
    return largest * float(np.mean(targets.weights / largest))
