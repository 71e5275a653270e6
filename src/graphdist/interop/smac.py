"""Read a SMAC run history, of version 1 or 2, as a table."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.wording import brief
from graphdist._tables.cells import plain
from graphdist._tables.levels import as_level
from graphdist.domain import EXC, Domain
from graphdist.interop._columns import (
    Table,
    column,
    objective_columns,
    variable_columns,
    with_results,
)

# Runs saved as lists tell their layout by their length alone.
_KEY = ("config_id", "instance", "seed", "budget")
_V1_KEYS = {3: _KEY[:3], 4: _KEY}
_V1_VALUES = {
    4: ("cost", "time", "status", "additional_info"),
    6: ("cost", "time", "status", "starttime", "endtime", "additional_info"),
}
_V2_FIELDS = {
    10: (*_KEY, *_V1_VALUES[6]),
    11: (*_KEY, "cost", "time", "cpu_time", "status", "starttime", "endtime", "additional_info"),
}
_V2_STATUSES = {0: "RUNNING", 1: "SUCCESS", 2: "CRASHED", 3: "TIMEOUT", 4: "MEMORYOUT"}
_MEASURES = ("budget", "time", "cpu_time", "starttime", "endtime")


def smac_runs(path: str | os.PathLike[str], domain: Domain | None = None) -> Table:
    """Return a SMAC run history as a dict of columns, with a row for each run.

    The hyperparameters come first. Then come ``cost`` (``cost_0``, ``cost_1``, ... for several
    objectives), ``status``, ``config_id``, ``origin``, ``instance``, ``seed``, ``budget``,
    ``time``, ``cpu_time``, ``starttime``, ``endtime``, and ``info_<key>`` for each key of the
    additional information. Where a hyperparameter has one of these names, it keeps it, and the
    result's column gets the prefix ``run_``, with a warning.

    Every run is kept. One whose status is not ``"SUCCESS"`` has SMAC's penalty as its cost.

    Parameters
    ----------
    path : path
        A ``runhistory.json`` of SMAC 1 or 2. SMAC need not be installed.
    domain : Domain, optional
        Gives the order of the columns, and a column to hyperparameters that no run included.

    Examples
    --------
    >>> import json, pathlib, tempfile
    >>> run = {"config_id": 1, "cost": 0.25, "status": 1}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "runhistory.json")
    ...     _ = path.write_text(json.dumps({"data": [run], "configs": {"1": {"depth": 3}}}))
    ...     runs = smac_runs(path)
    >>> runs["depth"].tolist(), runs["cost"].tolist(), runs["status"].tolist()
    ([3], [0.25], ['SUCCESS'])
    """
    try:
        history = json.loads(Path(path).read_bytes())
        runs = _runs(history)
        names = [] if domain is None else domain.columns
        variables = variable_columns([run["config"] for run in runs], names)
        results = _results(runs)
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a SMAC run history that can be read: {error}") from None
    return with_results(variables, results, "run_")


def _runs(history: Any) -> list[dict[str, Any]]:
    match history:
        case {"data": list(entries), "configs": dict(configs)}:
            origins = dict(history.get("config_origins") or {})
        case _:
            raise ValueError("expected a list 'data' and an object 'configs'.")
    runs = []
    for index, entry in enumerate(entries):
        run = _fields(entry)
        if not run.keys() >= {"config_id", "cost", "status"}:
            raise ValueError(f"run {index} has a layout of neither version: {brief(entry)}")
        key = str(run["config_id"]).removesuffix(".0")
        if not isinstance(configs.get(key), dict):
            raise ValueError(f"run {index} is of configuration {key}, which 'configs' lacks.")
        runs.append({**run, "config": configs[key], "origin": origins.get(key)})
    return runs


def _fields(entry: Any) -> dict[str, Any]:
    match entry:
        case dict():
            return entry
        case [list(key), list(value)] if len(key) in _V1_KEYS and len(value) in _V1_VALUES:
            fields = _V1_KEYS[len(key)] + _V1_VALUES[len(value)]
            return dict(zip(fields, key + value, strict=True))
        case list() if len(entry) in _V2_FIELDS:
            return dict(zip(_V2_FIELDS[len(entry)], entry, strict=True))
    return {}


def _status(status: Any) -> str:
    match status:
        case {"__enum__": str(name)} | str(name):
            return name.removeprefix("StatusType.")
        case int() if status in _V2_STATUSES:
            return _V2_STATUSES[status]
    raise ValueError(f"the status {status!r} is unknown.")


def _results(runs: list[dict[str, Any]]) -> Table:
    costs = [run["cost"] for run in runs]
    # A crashed run has one cost, however many objectives there are.
    counts = {len(cost) for cost in costs if isinstance(cost, list) and len(cost) != 1}
    if len(counts) > 1:
        raise ValueError(f"the runs have different numbers of objectives: {sorted(counts)}.")
    results = objective_columns("cost", costs, max(counts, default=1))
    results["status"] = np.array([_status(run["status"]) for run in runs], dtype=object)
    for name in ("config_id", "origin", "instance", "seed"):
        results[name] = _optional([run.get(name) for run in runs])
    for name in _MEASURES:
        results[name] = np.array([run.get(name) for run in runs], dtype=float)
    details = [dict(run.get("additional_info") or {}) for run in runs]
    for key in dict.fromkeys(key for detail in details for key in detail):
        results[f"info_{key}"] = _optional([detail.get(key) for detail in details])
    return results


def _optional(cells: list[Any]) -> NDArray[Any]:
    """Return a column of results, in which null and NaN are gaps."""
    return column([EXC if plain(cell) is None else as_level(cell) for cell in cells])
