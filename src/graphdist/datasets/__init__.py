"""A small data set of training runs over a hierarchical domain, to try things on."""

import csv
from dataclasses import dataclass
from importlib.resources import as_file, files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats
from graphdist.domain import Domain, Points

__all__ = ["MLPRuns", "load_mlp_runs"]


@dataclass(frozen=True, eq=False, repr=False)
class MLPRuns:
    """Training runs of small neural networks.

    Attributes
    ----------
    domain : Domain
        The hyperparameters and their rules.
    table : dict of arrays
        A column for each hyperparameter, as from ``domain.decode``.
    points : Points
        The same rows, encoded.
    accuracy : ndarray
        The share of held-out images that each network labels rightly, from 0 to 1.
    """

    domain: Domain
    table: dict[str, NDArray[Any]]
    points: Points
    accuracy: Floats

    def __repr__(self) -> str:
        return f"<MLPRuns: {len(self.points)} runs of {len(self.table)} variables>"


def load_mlp_runs() -> MLPRuns:
    """Return 600 runs of multilayer perceptrons that learn to read handwritten digits.

    The optimizer decides which of its own hyperparameters exist and how many layers there may be,
    and the number of layers decides which unit counts exist. ``scripts/make_mlp_runs.py`` drew
    the runs from the domain and trained each for 20 epochs with scikit-learn.

    The images are scikit-learn's copy of "Optical Recognition of Handwritten Digits", by
    E. Alpaydin and C. Kaynak (UCI Machine Learning Repository, 1998). They are not included.

    Examples
    --------
    >>> runs = load_mlp_runs()
    >>> runs
    <MLPRuns: 600 runs of 13 variables>
    >>> list(runs.domain.parents("units_3"))
    ['layers']
    """
    folder = files(__name__)
    with as_file(folder / "mlp_domain.json") as path:
        domain = Domain.load(path)
    lines = (folder / "mlp_runs.csv").read_text("utf-8").splitlines()
    rows = list(csv.DictReader(lines))
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    accuracy = np.array(columns.pop("accuracy"), dtype=np.float64)
    points = domain.encode(columns)
    return MLPRuns(domain, domain.decode(points), points, accuracy)
