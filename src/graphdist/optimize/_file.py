"""A record as a JSON file, with one run to a line."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from graphdist._runtime.arguments import as_count
from graphdist._runtime.arrays import Floats
from graphdist._runtime.errors import Problem
from graphdist._runtime.storage import FilePath, JsonLine, load_json, save_json
from graphdist.domain import Domain, Points
from graphdist.domain.reading import Reading
from graphdist.domain.variables.declaration import Unseen
from graphdist.domain.variables.discrete import level_from_json, level_to_json
from graphdist.optimize._intake import Intake, Rows
from graphdist.optimize._outputs import Outputs
from graphdist.optimize._record import Ending, Record

_KIND = "optimizer"


class OptimizerFileError(Problem, ValueError):
    """A file holds no optimisation that can be read, or not the one that is meant."""


class Writer:
    """Saves one record as it grows. A finished run is put into words only once."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain.to_dict()
        self._domain["variables"] = list(map(JsonLine.of, self._domain["variables"]))
        self._runs: list[JsonLine] = []

    def save(self, path: FilePath, record: Record, **notes: Any) -> None:
        """Write the record, atomically, with some notes that `read` gives back."""
        known = len(self._runs)
        points = _to_cells(record.finished.points[known:])
        for row, point in enumerate(points, known):
            ending = Ending(record.outputs[row : row + 1], record.errors.get(row))
            self._runs.append(JsonLine.of(_entry(point, ending, record.goals)))
        pairs = zip(_to_cells(record.pending.points), record.awaited, strict=True)
        body = {
            "domain": self._domain,
            **record.goals.arguments(),
            "seed": record.seed,
            "asks": record.asks,
            "notes": notes,
            "runs": self._runs[: len(record.outputs)],
            "pending": [_entry(point, awaited.ending, record.goals) for point, awaited in pairs],
            "search": JsonLine.of(record.search),
        }
        save_json(path, _KIND, body)


def read(path: FilePath) -> tuple[Record, dict[str, Any]]:
    """Return the record in a file, and its notes."""
    try:
        body = load_json(path, _KIND)
    except ValueError as error:
        raise OptimizerFileError(str(error)) from None
    try:
        return _as_record(body), dict(body["notes"])
    except KeyError as error:
        raise OptimizerFileError(f"{path}: the file is damaged: it lacks {error}.") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise OptimizerFileError(f"{path}: the file is damaged: {error}") from None


def _as_record(body: dict[str, Any]) -> Record:
    domain = Domain.from_dict(body["domain"])
    goals = Outputs.declared(body["objectives"], body["constraints"])
    runs, pending = body["runs"], body["pending"]
    record = Record.empty(domain, goals, as_count(body["seed"], "seed", least=0))
    record = record.with_finished(_to_rows(runs, domain), _to_outputs(runs, goals))
    record = record.with_pending(_to_rows(pending, domain))
    for entry, awaited in zip(pending, record.awaited, strict=True):
        if "outputs" in entry:
            ending = Ending(_to_outputs([entry], goals), entry.get("error"))
            record = record.with_ending(awaited.row.points, ending)
    errors = {row: str(run["error"]) for row, run in enumerate(runs) if "error" in run}
    asks = as_count(body["asks"], "asks", least=0)
    return replace(record, errors=errors, asks=asks, search=dict(body["search"]))


def _entry(point: dict[str, Any], ending: Ending | None, goals: Outputs) -> dict[str, Any]:
    entry: dict[str, Any] = {"point": point}
    if ending is not None:
        numbers = [None if math.isnan(number) else number for number in ending.outputs[0].tolist()]
        entry["outputs"] = dict(zip(goals.names, numbers, strict=True))
        if ending.error is not None:
            entry["error"] = ending.error
    return entry


def _to_outputs(entries: list[Any], goals: Outputs) -> Floats:
    return goals.read([entry["outputs"] for entry in entries], len(entries))


def _to_cells(points: Points) -> list[dict[str, Any]]:
    """Return each point's filled cells by variable: folding them could lose what is empty."""
    unseen = dict(points._unseen)
    return [
        {
            variable.name: level_to_json(variable.cell(value, unseen))
            for variable, value in zip(points.domain, values, strict=True)
            if not math.isnan(value)
        }
        for values in points._values().T.tolist()
    ]


def _to_rows(entries: list[Any], domain: Domain) -> Rows:
    values = np.full((len(domain), len(entries)), np.nan)
    unseen: Unseen = {}
    new_labels = None if domain.strict else unseen
    for row, entry in enumerate(entries):
        for name, cell in entry["point"].items():
            column = domain._graph.positions[name]
            variable = domain.variables[column]
            if variable.is_numeric:
                values[column, row] = cell
            else:
                values[column, row] = variable.index.read(level_from_json(cell), new_labels)

    def cell_at(column: int, row: int) -> Any:
        return entries[row]["point"].get(domain.names[column])

    return Intake(domain).checked(Reading(values, unseen, cell_at))
