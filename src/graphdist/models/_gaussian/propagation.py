"""Turn yes-or-no outcomes into a regression, by expectation propagation (Minka, 2001).

An outcome is yes when a latent function plus standard normal noise is positive. Each row is stood
in for by a *site*: a noisy measurement of the function that leaves the same posterior mean and
variance as the outcome does. Given the sites, tuning and prediction are those of a regression.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from graphdist._runtime.arrays import Floats
from graphdist.models._gaussian.conditioning import Conditioned
from graphdist.models._gaussian.learning import Family
from graphdist.models._gaussian.tuning import (
    Mode,
    Observed,
    Posterior,
    Prior,
    Scales,
    Settings,
    nuggets_of,
)
from graphdist.models._threads import lapack_threads
from graphdist.models.covariance import Covariance

# The prior's median for the latent function's standard deviation.
_AMPLITUDE = 2.0
# An outcome says less than a number does, so the weights keep closer together.
_PRIOR = Prior(reach=1.0, weight_spread=1.0, noise_spread=1.0)
OFFSET = 0.3
# All sites move at once, so each goes only this share of the way.
_DAMPING = 0.7
_LEAST_PRECISION = 1e-6
_SWEEPS_PER_ROUND = 2
_SETTLED = 0.02


class Sites(NamedTuple):
    """Each row's stand-in measurement, and its noise variance."""

    means: Floats
    variances: Floats


class Outcomes(NamedTuple):
    """A sign for each row, +1 for yes and -1 for no, and its weight."""

    signs: Floats
    weights: Floats

    def first_sites(self) -> Sites:
        """Return sites that are right for rows far apart, under the prior."""
        return self.sites_given(np.zeros(len(self.signs)), np.full(len(self.signs), _AMPLITUDE**2))

    def sites_given(self, means: Floats, variances: Floats) -> Sites:
        """Return each row's site, from what the other rows say of the function there."""
        spread = np.sqrt(1 + variances)
        z = self.signs * means / spread
        hazard = np.exp(-z * z / 2 - math.log(2 * math.pi) / 2 - log_ndtr(z))
        # The first two derivatives, in the mean, of the outcome's log probability.
        slope = self.signs * hazard / spread
        curvature = np.maximum(hazard * (z + hazard) / (1 + variances), _LEAST_PRECISION)
        site_variances = np.maximum(1 / curvature - variances, 1.0)
        return Sites(means + slope / curvature, site_variances / self.weights)


def settings_for(kernel: str, *, tune: bool = True, bent: bool = True) -> Settings:
    """Return the settings under which sites are tuned."""
    return Settings(kernel, Scales(None, 1 / _AMPLITUDE), tune, bent, _PRIOR, OFFSET)


def condition(covariance: Covariance, placed: Floats, sites: Sites, ratio: float) -> Conditioned:
    """Return the latent function, whose variance is 1 / ratio, given the sites."""
    nuggets = nuggets_of(ratio, sites.variances)
    return Conditioned.on(covariance, placed, sites.means, nuggets, OFFSET)


def propagate(
    covariance: Covariance,
    placed: Floats,
    outcomes: Outcomes,
    sites: Sites,
    ratio: float,
    sweeps: int,
) -> Sites:
    """Return the sites after they have settled, or after a number of sweeps."""
    last_means = np.full(len(placed), np.inf)
    for _ in range(sweeps):
        means, unexplained = condition(covariance, placed, sites, ratio).leave_one_out()
        sites = _blended(sites, outcomes.sites_given(means, unexplained / ratio))
        if np.abs(means - last_means).max() < _SETTLED:
            break
        last_means = means
    return sites


def _blended(old: Sites, new: Sites) -> Sites:
    old_share = (1 - _DAMPING) / old.variances
    new_share = _DAMPING / new.variances
    precisions = old_share + new_share
    return Sites((old_share * old.means + new_share * new.means) / precisions, 1 / precisions)


def tune_on_outcomes(
    family: Family,
    coordinates: Floats,
    outcomes: Sequence[Outcomes],
    sites: Sequence[Sites],
    start: Mapping[str, float] | None,
    rounds: int,
) -> tuple[Mode, list[Sites]]:
    """Take turns at moving the sites and the parameters, which all the functions share."""
    posterior = Posterior(family.layout, coordinates, [], family.settings)
    mode = posterior.guess(start)
    sites = list(sites)
    with lapack_threads(len(coordinates)):
        for _ in range(rounds):
            covariance = family.covariance(mode.parameters)
            placed = covariance._place_coordinates(coordinates)
            ratio = mode.parameters.ratio
            sites = [
                propagate(covariance, placed, *pair, ratio, _SWEEPS_PER_ROUND)
                for pair in zip(outcomes, sites, strict=True)
            ]
            posterior.observed = [Observed(own.means / _AMPLITUDE, own.variances) for own in sites]
            mode = posterior.maximise(mode.logs)
    return mode, sites


def log_chances(means: Floats, unexplained: Floats, ratio: float, optimism: float) -> Floats:
    """Return the log probability of yes. That of no has the opposite means."""
    return np.asarray(log_ndtr(means / np.sqrt(1 + unexplained / ratio) / optimism**0.1))
