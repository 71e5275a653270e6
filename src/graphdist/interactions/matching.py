"""Log odds for cases and controls in matched sets, such as pairs.

With an effect for each set of m samples, the greatest likelihood has log odds about m / (m - 1)
times too large. Comparing each case with each control of its own set needs no such effects. For
pairs that is conditional logistic regression, and for larger sets Liang's (1987) estimating
equations.
"""

import numpy as np

from graphdist._runtime.arrays import Floats, Indices
from graphdist.interactions.covariates import Adjustment
from graphdist.interactions.likelihoods import Fit, Logistic, maximise_odds

LARGEST_SET = 20  # for the average sample; past it, the bias is about 5% or less


def coefficients_within_sets(likelihood: Logistic, fit: Fit, adjustment: Adjustment) -> Floats:
    """Return a fit's coefficients, refitted if a covariate's levels hold few samples each."""
    finest = adjustment.finest_labels()
    if finest is None:
        return fit.coef
    places, sets = finest
    sizes = np.bincount(sets)[sets]
    if sizes.mean() > LARGEST_SET:
        return fit.coef
    cases, controls = _comparisons(likelihood.y, sets)
    if not len(cases):
        return fit.coef

    is_of_sets = np.zeros(len(fit.coef), dtype=bool)
    is_of_sets[0] = True  # The intercept, which the covariates' columns follow.
    is_of_sets[1 + places] = True
    others = fit.columns[:, ~is_of_sets]
    coef = np.zeros(len(fit.coef))
    weights = 2 / sizes[cases]
    # Half a comparison goes the other way, so that separated classes get finite log odds.
    against = 0.5 * weights / weights.sum()
    differences = others[cases] - others[controls]
    coef[~is_of_sets], _ = maximise_odds(differences, coef[~is_of_sets], weights, against)
    coef[is_of_sets] = likelihood.fit_beside(fit.columns[:, is_of_sets], fit.columns @ coef)
    return coef


def _comparisons(y: Floats, sets: Indices) -> tuple[Indices, Indices]:
    """Return the rows of every case and control that share a set."""
    cases, controls = [], []
    for number in np.unique(sets):
        rows = np.flatnonzero(sets == number)
        first, second = np.nonzero(y[rows, None] > y[rows])
        cases.append(rows[first])
        controls.append(rows[second])
    return np.concatenate(cases), np.concatenate(controls)
