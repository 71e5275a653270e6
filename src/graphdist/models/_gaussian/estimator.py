"""What the two Gaussian estimators share: warm starts, more rows, and their part of a file."""

from collections.abc import Sequence
from copy import copy
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import is_classifier

from graphdist._runtime.arguments import as_flag
from graphdist._runtime.arrays import Floats
from graphdist.distance import Distance
from graphdist.domain import Points
from graphdist.models._base import MetricEstimator, Training
from graphdist.models._files.values import State
from graphdist.models._gaussian.kernels import check_kernel
from graphdist.models._gaussian.tuning import Mode
from graphdist.models._reading import TableReader
from graphdist.models._targets import TargetError, Targets, read_several, read_targets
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
        if self.warp != "always":
            as_flag(self.warp, "warp")
        check_kernel(self.kernel, distance.p)

    @property
    def _learns_warps(self) -> bool:
        return self.warp == "always" or bool(self.warp and self.tune)

    def _earlier_logs(self) -> dict[str, float] | None:
        return getattr(self, "_logs", None) if self.warm_start else None

    def _adopt(self, covariance: Covariance, mode: Mode) -> None:
        self.covariance_ = covariance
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
        labels = is_classifier(self)
        targets = None if labels else read_several(y, len(points), weights)
        if targets is None:
            targets = read_targets(y, len(points), labels=labels, weights=weights)
        if targets.names != self._training.targets.names:
            expected = ", ".join(self._training.targets.names) or "one column"
            raise TargetError(f"y must have the targets of the earlier rows: {expected}.")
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
            self._extend(training, len(self._training.rows))
        self._training = training

    def _extend(self, training: Training, known: int) -> None:
        """Condition on the rows that count, of which the first `known` have been seen."""
        raise NotImplementedError

    def _stored(self) -> State:
        bends = dict(self.covariance_.bends)
        kernel = self.covariance_.kernel
        return {"kernel": kernel, "bends": bends, "logs": self._logs, "ratio": self._ratio}

    def _restore(self, state: State) -> None:
        self.covariance_ = Covariance(self.metric_, kernel=state["kernel"], bends=state["bends"])
        self._logs = state["logs"]
        self._ratio = state["ratio"]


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
