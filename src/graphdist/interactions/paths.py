"""Choose one model among the products of two sets of features, under any likelihood."""

import math
from dataclasses import dataclass

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist.interactions.active_set import ProductDesign
from graphdist.interactions.criteria import Criterion
from graphdist.interactions.likelihoods import Fit, Likelihood, Normal
from graphdist.interactions.solvers import follow_path, walk

PATIENCE = 4  # Steps that a refitted path may take without a better model.
MAX_ROUNDS = 3


@dataclass(frozen=True)
class Model:
    """Some terms, by their numbers among the candidates, and how well they fit."""

    terms: tuple[int, ...]
    deviance: float
    mse: float


@dataclass(frozen=True)
class Stepping:
    """How a path is followed and which of its models is kept: the estimators' options."""

    solver: str = "stepwise"
    target_mse: float = 0.0
    tol: float = 1e-8
    keep: str = "best"
    robust: bool = True


@dataclass(frozen=True, eq=False)
class Path:
    """The search for terms to add to a base model, among the products of two sets of columns."""

    likelihood: Likelihood
    base: Fit
    left: Floats
    right: Floats
    criterion: Criterion
    max_terms: int
    stepping: Stepping

    @property
    def empty(self) -> Model:
        return self._model((), self.base)

    def score(self, model: Model) -> float:
        return model.deviance + self.criterion.penalty(len(model.terms))

    def choose(self) -> Model:
        """Return the model that the options ask for."""
        if isinstance(self.likelihood, Normal):
            return self._keep(self._least_squares_path())
        # The weights are those of one fit, and mislead far from it: start again from the best.
        chosen, around = self.empty, self.base
        for _ in range(MAX_ROUNDS):
            fits = self._refitted_path(around)
            found = self._keep([self._model(terms, fit) for terms, fit in fits.items()])
            if self.stepping.keep == "last":
                return found
            if self.score(found) >= self.score(chosen) - 0.01:
                break
            chosen, around = found, fits[found.terms]
        return chosen

    def products(self, terms: tuple[int, ...]) -> Floats:
        """Return the columns of some terms."""
        g, m = np.divmod(np.array(terms, dtype=np.intp), self.right.shape[1])
        products: Floats = self.left[:, g] * self.right[:, m]
        return products

    def _model(self, terms: tuple[int, ...], fit: Fit) -> Model:
        return Model(terms, fit.deviance / self.likelihood.dispersion(self.base), fit.mse)

    def _keep(self, models: list[Model]) -> Model:
        if self.stepping.keep == "last":
            return models[-1]
        ranked = sorted(models, key=self.score)
        if not self.stepping.robust:
            return ranked[0]
        empty, spent = models[0].deviance, self.base.spent
        return next(
            model
            for model in ranked
            if self.criterion.beats_chance(empty - model.deviance, len(model.terms), spent)
        )

    def _least_squares_path(self) -> list[Model]:
        n, options = len(self.likelihood.y), self.stepping
        path = follow_path(
            ProductDesign(self.left, self.right),
            self.likelihood.y,
            self.base.columns,
            options.solver,
            self.max_terms,
            options.target_mse,
            options.tol,
        )
        return [Model(step.terms, n * math.log(step.rss / n), step.rss / n) for step in path]

    def _refitted_path(self, around: Fit) -> dict[tuple[int, ...], Fit]:
        """Follow the least squares problem around a fit, and refit its models by likelihood."""
        options, roots = self.stepping, around.roots[:, None]
        design = ProductDesign(self.left * roots, self.right)
        working = around.roots * (around.index - self.base.index) + around.residual
        fixed = self.base.columns * roots
        steps = walk(design, working, fixed, options.solver, self.max_terms, tol=options.tol)
        first = next(steps)
        fits: dict[tuple[int, ...], Fit] = {(): self.base}
        least, waited = self.score(self.empty), 0
        dispersion = self.likelihood.dispersion(self.base)
        for step in steps:
            if waited == PATIENCE or min(fit.mse for fit in fits.values()) <= options.target_mse:
                break
            waited += options.keep == "best"
            # The fall in squares is the score statistic. Far below the penalty, so is the gain.
            promise = (first.rss - step.rss) / dispersion
            if options.keep == "best" and 2 * promise < self.criterion.penalty(len(step.terms)):
                continue
            fit = fits[step.terms] = self.likelihood.extend(self.base, self.products(step.terms))
            score = self.score(self._model(step.terms, fit))
            if score < least:
                least, waited = score, 0
        return fits
