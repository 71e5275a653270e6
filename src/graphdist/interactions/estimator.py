"""What the two scikit-learn estimators share: their options, the fit, and its results."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from graphdist._runtime.arrays import Floats
from graphdist._runtime.wording import brief
from graphdist._tables.columns import Column
from graphdist.interactions.compression import COMPRESSIONS
from graphdist.interactions.covariates import Adjustment
from graphdist.interactions.criteria import CRITERIA
from graphdist.interactions.hierarchy import Hierarchy
from graphdist.interactions.inputs import Standardizer
from graphdist.interactions.lattice import RULES, SEARCHES, Heights, Lattice, Visit
from graphdist.interactions.likelihoods import Likelihood, Normal
from graphdist.interactions.paths import Stepping
from graphdist.interactions.selection import CompressedView, Node, Selected, Selection
from graphdist.interactions.solvers import SOLVERS, check_candidates, check_thresholds
from graphdist.interactions.study import Study, names_in, read_covariates, split_off
from graphdist.interactions.views import (
    check_rows,
    is_pair,
    join_views,
    joined_names,
    locate_views,
)

MIN_SAMPLES = 3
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


class InteractionModel(BaseEstimator, ABC):  # type: ignore[misc]
    """The search for interactions, for whichever outcome a subclass reads."""

    # Where scikit-learn routes metadata, covariates go to every method without being asked for.
    __metadata_request__fit = {"covariates": True}  # noqa: RUF012
    __metadata_request__predict = {"covariates": True}  # noqa: RUF012
    __metadata_request__score = {"covariates": True}  # noqa: RUF012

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

    def fit(self, X: Any, y: Any, covariates: Any = None) -> Self:
        """Select the heights and the interactions.

        Parameters
        ----------
        X : table, or a pair (G, M) of them
            G's columns and then M's. Where both a table and a tree have names, any order will do.
        y : array-like of shape (n_samples,)
            Rows are never reordered: pandas indexes that disagree are refused.
        covariates : table, column, or names of columns of X, optional
            Numbers or labels that every model holds, and that are never selected. Named columns
            travel with X through cross-validation and into `predict`. They must have no gaps.
        """
        study = self._first_study(X, y, covariates)
        self._fitted_to = study.fingerprint(), study.covariates
        return self._fit_study(study)

    @property
    def coef_(self) -> Floats:
        """The interactions extended to the leaves; built when asked for, as it can be large."""
        check_is_fitted(self)
        return (self._loadings_g * self._theta) @ self._loadings_m.T

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "interactions_")

    @abstractmethod
    def _read_outcome(self, y: Any, n_samples: int, *, first: bool) -> Floats:
        """Return y as numbers. It is ``first`` in a fit, and later must agree with that."""

    @abstractmethod
    def _search(self, y: Floats, search: Callable[[Likelihood], Selected]) -> Selected:
        """Return the search under the likelihood that suits the outcome."""

    @abstractmethod
    def _likelihood(self, y: Floats) -> Likelihood:
        """Return the likelihood that the fit used, for another outcome."""

    @abstractmethod
    def _coefficients(self, selected: Selected) -> Floats:
        """Return what is reported and predicted with, for the columns of the selected fit."""

    def _outcome(self, X: Any, y: Any, n_samples: int, *, first: bool = False) -> Floats:
        if y is None:
            raise ValueError("This model requires y to be passed, but the target y is None.")
        outcome = self._read_outcome(y, n_samples, first=first)
        check_rows(y, "y", len(outcome), X, n_samples)
        return outcome

    def _first_study(self, X: Any, y: Any, covariates: Any) -> Study:
        """Read the data of a fit, and note where their columns are."""
        self.__dict__.pop("interactions_", None)  # A fit that fails must leave no stale model.
        self._check_settings()
        inside = names_in(X, covariates)
        self._inside = inside or []
        X, cells = split_off(X, self._inside)
        values = join_views(X, MIN_SAMPLES)
        outcome = self._outcome(X, y, len(values), first=True)
        if covariates is not None and inside is None:
            cells = read_covariates(covariates, X, len(values))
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
        return Study(values[:, np.concatenate(self._columns)], outcome, cells)

    def _later_study(self, X: Any, y: Any, covariates: Any) -> Study:
        """Read data after a fit. The fit's own samples need not bring their covariates again."""
        values, cells = self._later_rows(X, covariates, MIN_SAMPLES)
        study = Study(values, self._outcome(X, y, len(values)), cells)
        fingerprint, fitted_cells = self._fitted_to
        if not cells and study.fingerprint() == fingerprint:
            study = replace(study, covariates=fitted_cells)
        self._check_covariates(study.covariates)
        return study

    def _later_rows(
        self, X: Any, covariates: Any, min_samples: int = 1
    ) -> tuple[Floats, Mapping[str, Column]]:
        """Return the variables and the covariates of more samples, in the order of the fit."""
        check_is_fitted(self)
        inside = self._inside if covariates is None else names_in(X, covariates)
        X, cells = split_off(X, inside or [])
        values = join_views(X, min_samples)
        if values.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {values.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        columns = locate_views(X, values.shape[1], self._trees, self._columns)
        if inside is None:
            expected = list(self._adjustment.encoders) or None
            cells = read_covariates(covariates, X, len(values), expected)
        return values[:, np.concatenate(columns)], cells

    def _check_covariates(self, cells: Mapping[str, Column]) -> None:
        expected = list(self._adjustment.encoders)
        if cells and not expected:
            raise ValueError("The model was fitted without covariates, so it can use none.")
        if set(cells) != set(expected):
            raise ValueError(
                f"The model was fitted with the covariates {brief(expected)}: pass them as "
                "covariates=. In cross-validation or a Pipeline, keep them as columns of X, and "
                "give fit their names."
            )

    def _selection(self, study: Study, likelihood: Likelihood, adjustment: Adjustment) -> Selection:
        g, m = np.hsplit(self._standardizer(study.values), [self.tree_g_.n_variables])
        views = (
            CompressedView(g, self.tree_g_, self.compression),
            CompressedView(m, self.tree_m_, self.compression),
        )
        return Selection(
            views,
            likelihood,
            adjustment,
            self.lattice_,
            criterion=self.criterion,
            search=self.search,
            rule=self.rule,
            main_effects=self.main_effects,
            max_terms=self.max_terms,
            stepping=Stepping(self.solver, self.target_mse, self.tol, self.keep, self.robust),
        )

    def _fit_study(self, study: Study) -> Self:
        self.lattice_ = Lattice(self.tree_g_.n_groups, self.tree_m_.n_groups)
        self._standardizer = Standardizer.of(study.values)
        self._adjustment = Adjustment.of(study.covariates, len(study.y))
        selection = self._selection(study, Normal(study.y), self._adjustment)
        selected = self._search(study.y, lambda law: replace(selection, likelihood=law).run())

        self.visits_ = selected.state.visits
        self.criterion_ = np.full(self.lattice_.shape, np.nan)
        for heights, visit in self.visits_.items():
            self.criterion_[heights] = visit.criterion
        coef, base, best = self._coefficients(selected), selected.base, selected.state.best
        first_term = len(coef) - len(best.terms)
        first_main = first_term - len(base.mains)
        self.intercept_ = float(coef[0]) + selected.likelihood.offset(selected.fit)
        self._shapes, self._covariate_coef = base.shapes, coef[1:first_main]
        self.covariate_coef_ = self._adjustment.effects(self._covariate_coef)
        self._keep_main_effects(selection.views, base.mains, coef[first_main:first_term])
        self._keep_interactions(selection.views, best, coef[first_term:])
        return self

    def _index(self, X: Any, covariates: Any) -> Floats:
        """Return the linear predictor of each row."""
        values, cells = self._later_rows(X, covariates)
        self._check_covariates(cells)
        scaled = self._standardizer(values)
        g, m = np.hsplit(scaled, [self.tree_g_.n_variables])
        products = (g @ self._loadings_g) * (m @ self._loadings_m)
        adjustment = replace(self._adjustment, cells=cells, n_samples=len(values))
        index: Floats = self.intercept_ + scaled @ self.main_coef_ + products @ self._theta
        return index + adjustment.columns(self._shapes) @ self._covariate_coef

    def _check_settings(self) -> None:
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

    def _keep_main_effects(
        self, views: tuple[CompressedView, CompressedView], mains: Sequence[Node], coef: Floats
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
        self._best = replace(best, terms=tuple(terms))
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
