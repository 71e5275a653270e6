"""Tell an outcome whose effects add up from one whose effects multiply.

The outcome's own scale is the default, since skew alone proves nothing: a true interaction, skewed
inputs or skewed noise all skew an outcome whose effects add up. The logarithmic scale must fit
clearly better and show the marks of multiplication, or else fit as well without any interaction
where the outcome's own scale needs some.
"""

import math
from collections.abc import Callable

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import Option, Row
from graphdist.interactions.criteria import least_spread, tolerant_deviance
from graphdist.interactions.evidence import CURVE_LEVEL, spread_trends
from graphdist.interactions.likelihoods import Counts, Fit, Likelihood, LogNormal, Normal
from graphdist.interactions.selection import Selected
from graphdist.interactions.splines import bends_of, needed_bend

FAMILIES: dict[str, Callable[[Floats], Likelihood]] = {
    Normal.name: Normal,
    LogNormal.name: LogNormal,
    Counts.name: Counts,
}
MANY_ZEROS = 0.1  # of the samples: a floor that added effects would go through
WIDENING = 2.5  # standard errors
SHIFTS = np.array([0.03, 0.1, 0.3, 1, 3])  # of skewed noise from its floor, in medians


def check_range(y: Floats, family: str) -> None:
    """Refuse an outcome that the chosen family cannot have."""
    if family == LogNormal.name and y.min() <= 0:
        rule, fix = "above 0", Option("family", Counts.name if y.min() == 0 else Normal.name)
    elif family == Counts.name and (y.min() < 0 or not y.any()):
        rule, fix = "of 0 or more, and not all 0", Option("family", Normal.name)
    else:
        return
    raise InvalidPointError(
        Option("family", family),
        f" needs outcomes {rule}, but ",
        Row(int(y.argmin())),
        f" has {y.min():g}. Use ",
        fix,
        ".",
    )


def search_family(y: Floats, family: str, search: Callable[[Likelihood], Selected]) -> Selected:
    """Return the search under a named family or, for "auto", under the one that suits y."""
    if family != "auto":
        return search(FAMILIES[family](y))
    additive = search(Normal(y))
    if y.min() < 0 or not np.ptp(y):
        return additive
    is_counted = y.min() == 0 or not (y % 1).any()
    rival = Counts(y) if is_counted else LogNormal(y)
    has_floor = np.mean(y == 0) >= MANY_ZEROS
    margin = math.log(len(y))
    plain = _plain_deviance(additive.fit, rival)
    has_findings = bool(additive.state.best.terms)
    # One fit of the same columns spares most outcomes a second search. The rival may yet do
    # without the findings, and save their penalty.
    lead = plain - _rival_deviance(rival, rival.fit(additive.fit.columns))
    if lead < (-2 * margin if has_findings else margin):
        return additive
    multiplied = search(rival)
    if not has_floor:
        plain = min(plain, _skewed_deviance(additive.fit.residual))
    logged = _rival_deviance(rival, multiplied.fit)
    lead = plain + additive.penalty - logged - multiplied.penalty
    if has_findings and not multiplied.state.best.terms and lead > 0:
        # Main effects that multiply explain the findings away, however little the noise widens.
        return multiplied
    if has_findings:
        margin *= 3  # These findings have survived every check for lookalikes.
    if lead < margin:
        return additive
    if has_floor:
        return multiplied
    if not _noise_multiplies(y, multiplied):
        return additive
    # Noise may widen with a mean that is still a sum. Its logarithm is then a curve.
    is_no_simpler = len(multiplied.state.best.terms) >= len(additive.state.best.terms)
    if is_no_simpler and _is_curved(multiplied) and not _is_curved(additive):
        return additive
    return multiplied


def _noise_multiplies(y: Floats, multiplied: Selected) -> bool:
    """Say whether the noise widens with the mean, and nearer to the rival's rate than to none."""
    fit = multiplied.fit
    along = fit.index[:, None]
    mean = np.exp(np.minimum(fit.index + multiplied.likelihood.offset(fit), math.log(y.max())))
    # Skewed noise is measured from its bulk, which lies below its mean.
    bulk = mean * np.median(y / mean)
    widening = spread_trends(y - bulk, along)[0]
    narrowing = -spread_trends(fit.residual, along)[0]
    return bool(widening > max(narrowing, WIDENING))


def _plain_deviance(additive: Fit, rival: Likelihood) -> float:
    """Return -2 log likelihood of the outcome, as a density in its own units, if effects add up."""
    if not isinstance(rival, Counts):
        return tolerant_deviance(additive.residual, least_spread(additive.residual))
    # The variance of rounding makes a density comparable with the chances of whole numbers.
    variance = additive.mse + rival.unit**2 / 12
    return len(rival.y) * (math.log(2 * math.pi * variance) + 1)


def _skewed_deviance(residual: Floats) -> float:
    """Return the same where the noise that is added is a shifted log-normal."""
    n = len(residual)
    heights = residual - residual.min()
    typical = float(np.median(heights))
    if typical == 0:
        return math.inf
    logs = np.log(heights[:, None] + typical * SHIFTS)
    deviances = n * (np.log(2 * math.pi * logs.var(axis=0)) + 1) + 2 * logs.sum(axis=0)
    return float(deviances.min())


def _rival_deviance(rival: Likelihood, fit: Fit) -> float:
    """Return the same where effects multiply. The second term is the change of scale."""
    if isinstance(rival, Counts):
        return fit.deviance + 2 * len(rival.y) * math.log(rival.unit)
    return tolerant_deviance(fit.residual, least_spread(fit.residual)) + 2 * float(rival.y.sum())


def _is_curved(selected: Selected) -> bool:
    """Say whether a curve of a model's own predictor would improve it beyond chance."""
    fit = selected.fit
    return needed_bend(selected.likelihood, fit, bends_of(fit.index), CURVE_LEVEL) is not None
