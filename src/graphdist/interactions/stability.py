"""How often each finding comes back when the model is refitted on subsamples."""

from collections import Counter
from copy import copy
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import check_scalar
from sklearn.utils.parallel import Parallel, delayed

from graphdist._runtime.arrays import Floats, Indices
from graphdist.interactions.estimator import Interaction, InteractionModel
from graphdist.interactions.lattice import Heights
from graphdist.interactions.regressor import InteractionRegressor
from graphdist.interactions.study import Study


@dataclass(frozen=True, eq=False)
class SelectionFrequencies:
    """Shares of subsamples.

    Attributes
    ----------
    heights : dict
        The share that chose each pair of heights, or None; most frequent first.
    interactions : dict from Interaction to float
        For each interaction found on all the samples, the share that found it again in the same
        direction, at any heights: a pair of groups that covers some of the same pairs of variables.
    exact : dict from Interaction to float
        The share that found the very same two groups, in the same direction.
    pairs : ndarray of shape (n_variables_g, n_variables_m)
        The share in which each pair of variables was inside a selected pair of groups.
    """

    heights: dict[Heights | None, float]
    interactions: dict[Interaction, float]
    exact: dict[Interaction, float]
    pairs: Floats


def _refit(
    whole: InteractionModel, study: Study, rows: Indices
) -> tuple[Heights | None, list[Interaction], Floats]:
    model = copy(whole)
    if isinstance(model, InteractionRegressor):
        model.family = model.family_  # Findings on two scales could not be compared.
    model._fit_study(study.take(rows))
    return model.heights_, model.interactions_, whole._agreement(model)


def _draw(strata: list[Indices], fraction: float, rng: np.random.Generator) -> Indices:
    sizes = [max(round(fraction * len(rows)), 1) for rows in strata]
    drawn = [rng.choice(rows, n, replace=False) for rows, n in zip(strata, sizes, strict=True)]
    return np.concatenate(drawn)


def selection_frequencies(
    model: InteractionModel,
    X: Any,
    y: Any,
    covariates: Any = None,
    *,
    n_subsamples: int = 50,
    fraction: float = 0.75,
    random_state: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
) -> SelectionFrequencies:
    """Return how often the heights and interactions are selected over random subsamples.

    Parameters
    ----------
    model : InteractionRegressor or InteractionClassifier
        Fitted or not; it is left as it is.
    X, y, covariates
        As for `InteractionRegressor.fit`.
    n_subsamples : int
    fraction : float
        The share of the rows in each subsample, drawn without replacement, and for a classifier
        from each class.
    random_state : int, Generator or None
    n_jobs : int, optional
        The number of processes, as in scikit-learn. It does not change the result.

    Examples
    --------
    >>> from graphdist.interactions import simulate
    >>> data = simulate(200, 0.25, heights=(1, 1), random_state=0)
    >>> model = InteractionRegressor(data.tree_g, data.tree_m, max_terms=3)
    >>> selection_frequencies(model, data.X, data.y, n_subsamples=5).heights
    {(1, 1): 1.0}
    """
    check_scalar(n_subsamples, "n_subsamples", Integral, min_val=1)
    whole = clone(model)
    if covariates is None and hasattr(model, "covariate_coef_") and model.covariate_coef_:
        # Unadjusted refits would say nothing of the adjusted model's findings.
        whole, study = copy(model), model._later_study(X, y, None)
    else:
        study = whole._first_study(X, y, covariates)
    n = len(study.y)
    if not (0 < fraction < 1 and 3 <= round(fraction * n) < n):
        raise ValueError(f"fraction must keep from 3 to {n - 1} of the {n} rows; got {fraction}.")
    whole._fit_study(study)
    strata = [np.arange(n)]
    if is_classifier(whole):
        strata = [np.flatnonzero(study.y == code) for code in (0, 1)]
    rng = np.random.default_rng(random_state)
    draws = [_draw(strata, fraction, rng) for _ in range(n_subsamples)]
    refits = Parallel(n_jobs)(delayed(_refit)(whole, study, rows) for rows in draws)

    rows = {name: j for j, name in enumerate(whole.tree_g_.names)}
    columns = {name: j for j, name in enumerate(whole.tree_m_.names)}
    pairs = np.zeros((len(rows), len(columns)))
    again, exact = np.zeros((2, len(whole.interactions_)))
    for _, found, agreement in refits:
        for pair in found:
            g, m = [rows[v] for v in pair.variables_g], [columns[v] for v in pair.variables_m]
            pairs[np.ix_(g, m)] += 1
        again += (agreement > 0).any(axis=1)
        for i, j in np.argwhere(agreement > 0):
            a, b = whole.interactions_[i], found[j]
            exact[i] += (a.variables_g, a.variables_m) == (b.variables_g, b.variables_m)
    pairs /= n_subsamples

    chosen = Counter(heights for heights, _, _ in refits)
    return SelectionFrequencies(
        {heights: count / n_subsamples for heights, count in chosen.most_common()},
        dict(zip(whole.interactions_, (again / n_subsamples).tolist(), strict=True)),
        dict(zip(whole.interactions_, (exact / n_subsamples).tolist(), strict=True)),
        pairs,
    )
