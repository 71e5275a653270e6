"""Gaussian process regression on a graph-structured domain."""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_random_state

from graphdist._engine.parameters import check_weight
from graphdist._runtime.arguments import as_count, as_flag
from graphdist._runtime.arrays import Floats
from graphdist._runtime.machine import require_memory
from graphdist._tables.cells import Empty
from graphdist._tables.selection import Selection
from graphdist.distance import Distance
from graphdist.domain import Points
from graphdist.models._base import Metric, MetricEstimator
from graphdist.models._gaussian.algebra import correlate_in_place, subtract_gram
from graphdist.models._gaussian.kernels import check_kernel
from graphdist.models._gaussian.layout import lay_out
from graphdist.models._gaussian.likelihood import Likelihood
from graphdist.models._gaussian.tuning import Parameters, Posterior, Scales
from graphdist.models._gaussian.warping import Warp, covariance_of
from graphdist.models._gaussian.whitening import whiten
from graphdist.models._learning.sampling import sample_rows
from graphdist.models._targets import Targets
from graphdist.models._threads import delaying_forks, serial_blas
from graphdist.models.covariance import Covariance

#: The most rows that may be fitted, or given one joint covariance: time grows as their cube.
MAX_ROWS = 10_000
_TUNING_ROWS = 2_000
_PROBED_ROWS = 100
# Below this, LAPACK's threads gain little on an idle machine and lose much on a busy one.
_THREADED_ROWS = 1_000
# Few, large blocks: on a busy machine, each start of the threads can cost milliseconds.
_PREDICTION_PAIRS = 2**21


class GaussianProcessRegressor(RegressorMixin, MetricEstimator):  # type: ignore[misc]
    """Predictions with error bars, from up to 10,000 rows.

    The targets are modelled as their mean, plus a signal whose covariance is
    ``amplitude**2`` times a `Covariance`, plus independent noise.

    Parameters
    ----------
    metric : Distance, Domain or None
        None infers the domain from X. A distance's p must be 2, or 1 with the exponential kernel.
    kernel : {"matern32", "matern52", "gaussian", "exponential"}
    amplitude, noise : float, optional
        The standard deviations of signal and noise, in the units of y. Each is learned if None,
        whatever `tune` is. ``noise=0`` interpolates.
    tune : bool
        Learn the weights and thetas too, by marginal likelihood with mild priors. A weight of 0
        and an infinite theta are kept. Parameters are learned from at most 2,000 of the rows.
    warp : bool
        While tuning, also learn to bend each number's scale (with p=2), and to stretch targets
        that crowd against a floor or a ceiling (unless `amplitude` or `noise` is given).
        Predictions are always in the units of y.
    columns, ignore, empty
        Passed to `infer_domain` if `metric` is omitted: the columns to use and to leave out, by
        name or by pattern, and what an empty cell means.

    Attributes
    ----------
    metric_ : Distance
        Its weights are inverse length scales: a small one marks a variable that matters little.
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
    2.1 +- 0.1
    """

    def __init__(
        self,
        metric: Metric = None,
        *,
        kernel: str = "matern32",
        amplitude: float | None = None,
        noise: float | None = None,
        tune: bool = True,
        warp: bool = True,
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
        self.columns = columns
        self.ignore = ignore
        self.empty = empty

    @delaying_forks()
    def _fit(self, distance: Distance, points: Points, y: Targets) -> None:
        """Learn the parameters, and condition on the points and their targets."""
        as_flag(self.tune, "tune")
        as_flag(self.warp, "warp")
        check_kernel(self.kernel, distance.p)
        rows = len(points)
        _require_room(
            rows, "A Gaussian process", "Use KNeighborsRegressor or IDWRegressor, or fewer rows."
        )
        targets, self._mean, self._unit = _standardised(y.values)
        scales = Scales(self._in_units("amplitude"), self._in_units("noise"))

        covariance, mode = self._learn(distance, points, targets, scales)
        nugget = mode.nugget
        self._warp = None
        log_jacobian = 0.0
        if mode.strengths is not None:
            self._warp = Warp(targets, (targets.min(), targets.max()), mode.strengths)
            targets = self._warp.targets
            log_jacobian = self._warp.log_jacobian
        self.warped_ = self._warp is not None
        self.covariance_ = covariance
        self._placed = covariance._place(points)
        with _lapack_threads(rows):
            solution = Likelihood(rows, self.kernel, distance.p).solve(
                covariance._engine, self._placed, nugget, targets
            )
        self._factor = np.asfortranarray(solution.factor)
        self._coefficients = solution.coefficients
        variance = scales.variance(solution.misfit, rows, mode.ratio)
        self._nugget = nugget
        self._variance = variance
        self.amplitude_ = self._unit * math.sqrt(variance)
        self.noise_ = self.amplitude_ * math.sqrt(nugget)
        deviance = solution.misfit / variance + solution.log_determinant
        deviance += rows * (math.log(2 * math.pi) + 2 * math.log(self.amplitude_))
        self.log_marginal_likelihood_ = log_jacobian - deviance / 2
        self._gap_variances = self._variance_per_gap(len(distance.domain))
        self.metric_ = covariance.metric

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

    def _learn(
        self, distance: Distance, points: Points, targets: Floats, scales: Scales
    ) -> tuple[Covariance, Parameters]:
        """Return the covariance, and the parameters that it was made from."""
        if self.tune:
            distance = distance.replace(
                weights={name: float(w > 0) for name, w in distance.weights.items()},
                theta={name: t if t == math.inf else 1.0 for name, t in distance.theta.items()},
                normalize=True,
            )
        span = (targets.min(), targets.max())
        if len(points) > _TUNING_ROWS:
            chosen = sample_rows(len(points), _TUNING_ROWS)
            points, targets = points[chosen], targets[chosen]
        layout = lay_out(distance)
        tune = bool(self.tune and layout.parts)
        # Two values would only be moved apart, which scaling undoes.
        warp = self.warp and tune and scales == (None, None) and len(np.unique(targets)) > 2
        with _lapack_threads(len(points)):
            mode = Posterior(
                layout,
                points.coordinates,
                targets,
                kernel=self.kernel,
                scales=scales,
                tune=tune,
                bent=bool(self.warp) and tune and distance.p == 2,
                span=span if warp else None,
            ).maximise()
        names = [part.source.name for part in layout.parts]
        if tune:
            weights = dict(distance.weights)
            weights.update(zip(names, mode.weights.tolist(), strict=True))
            thetas = dict(distance.theta)
            for part, theta in zip(layout.parts, mode.thetas.tolist(), strict=True):
                if not part.source.unknown:
                    thetas[part.source.name] = theta
            distance = distance.replace(weights=weights, theta=thetas)
        bends = {name: b for name, b in zip(names, mode.bends.tolist(), strict=True) if b}
        return Covariance(distance, kernel=self.kernel, bends=bends), mode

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
        x = self._place_queries(X)
        if return_cov:
            mean, joint = self._joint(x, include_noise)
            if self._warp:
                expansions = self._warp.expand(mean, np.sqrt(joint.diagonal()))
                mean, joint = expansions[:, 0], covariance_of(expansions, joint)
            joint *= self._unit * self._unit
            return self._mean + self._unit * mean, joint
        mean, std = self._marginals(x, return_std, include_noise)
        return (mean, std) if return_std else mean

    def _marginals(self, x: Floats, return_std: bool, include_noise: bool) -> tuple[Floats, Floats]:
        """Return the mean at placed points and, if asked, the standard deviation."""
        mean, std = np.zeros((2, len(x)))
        step = _PREDICTION_PAIRS // max(len(self._placed), 256)
        buffer = np.empty((min(step, len(x)), len(self._placed)))
        for start in range(0, len(x), step):
            rows = slice(start, start + step)
            mean[rows], cross = self._project(x[rows], buffer[: len(x) - start])
            if return_std or self._warp:
                std[rows] = np.sqrt(self._variances(x[rows], cross, include_noise))
            if self._warp:
                mean[rows], std[rows] = self._warp.moments(mean[rows], std[rows])
        return self._mean + self._unit * mean, self._unit * std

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
        mean, joint = self._joint(self._place_queries(X), include_noise)
        require_memory(16 * len(mean) * n_samples, f"{n_samples:,} draws", "Ask for fewer.")
        draws: Floats = random_state.standard_normal((len(mean), n_samples))
        correlate_in_place(draws, joint, self._variance)
        draws += mean[:, None]
        return self._mean + self._unit * (self._warp.invert(draws) if self._warp else draws)

    def _respond(self, queries: Points) -> Floats:
        mean, _ = self._marginals(self.covariance_._place(queries), False, False)
        return mean

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Arrays from another process may be views into a message, at offsets the kernel refuses.
        for name in state.keys() & {"_placed", "_factor"}:
            state[name] = np.require(state[name], requirements="A")
        super().__setstate__(state)

    def _place_queries(self, X: Any) -> Floats:
        points = self._read_queries(X)
        return self.covariance_._place(points)

    # The methods below work in standardised, warped targets, where everything is Gaussian.

    def _project(self, x: Floats, out: Floats | None = None) -> tuple[Floats, Floats]:
        """Return the mean at placed points, and their correlations with the training rows."""
        cross = self.covariance_._between(x, self._placed, out)
        return np.einsum("ij,j->i", cross, self._coefficients), cross

    def _variances(self, x: Floats, cross: Floats, include_noise: bool) -> Floats:
        """Also overwrite each row of cross with the factor's inverse times it."""
        with serial_blas():
            whiten(self._factor, cross)
        unexplained: Floats = np.maximum(1 - np.einsum("ij,ij->i", cross, cross), 0)
        if include_noise:
            unexplained += self._nugget
        variances = self._variance * unexplained
        if self._gap_variances.any():
            variances += np.einsum("ij,j->i", np.isnan(x), self._gap_variances)
        return variances

    def _variance_per_gap(self, variables: int) -> Floats:
        """Return, by placed column, what an unknown number adds to a prediction's variance.

        It need not be the typical one, so this is how much the mean changes at the training rows
        when their own number is replaced by that.
        """
        variances = np.zeros(self._placed.shape[1])
        columns = self.covariance_._layout.unknown_numbers()
        if not columns:
            return variances
        [typical] = self.covariance_._place_coordinates(np.full((1, variables), np.nan))
        probes = self._placed[sample_rows(len(self._placed), _PROBED_ROWS)]
        means, _ = self._project(probes)
        for column in columns:
            moved = probes.copy()
            moved[:, column] = typical[column]
            moved_means, _ = self._project(moved)
            variances[column + 1] = np.square(moved_means - means).mean()
        return variances

    def _joint(self, x: Floats, include_noise: bool) -> tuple[Floats, Floats]:
        _require_room(len(x), "A joint covariance", "return_std has no limit.")
        mean, cross = self._project(x)
        variances = self._variances(x, cross, include_noise)
        joint = self.covariance_._between(x, x)
        subtract_gram(joint, cross)
        joint *= self._variance
        np.fill_diagonal(joint, variances)
        return mean, joint


def _standardised(y: Floats) -> tuple[Floats, float, float]:
    """Return y with mean 0 and variance 1, and the mean and unit that it had."""
    size = float(np.abs(y).max()) or 1.0
    if y.min() == y.max():
        return np.zeros_like(y), float(y[0]), size
    # Scaled first, and exactly, as the squares of a solver's 1e300 for failure would overflow.
    size = math.ldexp(0.5, math.frexp(size)[1])
    y = y / size
    mean, unit = float(y.mean()), float(y.std())
    return (y - mean) / unit, mean * size, unit * size


def _require_room(rows: int, what: str, advice: str) -> None:
    if rows > MAX_ROWS:
        raise ValueError(
            f"{what} takes at most {MAX_ROWS:,} rows, and X has {rows:,}: its memory grows as "
            f"their square, and its time as their cube. {advice}"
        )
    require_memory(32 * rows**2, f"{what} of {rows:,} rows", advice)


def _lapack_threads(rows: int) -> AbstractContextManager[Any]:
    return serial_blas() if rows < _THREADED_ROWS else nullcontext()
