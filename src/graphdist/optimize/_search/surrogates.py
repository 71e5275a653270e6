"""The Gaussian processes of a search, which are tuned again only as their rows grow."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from graphdist._runtime.arrays import Floats, Mask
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
from graphdist.optimize._search.knobs import K

_TUNING_ROWS = 250
_SWEEPS = 3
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

    def __init__(self, domain: Domain, settings: Settings, state: dict[str, Any] | None) -> None:
        self._family = Family(Distance(domain), settings)
        self._state = dict(state or {})
        self._covariance: Covariance | None = None
        if self._state.get("variables") == list(domain.names):
            weights, thetas, bends = np.array(self._state["metric"], dtype=np.float64)
            at = Parameters(weights, thetas, bends, self._state["ratio"], None)
            self._covariance = self._family.covariance(at)

    def state(self) -> dict[str, Any]:
        """Return the last tuning, as JSON data."""
        return dict(self._state)

    def _is_stale(self, rows: int) -> bool:
        if self._covariance is None:
            return True
        tuned_rows: int = self._state["rows"]
        return not tuned_rows <= rows < K.growth * tuned_rows

    def _adopt(self, mode: Mode, rows: int) -> None:
        at = mode.parameters
        self._covariance = self._family.covariance(at)
        self._state = {
            "rows": rows,
            "logs": mode.logs,
            "variables": list(self._family.distance.domain.names),
            "metric": [at.weights.tolist(), at.thetas.tolist(), at.bends.tolist()],
            "ratio": at.ratio,
        }


class Regression(Surrogate):
    """Models a number."""

    def __init__(self, domain: Domain, state: dict[str, Any] | None) -> None:
        prior = Prior(
            reach=K.reach,
            weight_spread=K.ws,
            lift=K.lift,
            lift_spread=K.ls,
            noise=K.noise,
            noise_spread=K.ns,
            bend_spread=K.bs,
        )
        settings = Settings(
            K.kernel, bent=bool(K.bent), prior=prior, offset=K.offset, most_steps=K.steps
        )
        super().__init__(domain, settings, state)

    def belief(self, coordinates: Floats, targets: Floats, seen: int) -> Belief:
        """Return the belief, given standardised targets at some of the `seen` rows."""
        settings = self._family.settings
        if self._is_stale(seen):
            rows = np.sort(sample_rows(len(targets), _TUNING_ROWS))
            observed = Observed(targets[rows], np.ones(len(rows)))
            start = self._state.get("logs")
            if not start:
                settings = settings._replace(most_steps=4 * settings.most_steps)
            posterior = Posterior(self._family.layout, coordinates[rows], [observed], settings)
            self._adopt(posterior.maximise(start), seen)
        assert self._covariance is not None
        ratio = max(self._state["ratio"], _LEAST_NUGGET)
        placed = self._covariance._place_coordinates(coordinates)
        nuggets = np.full(len(targets), ratio)
        process = Conditioned.on(self._covariance, placed, targets, nuggets, settings.offset)
        return Belief(
            process, K.sdx**2 * settings.scales.variance(process.misfit, len(targets), ratio)
        )


class Success(Surrogate):
    """Models whether a run succeeds."""

    def __init__(self, domain: Domain, state: dict[str, Any] | None) -> None:
        settings = propagation.settings_for("exponential", bent=False)
        super().__init__(domain, settings._replace(most_steps=K.steps), state)

    def belief(self, coordinates: Floats, succeeded: Mask, seen: int) -> Belief:
        """Return the belief in a function that, with standard normal noise, is positive then."""
        signs = np.where(succeeded, 1.0, -1.0)
        if self._is_stale(seen):
            rows = np.sort(sample_rows(len(signs), _TUNING_ROWS))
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
