"""The active-set solvers and their stopping rules (section 3.2 of the paper)."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length, check_scalar

from graphdist._runtime.arrays import Floats
from graphdist.interactions.active_set import ActiveSet, ProductDesign, project
from graphdist.interactions.inputs import as_matrix, as_vector

EXACT_FIT = 1e-20  # Below this share of y's sum of squares, a residual is rounding.
MAX_CANDIDATES = 200_000_000


@dataclass(frozen=True, eq=False)
class Step:
    """One model on a solver's path.

    Attributes
    ----------
    terms : tuple of int
        The active candidates; ``g * n_right + m`` is ``left[:, g] * right[:, m]``.
    coef : ndarray
        Their least-squares coefficients.
    rss : float
        The residual sum of squares of that fit.
    alpha, lasso_coef : float and ndarray, or None
        For the lasso, the penalty at which these terms stop being the active set, as scikit-learn
        defines it for columns of unit norm, and the shrunken coefficients there.
    """

    terms: tuple[int, ...]
    coef: Floats
    rss: float
    alpha: float | None = None
    lasso_coef: Floats | None = None


# A solver moves the active set and pauses at each model. The lasso adds its penalty and solution.
Moves = Iterator[tuple[float, Floats] | None]


def _stepwise(active: ActiveSet, tol: float) -> Moves:
    """Add the term that lowers the error most; drop any whose loss sets a record for that size."""
    records = [active.rss]
    scores, norms = np.empty_like(active.norms), np.empty_like(active.norms)
    yield None
    while True:
        np.square(active.correlations, out=scores)
        scores /= np.maximum(active.norms, active.floor, out=norms)
        best = int(scores.argmax())
        if scores[best] <= tol**2:
            return
        gained = active.add(best)
        if gained is None:
            return
        active.norms -= np.square(gained[1], out=scores)
        while True:
            size = len(active.terms)
            if size == len(records):
                records.append(math.inf)
            records[size] = min(records[size], active.rss)
            if size < 2:
                break
            dual = active.fit.dual[active.n_fixed :]
            losses = active.fit.coef()[active.n_fixed :] ** 2 / np.einsum("ij,ij->i", dual, dual)
            weakest = int(losses.argmin())
            # Records only fall, and by more than rounding, so the search cannot cycle.
            if active.rss + losses[weakest] >= records[size - 1] * (1 - 1e-9) - EXACT_FIT:
                break
            active.norms += np.square(active.drop(weakest)[1], out=scores)
        yield None


def _omp(active: ActiveSet, tol: float) -> Moves:
    """Add the term most correlated with the residual."""
    lengths = np.sqrt(np.maximum(active.norms, active.floor))
    scores = np.empty_like(lengths)
    while True:
        yield None
        np.abs(active.correlations, out=scores)
        scores /= lengths
        best = int(scores.argmax())
        if scores[best] <= tol or active.add(best) is None:
            return


def _lasso(active: ActiveSet, tol: float) -> Moves:
    """Follow the lasso's solution as its penalty falls, from one change of support to the next.

    Between changes the residual is ``r + penalty * u``, with r the least-squares residual and u the
    equiangular vector. Each change moves both along the one direction gained or lost.
    """
    design, fit, n_fixed = active.design, active.fit, active.n_fixed
    fixed_basis = fit.basis.copy()
    lengths = np.sqrt(np.maximum(active.norms, active.floor))
    parallel = lengths * design.resolution
    slopes, gaps, entries = np.zeros_like(lengths), np.empty_like(lengths), np.empty_like(lengths)
    bounds: list[float] = []  # Each term's sign times its length.
    u = np.zeros_like(fit.residual)
    penalty = math.inf
    while True:
        np.sign(active.correlations, out=gaps)
        gaps *= slopes
        np.subtract(lengths, gaps, out=gaps)
        gaps[gaps <= parallel] = np.inf  # Active terms and their copies ride on the bound.
        np.abs(active.correlations, out=entries)
        entries /= gaps
        best = int(entries.argmax())
        entry = bound = 0.0
        if entries[best] > 0:
            column = design.column(best)
            pull = float(column @ fit.residual)
            length = float(np.linalg.norm(column - (fixed_basis @ column) @ fixed_basis))
            bound = math.copysign(length, pull)
            gap = bound - float(column @ u)
            if abs(gap) > design.resolution * length:
                entry = pull / gap

        dual, coef = fit.dual[n_fixed:], fit.coef()[n_fixed:]
        shrinkage = dual @ (bounds @ dual)
        crossing = (coef * bounds < 0) & (shrinkage != 0)
        exits = np.divide(coef, shrinkage, out=np.zeros_like(coef), where=crossing)
        leaving = float(exits.max(initial=0))
        penalty = min(penalty, max(entry, leaving, tol))
        yield penalty, coef - penalty * shrinkage
        if penalty <= tol:
            return
        if leaving > entry:
            position = int(exits.argmax())
            del bounds[position]
            direction, products = active.drop(position)
            amount = -float(direction @ u)
        elif (gained := active.add(best)) is not None:
            bounds.append(bound)
            direction, products = gained
            amount = float(bounds @ fit.dual[n_fixed:, -1])
        else:
            return
        u += amount * direction
        products *= amount
        slopes += products


SOLVERS: dict[str, Callable[[ActiveSet, float], Moves]] = {
    "stepwise": _stepwise,
    "omp": _omp,
    "lasso": _lasso,
}


def least_squares(columns: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return the coefficients (0 for a column that repeats earlier ones) and the residual."""
    fit, kept = project(columns, y)
    coef = np.zeros(columns.shape[1])
    coef[kept] = fit.coef()
    return coef, fit.residual


def check_thresholds(**thresholds: object) -> None:
    for name, value in thresholds.items():
        if not (isinstance(value, Real) and float(value) >= 0):
            raise ValueError(f"{name} must be a number, 0 or more; got {value!r}.")


def check_candidates(n_left: int, n_right: int) -> None:
    if n_left * n_right > MAX_CANDIDATES:
        raise ValueError(
            f"{n_left:,} x {n_right:,} groups make more than {MAX_CANDIDATES:,} candidate pairs. "
            "Filter the variables, or stop the trees above their leaves (leaves=False, n_groups=)."
        )


def check_magnitude(values: Floats, what: str, digits: int) -> None:
    """Refuse columns whose sums of squares would overflow or vanish, and so select nothing."""
    sizes = np.atleast_1d(np.maximum(values.max(axis=0), -values.min(axis=0)))
    extreme = (sizes > 10.0**digits) | ((sizes > 0) & (sizes < 10.0**-digits))
    if extreme.any():
        raise ValueError(
            f"{what} has values of size {sizes[extreme][0]:.0e}, outside 1e-{digits} to "
            f"1e+{digits}. Change its units."
        )


def centred(y: Floats) -> tuple[Floats, float]:
    """Return y less its mean, and the norm of that; 1 where there is nothing left."""
    deviations = y - y.mean() if np.ptp(y) else np.zeros(len(y))
    return deviations, float(np.linalg.norm(deviations)) or 1.0


def follow_path(
    design: ProductDesign,
    y: Floats,
    fixed: Floats,
    solver: str,
    max_terms: int,
    target_mse: float = 0.0,
    tol: float = 1e-8,
) -> list[Step]:
    """Run a solver on checked input; ``fixed`` must start with the intercept's column."""
    return list(walk(design, centred(y)[0], fixed, solver, max_terms, target_mse, tol))


def walk(
    design: ProductDesign,
    y: Floats,
    fixed: Floats,
    solver: str,
    max_terms: int,
    target_mse: float = 0.0,
    tol: float = 1e-8,
) -> Iterator[Step]:
    """Yield a solver's models as it finds them, from the empty one. y is taken as it is."""
    n = len(y)
    scale = float(np.linalg.norm(y)) or 1.0
    max_terms = max(0, min(max_terms, design.size, n - fixed.shape[1]))
    active = ActiveSet(design, y / scale, fixed, max_terms)
    enough = max(target_mse * n / scale**2, EXACT_FIT)
    for count, lasso in enumerate(SOLVERS[solver](active, tol), 1):
        coef = active.fit.coef()[active.n_fixed :] * scale
        rss = max(active.rss, EXACT_FIT) * scale**2
        if lasso is None:
            yield Step(tuple(active.terms), coef, rss)
        else:
            penalty, shrunken = lasso
            yield Step(tuple(active.terms), coef, rss, penalty * scale / n, shrunken * scale)
        # Drops make a path longer than its last model; the cap keeps the work in proportion.
        if len(active.terms) >= max_terms or active.rss <= enough or count > 8 * max_terms:
            return


def interaction_path(
    left: ArrayLike,
    right: ArrayLike,
    y: ArrayLike,
    *,
    solver: str = "stepwise",
    max_terms: int = 20,
    target_mse: float = 0.0,
    tol: float = 1e-8,
    covariates: ArrayLike | None = None,
) -> list[Step]:
    """Return the models that a solver visits among all products of a left and a right column.

    The design is never built. There is always an intercept, and each product counts as scaled to
    unit norm once the intercept and the covariates are projected out of it.

    Parameters
    ----------
    left, right : array-like of shape (n_samples, n_left) and (n_samples, n_right)
    y : array-like of shape (n_samples,)
    solver : {"stepwise", "omp", "lasso"}
    max_terms : int
        Stop at this many terms.
    target_mse : float
        Stop once the mean squared residual is this small.
    tol : float
        Stop once no candidate's inner product with the residual exceeds ``tol`` times the norm of
        the centred y: the optimality condition.
    covariates : array-like of shape (n_samples, n_covariates), optional
        Columns that every model holds, unpenalised.

    Returns
    -------
    list of Step
        The first is the empty model.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> left, right = rng.normal(size=(60, 30)), rng.normal(size=(60, 10))
    >>> last = interaction_path(left, right, 2 * left[:, 4] * right[:, 7])[-1]
    >>> last.terms, last.coef.round(6).tolist()
    ((47,), [2.0])
    """
    if solver not in SOLVERS:
        raise ValueError(f"solver must be one of {', '.join(SOLVERS)}; got {solver!r}.")
    check_scalar(max_terms, "max_terms", Integral, min_val=0)
    check_thresholds(target_mse=target_mse, tol=tol)
    a = as_matrix(left, "left", min_samples=1)
    b = as_matrix(right, "right", min_samples=1)
    response = as_vector(y, "y")
    check_consistent_length(a, b, response)
    check_candidates(a.shape[1], b.shape[1])
    check_magnitude(a, "left", 60)
    check_magnitude(b, "right", 60)
    check_magnitude(response, "y", 120)
    fixed = np.ones((len(a), 1))
    if covariates is not None:
        extra = as_matrix(covariates, "covariates", min_samples=1)
        check_consistent_length(a, extra)
        check_magnitude(extra, "covariates", 120)
        fixed = np.hstack([fixed, extra - extra.mean(axis=0)])
    design = ProductDesign(a, b)
    return follow_path(design, response, fixed, solver, max_terms, target_mse, tol)
