"""Refuse queries that lack what a model predicts from, as planned runs lack their results."""

from collections.abc import Callable

import numpy as np

from graphdist._runtime.arrays import Floats, Indices
from graphdist._runtime.errors import InvalidPointError
from graphdist._runtime.wording import Message, Option, Row, brief
from graphdist.domain import Points
from graphdist.models._learning.sampling import sample_rows, standardized
from graphdist.models._targets import Targets

_DONORS = 64
_PROBES = 4
# A column that this share of the queries leave empty is absent, and has no mere gaps.
_ABSENT = 0.75
# The share of the targets' variance that may rest on absent columns. One empty cell may be an
# ordinary gap, so it is refused only if it decides the prediction.
_MOST_ON_COLUMNS = 0.2
_MOST_ON_ONE_CELL = 0.65
# A column that alone explains this much of the targets is another measure of the result. Its
# typical value contradicts what the settings say, so even a small share on it misleads.
_LIKE_A_RESULT = 0.8
_MOST_ON_A_RESULT = 0.05


class Reliance:
    """The variables that every training row filled, and some of those rows."""

    def __init__(self, points: Points, targets: Targets) -> None:
        never_empty = ~np.isnan(points.coordinates).any(axis=0)
        # Where a domain foresees an empty cell, it has given it a meaning.
        expected = [v.when is None and not v.optional for v in points.domain.variables]
        self.filled: Indices = np.flatnonzero(never_empty & np.array(expected))
        rows = sample_rows(len(points), _DONORS)
        self.donors = points.coordinates[rows]
        self.donor_targets = standardized(targets.values[rows])
        if targets.classes is None:
            self.unit = float(np.abs(targets.values).max()) or 1.0  # Or squares could overflow.
            self.variance = float(np.var(targets.values / self.unit))
        else:
            shares = np.bincount(targets.codes) / len(points)
            self.unit = 1.0
            self.variance = float(shares @ (1 - shares))

    def check(self, queries: Points, respond: Callable[[Points], Floats]) -> None:
        """Refuse the queries if a model, whose answers `respond` gives, leans on their gaps."""
        empty = np.isnan(queries.coordinates)[:, self.filled]
        if not empty.any() or self.variance == 0:
            return
        is_absent = empty.mean(axis=0) >= _ABSENT
        if not is_absent.any():
            return
        absent = self.filled[is_absent]
        empty = empty[:, is_absent]
        rows = np.flatnonzero(empty.any(axis=1))
        probes = rows[sample_rows(len(rows), _PROBES)]
        share = np.mean([self._share(queries[row], absent, respond) for row in probes])
        most = _MOST_ON_ONE_CELL if empty.sum() == 1 else _MOST_ON_COLUMNS
        if any(map(self._is_like_a_result, absent)):
            most = _MOST_ON_A_RESULT
        if share > most:
            raise _absent_columns(queries, absent, int(rows[0]))

    def _is_like_a_result(self, variable: int) -> bool:
        correlation = np.mean(standardized(self.donors[:, variable]) * self.donor_targets)
        return bool(correlation**2 > _LIKE_A_RESULT)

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
        f"The model predicts from {', '.join(map(brief, columns))}, which every training row "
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
