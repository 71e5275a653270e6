"""What finished runs teach about the objectives and the constraints. NaN is a failure."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from optuna.trial import TrialState

from graphdist._runtime.arrays import Floats
from graphdist.optimize._optuna.history import Run


def objectives_of(runs: Sequence[Run], count: int) -> Floats:
    """Return a row for each run, and a column for each of `count` objectives."""
    objectives = np.array([run.objectives for run in runs], dtype=np.float64).reshape(-1, count)
    for column in objectives.T:
        _bound_below(column)
    if count == 1:  # Optuna has intermediate values for no other study.
        _estimate_pruned(runs, objectives[:, 0])
    return objectives


def constraints_of(runs: Sequence[Run]) -> Floats:
    """Return a row for each run, and a column for each constraint, which holds up to 0."""
    names = dict.fromkeys(name for run in runs for name in run.constraints)
    constraints = np.empty((len(runs), len(names)))
    for column, name in zip(constraints.T, names, strict=True):
        column[:] = [run.constraints.get(name, math.nan) for run in runs]
        _bound_below(column)
        # To Optuna, a trial that does not report a constraint meets it.
        met = column[column <= 0]
        column[np.isnan(column)] = np.median(met) if len(met) else 0.0
    return constraints


def _bound_below(values: Floats) -> None:
    """Replace minus infinity, which is the best of results, by a number below all others."""
    is_unbeatable = values == -math.inf
    if is_unbeatable.any():
        finite = np.append(values[np.isfinite(values)], 0.0)
        values[is_unbeatable] = finite.min() - (np.ptp(finite) or 1.0)


def _estimate_pruned(runs: Sequence[Run], results: Floats) -> None:
    """Fill in what each pruned run would have reached. One with no usable value stays a failure."""
    pruned_at: dict[int, list[int]] = defaultdict(list)
    for row, run in enumerate(runs):
        if run.state == TrialState.PRUNED and run.curve:
            step = max(run.curve)
            if math.isfinite(run.curve[step]):
                pruned_at[step].append(row)
    if not pruned_at:
        return

    complete = np.flatnonzero(np.isfinite(results))
    if not len(complete):
        # All that can be compared is how far each came, and its value there.
        ranked = sorted(
            (-step, runs[row].curve[step], row) for step, rows in pruned_at.items() for row in rows
        )
        results[[row for *_, row in ranked]] = range(len(ranked))
        return

    finals = results[complete]
    curves = [runs[row].curve for row in complete.tolist()]
    # The pruner saw no promise in these runs, whatever their last value says.
    floor = np.median(finals)
    for step, rows in pruned_at.items():
        reached = np.array([runs[row].curve[step] for row in rows])
        rivals = np.array([curve.get(step, math.nan) for curve in curves])
        known = np.isfinite(rivals)
        if known.any():
            results[rows] = np.maximum(_matched(reached, rivals[known], finals[known]), floor)
        else:
            results[rows] = finals.max()


def _matched(reached: Floats, rivals: Floats, finals: Floats) -> Floats:
    """Return the final values that rank among `finals` as those `reached` do among `rivals`."""
    rivals, finals = np.sort(rivals), np.sort(finals)
    has_spread = rivals[0] < rivals[-1] and finals[0] < finals[-1]
    slope = np.ptp(finals) / np.ptp(rivals) if has_spread else 1.0
    behind_all = np.maximum(reached - rivals[-1], 0)
    return np.asarray(np.interp(reached, rivals, finals) + slope * behind_all)
