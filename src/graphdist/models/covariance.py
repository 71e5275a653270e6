"""The covariance function on its own, for any kernel method."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, cast

import numpy as np

from graphdist._engine.parameters import per_variable
from graphdist._kernels import Engine
from graphdist._runtime.arguments import as_number
from graphdist._runtime.arrays import Floats
from graphdist._runtime.results import result_array
from graphdist.distance import Distance
from graphdist.domain import Domain
from graphdist.models._gaussian.bending import LARGEST_BEND
from graphdist.models._gaussian.kernels import check_kernel, correlate
from graphdist.models._gaussian.layout import Layout, lay_out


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
    bends : dict, optional
        By name, for bounded numbers and ordinals. A bend b > 0 spaces a variable as a logarithmic
        scale would if its bounds had the ratio exp(b); b < 0 stretches the upper end instead.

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
    bends: Mapping[str, float] = field(hash=False)
    _layout: Layout = field(repr=False, compare=False)
    _engine: Engine = field(repr=False, compare=False)

    def __init__(
        self,
        metric: Distance | Domain,
        *,
        kernel: str = "matern32",
        bends: Mapping[str, float] | None = None,
    ) -> None:
        if not isinstance(metric, Distance | Domain):
            raise TypeError(
                f"metric must be a Distance or a Domain, not {type(metric).__name__}. "
                "graphdist.infer_domain(table) makes a domain from data."
            )
        distance = Distance(metric) if isinstance(metric, Domain) else metric
        check_kernel(kernel, distance.p)
        layout = lay_out(distance)
        engine = layout.engine(layout.weights, layout.thetas)
        named = {} if bends is None else bends
        if not isinstance(named, Mapping):
            raise TypeError(f"bends must be a dict by variable name, not {type(bends).__name__}.")
        checked = per_variable(distance.domain, named, "bends", _check_bend)
        bent: list[str] = []
        for name in named:
            # A folded column stands for all of its variables, unless one of them has its name.
            bent += [name] if name in distance.domain else distance.domain.variables_of(name)
        for part in layout.parts:
            if part.source.name in bent and not part.bendable:
                raise ValueError(f"{part.source.name!r} cannot be bent: it has no finite range.")
        bends = MappingProxyType({name: checked[name] for name in bent})
        vars(self).update(
            metric=distance, kernel=kernel, bends=bends, _layout=layout, _engine=engine
        )

    def __call__(self, X: Any, Y: Any = None) -> Floats:
        """Return the covariance of each row of X with each row of Y, or of X if Y is omitted."""
        x = self._place(X)
        return self._between(x, x if Y is None else self._place(Y))

    def terms(self, x: Any, y: Any) -> dict[str, float]:
        """Return each variable's term between two points, with its bend and its arc.

        The covariance is the kernel's function of their p-norm.
        """
        placed = [self._place(point) for point in (x, y)]
        if counts := [len(rows) for rows in placed if len(rows) != 1]:
            raise ValueError(f"Expected one point, but got {counts[0]}.")
        by_column = self._engine.terms(*placed)
        terms = dict.fromkeys(self.metric.domain.names, 0.0)
        for part, at in zip(self._layout.parts, self._layout.first_columns(), strict=True):
            own = by_column[at : at + len(part.axes)]
            terms[part.source.name] = float(np.linalg.norm(own, self.metric.p))
        return terms

    def _place(self, table: Any) -> Floats:
        return self._place_coordinates(self.metric.encode(table).coordinates)

    def _place_coordinates(self, coordinates: Floats) -> Floats:
        layout = self._layout
        values = layout.scale(coordinates)
        bends = None
        if self.bends:
            bends = np.array([self.bends.get(part.source.name, 0.0) for part in layout.parts])
        placed, _ = layout.place(values, bends)
        return placed

    def _between(self, x: Floats, y: Floats, out: Floats | None = None) -> Floats:
        out = cast(Floats, result_array((len(x), len(y)), np.float64, out))
        self._engine.fill(x, y, out)
        correlate(self.kernel, out)
        return out

    def __getstate__(self) -> dict[str, Any]:
        return {"metric": self.metric, "kernel": self.kernel, "bends": dict(self.bends)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Covariance.__init__(self, **state)


def _check_bend(value: object, what: str) -> float:
    number = as_number(value, what)
    if not abs(number) <= LARGEST_BEND:
        raise ValueError(f"{what} must be within {LARGEST_BEND:g} of 0, but it is {number:g}.")
    return number
