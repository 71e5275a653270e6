"""Which runs a tuner's table says did not reach their end.

The value beside such a run is that of some step on the way, or a penalty, and so is no result.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from graphdist._runtime.arrays import Mask
from graphdist._tables.columns import LabelColumn
from graphdist._tables.exports import OPTUNA, find_export, flat_name
from graphdist._tables.names import fold
from graphdist._tables.table import Table

# `optuna_trials` and `smac_runs` use the longer name where a variable has the plain one.
_OPTUNA_COLUMNS = ("trial_state", "state")
_SMAC_COLUMNS = ("run_status", "status")
# Other tools write no state, so a column of such a name is the user's.
_COLUMNS = {OPTUNA: _OPTUNA_COLUMNS, "MLflow": ("status",), "Weights & Biases": ("state",)}
# The words of Optuna, MLflow, Weights & Biases and SMAC.
_CUT_SHORT = (
    "fail", "failed", "crashed", "pruned", "killed", "preempted", "timeout", "memoryout", "abort",
)  # fmt: skip
_UNDER_WAY = ("running", "waiting", "scheduled", "pending", "preempting")
_OPTUNAS = frozenset({"COMPLETE", "PRUNED", "FAIL", "RUNNING", "WAITING"})
_SMACS = frozenset({"SUCCESS", "CRASHED", "TIMEOUT", "MEMORYOUT", "ABORT", "RUNNING"})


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
    states = _tuners_states(table, variables)
    if states is None:
        return States(*np.zeros((2, len(table)), dtype=bool))
    words = [fold(str(label)) for label in states.labels]
    return States(
        cut_short=np.isin(states.codes, np.flatnonzero(np.isin(words, _CUT_SHORT))),
        under_way=np.isin(states.codes, np.flatnonzero(np.isin(words, _UNDER_WAY))),
    )


def _tuners_states(table: Table, variables: Collection[str]) -> LabelColumn | None:
    """Return the one column in which a tuner wrote the states, if there is one."""
    known = _OPTUNA_COLUMNS + _SMAC_COLUMNS
    names = [name for name in table.names if flat_name(name).lower() in known]
    if not names:
        return None
    export = find_export(table.names)
    if export is None or not export.separated:  # Otherwise a variable's column has a prefix.
        names = [name for name in names if name not in variables]

    def first_of(wanted: Sequence[str]) -> LabelColumn | None:
        found = [name for one in wanted for name in names if flat_name(name).lower() == one]
        return table.read(found[:1])[found[0]].factorize() if found else None

    if export is not None:
        return first_of(_COLUMNS.get(export.tool, ()))
    # Without its bookkeeping, a tuner is known only by its words.
    if "config_id" in table and (states := first_of(_SMAC_COLUMNS)) is not None:
        return states if not _words(states).isdisjoint(_SMACS) else None
    if (states := first_of(_OPTUNA_COLUMNS)) is not None:
        words = _words(states)
        # A specimen may FAIL too, and a machine be RUNNING.
        if words <= _OPTUNAS and not words.isdisjoint({"COMPLETE", "PRUNED"}):
            return states
    return None


def _words(states: LabelColumn) -> set[str]:
    return set(map(str, states.labels)) - {""}
