"""Predictions for rows that a model has not seen, beside the truth, and how good they are."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import r2_score

from graphdist._runtime.arrays import Floats, Mask
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import brief
from graphdist.models._base import TableEstimator
from graphdist.models._targets import positions_among, read_several, read_targets
from graphdist.models._wrappers import each_target

#: Half the width of a 95% interval, in standard deviations.
REACH = 1.96


class Check(NamedTuple):
    """One target's numbers and their predictions, with any standard deviations."""

    truth: Floats
    predicted: Floats
    std: Floats | None
    weights: Floats | None

    @property
    def covered(self) -> Mask:
        """Which rows lie within their 95% interval. Without one, all do."""
        reach = math.inf if self.std is None else REACH * self.std
        return np.abs(self.truth - self.predicted) <= reach

    def summary(self) -> str:
        unit = np.abs(self.truth).max() or 1.0  # Or squares could overflow.
        truth, predicted = self.truth / unit, self.predicted / unit
        error = unit * math.sqrt(np.average((truth - predicted) ** 2, weights=self.weights))
        figures = [f"RMSE {error:.3g}"]
        if np.ptp(truth) > 0:
            figures.append(f"R² {r2_score(truth, predicted, sample_weight=self.weights):.3f}")
        if self.std is not None:
            coverage = np.average(self.covered, weights=self.weights)
            figures.append(f"95% intervals cover {coverage:.1%}")
        return ", ".join(figures)


class LabelCheck(NamedTuple):
    """Which class each row has, if the model knows it, and the probability of each class."""

    truth: Mask
    predicted: Floats
    weights: Floats | None

    def summary(self) -> str:
        is_right = self.truth[np.arange(len(self.truth)), self.predicted.argmax(axis=1)]
        accuracy = np.average(is_right, weights=self.weights)
        commonest = np.average(self.truth, axis=0, weights=self.weights).max()
        with np.errstate(divide="ignore"):
            losses = np.log(1 / self.predicted.sum(axis=1, where=self.truth))
        loss = np.average(losses, weights=self.weights)
        return f"accuracy {accuracy:.1%} (commonest class {commonest:.1%}), log loss {loss:.3g}"


def left_out(model: TableEstimator) -> Check | LabelCheck:
    """Return the check of a model of one target on its own rows, each left out in turn."""
    _, targets = model._training.counted()
    answers, rows = model.leave_one_out(), model._training.rows
    if isinstance(answers, tuple):
        answers = tuple(array[rows] for array in answers)
    else:
        answers = answers[rows]
    return _check(model, targets.as_given(), answers, targets.masses)


def held_out(model: TableEstimator, X: Any, y: Any, target: str) -> Check | LabelCheck:
    """Return the check of one of a model's targets on other rows."""
    own = each_target(model)[target]
    queries = own._read_queries(X)
    if not len(queries):
        raise InvalidPointError("X has 0 rows, so there is nothing to check.")
    if target:
        y = _column_of(y, len(queries), model.target_names_, target)
    truth = read_targets(y, len(queries), labels=is_classifier(model))
    return _check(own, truth.as_given(), own._held_out(queries), None)


def _column_of(y: Any, rows: int, names: Sequence[str], target: str) -> Any:
    """Return one target's column of a table of targets, by name or else by position."""
    several = read_several(y, rows, None)
    if several is None or not several.names:
        return y if several is None else several.values
    if target in several.names:
        return several.values[:, several.names.index(target)]
    if len(several.names) != len(names) or set(several.names) & set(names):
        raise ValueError(f"y has the columns {brief(several.names)}, but not {brief(target)}.")
    return several.values[:, names.index(target)]


def _check(model: Any, truth: Any, answers: Any, weights: Floats | None) -> Check | LabelCheck:
    if is_classifier(model):
        codes = positions_among(model.classes_, truth)
        return LabelCheck(codes[:, None] == np.arange(len(model.classes_)), answers, weights)
    mean, std = answers if isinstance(answers, tuple) else (answers, None)
    return Check(truth, mean, std, weights)
