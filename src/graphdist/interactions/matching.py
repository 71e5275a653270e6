"""Log odds for cases and controls in matched sets, such as pairs.

With an effect for each set of m samples, the greatest likelihood has log odds about m / (m - 1)
times too large. Comparing each case with each control of its own set needs no such effects. For
pairs that is conditional logistic regression, and for larger sets Liang's (1987) estimating
equations. An ordinal outcome has cases and controls at each of its thresholds.
"""

import numpy as np

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist.interactions.covariates import Adjustment
from graphdist.interactions.likelihoods import Fit, Logistic, maximise_odds
from graphdist.interactions.ordinal import Ordinal

LARGEST_SET = 20  # for the average sample; past it, the bias is about 5% or less


def logistic_within_sets(law: Logistic, fit: Fit, adjustment: Adjustment) -> Floats:
    """Return a fit's coefficients, refitted if a covariate's levels hold few samples each."""
    within = _within_sets(law.y, fit, adjustment)
    if within is None:
        return fit.coef
    coef, is_of_sets = within
    coef[is_of_sets] = law.fit_beside(fit.columns[:, is_of_sets], fit.columns @ coef)
    return coef


def ordinal_within_sets(law: Ordinal, fit: Fit, adjustment: Adjustment) -> tuple[Floats, Floats]:
    """Return the same for an ordinal outcome, and the thresholds that go with them."""
    within = _within_sets(law.levels.astype(np.float64), fit, adjustment)
    if within is None:
        return fit.coef, fit.thresholds
    coef, is_of_sets = within
    coef[is_of_sets], thresholds = law.fit_beside(fit.columns[:, is_of_sets], fit.columns @ coef)
    return coef, thresholds


def _within_sets(levels: Floats, fit: Fit, adjustment: Adjustment) -> tuple[Floats, Mask] | None:
    """Return the coefficients, with 0 for the sets' own, and which those are; None if no sets."""
    finest = adjustment.finest_labels()
    if finest is None:
        return None
    places, sets = finest
    sizes = np.bincount(sets)[sets]
    if sizes.mean() > LARGEST_SET:
        return None
    cases, controls = _comparisons(levels, sets)
    if not len(cases):
        return None

    is_of_sets = np.zeros(len(fit.coef), dtype=bool)
    is_of_sets[0] = True  # The intercept, which the covariates' columns follow.
    is_of_sets[1 + places] = True
    others = fit.columns[:, ~is_of_sets]
    coef = np.zeros(len(fit.coef))
    n_thresholds_between = levels[cases] - levels[controls]
    weights = 2 * n_thresholds_between / sizes[cases]
    # Half a comparison goes the other way, so that separated classes get finite log odds.
    against = 0.5 * weights / weights.sum()
    differences = others[cases] - others[controls]
    coef[~is_of_sets], _ = maximise_odds(differences, coef[~is_of_sets], weights, against)
    return coef, is_of_sets


def _comparisons(y: Floats, sets: Indices) -> tuple[Indices, Indices]:
    """Return the rows of every case and control that share a set."""
    cases, controls = [], []
    for number in np.unique(sets):
        rows = np.flatnonzero(sets == number)
        first, second = np.nonzero(y[rows, None] > y[rows])
        cases.append(rows[first])
        controls.append(rows[second])
    return np.concatenate(cases), np.concatenate(controls)
