"""From a distance to the covariance that a search found, and the limits on a process's size."""

import math

from graphdist._runtime.machine import require_memory
from graphdist.distance import Distance
from graphdist.models._gaussian.layout import lay_out
from graphdist.models._gaussian.tuning import Parameters, Settings
from graphdist.models.covariance import Covariance

#: The most rows that may be fitted, or given one joint covariance: time grows as their cube.
MAX_ROWS = 10_000


class Family:
    """The covariances that tuning can make of one distance."""

    def __init__(self, distance: Distance, settings: Settings) -> None:
        if settings.tune:
            distance = distance.replace(
                weights={name: float(w > 0) for name, w in distance.weights.items()},
                theta={name: t if t == math.inf else 1.0 for name, t in distance.theta.items()},
                normalize=True,
            )
        self.distance = distance
        self.settings = settings
        self.layout = lay_out(distance)

    def covariance(self, at: Parameters) -> Covariance:
        """Return the covariance at a point of the search."""
        distance, parts = self.distance, self.layout.parts
        names = [part.source.name for part in parts]
        if self.settings.tune:
            weights = dict(distance.weights)
            weights.update(zip(names, at.weights.tolist(), strict=True))
            thetas = dict(distance.theta)
            for part, theta in zip(parts, at.thetas.tolist(), strict=True):
                if not part.source.unknown:
                    thetas[part.source.name] = theta
            distance = distance.replace(weights=weights, theta=thetas)
        bends = {name: bend for name, bend in zip(names, at.bends.tolist(), strict=True) if bend}
        return Covariance(distance, kernel=self.settings.kernel, bends=bends)


def require_room(rows: int, what: str, advice: str, factors: int = 1) -> None:
    """Refuse more rows than the limit, or than the memory has room for."""
    if rows > MAX_ROWS:
        raise ValueError(
            f"{what} takes at most {MAX_ROWS:,} rows, and X has {rows:,}: its memory grows as "
            f"their square, and its time as their cube. {advice}"
        )
    require_memory(8 * (3 + factors) * rows**2, f"{what} of {rows:,} rows", advice)
