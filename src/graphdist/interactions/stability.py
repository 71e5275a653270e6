"""How often each finding comes back when the model is refitted on subsamples."""

from collections import Counter
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_scalar
from sklearn.utils.parallel import Parallel, delayed

from graphdist._runtime.arrays import Floats
from graphdist.interactions.lattice import Heights
from graphdist.interactions.regressor import Interaction, InteractionRegressor
from graphdist.interactions.views import as_response, join_views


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
    whole: InteractionRegressor, X: Floats, y: Floats, rows: Any
) -> tuple[Heights | None, list[Interaction], Floats]:
    model = clone(whole).set_params(tree_g=whole.tree_g_, tree_m=whole.tree_m_)
    model.fit(X[rows], y[rows])
    return model.heights_, model.interactions_, whole._agreement(model)


def selection_frequencies(
    model: InteractionRegressor,
    X: Any,
    y: Any,
    *,
    n_subsamples: int = 50,
    fraction: float = 0.75,
    random_state: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
) -> SelectionFrequencies:
    """Return how often the heights and interactions are selected over random subsamples.

    Parameters
    ----------
    model : InteractionRegressor
        Fitted or not; it is left as it is.
    X, y
        As for `InteractionRegressor.fit`.
    n_subsamples : int
    fraction : float
        The share of the rows in each subsample, drawn without replacement.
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
    values = join_views(X, min_samples=3)
    n = len(values)
    if not (0 < fraction < 1 and 3 <= round(fraction * n) < n):
        raise ValueError(f"fraction must keep from 3 to {n - 1} of the {n} rows; got {fraction}.")
    response = as_response(y, X, n)
    whole = clone(model).fit(X, response)
    values = values[:, np.concatenate(whole._columns)]
    rng = np.random.default_rng(random_state)
    draws = [rng.choice(n, round(fraction * n), replace=False) for _ in range(n_subsamples)]
    refits = Parallel(n_jobs)(delayed(_refit)(whole, values, response, rows) for rows in draws)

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
