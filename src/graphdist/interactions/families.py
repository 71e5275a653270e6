"""Choose the law of a numeric outcome: whether its effects add up, multiply or meet a bound.

The outcome's own scale is the default, since skew alone proves nothing: a true interaction, skewed
inputs or skewed noise all skew an outcome whose effects add up. The logarithmic scale must fit
clearly better and show the marks of multiplication, or else fit as well without any interaction
where the outcome's own scale needs some. The winner then meets the ordinal law: see `bounds`.
"""

import math
from collections.abc import Callable

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import Option, Row
from graphdist.interactions.bounds import search_bounded
from graphdist.interactions.densities import density_deviance, skewed_deviance
from graphdist.interactions.evidence import CURVE_LEVEL, spread_trends
from graphdist.interactions.likelihoods import Counts, Likelihood, LogNormal, Normal, has_many_zeros
from graphdist.interactions.ordinal import Ordinal
from graphdist.interactions.selection import Selected
from graphdist.interactions.splines import bends_of, needed_bend

FAMILIES: dict[str, Callable[[Floats], Likelihood]] = {
    Normal.name: Normal,
    LogNormal.name: LogNormal,
    Counts.name: Counts,
    Ordinal.name: Ordinal,
}
WIDENING = 2.5  # standard errors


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
    return search_bounded(y, _search_unbounded(y, search), search)


def _search_unbounded(y: Floats, search: Callable[[Likelihood], Selected]) -> Selected:
    """Return the search in which effects add up, unless they clearly multiply."""
    additive = search(Normal(y))
    if y.min() < 0 or not np.ptp(y):
        return additive
    is_counted = y.min() == 0 or not (y % 1).any()
    rival = Counts(y) if is_counted else LogNormal(y)
    has_floor = has_many_zeros(y)
    margin = math.log(len(y))
    plain = _plain_deviance(additive, rival)
    has_findings = additive.n_terms > 0
    # One fit of the same columns spares most outcomes a second search. The rival may yet do
    # without the findings, and save their penalty.
    lead = plain - density_deviance(rival, rival.fit(additive.fit.columns))
    if lead < (-2 * margin if has_findings else margin):
        return additive
    multiplied = search(rival)
    skewed = math.inf if has_floor else skewed_deviance(additive.fit.residual, additive.fit.columns)
    # A logarithm also tames skewed noise that is merely added, which wins it a lead by itself.
    doubt = 3 * margin if plain - skewed > 2 * margin else 0
    plain = min(plain, skewed)
    logged = density_deviance(rival, multiplied.fit)
    lead = plain + additive.penalty - logged - multiplied.penalty
    if has_findings and not multiplied.n_terms and lead > doubt:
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
    is_no_simpler = multiplied.n_terms >= additive.n_terms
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


def _plain_deviance(additive: Selected, rival: Likelihood) -> float:
    """Return -2 log likelihood of the outcome, as a density in its own units, if effects add up."""
    if not isinstance(rival, Counts):
        return density_deviance(additive.likelihood, additive.fit)
    # The variance of rounding makes a density comparable with the chances of whole numbers.
    variance = additive.fit.mse + rival.unit**2 / 12
    return len(rival.y) * (math.log(2 * math.pi * variance) + 1)


def _is_curved(selected: Selected) -> bool:
    """Say whether a curve of a model's own predictor would improve it beyond chance."""
    fit = selected.fit
    return needed_bend(selected.likelihood, fit, bends_of(fit.index), CURVE_LEVEL) is not None
