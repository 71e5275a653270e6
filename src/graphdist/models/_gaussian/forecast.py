"""A regression's predictive distribution: its process, the warp and the error bars together."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist.models._gaussian.algebra import correlate_in_place
from graphdist.models._gaussian.conditioning import Conditioned
from graphdist.models._gaussian.error_bars import ErrorBars, moments
from graphdist.models._gaussian.learning import require_room
from graphdist.models._gaussian.warping import Warp, covariance_of
from graphdist.models._learning.sampling import sample_rows

_PROBED_ROWS = 100


@dataclass(frozen=True)
class Forecast:
    """Standardised targets at placed points."""

    process: Conditioned
    warp: Warp | None
    #: The variances of greatest likelihood. Under a warp, the means depend on them.
    fitted: ErrorBars
    #: The wider ones, which set the spread about those means.
    bars: ErrorBars
    #: By placed column, what an unknown number adds to the warped target's variance.
    gap_variances: Floats

    @property
    def strengths(self) -> Floats | None:
        """The warp's, if there is one."""
        return self.warp.strengths if self.warp else None

    def means(self, x: Floats, include_noise: bool) -> Floats:
        """Return the means alone, which is far quicker without a warp."""
        means = np.empty(len(x))
        for rows, mean, cross in self.process.blocks(x):
            if self.warp:
                mean = self._centres(x[rows], mean, self.process.unexplained(cross), include_noise)
            means[rows] = mean
        return means

    def marginals(self, x: Floats, include_noise: bool) -> tuple[Floats, Floats]:
        """Return the means and the variances."""
        means, variances = np.empty((2, len(x)))
        for rows, mean, cross in self.process.blocks(x):
            unexplained = self.process.unexplained(cross)
            found = self._unwarped(x[rows], mean, unexplained, include_noise)
            means[rows], variances[rows] = found
        return means, variances

    def leave_one_out(self, pulls: Floats) -> tuple[Floats, Floats]:
        """Return `marginals` at each row seen. Without it, the prior mean is -pull * target."""
        process = self.process
        means, unexplained = process.leave_one_out()
        prior_shares = process.solve(np.ones(len(process))) * (unexplained + process.nuggets)
        means -= pulls * process.targets * prior_shares
        return self._unwarped(process.placed, means, unexplained, include_noise=True)

    def _centres(
        self, x: Floats, means: Floats, unexplained: Floats, include_noise: bool
    ) -> Floats:
        """Return the targets' means, from the signal's."""
        if not self.warp:
            return means
        fitted = self.fitted
        variances = fitted.signal * unexplained + self._independent(x, include_noise * fitted.noise)
        return self.warp.mean(means, np.sqrt(variances))

    def _unwarped(
        self, x: Floats, means: Floats, unexplained: Floats, include_noise: bool
    ) -> tuple[Floats, Floats]:
        bars = self.bars
        variances = bars.signal * unexplained + self._independent(x, include_noise * bars.noise)
        _, variances = moments(self.warp, means, variances)
        variances += bars.plain_signal * unexplained + include_noise * bars.plain_noise
        return self._centres(x, means, unexplained, include_noise), variances

    def _independent(self, x: Floats, noise: float) -> Floats:
        """Return the part of each warped target's variance that it shares with no other."""
        variances = np.full(len(x), noise)
        if self.gap_variances.any():
            variances += np.einsum("ij,j->i", np.isnan(x), self.gap_variances)
        return variances

    def joint(self, x: Floats, include_noise: bool) -> tuple[Floats, Floats]:
        """Return the means and their covariance."""
        bars = self.bars
        means, unexplained = self._signal(x)
        centres = self._centres(x, means, unexplained.diagonal(), include_noise)
        joint = bars.signal * unexplained
        np.fill_diagonal(joint, joint.diagonal() + self._independent(x, include_noise * bars.noise))
        if self.warp:
            joint = covariance_of(self.warp.expand(means, np.sqrt(joint.diagonal())), joint)
        unexplained *= bars.plain_signal
        joint += unexplained
        np.fill_diagonal(joint, joint.diagonal() + include_noise * bars.plain_noise)
        return centres, joint

    def draws(self, x: Floats, count: int, random: Any, include_noise: bool) -> Floats:
        """Return joint draws, one to a column."""
        bars = self.bars
        means, unexplained = self._signal(x)
        shares = unexplained.diagonal()
        independent = self._independent(x, include_noise * bars.noise)
        signals = random.standard_normal((len(x), 2 * count))
        correlate_in_place(signals, unexplained, 1.0)
        warped, plain = np.hsplit(signals, 2)
        draws: Floats = means[:, None] + math.sqrt(bars.signal) * warped
        draws += np.sqrt(independent)[:, None] * random.standard_normal(draws.shape)
        if self.warp:
            widened = self.warp.mean(means, np.sqrt(bars.signal * shares + independent))
            shifts = self._centres(x, means, shares, include_noise) - widened
            draws = self.warp.invert(draws) + shifts[:, None]
        draws += math.sqrt(bars.plain_signal) * plain
        draws += math.sqrt(include_noise * bars.plain_noise) * random.standard_normal(draws.shape)
        return draws

    def _signal(self, x: Floats) -> tuple[Floats, Floats]:
        require_room(len(x), "A joint covariance", "return_std has no limit.")
        return self.process.joint(x)


def variance_per_gap(process: Conditioned) -> Floats:
    """Return, by placed column, what an unknown number adds to a prediction's variance.

    It need not be the typical one, so this is how much the mean changes at the training rows when
    their own number is replaced by that.
    """
    covariance = process.covariance
    variances = np.zeros(process.placed.shape[1])
    columns = covariance._layout.unknown_numbers()
    if not columns:
        return variances
    [typical] = covariance._place_coordinates(np.full((1, len(covariance.metric.domain)), np.nan))
    probes = process.placed[sample_rows(len(process), _PROBED_ROWS)]
    means, _ = process.project(probes)
    for column in columns:
        moved = probes.copy()
        moved[:, column] = typical[column]
        moved_means, _ = process.project(moved)
        variances[column + 1] = np.square(moved_means - means).mean()
    return variances
