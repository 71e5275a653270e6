"""The covariance function on its own, for any kernel method."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphdist._kernels import Engine
from graphdist._results import result_array
from graphdist.distance import Distance
from graphdist.domain import Domain
from graphdist.models._gaussian.kernels import Floats, check_kernel, correlate
from graphdist.models._gaussian.layout import Layout, lay_out

# Strips of this many pairs stay in cache between the distance and the kernel.
_STRIP_PAIRS = 2**16


@dataclass(frozen=True, init=False)
class Covariance:
    """A positive semi-definite function of two points, which is 1 where they are equal.

    A Gaussian or Matérn function of the distance itself is not one. Here the values of a variable
    that can be excluded lie on an arc around the excluded value, which makes the distance
    Euclidean. Weights act as inverse length scales.

    Parameters
    ----------
    metric : Distance or Domain
        Its p must be 2, or 1 with the exponential kernel.
    kernel : {"matern32", "matern52", "gaussian", "exponential"}

    Examples
    --------
    >>> import graphdist as gd
    >>> domain = gd.Domain([gd.Real("x", 0, 1, optional=True)])
    >>> covariance = Covariance(gd.Distance(domain, theta=2), kernel="exponential")
    >>> covariance({"x": [0, 1, None]}).round(3)
    array([[1.   , 0.368, 0.135],
           [0.368, 1.   , 0.135],
           [0.135, 0.135, 1.   ]])
    """

    metric: Distance
    kernel: str
    _layout: Layout = field(repr=False, compare=False)
    _engine: Engine = field(repr=False, compare=False)

    def __init__(self, metric: Distance | Domain, *, kernel: str = "matern32") -> None:
        if not isinstance(metric, Distance | Domain):
            raise TypeError(
                f"metric must be a Distance or a Domain, not {type(metric).__name__}. "
                "graphdist.infer_domain(table) makes a domain from data."
            )
        distance = Distance(metric) if isinstance(metric, Domain) else metric
        check_kernel(kernel, distance.p)
        layout = lay_out(distance)
        engine = layout.engine(layout.weights, layout.thetas)
        vars(self).update(metric=distance, kernel=kernel, _layout=layout, _engine=engine)

    def __call__(self, X: Any, Y: Any = None) -> Floats:
        """Return the covariance of each row of X with each row of Y, or of X if Y is omitted."""
        x = self._place(X)
        return self._between(x, x if Y is None else self._place(Y))

    def _place(self, table: Any) -> Floats:
        return self._layout.place(self.metric.domain.encode(table).coordinates)

    def _between(self, x: Floats, y: Floats) -> Floats:
        out: Floats = result_array((len(x), len(y)), np.float64, None)
        rows = max(32, _STRIP_PAIRS // max(len(y), 1))
        for start in range(0, len(x), rows):
            strip = out[start : start + rows]
            self._engine.fill(x[start : start + rows], y, strip, 1)
            correlate(self.kernel, strip, strip)
        return out

    def __getstate__(self) -> dict[str, Any]:
        return {"metric": self.metric, "kernel": self.kernel}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Covariance.__init__(self, **state)
