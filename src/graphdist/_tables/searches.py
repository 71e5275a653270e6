"""Tell None from "not set" in scikit-learn's `cv_results_`, by its column of all parameters.

The dict has masks for that. A frame drops them, and a CSV file writes an empty cell for both.
"""

import dataclasses
from collections.abc import Mapping

import numpy as np

from graphdist._tables.columns import Column, LabelColumn

ALL_PARAMETERS = "params"
PARAMETER_PREFIX = "param_"


def with_nones(column: Column, name: str, parameters: LabelColumn) -> Column:
    """Return the column of one parameter, with a mask if some empty cell stands for None."""
    key = name.removeprefix(PARAMETER_PREFIX)
    says_none = [_says_none(label, key) for label in parameters.labels]
    nones = np.array([*says_none, False])[parameters.codes]
    if _are_structs(parameters):
        nones &= False if column.nones is None else column.nones
    empty = column.empty()
    nones &= empty
    if not nones.any():
        return column
    if isinstance(column, LabelColumn):  # Blank text is a label, and None a null cell.
        column = dataclasses.replace(column, codes=np.where(nones, -1, column.codes))
    return dataclasses.replace(column, nones=nones, mask=empty & ~nones)


def _says_none(parameters: object, key: str) -> bool:
    if isinstance(parameters, Mapping):
        return key in parameters and parameters[key] is None
    # The text of a dict that holds an estimator is no literal, so it is searched, not parsed.
    return isinstance(parameters, str) and f"{key!r}: None" in parameters


def _are_structs(parameters: LabelColumn) -> bool:
    """Whether the dicts may have come from Arrow, which gives each all keys, and None if absent."""
    key_sets = {frozenset(label) for label in parameters.labels if isinstance(label, Mapping)}
    return len(key_sets) == 1
