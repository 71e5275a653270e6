"""Which runs a tuner's table says did not reach their end.

The value beside such a run is that of some step on the way, or a penalty, and so is no result.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from graphdist._runtime.arrays import Mask
from graphdist._tables.exports import find_export, flat_name
from graphdist._tables.names import fold
from graphdist._tables.table import Table

# `optuna_trials` and `smac_runs` add the prefix where a variable has the plain name.
_COLUMNS = ("state", "status", "trial_state", "run_status")
# The words of Optuna, MLflow, Weights & Biases and SMAC.
_CUT_SHORT = (
    "fail", "failed", "crashed", "pruned", "killed", "preempted", "timeout", "memoryout", "abort",
)  # fmt: skip
_UNDER_WAY = ("running", "waiting", "scheduled", "pending", "preempting")
_OPTUNAS = frozenset({"COMPLETE", "PRUNED", "FAIL", "RUNNING", "WAITING"})


class States(NamedTuple):
    """Which runs failed or were pruned, and which are running or waiting."""

    cut_short: Mask
    under_way: Mask

    @property
    def unfinished(self) -> Mask:
        """Which runs have no result."""
        return self.cut_short | self.under_way


def states_of(table: Table, variables: Collection[str] = ()) -> States:
    """Return what a table says of its runs, which is nothing unless a tuner wrote it.

    A column that holds one of the `variables` is no state, whatever its name.
    """
    cut_short, under_way = np.zeros((2, len(table)), dtype=bool)
    names = [name for name in table.names if flat_name(name).lower() in _COLUMNS]
    if not names:
        return States(cut_short, under_way)
    export = find_export(table.names)
    if export is None or not export.separated:  # Otherwise a variable's column has a prefix.
        names = [name for name in names if name not in variables]
    is_tuners = (export is not None and not export.is_survey) or "config_id" in table

    for column in table.read(names).values():
        states = column.factorize()
        words = [str(label) for label in states.labels]
        if is_tuners or _are_optunas(set(words)):
            folded = [fold(word) for word in words]
            cut_short |= np.isin(states.codes, np.flatnonzero(np.isin(folded, _CUT_SHORT)))
            under_way |= np.isin(states.codes, np.flatnonzero(np.isin(folded, _UNDER_WAY)))
    return States(cut_short, under_way)


def _are_optunas(words: set[str]) -> bool:
    """Recognise Optuna's states in a table whose other columns were renamed or dropped."""
    # A specimen may FAIL too, and a machine be RUNNING.
    return words - {""} <= _OPTUNAS and not words.isdisjoint({"COMPLETE", "PRUNED"})
