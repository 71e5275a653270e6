"""The Gaussian processes of a search, which are tuned again only as their rows grow."""

import zlib
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist.distance import Distance
from graphdist.domain import Domain
from graphdist.models._gaussian import propagation
from graphdist.models._gaussian.conditioning import Conditioned
from graphdist.models._gaussian.learning import Family
from graphdist.models._gaussian.tuning import (
    Mode,
    Observed,
    Parameters,
    Posterior,
    Prior,
    Settings,
)
from graphdist.models._learning.sampling import sample_rows
from graphdist.models.covariance import Covariance

# With few rows, short length scales are the safer guess: they leave more of the space in doubt.
_PRIOR = Prior(reach=2.0, weight_spread=1.2, noise=0.1)
_KERNEL = "matern32"
# Lets the prior mean move away from that of the rows, which crowd around good values.
_OFFSET = 1.0
# The noise's variance over the signal's, from which on it matters.
_NOISY_RATIO = 0.05
_TUNING_ROWS = 250
_WARM_STEPS = 6
_COLD_STEPS = 24
_SWEEPS = 2
# Points crowd around a minimum, and their covariance must stay well clear of singular.
_LEAST_NUGGET = 1e-7


@dataclass(frozen=True)
class Belief:
    """What is known of one output."""

    process: Conditioned
    #: The signal's variance.
    variance: float

    def at(self, coordinates: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the standard deviation at some points."""
        means, unexplained = self.process.marginals(self._place(coordinates))
        return means, np.sqrt(self.variance * np.maximum(unexplained, _LEAST_NUGGET))

    @property
    def fitted(self) -> Floats:
        """The mean at each row seen, which is its target without the noise."""
        return self.process.targets - self.process.nuggets * self.process.coefficients

    def assuming(self, coordinates: Floats) -> Self:
        """Return the belief once some points have turned out just as it expects."""
        placed = self._place(coordinates)
        means, _ = self.process.project(placed)
        nuggets = np.full(len(placed), _LEAST_NUGGET)
        return replace(self, process=self.process.extended(placed, means, nuggets))

    def _place(self, coordinates: Floats) -> Floats:
        return self.process.covariance._place_coordinates(coordinates)


class Surrogate:
    """The covariance of one output. All that it remembers is in `state`."""

    #: It is tuned again once the rows have grown by this factor.
    _growth = 1.2

    def __init__(self, domain: Domain, settings: Settings, state: dict[str, Any] | None) -> None:
        self._family = Family(Distance(domain), settings)
        self._state = dict(state or {})
        self._covariance: Covariance | None = None
        self._domain_code = zlib.crc32(repr(domain).encode(errors="replace"))
        if self._state.get("domain") == self._domain_code:
            weights, thetas, bends = np.array(self._state["metric"], dtype=np.float64)
            at = Parameters(weights, thetas, bends, self._state["ratio"], None)
            self._covariance = self._family.covariance(at)

    def state(self) -> dict[str, Any]:
        """Return the last tuning, as JSON data."""
        return dict(self._state)

    @property
    def noisiness(self) -> float:
        """From 0, if the last tuning found a smooth function, to 1, if it found much noise."""
        ratio: float = self._state.get("ratio", 0.0)
        return ratio**2 / (ratio**2 + _NOISY_RATIO**2)

    def is_stale(self, rows: int) -> bool:
        """Say whether the next belief will tune it again."""
        if self._covariance is None:
            return True
        tuned_rows: int = self._state["rows"]
        return not tuned_rows <= rows < self._growth * tuned_rows

    def _adopt(self, mode: Mode, rows: int) -> None:
        at = mode.parameters
        self._covariance = self._family.covariance(at)
        self._state = {
            "rows": rows,
            "logs": mode.logs,
            "domain": self._domain_code,
            "metric": [at.weights.tolist(), at.thetas.tolist(), at.bends.tolist()],
            "ratio": at.ratio,
        }


class Regression(Surrogate):
    """Models a number."""

    def __init__(self, domain: Domain, state: dict[str, Any] | None) -> None:
        settings = Settings(_KERNEL, bent=False, prior=_PRIOR, offset=_OFFSET)
        super().__init__(domain, settings, state)

    def belief(self, coordinates: Floats, targets: Floats, seen: int) -> Belief:
        """Return the belief, given standardised targets at some of the `seen` rows."""
        settings = self._family.settings
        if self.is_stale(seen):
            rows = _tuning_rows(len(targets))
            observed = Observed(targets[rows], np.ones(len(rows)))
            start = self._state.get("logs")
            settings = settings._replace(most_steps=_WARM_STEPS if start else _COLD_STEPS)
            posterior = Posterior(self._family.layout, coordinates[rows], [observed], settings)
            self._adopt(posterior.maximise(start), seen)
        assert self._covariance is not None
        ratio = max(self._state["ratio"], _LEAST_NUGGET)
        placed = self._covariance._place_coordinates(coordinates)
        nuggets = np.full(len(targets), ratio)
        process = Conditioned.on(self._covariance, placed, targets, nuggets, settings.offset)
        return Belief(process, settings.scales.variance(process.misfit, len(targets), ratio))


class Success(Surrogate):
    """Models whether a run succeeds."""

    _growth = 1.4

    def __init__(self, domain: Domain, state: dict[str, Any] | None) -> None:
        settings = propagation.settings_for("exponential", bent=False)
        super().__init__(domain, settings._replace(most_steps=_WARM_STEPS), state)

    def belief(self, coordinates: Floats, succeeded: Mask, seen: int) -> Belief:
        """Return the belief in a function that, with standard normal noise, is positive then."""
        signs = np.where(succeeded, 1.0, -1.0)
        if self.is_stale(seen):
            rows = _tuning_rows(len(signs))
            sampled = propagation.Outcomes(signs[rows], np.ones(len(rows)))
            start = self._state.get("logs")
            mode, _ = propagation.tune_on_outcomes(
                self._family, coordinates[rows], [sampled], [sampled.first_sites()], start, 1
            )
            self._adopt(mode, seen)
        assert self._covariance is not None
        covariance, ratio = self._covariance, self._state["ratio"]
        placed = covariance._place_coordinates(coordinates)
        outcomes = propagation.Outcomes(signs, np.ones(len(signs)))
        first = outcomes.first_sites()
        sites = propagation.propagate(covariance, placed, outcomes, first, ratio, _SWEEPS)
        return Belief(propagation.condition(covariance, placed, sites, ratio), 1 / ratio)


def _tuning_rows(count: int) -> Indices:
    return np.arange(count) if count <= _TUNING_ROWS else np.sort(sample_rows(count, _TUNING_ROWS))
