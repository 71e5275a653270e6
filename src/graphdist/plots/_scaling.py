"""Place points in the plane, by multidimensional scaling against landmarks."""

import numpy as np
from scipy.spatial.distance import cdist

from graphdist._runtime.arrays import Floats
from graphdist.distance import Distance
from graphdist.domain import Points
from graphdist.plots._inputs import sample_rows

_LANDMARKS = 400  # The cost is quadratic in these, and linear in the other points.
_LANDMARK_STEPS, _OTHER_STEPS = 150, 30
_SLAB = 256  # rows whose arrays stay in cache


def embed(distance: Distance, points: Points) -> tuple[Floats, bool]:
    """Return two coordinates for each point, and whether some distance was infinite."""
    landmarks = sample_rows(len(points), _LANDMARKS)
    wanted = np.asarray(distance.cdist(points, points[landmarks]), np.float64)
    infinite = np.isinf(wanted)
    unit = wanted.max(where=~infinite, initial=0) or 1.0  # Squares of 1e200 would overflow.
    wanted /= unit
    wanted[infinite] = 2

    # Classical scaling alone shrinks each subproblem to a dot, so it is only the start.
    among = wanted[landmarks]
    anchors = _classical(among)
    for _ in range(_LANDMARK_STEPS):
        anchors = _lower_stress(anchors, anchors, among)
    places = anchors[wanted.argmin(axis=1)]
    others = np.flatnonzero(wanted.min(axis=1) > 0)
    for start in range(0, len(others), _SLAB):
        rows = others[start : start + _SLAB]
        moving, own = places[rows], wanted[rows]
        for _ in range(_OTHER_STEPS):
            moving = _lower_stress(moving, anchors, own)
        places[rows] = moving
    return places * unit, bool(infinite.any())


def _classical(distances: Floats) -> Floats:
    products = -0.5 * distances**2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(products)
    places = np.zeros((len(distances), 2))
    largest_two = np.arange(len(values))[::-1][:2]  # eigh sorts in rising order.
    for axis, at in enumerate(largest_two):
        value, vector = values[at], vectors[:, at]
        if value > 1e-10:
            sign = np.sign(vector[np.abs(vector).argmax()])  # LAPACK's choice varies by machine.
            places[:, axis] = vector * sign * np.sqrt(value)
    return places


def _lower_stress(places: Floats, anchors: Floats, wanted: Floats) -> Floats:
    """Move each point to the mean of where the anchors would have it: a step of SMACOF."""
    ratios = cdist(places, anchors)
    ratios[ratios < 1e-9] = np.inf  # An anchor on the same spot gives no direction.
    np.divide(wanted, ratios, out=ratios)
    pushes = places * ratios.sum(axis=1, keepdims=True) - ratios @ anchors
    return np.asarray(anchors.mean(axis=0) + pushes / len(anchors))
