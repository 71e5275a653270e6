"""A p-value for each finding that allows for the search.

Findings enter the main-effects model one at a time, strongest first, and each is tested beside
those before it. Its rival is the luckiest of all the pairs of groups at all heights, when noise is
redrawn under the main-effects model. Every pair of heights gets an equal share of the chance, so a
finding among few candidates needs less evidence than one among many.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from graphdist._runtime.arguments import as_count
from graphdist._runtime.arrays import Floats
from graphdist.interactions.active_set import ProductDesign
from graphdist.interactions.covariates import Adjustment
from graphdist.interactions.criteria import log_p_value, tolerant_gain
from graphdist.interactions.estimator import InteractionModel
from graphdist.interactions.evidence import weigh
from graphdist.interactions.likelihoods import Fit, Normal
from graphdist.interactions.paths import Stepping
from graphdist.interactions.selection import Selection

MAX_RESAMPLED = 50_000  # candidates at one pair of heights; past it, Bonferroni's bound is used
CELLS_AT_ONCE = 2**20
FIRST_DRAWS = 128
PLAINLY_CHANCE = 0.3  # Once every p-value is above this, more draws would change no conclusion.
SINGLE_RESOLUTION = 1e-6  # A product with less of its squared norm left is in the model already.


def significance(
    model: InteractionModel,
    X: Any,
    y: Any,
    covariates: Any = None,
    *,
    n_resamples: int = 999,
    random_state: int | np.random.Generator | None = 0,
) -> Floats:
    """Return a p-value for each of a model's interactions, allowing for the search.

    Where there is no interaction, at most 5% of data sets give any p below 0.05, whichever options
    the model was fitted with. The p-values need no further correction.

    Parameters
    ----------
    model : InteractionRegressor or InteractionClassifier
        A fitted model. It is left as it is.
    X, y, covariates
        The data that it was fitted to, or new samples. For the former, ``covariates`` may be left
        out.
    n_resamples : int
        The number of times that noise is redrawn. A p-value too small to be seen in that many is
        given by Bonferroni's bound, and the draws stop early if every p-value is above 0.3.
    random_state : int, Generator or None

    Returns
    -------
    ndarray of shape (n_interactions,)
        In the order of ``model.interactions_``.

    Examples
    --------
    A lax criterion finds the one true pair and some lucky ones.

    >>> from graphdist.interactions import InteractionRegressor, simulate
    >>> data = simulate(200, 0.75, heights=(1, 1), random_state=0)
    >>> model = InteractionRegressor(
    ...     data.tree_g, data.tree_m, criterion="bic", robust=False, max_terms=3
    ... )
    >>> p = significance(model.fit(data.X, data.y), data.X, data.y)
    >>> len(p), int((p < 0.05).sum())
    (3, 1)
    """
    if not isinstance(model, InteractionModel):
        raise TypeError(
            "model must be an InteractionRegressor or an InteractionClassifier; got "
            f"{type(model).__name__}. Of a Pipeline, pass the last step and the transformed X."
        )
    n_resamples = as_count(n_resamples, "n_resamples", most=1_000_000)
    rng = np.random.default_rng(random_state)
    study = model._later_study(X, y, covariates)
    if not model.interactions_:
        return np.empty(0)
    adjustment = Adjustment.of(study.covariates, len(study.y))
    selection = model._selection(study, model._likelihood(study.y), adjustment)
    # The null model is the same however laxly the findings were picked.
    selection = replace(selection, main_effects=True, stepping=Stepping())
    n_tests = selection.lattice.n_candidates(model._best.heights) * len(selection.lattice)
    nominal, null = _test_in_turn(selection, *selection.factors(model._best))
    bounds = nominal * n_tests
    p_values = np.clip(bounds, np.finfo(np.float64).tiny, 1)
    doubtful = (bounds > 1 / (n_resamples + 1)) & (nominal < 1)
    if doubtful.any():
        resampled = _resampled(selection, null, bounds[doubtful], n_resamples, rng)
        p_values[doubtful] = np.minimum(p_values[doubtful], resampled)
    return p_values


def _test_in_turn(selection: Selection, left: Floats, right: Floats) -> tuple[Floats, Fit]:
    """Return each term's p-value as if it were the only candidate, and the main-effects model."""
    likelihood, terms = selection.likelihood, left * right
    nominal = np.ones(terms.shape[1])
    entered: list[int] = []
    nulls = []
    weakest = 0.0
    # Past a term that is no better than an average candidate, the rest can keep their 1.
    while len(entered) < len(nominal) and weakest < 0.05:
        given = terms[:, entered]
        null = likelihood.fit(np.hstack([selection.columns(selection.choose_base(given)), given]))
        nulls.append(null)
        pulls = np.abs(null.residual @ null.directions(terms))
        pulls[entered] = -1
        best = int(pulls.argmax())
        gain, contest = weigh(
            likelihood, null, left[:, [best]], right[:, [best]], with_factors=True
        )
        if isinstance(likelihood, Normal):
            gain = min(gain, tolerant_gain(contest.without.residual, contest.beside.residual))
        log_p = log_p_value(gain, 1, len(likelihood.y), contest.without.spent)
        # A term is tested beside the earlier ones, so it is no surer than they are.
        nominal[best] = weakest = max(weakest, math.exp(log_p))
        entered.append(best)
    return nominal, nulls[0]


def _resampled(
    selection: Selection, null: Fit, bounds: Floats, n_resamples: int, rng: np.random.Generator
) -> Floats:
    """Return the chance that noise alone gives some candidate a Bonferroni bound as low as each."""
    lattice, n = selection.lattice, len(null.index)
    small = [heights for heights in lattice if lattice.n_candidates(heights) <= MAX_RESAMPLED]
    as_low = np.ones(len(bounds))  # The data count as one of the draws.
    drawn, batch = 0, FIRST_DRAWS
    while drawn < n_resamples and not (drawn and (as_low / drawn > PLAINLY_CHANCE).all()):
        noise = rng.standard_normal((min(batch, n_resamples - drawn), n))
        noise -= (noise @ null.basis.T) @ null.basis
        luckiest = np.full(len(noise), np.inf)
        for heights in small:
            scores = _largest_scores(null, *selection.features(heights), noise)
            n_tests = lattice.n_candidates(heights) * len(lattice)
            luckiest = np.minimum(luckiest, chdtrc(1, scores**2) * n_tests)
        as_low += (luckiest[:, None] <= bounds).sum(axis=0)
        drawn, batch = drawn + len(noise), max(1, 8 * CELLS_AT_ONCE // n)
    share_not_resampled = 1 - len(small) / len(lattice)
    return as_low / (drawn + 1) + bounds * share_not_resampled


def _largest_scores(null: Fit, left: Floats, right: Floats, noise: Floats) -> Floats:
    """Return the largest standardised score among the products, for each row of residual noise."""
    left = left * null.roots[:, None]
    design = ProductDesign(left, right)
    whole = design.squared_norms()
    norms = whole - sum(np.square(design.inner_products(row)) for row in null.basis)
    adds = norms > max(SINGLE_RESOLUTION, design.resolution) * whole
    inverse = (adds / np.sqrt(np.where(adds, norms, 1))).reshape(left.shape[1], -1)
    # Single precision is twice as fast, and its error is far below that of the draws.
    rows_g, rows_m, draws, scales = (
        np.ascontiguousarray(part, np.float32) for part in (left.T, right.T, noise.T, inverse)
    )
    step = max(1, CELLS_AT_ONCE // (len(rows_m) * max(noise.shape)))
    largest = np.zeros(len(noise))
    for start in range(0, len(rows_g), step):
        products = rows_g[start : start + step, None] * rows_m
        products *= scales[start : start + step, :, None]
        scores = products.reshape(-1, len(draws)) @ draws
        largest = np.maximum(largest, np.abs(scores, out=scores).max(axis=0))
    return largest
