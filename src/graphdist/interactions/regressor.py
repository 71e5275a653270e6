"""The scikit-learn estimator that finds interactions between two views."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from graphdist._runtime.arrays import Floats
from graphdist._runtime.wording import brief
from graphdist.interactions.compression import COMPRESSIONS
from graphdist.interactions.criteria import CRITERIA
from graphdist.interactions.hierarchy import Hierarchy
from graphdist.interactions.inputs import Standardizer
from graphdist.interactions.lattice import RULES, SEARCHES, Heights, Lattice, Visit
from graphdist.interactions.selection import CompressedView, Node, Selection
from graphdist.interactions.solvers import (
    SOLVERS,
    check_candidates,
    check_magnitude,
    check_thresholds,
    least_squares,
)
from graphdist.interactions.views import (
    as_response,
    is_pair,
    join_views,
    joined_names,
    locate_views,
)

CHOICES = {
    "compression": tuple(COMPRESSIONS),
    "solver": tuple(SOLVERS),
    "criterion": CRITERIA,
    "search": tuple(SEARCHES),
    "rule": tuple(RULES),
    "keep": ("best", "last"),
    "main_effects": (True, False),
    "robust": (True, False),
}


@dataclass(frozen=True)
class Interaction:
    """A selected pair of groups; ``coef`` multiplies the product of their features."""

    group_g: str
    group_m: str
    coef: float
    variables_g: tuple[str, ...]
    variables_m: tuple[str, ...]


@dataclass(frozen=True)
class MainEffect:
    """A selected group of view "G" or "M"; ``coef`` multiplies its feature."""

    view: str
    height: int
    group: str
    coef: float
    variables: tuple[str, ...]


class InteractionRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Find which groups of one view interact with which groups of another, and at which heights.

    Parameters
    ----------
    tree_g, tree_m : Hierarchy
        The trees over the variables of the views G and M.
    compression : {"mean", "hmfa"}
        A group's feature: the mean of its standardised variables, or their first HMFA component.
    solver : {"stepwise", "omp", "lasso"}
        What proposes terms at each pair of heights. Coefficients are always least squares.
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
        Whether a model must also beat the empty one in an exact test that allows for the search,
        and when the noise may be heavy-tailed.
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
    heights_ : (int, int), or None if no interaction is selected
    interactions_ : list of Interaction
        Largest coefficient first. ``pandas.DataFrame(model.interactions_)`` makes a table.
    main_effects_ : list of MainEffect
    coef_ : ndarray of shape (n_variables_g, n_variables_m)
        The coefficient of each product of two standardised variables, in the trees' order.
    main_coef_ : ndarray of shape (n_variables_g + n_variables_m,)
        The coefficient of each standardised variable, in the trees' order.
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
        self.tree_g = tree_g
        self.tree_m = tree_m
        self.compression = compression
        self.solver = solver
        self.criterion = criterion
        self.search = search
        self.rule = rule
        self.main_effects = main_effects
        self.robust = robust
        self.max_terms = max_terms
        self.target_mse = target_mse
        self.tol = tol
        self.keep = keep

    def fit(self, X: Any, y: Any) -> Self:
        """Select the heights and the interactions.

        Parameters
        ----------
        X : table, or a pair (G, M) of them
            G's columns and then M's. Where both a table and a tree have names, any order will do.
        y : array-like of shape (n_samples,)
            Rows are never reordered: pandas indexes that disagree are refused.
        """
        lattice = self._check_settings()
        values = join_views(X, min_samples=3)
        response = as_response(y, X, len(values))
        check_magnitude(response, "y", 120)
        trees = self.tree_g, self.tree_m
        self._columns = locate_views(X, values.shape[1], trees)
        validate_data(self, values, skip_check_array=True)
        names = joined_names(X)
        if None not in names and not is_pair(X):
            self.feature_names_in_ = np.array(names, dtype=object)
        # Only names that the user gave can be looked for in a later table.
        self._trees = [
            _with_names(tree, [names[j] for j in columns])
            for tree, columns in zip(trees, self._columns, strict=True)
        ]
        self.tree_g_, self.tree_m_ = (
            _with_names(tree, [f"{prefix}{j}" for j in range(tree.n_variables)])
            for tree, prefix in zip(self._trees, "gm", strict=True)
        )
        values = values[:, np.concatenate(self._columns)]
        self._standardizer = Standardizer.of(values)
        g, m = np.hsplit(self._standardizer(values), [self.tree_g.n_variables])
        views = (
            CompressedView(g, self.tree_g_, self.compression),
            CompressedView(m, self.tree_m_, self.compression),
        )
        selection = Selection(
            views,
            response,
            lattice,
            solver=self.solver,
            criterion=self.criterion,
            search=self.search,
            rule=self.rule,
            max_terms=self.max_terms,
            target_mse=self.target_mse,
            tol=self.tol,
            keep=self.keep,
            robust=self.robust,
        )
        mains, state = selection.run(self.main_effects)
        self.lattice_, self.visits_ = lattice, state.visits
        self.criterion_ = np.full(lattice.shape, np.nan)
        for heights, visit in state.visits.items():
            self.criterion_[heights] = visit.criterion
        coef = least_squares(selection.columns(mains, state.best), response)[0]
        self.intercept_ = float(coef[0])
        self._keep_main_effects(views, mains, coef[1 : 1 + len(mains)])
        self._keep_interactions(views, state.best, coef[1 + len(mains) :])
        return self

    def predict(self, X: Any) -> Floats:
        """Return the predicted response for each row of X.

        Columns are matched by name; without names, they must be in the order that `fit` had.
        """
        check_is_fitted(self)
        values = join_views(X, min_samples=1)
        if values.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {values.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        columns = locate_views(X, values.shape[1], self._trees, self._columns)
        scaled = self._standardizer(values[:, np.concatenate(columns)])
        g, m = np.hsplit(scaled, [self.tree_g_.n_variables])
        products = (g @ self._loadings_g) * (m @ self._loadings_m)
        prediction: Floats = self.intercept_ + scaled @ self.main_coef_ + products @ self._theta
        return prediction

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the R² of the predictions; X and y are checked as in `fit`."""
        response = as_response(y, X, len(join_views(X, min_samples=1)))
        return float(super().score(X, response, sample_weight))

    @property
    def coef_(self) -> Floats:
        """The interactions extended to the leaves; built when asked for, as it can be large."""
        check_is_fitted(self)
        return (self._loadings_g * self._theta) @ self._loadings_m.T

    def _check_settings(self) -> Lattice:
        for name in ("tree_g", "tree_m"):
            if not isinstance(tree := getattr(self, name), Hierarchy):
                raise TypeError(
                    f"{name} must be a Hierarchy, as from Hierarchy.from_data or from_labels; "
                    f"got {type(tree).__name__}."
                )
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if value not in choices:
                raise ValueError(f"{name} must be one of {choices}; got {brief(value)}.")
        check_thresholds(target_mse=self.target_mse, tol=self.tol)
        lattice = Lattice(self.tree_g.n_groups, self.tree_m.n_groups)
        check_candidates(self.tree_g.n_groups[-1], self.tree_m.n_groups[-1])
        if isinstance(self.max_terms, Mapping):
            for heights, limit in self.max_terms.items():
                if heights not in set(lattice):
                    raise ValueError(f"max_terms names {heights!r}, which is no pair of heights.")
                check_scalar(limit, f"max_terms[{heights}]", Integral, min_val=0)
        elif self.max_terms is not None:
            check_scalar(self.max_terms, "max_terms", Integral, min_val=0)
        return lattice

    def _keep_main_effects(
        self, views: tuple[CompressedView, CompressedView], mains: list[Node], coef: Floats
    ) -> None:
        leaves = [np.zeros(view.tree.n_variables) for view in views]
        self.main_effects_ = []
        for (number, height, group), value in zip(mains, coef.tolist(), strict=True):
            view = views[number]
            leaves[number] += value * view.loadings(height, [group])[:, 0]
            name, variables = list(view.tree.groups(height).items())[group]
            self.main_effects_.append(MainEffect("GM"[number], height, name, value, variables))
        self.main_coef_ = np.concatenate(leaves)

    def _keep_interactions(
        self, views: tuple[CompressedView, CompressedView], best: Visit, coef: Floats
    ) -> None:
        self.heights_ = best.heights if best.terms else None
        order = np.argsort(-np.abs(coef), kind="stable")
        terms, self._theta = [best.terms[i] for i in order], coef[order]
        self._loadings_g = views[0].loadings(best.heights[0], [g for g, _ in terms])
        self._loadings_m = views[1].loadings(best.heights[1], [m for _, m in terms])
        left = list(self.tree_g_.groups(best.heights[0]).items())
        right = list(self.tree_m_.groups(best.heights[1]).items())
        self.interactions_ = [
            Interaction(left[g][0], right[m][0], value, left[g][1], right[m][1])
            for (g, m), value in zip(terms, self._theta.tolist(), strict=True)
        ]

    def _agreement(self, other: Self) -> Floats:
        """Return the sign of the inner product, at the leaves, of our interactions with another's.

        Coefficients alone would mislead: an HMFA feature may point either way in each fit.
        """
        signs: Floats = (
            np.sign(self._loadings_g.T @ other._loadings_g)
            * np.sign(self._loadings_m.T @ other._loadings_m)
            * np.outer(np.sign(self._theta), np.sign(other._theta))
        )
        return signs


def _with_names(tree: Hierarchy, names: Sequence[str | None]) -> Hierarchy:
    if tree.names is not None or None in names:
        return tree
    return replace(tree, names=tuple(map(str, names)))
