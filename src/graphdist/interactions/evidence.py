"""What is left of the evidence for interactions once their known lookalikes are allowed for.

- Where samples have uneven weights, a product is correlated with its own two factors, and stands
  in for a main effect that was too weak to be selected.
- For the same reason, or where the views are correlated, it stands in for a main effect's curve.
- Where the outcome is a curved function of the sum of the main effects, products fit that curve.
- Where the noise is widest in the samples in which a product is large, it fits more by luck.

Curves and uneven noise are looked for beside the terms, so a true interaction seldom pays for them.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from graphdist._runtime.arrays import Floats
from graphdist.interactions.inputs import Standardizer
from graphdist.interactions.likelihoods import Counts, Fit, Likelihood, Logistic, Normal
from graphdist.interactions.ordinal import Ordinal
from graphdist.interactions.solvers import least_squares
from graphdist.interactions.splines import bends_of, needed_bend

CURVE_LEVEL = 0.005
CLEAR_LEAD = 4.0  # One term leads a true curve by this deviance at most 2.3% of the time.
LONG_LEAD = 10.0
NARROW = 0.9  # of the variance that the fitted negative binomial has
TREND_LEVEL = 0.03  # for all the tests of uneven noise together; a false one costs findings
MAX_TRENDS = 3
SKEWED = 0.5  # the third moment of a standardised feature
SANDWICH_MARGIN = 1.25  # Terms are selected where that estimate happens to be low.


@dataclass(frozen=True, eq=False)
class Contest:
    """The fits without and with some terms."""

    likelihood: Likelihood
    terms: Floats
    without: Fit
    beside: Fit

    @classmethod
    def of(cls, likelihood: Likelihood, terms: Floats, without: Fit) -> Self:
        return cls(likelihood, terms, without, likelihood.extend(without, terms))

    @property
    def gain(self) -> float:
        return max(self.without.deviance - self.beside.deviance, 0.0)

    @property
    def effect(self) -> Floats:
        """What the terms add to the fit, weighted."""
        return self.without.outside((self.beside.index - self.without.index)[:, None])[:, 0]

    @property
    def local_variance(self) -> float:
        """The variance of the noise where the terms act: the sandwich estimator HC3."""
        sizes = np.abs(self.effect)
        if not sizes.any():
            return self.beside.variance
        # Each residual as it would be had its sample been left out.
        left_out = self.beside.residual / np.maximum(1 - self.beside.leverage, 1e-3)
        return float(np.average(left_out**2, weights=(sizes / sizes.max()) ** 2))

    def widened(self, columns: Floats) -> Self:
        """Return the contest with more columns in both fits."""
        if not columns.size:
            return self
        return self.of(self.likelihood, self.terms, self.likelihood.extend(self.without, columns))


def weigh(
    likelihood: Likelihood, base: Fit, left: Floats, right: Floats, *, with_factors: bool
) -> tuple[float, Contest]:
    """Return the deviance that the terms ``left * right`` are credited with, and the last fits."""
    factors = np.unique(np.hstack([left, right]), axis=1)
    features = _measures(np.hstack([base.columns, factors]))
    contest = Contest.of(likelihood, left * right, base)
    if with_factors:
        # Near a sharp boundary between classes no test can tell a product from the logarithm of a
        # skewed factor, so the latter is always allowed for.
        contest = contest.widened(np.hstack([factors, _unskewed(features)]))
    # The sum's curve comes first: beside the factors' squares, the terms would complete it.
    contest = contest.widened(_curve_of_the_sum(contest))
    width = contest.without.columns.shape[1]
    contest = contest.widened(_if_better(contest, factors**2))
    contest = contest.widened(_pulling_curves(likelihood, contest.beside, features))
    if contest.without.columns.shape[1] > width:
        contest = contest.widened(_curve_of_the_sum(contest))

    if isinstance(likelihood, Normal):
        return _normal_gain(contest, features)
    if isinstance(likelihood, Counts | Ordinal):
        assumed = likelihood.dispersion(contest.without)
        return contest.gain / max(contest.local_variance, contest.beside.variance, assumed), contest
    return contest.gain, contest  # The chance of a 1 fixes its variance.


def spread_trends(residual: Floats, along: Floats) -> Floats:
    """Return how clearly the residuals widen along each column, in standard errors, by ranks."""
    n = len(residual)
    sizes = rankdata(np.abs(residual - np.median(residual))) - (n + 1) / 2
    places = rankdata(along, axis=0) - (n + 1) / 2
    lengths = np.linalg.norm(places, axis=0) * np.linalg.norm(sizes)
    trends: Floats = np.sqrt(n - 1) * (sizes @ places) / np.maximum(lengths, 1e-300)
    return trends


def _measures(columns: Floats) -> Floats:
    """Return the distinct columns that vary, standardised."""
    scaled = Standardizer.of(columns)(columns)
    return np.unique(scaled[:, scaled.any(axis=0)], axis=1)


def _can_bend(features: Floats) -> Floats:
    """Return the features that have more than two values."""
    inside = (features > features.min(axis=0)) & (features < features.max(axis=0))
    return features[:, inside.any(axis=0)]


def _unskewed(features: Floats) -> Floats:
    """Return the normal scores of the skewed features."""
    measures = _can_bend(features)
    skewed = measures[:, np.abs(np.mean(measures**3, axis=0)) > SKEWED]
    scores: Floats = ndtri(rankdata(skewed, axis=0) / (len(features) + 1))
    return scores


def _curve_of_the_sum(contest: Contest) -> Floats:
    """Return the bend of the sum of all other effects, if it is needed or beats the terms."""
    bends = bends_of(contest.without.index)
    chosen = needed_bend(contest.likelihood, contest.beside, bends, CURVE_LEVEL)
    if chosen is not None:
        return bends[chosen]
    if isinstance(contest.likelihood, Logistic):
        return contest.terms[:, :0]  # Log odds are the scale that was asked for, not a guess.
    # The terms take up half of a parabola, so what they leave of it can be too weak for the test.
    return _if_better(contest, bends[0], _lead_over_the_curve(contest))


def _lead_over_the_curve(contest: Contest) -> float:
    """Return how much better than a parabola of the sum the terms must fit.

    Where the views are correlated the two look alike, and the terms win by luck nearly half the
    time. So they need a lead where the law only stands in for another, with a slightly bent scale.
    """
    if isinstance(contest.likelihood, Ordinal):
        return CLEAR_LEAD  # Counts out of a total are noisier near their bounds than it assumes.
    if isinstance(contest.likelihood, Counts) and contest.beside.variance < NARROW:
        # The mark of a ceiling, or of zeros with odds of their own, which can bend it a long way.
        return min(contest.gain / 3, LONG_LEAD)
    return 0.0


def _if_better(contest: Contest, curves: Floats, lead: float = 0.0) -> Floats:
    """Return some columns unless, by the AIC, the terms fit better by ``lead``; then none."""
    rival = contest.likelihood.extend(contest.without, curves)
    n_more = curves.shape[1] - contest.terms.shape[1]
    is_better = rival.deviance + 2 * max(n_more, 0) < contest.beside.deviance + lead
    return curves if is_better else curves[:, :0]


def _pulling_curves(likelihood: Likelihood, fit: Fit, features: Floats) -> Floats:
    """Return the square and the cube of each feature for which they pass the score test."""
    n = len(features)
    measures = _can_bend(features)
    squares, cubes = measures**2, measures**3
    variance = fit.variance if isinstance(likelihood, Normal) else likelihood.dispersion(fit)
    curves = [np.empty((n, 0))]
    while len(curves) <= measures.shape[1] and fit.spent + 2 < n / 2:
        first, second = fit.directions(squares), fit.directions(cubes)
        second -= first * np.einsum("ij,ij->j", first, second)
        lengths = np.maximum(np.einsum("ij,ij->j", second, second), 1e-8)
        pulls = (fit.residual @ first) ** 2 + (fit.residual @ second) ** 2 / lengths
        best = int(pulls.argmax())
        if pulls[best] <= -2 * math.log(CURVE_LEVEL) * variance:
            break
        curves.append(np.column_stack([squares[:, best], cubes[:, best]]))
        fit = likelihood.extend(fit, curves[-1])
    return np.hstack(curves)


def _normal_gain(contest: Contest, features: Floats) -> tuple[float, Contest]:
    """Return the gain as it is if the noise looks even, and else once it has been made so."""
    roots = _evening_roots(contest, features)
    if roots is None:
        return contest.gain, contest
    weighted = Normal(contest.likelihood.y, roots)
    contest = Contest.of(weighted, contest.terms, weighted.fit(contest.without.columns))
    inflation = max(SANDWICH_MARGIN * contest.local_variance / contest.beside.variance, 1.0)
    # It is the ratio of the explained squares to the others that is inflated.
    n = len(roots)
    return n * math.log1p(math.expm1(contest.gain / n) / inflation), contest


def _evening_roots(contest: Contest, features: Floats) -> Floats | None:
    """Return the inverse of the noise's deviation in each sample, if it clearly varies."""
    residual, index = contest.beside.residual, contest.without.index
    signed = np.column_stack([features, index - index.mean(), contest.effect])
    along = _measures(np.hstack([signed, np.abs(signed)]))
    if not (along.size and residual.any()):
        return None
    trends = np.abs(spread_trends(residual, along))
    is_clear = trends > -ndtri(TREND_LEVEL / 2 / len(trends))
    if not is_clear.any():
        return None
    clearest = np.argsort(-trends)[: min(is_clear.sum(), MAX_TRENDS)]
    columns = np.column_stack([np.ones(len(residual)), along[:, clearest]])
    sizes = np.abs(residual - np.median(residual))
    logs = np.log(sizes + 0.1 * np.abs(residual).mean())
    smooth = logs - least_squares(columns, logs)[1]
    roots: Floats = np.exp(smooth.mean() - smooth)
    # A few samples must not carry the whole fit.
    return np.minimum(roots, np.quantile(roots, 0.9))
