"""Refuse a table that still holds its target, from which a model would learn nothing else."""

import warnings
from collections.abc import Collection

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import DomainError
from graphdist._runtime.wording import Message, Option, brief
from graphdist._tables.columns import Column
from graphdist._tables.levels import LevelIndex, as_level
from graphdist._tables.table import Table
from graphdist.inference import InferenceWarning
from graphdist.models._targets import Targets

# In fewer rows, labels and whole numbers can agree by chance.
_TELLING_ROWS = 8
# A copy may have been through float32, or through a file.
_ROUNDING = 1e-6
_CALLER_OF_FIT = 6


def refuse_target_among(
    table: Table, names: Collection[str], own_name: str | None, targets: Targets, *, inferred: bool
) -> None:
    """Refuse one of these columns if it equals y, or has y's name and y is made from it alone."""
    if len(table.names) == 1 or targets.values.min() == targets.values.max():
        return
    if not inferred:  # Whoever wrote the domain may mean a variable to equal y, but not to be it.
        names = [name for name in names if name == own_name]
    is_telling = len(table) >= _TELLING_ROWS or (targets.values % 1).any()
    for name, column in table.read([name for name in names if name in table]).items():
        if (is_telling or name == own_name) and _equals(column, targets):
            reason = "equals y"
        elif is_telling and _is_encoded_as(column, targets):
            reason = "holds the labels that y has as codes"
        elif inferred and name == own_name and _determines(column, targets):
            reason = "has y's name, and y is made from it"
        else:
            continue
        cause = f"The column {brief(name)} of X {reason}, so y would be predicted from itself."
        if table.named:
            raise DomainError(cause, column=name, fix=_fix(name, inferred))
        # scikit-learn's checks of an estimator take a column of an array as y, on purpose.
        fix = "If it is no variable, remove it from the array."
        warnings.warn(InferenceWarning(cause, column=name, fix=fix), stacklevel=_CALLER_OF_FIT)


def _equals(column: Column, targets: Targets) -> bool:
    """Compare the rows that have a cell, if those are most: y may have had its gaps filled."""
    if targets.classes is None:
        cells = column.numbers()
    else:
        labels = column.factorize()
        if len(np.unique(labels.codes)) > 2 * len(targets.classes):
            return False
        index = LevelIndex([as_level(label) for label in targets.classes])
        by_label = [index.read(label, None) for label in labels.labels]
        cells = np.array([*by_label, np.nan])[labels.codes]
    filled = ~np.isnan(cells)
    if filled.mean() < 0.5:
        return False
    cells, values = cells[filled], targets.values[filled]
    # Beside the spread of y too, or all times of one day would be equal.
    slack = np.minimum(_ROUNDING * np.abs(values), values.max() / 1e3 - values.min() / 1e3)
    with np.errstate(over="ignore"):
        return bool(values.min() < values.max() and (np.abs(cells - values) <= slack).all())


def _is_encoded_as(column: Column, targets: Targets) -> bool:
    """Say whether y numbers the column's words from 0, as scikit-learn's LabelEncoder does."""
    classes = targets.classes
    # Two classes that follow two words are as likely a rule to be learned.
    if classes is None or len(classes) < 3 or classes.tolist() != list(range(len(classes))):
        return False
    has_words = np.isinf(column.numbers()).any()
    if not has_words or len(np.unique(column.factorize().codes)) != len(classes):
        return False
    return _determines(column, targets)


def _determines(column: Column, targets: Targets) -> bool:
    """Say whether y is the column rescaled, cut into classes, or with its labels renamed."""
    numbers = column.numbers()
    if np.isinf(numbers).any():
        codes = column.factorize().codes
        pairs = np.unique(np.column_stack([codes, targets.values]), axis=0)
        return len(pairs) == len(np.unique(codes)) < len(codes)
    filled = ~np.isnan(numbers)
    order = np.argsort(numbers[filled], kind="stable")
    values: Floats = targets.values[filled][order]
    if targets.classes is not None:
        changes = np.count_nonzero(values[1:] != values[:-1])
        return bool(0 < changes < len(targets.classes))
    rises, falls = (values[1:] > values[:-1]).any(), (values[1:] < values[:-1]).any()
    return bool(rises != falls)


def _fix(name: str, inferred: bool) -> Message:
    if not inferred:
        return Message("Leave it out of the domain. If it is a variable, pass y without its name.")
    return Message(
        "Leave it out with ",
        Option("ignore", [name]),
        ". If it is a variable, list it by name in ",
        Option("columns"),
        ".",
    )
