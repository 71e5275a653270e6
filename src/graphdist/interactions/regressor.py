"""The scikit-learn estimator for a numeric outcome: amounts, counts, proportions or ratings."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import Call, Message, brief
from graphdist.interactions.estimator import InteractionModel
from graphdist.interactions.families import FAMILIES, check_range, search_family
from graphdist.interactions.hierarchy import Hierarchy
from graphdist.interactions.inputs import as_vector
from graphdist.interactions.lattice import Heights
from graphdist.interactions.likelihoods import Likelihood, Normal
from graphdist.interactions.matching import ordinal_within_sets
from graphdist.interactions.ordinal import Ordinal
from graphdist.interactions.selection import Selected
from graphdist.interactions.solvers import check_magnitude

_CLASSIFIER = Call("InteractionClassifier")


class InteractionRegressor(RegressorMixin, InteractionModel):  # type: ignore[misc]
    """Find which groups of one view interact with which groups of another, and at which heights.

    Parameters
    ----------
    tree_g, tree_m : Hierarchy
        The trees over the variables of the views G and M.
    family : {"auto", "normal", "lognormal", "counts", "ordinal"}
        Whether effects add up ("normal"), multiply a positive amount ("lognormal") or the mean of
        a negative binomial ("counts"), or add up to the log odds of a higher outcome ("ordinal",
        for proportions, ratings and anything else with a floor or a ceiling). "auto" keeps to
        "normal" unless another fits clearly better, and refuses an outcome with two values, which
        is for `InteractionClassifier`.
    compression : {"mean", "hmfa"}
        A group's feature: the mean of its standardised variables, or their first HMFA component.
    solver : {"stepwise", "omp", "lasso"}
        What proposes terms at each pair of heights. Coefficients are never shrunk.
    criterion : {"ebic", "bic", "aic"}
        Only the extended BIC allows for the number of candidates; the others keep false terms.
    search : {"auto", "exhaustive", "diagonal", "greedy"}
        Which heights are tried. "auto" is exhaustive up to 150 pairs of heights, then diagonal;
        "greedy" is the paper's Algorithm 1.
    rule : {"criterion", "error", "sparsity"}
        The best heights have the least criterion, training error, or number of pairs of variables.
    main_effects : bool
        Whether to select main effects among all groups of both trees, and hold them in each model.
    robust : bool
        Whether a model must also beat the empty one in a test that allows for the search, for
        heavy-tailed or uneven noise, and for a curved response to the main effects.
    max_terms : int, or mapping from (k, l) to int, optional
        Stop the solver at this many terms; by default a third of the samples, and at most 40.
        Samples that share the commonest response count as one.
    target_mse : float
        Stop the solver once the mean squared residual is this small.
    tol : float
        Stop the solver once no candidate pulls harder on the residual; see `interaction_path`.
    keep : {"best", "last"}
        Keep the model with the least criterion on the solver's path, or the one where it stopped.

    Attributes
    ----------
    family_ : {"normal", "lognormal", "counts", "ordinal"}
        The scale of all coefficients: the outcome's own, the logarithm of its mean under
        "lognormal" and "counts", and the log odds of a higher outcome under "ordinal".
    heights_ : (int, int), or None if no interaction is selected
    interactions_ : list of Interaction
        Largest coefficient first. ``pandas.DataFrame(model.interactions_)`` makes a table.
    main_effects_ : list of MainEffect
    coef_ : ndarray of shape (n_variables_g, n_variables_m)
        The coefficient of each product of two standardised variables, in the trees' order.
    main_coef_ : ndarray of shape (n_variables_g + n_variables_m,)
        The coefficient of each standardised variable, in the trees' order.
    covariate_coef_ : dict
        Each numeric covariate's slope per unit, and as "name=level" each level's effect against
        the commonest.
    intercept_ : float
    criterion_ : ndarray of shape (depth_g + 1, depth_m + 1)
        The criterion at each pair of heights; NaN where the search did not go.
    visits_ : dict from (k, l) to Visit
        The models in the order in which they were fitted.
    lattice_ : Lattice
    tree_g_, tree_m_ : Hierarchy
        The trees, with the table's names for their variables where they had none.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> G, M = rng.normal(size=(100, 4)), rng.normal(size=(100, 4))
    >>> y = G[:, :2].mean(axis=1) * M[:, 3] + 0.2 * rng.normal(size=100)
    >>> tree = Hierarchy.from_labels([["a", "a", "b", "b"]])
    >>> model = InteractionRegressor(tree, tree).fit(np.hstack([G, M]), y)
    >>> model.heights_, [(pair.variables_g, pair.variables_m) for pair in model.interactions_]
    ((1, 2), [(('g0', 'g1'), ('m3',))])
    """

    def __init__(
        self,
        tree_g: Hierarchy,
        tree_m: Hierarchy,
        *,
        family: str = "auto",
        compression: str = "mean",
        solver: str = "stepwise",
        criterion: str = "ebic",
        search: str = "auto",
        rule: str = "criterion",
        main_effects: bool = True,
        robust: bool = True,
        max_terms: int | Mapping[Heights, int] | None = None,
        target_mse: float = 0.0,
        tol: float = 1e-8,
        keep: str = "best",
    ) -> None:
        super().__init__(
            tree_g,
            tree_m,
            compression=compression,
            solver=solver,
            criterion=criterion,
            search=search,
            rule=rule,
            main_effects=main_effects,
            robust=robust,
            max_terms=max_terms,
            target_mse=target_mse,
            tol=tol,
            keep=keep,
        )
        self.family = family

    def predict(self, X: Any, covariates: Any = None) -> Floats:
        """Return the predicted mean of the outcome, in its own units, for each row of X.

        Columns are matched by name; without names, they must be in the order that `fit` had.
        A gap in a covariate, or a level that `fit` did not see, gets an average effect.
        """
        index = self._index(X, covariates)
        if self._staircase is not None:
            return self._staircase.mean(index)
        return index if self.family_ == Normal.name else np.exp(index)

    def score(self, X: Any, y: Any, sample_weight: Any = None, covariates: Any = None) -> float:
        """Return the R² of the predictions; X and y are checked as in `fit`."""
        predicted = self.predict(X, covariates)
        outcome = self._outcome(X, y, len(predicted))
        return float(r2_score(outcome, predicted, sample_weight=sample_weight))

    def _check_settings(self) -> None:
        super()._check_settings()
        choices = ("auto", *FAMILIES)
        if self.family not in choices:
            raise ValueError(f"family must be one of {choices}; got {brief(self.family)}.")

    def _read_outcome(self, y: Any, n_samples: int, *, first: bool) -> Floats:
        try:
            outcome = as_vector(y, "y")
        except InvalidPointError as error:
            if not isinstance(error.value, str):
                raise
            raise InvalidPointError(
                f"y holds text that is not numbers, such as {brief(error.value)}.",
                value=error.value,
                fix=Message(
                    "For two classes, use ", _CLASSIFIER, ". Number ordered labels 1, 2, 3..."
                ),
            ) from None
        if first:
            check_magnitude(outcome, "y", 120)
            check_range(outcome, self.family)
        return outcome

    def _search(self, y: Floats, search: Callable[[Likelihood], Selected]) -> Selected:
        distinct = np.unique(y)
        if self.family == "auto" and len(distinct) == 2:
            raise InvalidPointError(
                f"y has only two values, {distinct[0]:g} and {distinct[1]:g}, and least squares "
                "would take additive odds for an interaction.",
                fix=Message("Use ", _CLASSIFIER, "."),
            )
        selected = search_family(y, self.family, search)
        self.family_ = selected.likelihood.name
        return selected

    def _coefficients(self, selected: Selected) -> Floats:
        law = selected.likelihood
        if not isinstance(law, Ordinal):
            self._staircase = None
            return selected.fit.coef
        coef, thresholds = ordinal_within_sets(law, selected.fit, self._adjustment)
        self._staircase = law.staircase(thresholds)
        return coef

    def _likelihood(self, y: Floats) -> Likelihood:
        check_range(y, self.family_)
        return FAMILIES[self.family_](y)
