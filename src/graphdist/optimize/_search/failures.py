"""Tell failures that have a pattern from those that come by chance, whatever the point.

A model finds some pattern in any failures. Keeping away from those of chance costs dearly, since
most of them lie where the search has spent its runs: around the best point. So two kinds of pattern
are each weighed against a constant rate, by the ratio of the marginal likelihoods.
"""

import numpy as np
from scipy.special import betaln, expit, log_ndtr

from graphdist._runtime.arrays import Floats, Mask
from graphdist.distance import Distance
from graphdist.optimize._search.evidence import Evidence
from graphdist.optimize._search.surrogates import Belief

# The model of success is tuned to the very rows that judge it, which is worth about this much.
_TUNING_GAIN = 2.0
# To miss a pattern costs more than to see one too many, so a tie goes to the pattern.
_BENEFIT_OF_DOUBT = 0.5
# A step that follows the less likely answer is wasted, so the odds are raised to this power.
_DECISIVENESS = 2.0
_BEYOND_DOUBT = 3.0
# The distances over which a run may take after another, and how surely it does at the same point.
_REACHES = 2.0 ** np.arange(-5, 3)
_LIKENESS = 0.98
_RATES = np.linspace(0.025, 0.975, 20)


def share_of_wary_steps(evidence: Evidence, success: Belief, distance: Distance) -> float:
    """Return how often to keep away from the failures."""
    succeeded = evidence.succeeded
    broad = log_odds_of_regions(success, succeeded) - _TUNING_GAIN
    if broad > _BEYOND_DOUBT:
        return 1.0
    distances = np.asarray(distance.cdist(evidence.points), dtype=np.float64)
    fine = log_odds_of_likeness(distances, succeeded) + _BENEFIT_OF_DOUBT
    return float(expit(_DECISIVENESS * max(broad, fine)))


def log_odds_of_regions(success: Belief, succeeded: Mask) -> float:
    """Weigh the model of success, by expectation propagation's estimate of its evidence."""
    process, variance = success.process, success.variance
    means, unexplained = process.leave_one_out()
    signs = np.where(succeeded, 1.0, -1.0)
    outcomes_apart = log_ndtr(signs * means / np.sqrt(1 + variance * unexplained)).sum()
    # The sites stand in for the outcomes, and show how much of that counts the same thing twice.
    spreads = unexplained + process.nuggets
    sites_apart = -((process.targets - means) ** 2 / spreads / variance + np.log(spreads)).sum() / 2
    sites_together = -(process.misfit / variance + process.log_determinant) / 2
    by_chance = betaln(1 + succeeded.sum(), 1 + (~succeeded).sum())
    return float(outcomes_apart + sites_together - sites_apart - by_chance)


def log_odds_of_likeness(distances: Floats, succeeded: Mask) -> float:
    """Weigh that a run ends as the nearest earlier one did, the more surely the nearer that is.

    This shows patches of failure that are too small for the model to find in few runs.
    """
    to_earlier = np.where(np.tri(len(distances), k=-1, dtype=bool), distances, np.inf)
    is_alike = succeeded == succeeded[to_earlier.argmin(axis=1)]
    # The axes are the reach, the rate of success and the run.
    takes_after = _LIKENESS * np.exp(-to_earlier.min(axis=1) / _REACHES[:, None, None])
    by_chance = np.where(succeeded, _RATES[:, None], 1 - _RATES[:, None])
    by_likeness = takes_after * is_alike + (1 - takes_after) * by_chance
    return _log_mean_likelihood(by_likeness) - _log_mean_likelihood(by_chance)


def _log_mean_likelihood(chances: Floats) -> float:
    logs = np.log(chances).sum(axis=-1).ravel()
    return float(np.logaddexp.reduce(logs) - np.log(len(logs)))
