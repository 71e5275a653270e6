"""The paper's simulation (section 4): data with known interactions, and how well they are found."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from graphdist._runtime.arrays import Floats
from graphdist.interactions.estimator import InteractionModel
from graphdist.interactions.hierarchy import Hierarchy
from graphdist.interactions.inputs import Standardizer
from graphdist.interactions.lattice import Heights, Lattice
from graphdist.interactions.selection import CompressedView

N_GROUPS = (1, 3, 7, 16, 50)
OUTCOMES = ("numeric", "binary", "counts", "skewed")
# The middle batch differs in its outcome, and the outer two in both views.
BATCHES = np.array(["first", "second", "third"])
VIEW_SHIFTS = np.array([-2.0, 0.0, 2.0])
OUTCOME_SHIFTS = np.array([0.5, -1.0, 0.5])


@dataclass(frozen=True, eq=False)
class Simulated:
    """A simulated data set; ``heights`` and ``coef`` are the truth that a fit should find."""

    X: Floats
    y: Floats
    tree_g: Hierarchy
    tree_m: Hierarchy
    heights: Heights | None
    coef: Floats
    covariates: dict[str, Any] | None = None


@dataclass(frozen=True)
class Recovery:
    """How well a fit found the truth.

    Attributes
    ----------
    hamming : int
        The number of wrong heights.
    fdp, recall : float
        The share of the pairs of variables found that are false, and of the true ones found.
    """

    hamming: int
    fdp: float
    recall: float


def _view(name: str, shifts: Floats, rng: np.random.Generator) -> tuple[Floats, CompressedView]:
    n_samples = len(shifts)
    rows = [np.zeros(1, dtype=np.intp)]
    for parents, children in pairwise(N_GROUPS):
        counts = 2 + rng.multinomial(children - 2 * parents, np.full(parents, 1 / parents))
        rows = [np.repeat(row, counts) for row in rows] + [np.arange(children)]
    values = np.repeat(shifts[:, None], N_GROUPS[-1], axis=1)
    for count, row in zip(N_GROUPS, rows, strict=True):
        values += rng.normal(size=(n_samples, count))[:, row]
    scaled = Standardizer.of(values)(values)
    labels = [[f"{name}{height}.{group}" for group in row] for height, row in enumerate(rows)]
    return scaled, CompressedView(scaled, Hierarchy.from_labels(labels), "mean")


def _sparse_effects(size: int, count: int, rng: np.random.Generator) -> Floats:
    effects = np.zeros(size)
    chosen = rng.choice(size, count, replace=False)
    effects[chosen] = rng.choice([-1, 1], count) * rng.uniform(0.5, 1.5, count)
    return effects


def _observed(index: Floats, outcome: str, prevalence: float, rng: np.random.Generator) -> Floats:
    if outcome == "numeric":
        return index
    if outcome == "binary":
        reach = float(np.abs(index).max()) + 50
        intercept = brentq(lambda c: expit(c + index).mean() - prevalence, -reach, reach)
        return np.where(rng.random(len(index)) < expit(intercept + index), 1.0, 0.0)
    # Products have long tails, and a Poisson mean has a limit.
    means = np.exp(np.clip(index, -30, 30))
    return means if outcome == "skewed" else rng.poisson(means).astype(np.float64)


def simulate(
    n_samples: int,
    sigma: float,
    *,
    heights: Heights | None,
    main_effects: bool = False,
    heavy_tails: bool = False,
    outcome: str = "numeric",
    prevalence: float = 0.5,
    confounder: bool = False,
    random_state: int | np.random.Generator | None = None,
) -> Simulated:
    """Return two views of 50 variables, their trees, and a response with known interactions.

    Each tree has 1, 3, 7, 16 and 50 groups. A variable is the standardised sum of one normal factor
    per ancestor. A tenth of the pairs of group means, and at least one, have a coefficient of
    either sign between 0.5 and 1.5.

    Parameters
    ----------
    n_samples : int
    sigma : float
        The standard deviation of the noise.
    heights : (int, int) or None
        The heights that interact, each from 0 to 4; None for no interaction.
    main_effects : bool
        Whether two groups of each view, at a random height, also act alone.
    heavy_tails : bool
        Whether the noise is Student's, with 3 degrees of freedom, and not normal.
    outcome : {"numeric", "binary", "counts", "skewed"}
        What the sum of the effects and the noise is: the response itself, the log odds of a 1, the
        logarithm of a Poisson mean, or the logarithm of the response.
    prevalence : float
        The expected share of ones in a binary outcome.
    confounder : bool
        Whether three batches shift both views and the outcome. They are in ``covariates``.
    random_state : int or Generator, optional

    Examples
    --------
    >>> from graphdist.interactions import InteractionRegressor
    >>> data = simulate(100, 0.25, heights=(2, 1), random_state=0)
    >>> model = InteractionRegressor(data.tree_g, data.tree_m).fit(data.X, data.y)
    >>> recovery(model, data)
    Recovery(hamming=0, fdp=0.0, recall=1.0)
    """
    if heights is not None and heights not in Lattice(N_GROUPS, N_GROUPS):
        raise ValueError(f"heights must be two numbers from 0 to 4, or None; got {heights}.")
    if n_samples < 2 or not 0 <= sigma < np.inf:
        raise ValueError(f"Needs n_samples >= 2 and a finite sigma >= 0; got {n_samples}, {sigma}.")
    if outcome not in OUTCOMES:
        raise ValueError(f"outcome must be one of {OUTCOMES}; got {outcome!r}.")
    if not 1e-6 <= prevalence <= 1 - 1e-6:
        raise ValueError(f"prevalence must lie between 0 and 1; got {prevalence}.")
    rng = np.random.default_rng(random_state)
    batch = rng.integers(len(BATCHES), size=n_samples) if confounder else None
    shifts = np.zeros(n_samples) if batch is None else VIEW_SHIFTS[batch]
    G, view_g = _view("G", shifts, rng)
    M, view_m = _view("M", shifts, rng)
    coef = np.zeros((G.shape[1], M.shape[1]))
    if heights is not None:
        k, m = heights
        left = view_g.loadings(k, list(range(N_GROUPS[k])))
        right = view_m.loadings(m, list(range(N_GROUPS[m])))
        p = left.shape[1] * right.shape[1]
        theta = _sparse_effects(p, max(1, round(p / 10)), rng).reshape(left.shape[1], -1)
        coef = left @ theta @ right.T
    noise = rng.standard_t(3, n_samples) / np.sqrt(3) if heavy_tails else rng.normal(size=n_samples)
    y = ((G @ coef) * M).sum(axis=1) + sigma * noise
    if main_effects:
        for view in (view_g, view_m):
            features = view.features(int(rng.integers(1, len(N_GROUPS))))
            y += features @ _sparse_effects(features.shape[1], 2, rng)
    covariates = None
    if batch is not None:
        y += OUTCOME_SHIFTS[batch]
        covariates = {"batch": BATCHES[batch]}
    y = _observed(y, outcome, prevalence, rng)
    return Simulated(np.hstack([G, M]), y, view_g.tree, view_m.tree, heights, coef, covariates)


def recovery(model: InteractionModel, truth: Simulated) -> Recovery:
    """Return how well a fitted model matches the truth; see `simulate` for an example.

    The Hamming distance is 2 where just one of the two has no interaction.
    """
    found, real = model.coef_ != 0, truth.coef != 0
    if model.heights_ is None or truth.heights is None:
        hamming = 0 if model.heights_ == truth.heights else 2
    else:
        hamming = sum(a != b for a, b in zip(model.heights_, truth.heights, strict=True))
    return Recovery(
        hamming,
        fdp=float((found & ~real).sum() / max(1, found.sum())),
        recall=float((found & real).sum() / real.sum()) if real.any() else 1.0,
    )
