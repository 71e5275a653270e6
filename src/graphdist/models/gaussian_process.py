"""Gaussian process regression on a graph-structured domain."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_random_state

from graphdist._engine.parameters import check_weight
from graphdist._runtime.arguments import as_count
from graphdist._runtime.arrays import Floats
from graphdist._runtime.machine import require_memory
from graphdist._tables.cells import Empty
from graphdist._tables.selection import Selection
from graphdist.distance import Distance
from graphdist.domain import Points
from graphdist.models._base import Metric, Regressor, Training
from graphdist.models._files.values import State
from graphdist.models._gaussian.conditioning import Conditioned
from graphdist.models._gaussian.error_bars import ErrorBars, calibrate
from graphdist.models._gaussian.estimator import (
    GaussianEstimator,
    Warping,
    mean_weight,
    relative_weights,
)
from graphdist.models._gaussian.forecast import Forecast, variance_per_gap
from graphdist.models._gaussian.learning import Family, require_room
from graphdist.models._gaussian.tuning import (
    Mode,
    Observed,
    Posterior,
    Scales,
    Settings,
    nuggets_of,
)
from graphdist.models._gaussian.warping import Warp
from graphdist.models._learning.sampling import sample_rows
from graphdist.models._targets import Targets
from graphdist.models._threads import delaying_forks, lapack_threads

_TUNING_ROWS = 2_000
_FITTED_NUMBERS = ("amplitude_", "noise_", "log_marginal_likelihood_")


class GaussianProcessRegressor(Regressor, GaussianEstimator):
    """Predictions with error bars, from up to 10,000 rows.

    The targets are modelled as their mean, plus a signal whose covariance is
    ``amplitude**2`` times a `Covariance`, plus independent noise. Error bars also allow for what
    tuning cannot know, so that mean ± 1.96 std holds about 95% of new measurements.

    Parameters
    ----------
    metric : Distance, Domain or None
        None infers the domain from X. A distance's p must be 2, or 1 with the exponential kernel.
    kernel : {"matern32", "matern52", "gaussian", "exponential"}
    amplitude, noise : float, optional
        The standard deviations of signal and noise, in the units of y. Each is learned if None,
        whatever `tune` is. ``noise=0`` interpolates. With `sample_weight`, a row's noise variance
        is inversely proportional to its weight; a given `noise` is that of the weight 1.
    tune : bool
        Learn the weights and thetas too, by marginal likelihood with mild priors. A weight of 0
        and an infinite theta are kept. Parameters are learned from at most 2,000 of the rows.
    warp : bool or "always"
        While tuning, also learn to bend each number's scale (with p=2), and to stretch targets
        that crowd against a floor or a ceiling (unless `amplitude` or `noise` is given).
        "always" does so with ``tune=False`` too. Predictions are always in the units of y.
    warm_start : bool
        Start the next `fit` from the parameters of the last.
    columns, ignore, empty
        Passed to `infer_domain` if `metric` is omitted: the columns to use and to leave out, by
        name or by pattern, and what an empty cell means.

    Attributes
    ----------
    metric_ : Distance
        Its weights are inverse length scales. For what each variable matters, see `importances`.
    covariance_ : Covariance
        Made of `metric_`, the kernel and the learned bends.
    warped_ : bool
        Whether the data called for a warp of the targets.
    amplitude_, noise_ : float
        Under a warp they are those of the warped targets, scaled to y's standard deviation.
    log_marginal_likelihood_ : float
        The log density of the training targets, without the priors.

    Examples
    --------
    >>> import graphdist as gd
    >>> domain = gd.Domain([
    ...     gd.Categorical("flap", ["none", "slotted"]),
    ...     gd.Real("angle", 0, 40, when="flap == 'slotted'"),
    ... ])
    >>> X = {"flap": ["none", *["slotted"] * 5], "angle": [None, 0, 10, 20, 30, 40]}
    >>> model = GaussianProcessRegressor(domain).fit(X, [1.2, 1.3, 1.7, 2.0, 2.2, 2.1])
    >>> mean, std = model.predict([{"flap": "slotted", "angle": 25}], return_std=True)
    >>> print(f"{mean[0]:.1f} +- {std[0]:.1f}")
    2.1 +- 0.2
    """

    def __init__(
        self,
        metric: Metric = None,
        *,
        kernel: str = "matern32",
        amplitude: float | None = None,
        noise: float | None = None,
        tune: bool = True,
        warp: Warping = True,
        warm_start: bool = False,
        columns: Selection | None = None,
        ignore: Selection = (),
        empty: Empty = "unknown",
    ) -> None:
        self.metric = metric
        self.kernel = kernel
        self.amplitude = amplitude
        self.noise = noise
        self.tune = tune
        self.warp = warp
        self.warm_start = warm_start
        self.columns = columns
        self.ignore = ignore
        self.empty = empty

    @delaying_forks()
    def _fit(self, distance: Distance, points: Points, targets: Targets) -> None:
        """Learn the parameters, and condition on the points and their targets."""
        self._check_settings(distance)
        rows = len(points)
        _require_room(rows)
        self._weight_unit = mean_weight(targets) if self.noise is None else 1.0
        weights = relative_weights(targets, self._weight_unit)
        self._mean, self._unit = _centre_and_unit(targets.values, weights)
        observed = Observed(self._standardised(targets.values), 1 / weights)
        scales = Scales(self._in_units("amplitude"), self._in_units("noise"))

        family = Family(distance, Settings(self.kernel, scales, self.tune, self._learns_warps))
        mode = self._search(family, points, observed)
        self._adopt(family.covariance(mode.parameters), mode, rows)
        warp = self._warp_of(targets, mode.parameters.strengths)
        process = self._conditioned(points, targets, warp)

        variance = scales.variance(process.misfit, rows, self._ratio)
        fitted = ErrorBars(variance, variance * float(nuggets_of(self._ratio, np.ones(1))[0]))
        bars = calibrate(process, fitted, warp, observed.targets, mode.optimism, scales)
        self._forecast = Forecast(process, warp, fitted, bars, variance_per_gap(process))
        self.warped_ = warp is not None
        self.amplitude_ = self._unit * math.sqrt(fitted.signal)
        self.noise_ = self._unit * math.sqrt(fitted.noise)
        self.log_marginal_likelihood_ = self._log_density(process)
        if warp:
            self.log_marginal_likelihood_ += warp.log_jacobian
        self.metric_ = self.covariance_.metric

    def _search(self, family: Family, points: Points, observed: Observed) -> Mode:
        span = (observed.targets.min(), observed.targets.max())
        if len(points) > _TUNING_ROWS:
            chosen = sample_rows(len(points), _TUNING_ROWS)
            points = points[chosen]
            observed = Observed(observed.targets[chosen], observed.noise_factors[chosen])
        settings = family.settings
        warps = self._learns_warps and family.layout.parts and settings.scales == (None, None)
        # Two values would only be moved apart, which scaling undoes.
        warps = warps and len(np.unique(observed.targets)) > 2
        posterior = Posterior(
            family.layout, points.coordinates, [observed], settings, span if warps else None
        )
        with lapack_threads(len(points)):
            return posterior.maximise(self._earlier_logs())

    def _standardised(self, y: Floats) -> Floats:
        # Halved, as the difference of two huge numbers could overflow.
        return (y / 2 - self._mean / 2) / self._unit * 2

    def _warp_of(self, targets: Targets, strengths: Floats | None) -> Warp | None:
        if strengths is None:
            return None
        y = self._standardised(targets.values)
        return Warp(y, (y.min(), y.max()), strengths)

    def _as_seen(self, targets: Targets, warp: Warp | None) -> Floats:
        return warp.targets if warp else self._standardised(targets.values)

    def _conditioned(self, points: Points, targets: Targets, warp: Warp | None) -> Conditioned:
        placed = self.covariance_._place(points)
        nuggets = nuggets_of(self._ratio, 1 / relative_weights(targets, self._weight_unit))
        return Conditioned.on(self.covariance_, placed, self._as_seen(targets, warp), nuggets)

    def _log_density(self, process: Conditioned) -> float:
        deviance = process.misfit * (self._unit / self.amplitude_) ** 2 + process.log_determinant
        deviance += len(process) * (math.log(2 * math.pi) + 2 * math.log(self.amplitude_))
        return -deviance / 2

    def _in_units(self, name: str) -> float | None:
        given = getattr(self, name)
        if given is None:
            return None
        value = check_weight(given, name) / self._unit
        vanishes = value <= 1e-50
        if value >= 1e50 or (vanishes and name == "amplitude"):
            raise ValueError(
                f"{name} is {given:g}, out of all proportion to y, whose scale is {self._unit:g}. "
                "It is a standard deviation in the units of y; None learns it."
            )
        return 0.0 if vanishes else value

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add a few rows, with no new factorisation. The first call is a `fit`.

        All that was tuned stays as it is, until the rows have more than doubled since, or targets
        that were constant vary: then all rows are fitted afresh.

        Examples
        --------
        >>> model = GaussianProcessRegressor(noise=0).fit({"x": [0, 1, 3, 4]}, [0, 1, 9, 16])
        >>> model.partial_fit({"x": [2]}, [4]).predict({"x": [2]}).round(2)
        array([4.])
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight)
        self._add(*self._read_more(X, y, sample_weight))
        return self

    def _extend(self, training: Training, known: int) -> None:
        points, targets = training.counted()
        _require_room(len(points))
        added = self.covariance_._place(points[known:])
        weights = relative_weights(targets, self._weight_unit)
        nuggets = nuggets_of(self._ratio, 1 / weights[known:])
        process = self._forecast.process.extended(added, np.zeros(len(added)), nuggets)
        # The prior mean and the warp's range follow all rows, which the factor does not depend on.
        self._mean, _ = _centre_and_unit(targets.values, weights)
        warp = self._warp_of(targets, self._forecast.strengths)
        process = process.with_targets(self._as_seen(targets, warp))
        self._forecast = replace(self._forecast, process=process, warp=warp)

    @delaying_forks()
    def predict(
        self,
        X: Any,
        return_std: bool = False,
        return_cov: bool = False,
        *,
        include_noise: bool = True,
    ) -> Floats | tuple[Floats, Floats]:
        """Return the mean at each row of X, and if asked, its standard deviation or covariance.

        Parameters
        ----------
        X : table
        return_std, return_cov : bool
            At most one of them.
        include_noise : bool
            True gives the spread of a new measurement; False that of the signal alone.
        """
        if return_std and return_cov:
            raise ValueError("Ask for return_std or return_cov, not both.")
        if self._has_several_targets:
            return self._for_each_target(  # type: ignore[no-any-return]
                X,
                lambda model, rows: model.predict(
                    rows, return_std, return_cov, include_noise=include_noise
                ),
            )
        x = self._place_queries(X)
        if return_cov:
            mean, joint = self._forecast.joint(x, include_noise)
            joint *= self._unit * self._unit
            return self._mean + self._unit * mean, joint
        if return_std:
            return self._in_target_units(*self._forecast.marginals(x, include_noise))
        return self._mean + self._unit * self._forecast.means(x, include_noise)

    def _in_target_units(self, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
        return self._mean + self._unit * means, self._unit * np.sqrt(variances)

    @delaying_forks()
    def sample_y(
        self, X: Any, n_samples: int = 1, random_state: Any = 0, *, include_noise: bool = True
    ) -> Floats:
        """Return joint draws at the rows of X, one draw to a column.

        `random_state` is a seed, a NumPy generator, or None for fresh draws. With
        ``include_noise=False`` the draws are of the signal alone, as Thompson sampling needs.
        """
        n_samples = as_count(n_samples, "n_samples")
        if not isinstance(random_state, np.random.Generator):
            random_state = check_random_state(random_state)
        if self._has_several_targets:
            draws: Floats = self._for_each_target(
                X,
                lambda model, rows: model.sample_y(
                    rows, n_samples, random_state, include_noise=include_noise
                ),
                axis=1,
            )
            return draws
        x = self._place_queries(X)
        require_memory(32 * len(x) * n_samples, f"{n_samples:,} draws", "Ask for fewer.")
        draws = self._forecast.draws(x, n_samples, random_state, include_noise)
        return self._mean + self._unit * draws

    def _respond(self, queries: Points) -> Floats:
        x = self.covariance_._place(queries)
        return self._mean + self._unit * self._forecast.means(x, include_noise=True)

    def _held_out(self, queries: Points) -> tuple[Floats, Floats]:
        x = self.covariance_._place(queries)
        return self._in_target_units(*self._forecast.marginals(x, include_noise=True))

    @delaying_forks()
    def _leave_one_out(self) -> tuple[Floats, Floats]:
        _, targets = self._training.counted()
        weights = relative_weights(targets, self._weight_unit)
        # The prior mean must do without the row too.
        pulls = weights / np.maximum(weights.sum() - weights, 1e-9 * weights)
        return self._in_target_units(*self._forecast.leave_one_out(pulls))

    def _stored(self) -> State:
        forecast = self._forecast
        return super()._stored() | {
            "mean": self._mean,
            "unit": self._unit,
            "weight": self._weight_unit,
            "strengths": forecast.strengths,
            "coefficients": forecast.process.coefficients,
            "fitted": forecast.fitted._asdict(),
            "bars": forecast.bars._asdict(),
            "gaps": forecast.gap_variances,
            **{name: getattr(self, name) for name in _FITTED_NUMBERS},
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._mean, self._unit = state["mean"], state["unit"]
        self._weight_unit = state["weight"]
        for name in _FITTED_NUMBERS:
            setattr(self, name, state[name])
        points, targets = self._training.counted()
        _require_room(len(points))
        warp = self._warp_of(targets, state["strengths"])
        self.warped_ = warp is not None
        # The factor would be most of the file, so it is made again. Another machine rounds it
        # otherwise, which the coefficients would magnify.
        process = self._conditioned(points, targets, warp)
        process = replace(process, coefficients=state["coefficients"].reshape(len(points)))
        fitted, bars = ErrorBars(**state["fitted"]), ErrorBars(**state["bars"])
        self._forecast = Forecast(process, warp, fitted, bars, state["gaps"])


def _centre_and_unit(y: Floats, weights: Floats) -> tuple[float, float]:
    """Return y's mean and its standard deviation or, if it is constant, its size."""
    size = float(np.abs(y).max()) or 1.0
    if y.min() == y.max():
        return float(y[0]), size
    # Scaled first, and exactly, as the squares of a solver's 1e300 for failure would overflow.
    size = math.ldexp(0.5, math.frexp(size)[1])
    y = y / size
    mean = float(np.average(y, weights=weights))
    unit = math.sqrt(np.average(np.square(y - mean), weights=weights))
    return mean * size, unit * size


def _require_room(rows: int) -> None:
    advice = "Use KNeighborsRegressor or IDWRegressor, or fewer rows."
    require_room(rows, "A Gaussian process", advice)
