"""Refuse queries that lack what a model predicts from, as planned runs lack their results."""

from collections.abc import Callable

import numpy as np
from scipy.special import bdtrc

from graphdist._runtime.arrays import Floats, Indices, Mask
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import Message, Option, Row, brief
from graphdist.domain import Points
from graphdist.models._files.values import Storable
from graphdist.models._learning.sampling import sample_rows, standardized
from graphdist.models._targets import Targets

_DONORS = 64
_PROBES = 4
# A column that this share of the queries leave empty is absent, and has no mere gaps.
_ABSENT = 0.75
# The share of the targets' variance that may rest on absent columns. One row shows no pattern and
# may have ordinary gaps, so it is refused only if they decide the prediction.
_MOST_ON_COLUMNS = 0.2
_MOST_IN_ONE_ROW = 0.65
# Yet two of its gaps are a pattern if each of their columns explains this much of the targets.
_TELLING = 0.4
# A column that alone explains this much of the targets is another measure of the result. Its
# typical value contradicts what the settings say, so even a small share on it misleads.
_LIKE_A_RESULT = 0.8
_MOST_ON_A_RESULT = 0.05
# Such a column is absent too, as in a log that ends with planned runs, if this much more of the
# queries than of the training rows leave it empty, and chance is this unlikely to be the reason.
_MORE_GAPS = 0.3
_UNLIKELY = 1e-5


class Reliance(Storable):
    """How often the training rows left each variable empty, and some of those rows.

    Model files hold its attributes by name.
    """

    def __init__(self, points: Points, targets: Targets) -> None:
        self.rows = len(points)
        self.gaps = np.isnan(points.coordinates).sum(axis=0)
        variables = points.domain.variables
        self.unconditional = np.array([v.when is None for v in variables])
        # Where a domain foresees an empty cell, it has given it a meaning.
        required = np.array([not v.optional for v in variables])
        self.always_filled = self.unconditional & required & (self.gaps == 0)
        rows = sample_rows(len(points), _DONORS)
        self.donors = points.coordinates[rows]
        self.donor_targets = targets.values[rows]
        if targets.classes is None:
            self.unit = float(np.abs(targets.values).max()) or 1.0  # Or squares could overflow.
            self.variance = float(np.var(targets.values / self.unit))
        else:
            shares = np.bincount(targets.codes) / len(points)
            self.unit = 1.0
            self.variance = float(shares @ (1 - shares))

    def check(self, queries: Points, respond: Callable[[Points], Floats]) -> None:
        """Refuse the queries if a model, whose answers `respond` gives, leans on their gaps."""
        empty = np.isnan(queries.coordinates)
        if not empty.any() or self.variance == 0:
            return
        absent = self._absent(empty)
        if not len(absent):
            return
        empty = empty[:, absent]
        rows = np.flatnonzero(empty.any(axis=1))
        probes = rows[sample_rows(len(rows), _PROBES)]
        share = np.mean([self._share(queries[row], absent, respond) for row in probes])
        explained = np.array([self._explained(variable) for variable in absent])
        if explained.max() > _LIKE_A_RESULT:
            most = _MOST_ON_A_RESULT
        elif len(rows) > 1 or np.count_nonzero(explained > _TELLING) > 1:
            most = _MOST_ON_COLUMNS
        else:
            most = _MOST_IN_ONE_ROW
        if share > most:
            raise _absent_columns(queries, absent, int(rows[0]))

    def _absent(self, empty: Mask) -> Indices:
        """Return the variables whose empty cells in the queries are no ordinary gaps."""
        counts = empty.sum(axis=0)
        is_absent = self.always_filled & (counts >= _ABSENT * len(empty))
        # Laplace's rule, as a column that had no gap so far may still get one.
        rates = (self.gaps + 1) / (self.rows + 2)
        chances = bdtrc(counts - 1, len(empty), rates)
        has_more_gaps = (counts / len(empty) > rates + _MORE_GAPS) & (chances < _UNLIKELY)
        for variable in np.flatnonzero(self.unconditional & has_more_gaps):
            is_absent[variable] |= self._explained(int(variable)) > _LIKE_A_RESULT
        return np.flatnonzero(is_absent)

    def _explained(self, variable: int) -> float:
        """Return the share of the targets' variance that a line through one variable explains."""
        cells = self.donors[:, variable]
        filled = ~np.isnan(cells)
        if filled.mean() < 0.5:
            return 0.0
        products = standardized(cells[filled]) * standardized(self.donor_targets[filled])
        return float(products.mean() ** 2)

    def _share(self, query: Points, absent: Indices, respond: Callable[[Points], Floats]) -> float:
        """Return how much a prediction varies as the training rows lend it their cells."""
        variants = np.repeat(query.coordinates, len(self.donors), axis=0)
        variants[:, absent] = self.donors[:, absent]
        responses = respond(query.domain.from_coordinates(variants)) / self.unit
        return float(np.sum(responses.var(axis=0))) / self.variance


def _absent_columns(queries: Points, absent: Indices, row: int) -> InvalidPointError:
    domain = queries.domain
    variables = {domain.names[position] for position in absent}
    columns = [name for name in domain.columns if variables.intersection(domain.variables_of(name))]
    return InvalidPointError(
        f"The model predicts from {', '.join(map(brief, columns))}, which the training rows "
        "filled and the queries leave empty, from ",
        Row(row),
        " on.",
        column=columns[0],
        fix=Message(
            "Fill in the queries or, if these are results that a new run cannot have, fit again "
            "with ",
            Option("ignore", columns),
            ".",
        ),
    )
