"""The scikit-learn estimator for an outcome with two values, such as case and control."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import ClassifierMixin

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import Row, brief
from graphdist.interactions.estimator import Interaction, InteractionModel, MainEffect
from graphdist.interactions.likelihoods import Likelihood, Logistic
from graphdist.interactions.matching import logistic_within_sets
from graphdist.interactions.selection import Selected
from graphdist.interactions.study import Study
from graphdist.interactions.views import check_rows
from graphdist.models._targets import positions_among, read_targets


@dataclass(frozen=True)
class OddsInteraction(Interaction):
    """A classifier's `Interaction`: ``coef`` adds to the log odds of the class ``odds_of``."""

    odds_of: Any


@dataclass(frozen=True)
class OddsMainEffect(MainEffect):
    """A classifier's `MainEffect`: ``coef`` adds to the log odds of the class ``odds_of``."""

    odds_of: Any


class InteractionClassifier(ClassifierMixin, InteractionModel):  # type: ignore[misc]
    """Find which groups of two views interact in the log odds of an outcome with two values.

    The search, the options and the results are those of `InteractionRegressor`, with a logistic
    likelihood. Classes that can be separated still give finite coefficients.

    Parameters
    ----------
    tree_g, tree_m : Hierarchy
        The trees over the variables of the views G and M.
    compression, solver, criterion, search, rule, main_effects, robust, max_terms, tol, keep
        As for `InteractionRegressor`.
    target_mse : float
        Stop the solver once the mean squared error of the probabilities is this small.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        In sorted order. All coefficients are log odds of ``classes_[1]``: of "control", if the
        other is "case". Pass ``y == "case"`` for the opposite signs.
    interactions_, main_effects_ : list
        As for `InteractionRegressor`, and each names that class in one more field, ``odds_of``.
    heights_, coef_, main_coef_, covariate_coef_, intercept_
        As for `InteractionRegressor`, and so are the attributes that describe the search.

    Examples
    --------
    >>> from graphdist.interactions import Hierarchy
    >>> rng = np.random.default_rng(0)
    >>> G, M = rng.normal(size=(400, 4)), rng.normal(size=(400, 4))
    >>> ill = rng.random(400) < expit(3 * G[:, :2].mean(axis=1) * M[:, 3])
    >>> tree = Hierarchy.from_labels([["a", "a", "b", "b"]])
    >>> model = InteractionClassifier(tree, tree).fit((G, M), np.where(ill, "ill", "healthy"))
    >>> model.heights_, [(pair.variables_g, pair.variables_m) for pair in model.interactions_]
    ((1, 2), [(('g0', 'g1'), ('m3',))])
    >>> model.interactions_[0].odds_of
    'ill'
    >>> model.predict([[2, 2, 0, 0, 0, 0, 0, 2]]).tolist()
    ['ill']
    """

    __metadata_request__decision_function = {"covariates": True}  # noqa: RUF012
    __metadata_request__predict_proba = {"covariates": True}  # noqa: RUF012

    def decision_function(self, X: Any, covariates: Any = None) -> Floats:
        """Return the log odds of ``classes_[1]`` for each row of X.

        Columns are matched by name; without names, they must be in the order that `fit` had.
        A gap in a covariate, or a level that `fit` did not see, gets an average effect.
        """
        return self._index(X, covariates)

    def predict_proba(self, X: Any, covariates: Any = None) -> Floats:
        """Return the probability of each of ``classes_`` for each row of X."""
        log_odds = self._index(X, covariates)
        return np.column_stack([expit(-log_odds), expit(log_odds)])

    def predict(self, X: Any, covariates: Any = None) -> NDArray[Any]:
        """Return the likelier class for each row of X."""
        is_second = self._index(X, covariates) > 0
        return self.classes_[is_second.astype(np.intp)]

    def score(self, X: Any, y: Any, sample_weight: Any = None, covariates: Any = None) -> float:
        """Return the share of the rows whose class is predicted."""
        is_second = self._index(X, covariates) > 0
        codes = positions_among(self.classes_, y)
        check_rows(y, "y", len(codes), X, len(is_second))
        return float(np.average(codes == is_second, weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _fit_study(self, study: Study) -> Self:
        super()._fit_study(study)
        # "case" sorts before "control", so a bare sign would often be misread.
        label = self.classes_.tolist()[1]
        self.interactions_ = [
            OddsInteraction(**vars(pair), odds_of=label) for pair in self.interactions_
        ]
        self.main_effects_ = [
            OddsMainEffect(**vars(effect), odds_of=label) for effect in self.main_effects_
        ]
        return self

    def _read_outcome(self, y: Any, n_samples: int, *, first: bool) -> Floats:
        if not first:
            return self._codes(y)
        codes, classes = read_targets(y, n_samples, labels=True)[:2]
        assert classes is not None
        if len(classes) > 2:
            raise InvalidPointError(
                f"Only binary classification is supported. y has {len(classes):,} classes: "
                f"{brief(classes.tolist())}.",
                fix="Compare two of them, or one with all the others.",
            )
        self.classes_: NDArray[Any] = classes
        return codes

    def _codes(self, y: Any) -> Floats:
        codes = positions_among(self.classes_, y)
        if codes.min() < 0:
            raise InvalidPointError(
                "In y, ",
                Row(int(codes.argmin())),
                f" is neither of the classes that were fitted, {brief(self.classes_.tolist())}.",
            )
        return codes.astype(np.float64)

    def _search(self, y: Floats, search: Callable[[Likelihood], Selected]) -> Selected:
        return search(self._likelihood(y))

    def _coefficients(self, selected: Selected) -> Floats:
        assert isinstance(selected.likelihood, Logistic)
        return logistic_within_sets(selected.likelihood, selected.fit, self._adjustment)

    def _likelihood(self, y: Floats) -> Likelihood:
        if not np.ptp(y):
            only = self.classes_.tolist()[int(y[0])]
            raise InvalidPointError(f"The samples are all of one class, {brief(only)}.")
        return Logistic(y)
