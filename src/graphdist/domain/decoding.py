"""Turn values back into the cells of a table, or of one point."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats
from graphdist._tables.cells import EXC
from graphdist.domain.folding import Folding
from graphdist.domain.variables import Variable
from graphdist.domain.variables.declaration import Unseen


def to_columns(
    variables: Sequence[Variable], folding: Folding, values: Sequence[Floats], unseen: Unseen
) -> dict[str, NDArray[Any]]:
    """Return each variable's values as a dict of new arrays, a column of the table each."""
    folded = {name for column in folding.nested for name in folding.variables_of[column]}
    columns: dict[str, Any] = {}
    for variable, own in zip(variables, values, strict=True):
        if variable.name in folded:
            columns[variable.name] = [_cell(variable, value, unseen) for value in own.tolist()]
        else:
            columns[variable.name] = variable.cells(own, unseen)
    for fold in reversed(folding.folds):
        rows = zip(*(columns[part] for part in fold.parts), strict=True)
        columns[fold.name] = [fold.join(row) for row in rows]
    for name in folding.nested:
        # None would be read back as the keyword, where it is one.
        blank = EXC if any(cell is None for cell in columns[name]) else math.nan
        cells = (blank if cell is EXC else cell for cell in columns[name])
        columns[name] = np.fromiter(cells, dtype=object, count=len(columns[name]))
    return {name: columns[name] for name in folding.columns}


def to_point(
    variables: Sequence[Variable], folding: Folding, values: Floats, unseen: Unseen
) -> dict[str, Any]:
    """Return one point's values as a dict by column, with `EXC` for each empty cell."""
    pairs = zip(variables, values.tolist(), strict=True)
    point = {variable.name: _cell(variable, value, unseen) for variable, value in pairs}
    return folding.fold_point(point) if folding.folds else point


def with_unknown(
    point: Mapping[str, Any], folding: Folding, unknown: Collection[str]
) -> dict[str, Any]:
    """Return a point with NaN in place of `EXC` where a column is empty because it is unknown."""

    def is_unknown(column: str) -> bool:
        return any(name in unknown for name in folding.variables_of[column])

    return {
        column: math.nan if cell is EXC and is_unknown(column) else cell
        for column, cell in point.items()
    }


def _cell(variable: Variable, value: float, unseen: Unseen) -> Any:
    return EXC if math.isnan(value) else variable.cell(value, unseen)
