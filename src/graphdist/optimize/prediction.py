"""What the runs so far say of other points."""

from typing import NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Indices
from graphdist.domain import Points
from graphdist.models import GaussianProcessClassifier, GaussianProcessRegressor
from graphdist.models._learning.sampling import sample_rows
from graphdist.models._penalties import measured_rows
from graphdist.optimize._record import Record

# A fit takes cubic time.
_MOST_ROWS = 1_000


class Prediction(NamedTuple):
    """What `Optimizer.predict` expects, in arrays with an entry for each point.

    Attributes
    ----------
    mean, std : dict of arrays
        By output, in its own units: what a run gives if it succeeds, and the standard deviation of
        that, noise included. The mean is NaN before the first value, and `std` until two differ.
    success : array
        The chance that a run succeeds. It is NaN before the first run, and 1 until one has failed.
    """

    mean: dict[str, Floats]
    std: dict[str, Floats]
    success: Floats


class Predictor:
    """The models of one record's runs."""

    def __init__(self, record: Record) -> None:
        rows = _telling(np.flatnonzero(record.finished.measurable))
        points = record.finished.points[rows]
        self._succeeded = np.ones(len(rows), dtype=bool)
        self._models: dict[str, GaussianProcessRegressor | float] = {}
        for name, values in zip(record.goals.names, record.outputs[rows].T, strict=True):
            real = measured_rows(values)
            self._succeeded &= real
            if len(np.unique(values[real])) > 1:
                model = GaussianProcessRegressor(record.domain)
                self._models[name] = model.fit(points[real], values[real])
            else:
                self._models[name] = float(values[real][0]) if real.any() else np.nan
        self._classifier = None
        if self._succeeded.any() and not self._succeeded.all():
            self._classifier = GaussianProcessClassifier(record.domain).fit(points, self._succeeded)

    def __call__(self, points: Points) -> Prediction:
        """Return the prediction for some points of the domain."""
        means, deviations = {}, {}
        for name, model in self._models.items():
            if isinstance(model, float) or not len(points):
                means[name] = np.full(len(points), model if len(points) else np.nan)
                deviations[name] = np.full(len(points), np.nan)
            else:
                means[name], deviations[name] = model.predict(points, return_std=True)
        return Prediction(means, deviations, self._chances(points))

    def _chances(self, points: Points) -> Floats:
        if self._classifier is not None and len(points):
            return self._classifier.predict_proba(points)[:, 1]
        runs = len(self._succeeded)
        if not runs:
            return np.full(len(points), np.nan)
        # Laplace's rule of succession: that all runs failed does not show that all must.
        return np.full(len(points), 1.0 if self._succeeded.all() else 1 / (runs + 2))


def _telling(rows: Indices) -> Indices:
    """Return the latest rows, which are nearest to the next, and a sample of the others.

    Old runs may be sorted by branch, so the latest alone could miss one that always fails.
    """
    earlier, latest = np.split(rows, [max(len(rows) - _MOST_ROWS // 2, 0)])
    sampled = np.sort(sample_rows(len(earlier), _MOST_ROWS // 2))
    return np.concatenate([earlier[sampled], latest])
