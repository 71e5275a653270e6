"""Each variable's share of the variation in a model's predictions."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from graphdist._runtime.arguments import as_count, as_flag
from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import counted
from graphdist.domain import Points
from graphdist.domain.spread import Spread
from graphdist.models._importance.trials import Trials
from graphdist.models._importance.variances import Tally
from graphdist.models._learning.sampling import sample_rows
from graphdist.models._wrappers import each_target, unwrap

_MOST_TRIALS = 2**22
_MOST_ROWS = 2**14
# Wide tables get fewer rows and random points, so that no array has many more cells than this.
_MOST_CELLS = 2**22
_LEAST_POINTS = 256


def importances(
    model: Any, X: Any, *, unfold: bool = False, n_trials: int = 4096
) -> dict[str, float]:
    """Return each variable's share of the variance of a model's predictions, largest first.

    The variables vary independently, each as it does in X, and within the domain's rules. What
    several do together is split between them. A conditional variable counts only where it is
    included, and the difference between branches goes to the variable that chooses the branch.

    Parameters
    ----------
    model : fitted estimator of graphdist.models
        Or a Pipeline or a search that ends in one; the variables are then those that reach it.
        A classifier is judged by its probabilities, and several targets count equally.
    X : table
        Rows that show how the variables are spread, such as the training rows.
    unfold : bool
        Give a column of dicts, lists or keywords a share for each of its variables, not their sum.
    n_trials : int
        About how many changes of one variable to try, at three predictions each. Every variable
        gets at least 8. Four times as many halve the error, which is about 0.01 by default.

    Returns
    -------
    dict
        The shares sum to 1, unless the predictions do not vary: then all are 0. The same call
        always gives the same shares.

    Examples
    --------
    >>> import graphdist as gd
    >>> from graphdist.models import GaussianProcessRegressor
    >>> domain = gd.Domain([gd.Real("a", 0, 1), gd.Real("b", 0, 1), gd.Real("c", 0, 1)])
    >>> X = domain.sample(200, seed=0)
    >>> model = GaussianProcessRegressor(domain).fit(X, X.coordinates @ [1, 3, 0])
    >>> {name: round(share, 1) for name, share in importances(model, X).items()}
    {'b': 0.9, 'a': 0.1, 'c': 0.0}
    """
    unfold = as_flag(unfold, "unfold")
    n_trials = as_count(n_trials, "n_trials", most=_MOST_TRIALS)
    model, X = unwrap(model, X)
    points = model._read_queries(X)
    if len(points) < 2:
        raise InvalidPointError(
            f"X has {counted(len(points), 'row')}, which shows no spread of the variables.",
            fix="Pass the training rows, or others like them.",
        )
    domain = points.domain
    room = max(_MOST_CELLS // len(domain), _LEAST_POINTS)
    spread = Spread(points[sample_rows(len(points), min(room, _MOST_ROWS))])
    wanted = min(max(n_trials // 2, _LEAST_POINTS), room)
    trials = Trials(spread, 2 ** (wanted.bit_length() - 1))  # Sobol' points come in powers of two.
    if not trials.values.size:
        raise InvalidPointError(
            "The forbidden formulas rule out all but a few mixtures of the values in X.",
            fix="Where one variable follows from others, give it bounds that say so.",
        )
    parts = each_target(model).values()

    def respond(queries: Points) -> Floats:
        return np.column_stack([part._respond(queries) for part in parts])

    tally = Tally(trials, respond, pooled=is_classifier(model))
    tally.spend(n_trials)

    shares = dict(zip(domain.names, tally.shares().tolist(), strict=True))
    if not unfold:
        shares = {
            column: sum(shares[name] for name in domain.variables_of(column))
            for column in domain.columns
        }
    return dict(sorted(shares.items(), key=lambda item: -item[1]))
