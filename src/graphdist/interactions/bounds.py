"""Tell whether a floor, a ceiling or a few uneven levels have shaped an outcome.

The ordinal law fits nearly anything, so it must beat the usual law by more than its thresholds are
worth, and beside the same interactions: it could bend to mimic one, but would then misjudge the
noise. Where ties abound, the two are compared by the chances that they give to the levels. Other
outcomes are stretched to log odds between two bounds and compared as densities, which costs next
to nothing and is not taken in by outliers.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import betainc, expit, ndtr

from graphdist._runtime.arrays import Floats
from graphdist.interactions.densities import (
    change_of_scale,
    density_deviance,
    normal_deviance,
    skewed_deviance,
)
from graphdist.interactions.likelihoods import (
    Counts,
    Fit,
    Likelihood,
    Logistic,
    LogNormal,
    has_many_zeros,
    odds_deviance,
)
from graphdist.interactions.ordinal import MAX_LEVELS, Ordinal, outer_gap, tally
from graphdist.interactions.selection import Selected
from graphdist.interactions.splines import bends_of

PILE = 0.03  # of the samples, tied at one end
USUAL_FLOORS = 0.0, 1.0
USUAL_CEILINGS = 1.0, 5.0, 7.0, 10.0, 100.0
GAPS = 0.003, 0.02, 0.1, 0.4  # between an unknown bound and the outcomes, in ranges
# In deviance for each sample. No law is exact, so with many samples the flexible one leads a
# little anyway. Only doing without the findings makes so small a lead worth a change of scale.
LEAST_LEAD = 0.08
LEAST_CHANCE = 1e-12
EXCESS_ZEROS = 6.0  # the deviance that zeros must gain from odds of their own


def search_bounded(
    y: Floats, usual: Selected, search: Callable[[Likelihood], Selected]
) -> Selected:
    """Return the search under the ordinal law if that suits y better, and else the usual one."""
    if not np.ptp(y):
        return usual
    law, fit = usual.likelihood, usual.fit
    margin = max(math.log(len(y)), LEAST_LEAD * len(y))
    # One fit of the same columns spares most outcomes a second search.
    if usual.n_terms:
        is_promising = _leads(y, law, fit, fit.columns, 0, any_floor=True)
    else:
        is_promising = _leads(y, law, fit, fit.columns, margin)
        if is_promising:
            # The parabola stands in for an interaction that was too weak to be found.
            bent = law.extend(fit, bends_of(fit.index)[0])
            is_promising = _leads(y, law, bent, bent.columns, 0)
    if not is_promising:
        return usual

    ranked = search(Ordinal(y))
    if _has_excess_zeros(y, ranked.fit):
        return usual
    columns, extra_penalty = ranked.fit.columns, ranked.penalty - usual.penalty
    if ranked.n_terms:
        is_better = _leads(y, law, law.fit(columns), columns, margin)
    elif usual.n_terms:
        # Main effects between bounds may explain the findings away.
        is_better = _leads(y, law, fit, columns, extra_penalty, any_floor=True)
    else:
        is_better = _leads(y, law, fit, columns, extra_penalty + margin)
    return ranked if is_better else usual


def _leads(
    y: Floats, law: Likelihood, fit: Fit, columns: Floats, margin: float, *, any_floor: bool = False
) -> bool:
    """Say whether a bounded law on some columns beats a fit of the usual law by a margin."""
    if _has_ties(y):
        return _lead_on_levels(y, law, fit, columns) > margin
    deviance = _stretched_deviance(y, columns, any_floor) + margin
    # The cheapest rival comes first.
    return (
        math.isfinite(deviance)
        and deviance < density_deviance(law, fit, tolerant=False)
        and deviance < _lenient_deviance(law, fit)
        and deviance < _deviance_with_no_ceiling(y, columns) + margin
    )


def _has_ties(y: Floats) -> bool:
    """Say whether an outcome has few distinct values, or piles up at either end."""
    _, _, repeats = tally(y)
    has_pile = max(repeats[0], repeats[-1]) >= max(PILE * len(y), 3)
    return bool(has_pile or len(repeats) <= min(MAX_LEVELS, len(y) / 2))


def _lead_on_levels(y: Floats, law: Likelihood, fit: Fit, columns: Floats) -> float:
    """Return by how much the ordinal law has the better AIC for the levels of the samples."""
    ordinal = Ordinal(y)
    lower, upper = ordinal.edges[ordinal.levels], ordinal.edges[ordinal.levels + 1]
    chances = _chance_below(upper, law, fit) - _chance_below(lower, law, fit)
    deviance = -2 * float(np.log(np.maximum(chances, LEAST_CHANCE)).sum(axis=-1).max())
    ranked = ordinal.fit(columns)
    # The usual law has a place and a spread, which stand for two of the thresholds.
    n_more = max(len(ranked.thresholds) - 2, 0)
    return deviance - ranked.deviance - 2 * n_more


def _chance_below(limits: Floats, law: Likelihood, fit: Fit) -> Floats:
    """Return the chance that each sample's outcome is below its limit.

    Least squares gets two rows, for normal noise and for the longer tails of the ordinal law's own.
    """
    tiny = np.finfo(np.float64).tiny
    if isinstance(law, Counts):
        n_below = np.maximum(limits / law.unit + 0.5, tiny)
        chances = betainc(math.exp(fit.log_shape), n_below, expit(fit.log_shape - fit.index))
        return np.where(limits > 0, chances, 0.0)
    if isinstance(law, LogNormal):
        limits = np.log(np.maximum(limits, tiny))
    scores = (limits - fit.index) / math.sqrt(fit.mse)
    return np.array([ndtr(scores), expit(scores * math.pi / math.sqrt(3))])


def _stretched_deviance(y: Floats, columns: Floats, any_floor: bool) -> float:
    """Return the deviance of least squares on the log odds between the best two bounds.

    An unusual ceiling pays as a parameter would. Any upward skew suggests a floor somewhere, so an
    unusual floor needs ``any_floor``, and pays three times that.
    """
    n, low, high = len(y), float(y.min()), float(y.max())
    floors = (-1.0,) if -1 <= low < 0 and high <= 1 else USUAL_FLOORS
    usual_below = [low - floor for floor in floors if floor <= low]
    usual_above = [ceiling - high for ceiling in USUAL_CEILINGS if ceiling >= high][:1]
    unknown = [(high - low) * gap for gap in GAPS]
    if not (usual_below or any_floor):
        return math.inf
    # Gaps, not places: beside a large outcome a small gap would be rounded away.
    below = np.array(usual_below + unknown if any_floor else usual_below)
    above = np.array(usual_above + unknown)
    least = outer_gap(tally(y)[0])
    # An outcome that touches a bound is taken to have been rounded to it.
    below, above = (
        np.maximum(np.where(gaps > 0, gaps, least), 1e-100 * (high - low))
        for gaps in (below, above)
    )
    # In units of the gap, or a far bound would leave none of the outcome's digits.
    from_floor = np.log1p((y - low)[:, None] / below)
    to_ceiling = np.log1p((high - y)[:, None] / above)

    logs = np.hstack([from_floor, to_ceiling])
    residuals = logs - columns @ np.linalg.lstsq(columns, logs, rcond=None)[0]
    of_floors, of_ceilings = np.hsplit(residuals, [len(below)])
    deviances = normal_deviance(of_floors[:, :, None] - of_ceilings[:, None])
    # The change of scale, and then the price of the bounds.
    deviances += 2 * (from_floor.sum(axis=0)[:, None] + to_ceiling.sum(axis=0))
    deviances += 2 * n * (np.log(below)[:, None] + np.log(above))
    deviances -= 2 * n * np.log(high - low + below[:, None] + above)
    deviances[len(usual_below) :] += 3 * math.log(n)
    deviances[:, len(usual_above) :] += math.log(n)
    return float(deviances.min()) + 2


def _lenient_deviance(law: Likelihood, fit: Fit) -> float:
    """Return a fit's deviance if its noise may be heavy-tailed, or skewed either way."""
    deviance = density_deviance(law, fit)
    if isinstance(law, Counts):
        return deviance
    skewed = min(skewed_deviance(sign * fit.residual, fit.columns) for sign in (1, -1))
    return min(deviance, skewed + change_of_scale(law) + math.log(len(law.y)))


def _deviance_with_no_ceiling(y: Floats, columns: Floats) -> float:
    """Return the log-normal deviance. Whether effects multiply has stricter rules of its own."""
    if y.min() <= 0:
        return math.inf
    law = LogNormal(y)
    return density_deviance(law, law.fit(columns), tolerant=False)


def _has_excess_zeros(y: Floats, ranked: Fit) -> bool:
    """Say whether zeros follow the effects more loosely than they would if they were a floor.

    Zeros that strike at random only scale the mean, which the usual laws then fit better.
    """
    if not has_many_zeros(y):
        return False
    is_above = (y > 0).astype(np.float64)
    as_floor = odds_deviance(ranked.index - ranked.thresholds[0], is_above, 1 - is_above)
    own = Logistic(is_above).fit(np.column_stack([np.ones(len(y)), ranked.index]))
    gain = as_floor - odds_deviance(own.index, is_above, 1 - is_above)
    return bool(gain > EXCESS_ZEROS and own.coef[1] < 1)
