"""The law of an outcome that only ranks a hidden sum of effects: proportional odds.

Effects add up to the log odds that the outcome passes any threshold. As the thresholds are fitted,
that covers ratings, proportions, counts out of a total and censored measures alike, and no floor or
ceiling has to be known.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from graphdist._runtime.arrays import Floats, Indices
from graphdist.interactions.likelihoods import Fit, Likelihood, newton, odds_deviance
from graphdist.interactions.solvers import EXACT_FIT, least_squares

MAX_LEVELS = 24  # More would add under 1% to the information about an effect.
RIDGE = 0.002  # the deviance charged for each unit of the mean squared log odds
FAR = 1e6  # log odds that stand for the outer side of the first and the last level
ROUNDING = 1e-11  # of the outcome's spread


@dataclass(frozen=True, eq=False)
class Staircase:
    """Each level's mean outcome, and the thresholds between the levels, as log odds."""

    means: Floats
    thresholds: Floats

    def chances_above(self, index: Floats) -> Floats:
        """Return each sample's chance to pass each threshold."""
        chances: Floats = expit(index[:, None] - self.thresholds)
        return chances

    def mean(self, index: Floats) -> Floats:
        """Return the expected outcome, which never leaves the range that was fitted."""
        mean: Floats = self.means[0] + self.chances_above(index) @ np.diff(self.means)
        return np.clip(mean, self.means[0], self.means[-1])


class Ordinal(Likelihood):
    """Effects add up to the log odds of a higher outcome.

    Many distinct values are gathered into levels. A slight ridge on the log odds keeps them finite
    if the levels can be separated, and centres them, which parts the intercept from the thresholds.
    """

    name = "ordinal"

    def __init__(self, y: Floats) -> None:
        super().__init__(y)
        distinct, places, repeats = tally(y)
        firsts = _first_of_each_level(repeats)
        self.levels: Indices = np.searchsorted(firsts, places, side="right") - 1
        self.sizes = np.bincount(self.levels)
        #: Where the levels begin and end, in the outcome's units.
        self.edges = _edges(distinct)[[*firsts, len(distinct)]]
        means = np.bincount(self.levels, y) / self.sizes
        self._means = np.clip(means, distinct[0], distinct[-1])
        self._order = np.argsort(self.levels, kind="stable")
        self._starts = np.cumsum(self.sizes) - self.sizes
        self._ridge = RIDGE / len(y)

    def fit(self, columns: Floats, start: Fit | None = None) -> Fit:
        n_thresholds = len(self.sizes) - 1
        best, deviance = newton(
            self._guess(columns, start),
            partial(self._deviance, columns),
            partial(self._slopes, columns),
            lambda step: columns @ step[n_thresholds:],
        )
        thresholds, coef = best[:n_thresholds], best[n_thresholds:]
        index, lower, upper = self._log_odds(columns, best)
        above = self.staircase(thresholds).chances_above(index)
        chances = -np.diff(above, axis=1, prepend=1, append=0)
        # The variance of a sample's score, over all the levels that it might have had.
        information = (1 - np.einsum("ij,ij,ij->i", chances, chances, chances)) / 3
        roots = np.sqrt(information + self._ridge)
        score = expit(-lower) - expit(upper) - self._ridge * index
        errors = self.y - chances @ self._means
        mse = max(float(np.mean(errors**2)), EXACT_FIT * float(self.y.var()))
        return Fit(columns, coef, index, deviance, roots, score / roots, mse, thresholds=thresholds)

    def fit_beside(self, columns: Floats, known: Floats) -> tuple[Floats, Floats]:
        """Return the best coefficients and thresholds, if a part of the log odds is known."""
        n_thresholds = len(self.sizes) - 1
        # The known part is a last column, whose coefficient stays 1.
        widened = np.column_stack([columns, known])

        def slopes(values: Floats) -> tuple[Floats, Floats]:
            score, information = self._slopes(widened, np.append(values, 1))
            return score[:-1], information[:-1, :-1]

        guess = self._guess(columns)
        # What was matched on can put whole sets far out, where Newton's steps are tiny.
        guess[n_thresholds:], _ = least_squares(columns, -known)
        best, _ = newton(
            guess,
            lambda values: self._deviance(widened, np.append(values, 1)),
            slopes,
            lambda step: columns @ step[n_thresholds:],
        )
        return best[n_thresholds:], best[:n_thresholds]

    def staircase(self, thresholds: Floats) -> Staircase:
        return Staircase(self._means, thresholds)

    def _guess(self, columns: Floats, start: Fit | None = None) -> Floats:
        """Return the thresholds and then the coefficients for Newton's method to start from."""
        if start is None:
            known = logit(self._starts[1:] / len(self.y))
        else:
            known = np.concatenate([start.thresholds, start.coef])
        guess = np.zeros(len(self.sizes) - 1 + columns.shape[1])
        guess[: len(known)] = known
        return guess

    def _log_odds(self, columns: Floats, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the index, and the log odds to reach each sample's own level and to pass it."""
        n_thresholds = len(self.sizes) - 1
        index = columns @ values[n_thresholds:]
        thresholds = np.concatenate([[-FAR], values[:n_thresholds], [FAR]])
        return index, index - thresholds[self.levels], index - thresholds[self.levels + 1]

    def _deviance(self, columns: Floats, values: Floats) -> float:
        # A level's chance is that of reaching it, times that of not passing it, times a function
        # of its width alone.
        widths = np.diff(values[: len(self.sizes) - 1])
        if (widths <= 0).any():
            return np.inf
        index, lower, upper = self._log_odds(columns, values)
        of_odds = odds_deviance(np.concatenate([lower, -upper]), 1.0, 0.0)
        of_widths = -2 * float(self.sizes[1:-1] @ np.log(-np.expm1(-widths)))
        return of_odds + of_widths + self._ridge * float(index @ index)

    def _slopes(self, columns: Floats, values: Floats) -> tuple[Floats, Floats]:
        """Return the score and the information, of the thresholds and then the coefficients."""
        n_thresholds = len(self.sizes) - 1
        index, lower, upper = self._log_odds(columns, values)
        missed, passed = expit(-lower), expit(upper)
        weight_lower, weight_upper = missed * (1 - missed), passed * (1 - passed)
        widths = np.diff(values[:n_thresholds])
        odds_too_narrow = np.exp(-widths) / -np.expm1(-widths)
        widening = self.sizes[1:-1] * odds_too_narrow
        stiffness = widening * (1 + odds_too_narrow)
        differences = np.diff(np.eye(n_thresholds), axis=0)

        of_thresholds = self._totals(passed)[:-1] - self._totals(missed)[1:]
        of_thresholds += widening @ differences
        of_columns = (missed - passed - self._ridge * index) @ columns

        across = self._totals(columns * weight_lower[:, None])[1:]
        across += self._totals(columns * weight_upper[:, None])[:-1]
        information = np.empty((len(values), len(values)))
        first, rest = slice(n_thresholds), slice(n_thresholds, None)
        # The first column is ones, so its totals are those of the weights.
        information[first, first] = np.diag(across[:, 0])
        information[first, first] += (differences.T * stiffness) @ differences
        information[first, rest] = -across
        information[rest, first] = -across.T
        weights = weight_lower + weight_upper + self._ridge
        information[rest, rest] = (columns.T * weights) @ columns
        return np.concatenate([of_thresholds, of_columns]), information

    def _totals(self, rows: Floats) -> Floats:
        """Return the sum of the rows of each level."""
        return np.add.reduceat(rows[self._order], self._starts)


def tally(y: Floats) -> tuple[Floats, Indices, Indices]:
    """Return the distinct values, each sample's place among them, and how often each occurs.

    Rounding errors part no values: as a change in a score, 0.3 - 0.1 must not rank below 0.4 - 0.2.
    """
    exact, places = np.unique(y, return_inverse=True)
    spread = np.ptp(np.quantile(exact, [0.05, 0.95]))
    is_new = np.diff(exact, prepend=-np.inf) > ROUNDING * spread
    places = (np.cumsum(is_new) - 1)[places]
    return exact[is_new], places, np.bincount(places)


def _first_of_each_level(repeats: Indices) -> Indices:
    """Return which distinct values begin a level, given how often each occurs.

    Levels are even in normal scores, so the tails keep their detail. A tie at either end, which
    may be a floor or a ceiling, is a level of its own.
    """
    n_distinct, n = len(repeats), int(repeats.sum())
    if n_distinct <= MAX_LEVELS:
        return np.arange(n_distinct)
    # No further than this, or the inner levels would be coarse.
    reach = min(-ndtri(2 / n), 3)
    ranks = n * ndtr(np.linspace(-reach, reach, MAX_LEVELS - 1))
    firsts = {0, *(np.searchsorted(np.cumsum(repeats), ranks) + 1).tolist()}
    if repeats[0] > 1:
        firsts.add(1)
    if repeats[-1] > 1:
        firsts.add(n_distinct - 1)
    return np.array(sorted(firsts - {n_distinct}))


def _edges(distinct: Floats) -> Floats:
    """Return the midpoints of sorted values, and an edge beyond each end."""
    gap = outer_gap(distinct)
    midpoints = distinct[:-1] + np.diff(distinct) / 2
    return np.concatenate([[distinct[0] - gap], midpoints, [distinct[-1] + gap]])


def outer_gap(distinct: Floats) -> float:
    """Return how far rounding may have moved the ends of sorted values: half their least step."""
    return float(np.diff(distinct).min()) / 2 if len(distinct) > 1 else 0.0
