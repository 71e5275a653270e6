"""Single values, such as the labels of classes, as JSON and back.

A value that JSON lacks is an object with one key, which names its type. Only the types listed here
can be named, so reading a file runs no code of the file's choosing.
"""

import datetime as dt
import enum
import math
import sys
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from importlib import import_module
from typing import Any
from uuid import UUID

import numpy as np

from graphdist._runtime.errors import Problem
from graphdist._runtime.wording import brief
from graphdist._tables.cells import EXC


class ModelFileError(Problem, ValueError):
    """A model cannot be written to a file, or a file holds no model that can be read."""


#: Types that `str` writes in full, and how that text is read.
_FROM_TEXT: dict[type, Callable[[str], Any]] = {
    float: float,
    complex: complex,
    Decimal: Decimal,
    Fraction: Fraction,
    UUID: UUID,
    dt.date: dt.date.fromisoformat,
    dt.time: dt.time.fromisoformat,
    dt.datetime: dt.datetime.fromisoformat,
}
#: The types of pandas, and the attributes that are their constructors' arguments.
_PANDAS_ARGUMENTS: dict[str, Callable[[Any], list[Any]]] = {
    "Timestamp": lambda time: [time.isoformat()],
    "Timedelta": lambda span: [span.to_timedelta64()],
    "Period": lambda period: [period.start_time, period.freqstr],
    "Interval": lambda interval: [interval.left, interval.right, interval.closed],
}


def cell_to_json(cell: Any) -> Any:
    """Return a single value as data that is valid JSON."""
    kind = type(cell)
    if cell is None or kind in (bool, int, str) or (kind is float and math.isfinite(cell)):
        return cell
    if cell is EXC:
        return {"EXC": None}
    if kind in _FROM_TEXT:
        return {kind.__name__: str(cell)}
    if kind is bytes:
        return {"bytes": cell.hex()}
    if kind is dt.timedelta:
        return {"timedelta": [cell.days, cell.seconds, cell.microseconds]}
    if isinstance(cell, np.generic):
        array = np.asarray(cell)
        return {"numpy": [array.dtype.str, array.tobytes().hex()]}
    if isinstance(cell, enum.Enum):
        return {"enum": [kind.__module__, kind.__qualname__, cell.name]}
    if kind.__module__.startswith("pandas") and kind.__name__ in _PANDAS_ARGUMENTS:
        arguments = _PANDAS_ARGUMENTS[kind.__name__](cell)
        return {"pandas": [kind.__name__, *map(cell_to_json, arguments)]}
    raise ModelFileError(
        f"A model file holds no code, so it cannot hold the {kind.__name__} {brief(cell)}.",
        value=cell,
        fix="If it is a label, fit the model to text or numbers that stand for such labels.",
    )


def cell_from_json(data: Any) -> Any:
    """Return the value that `cell_to_json` got."""
    if not isinstance(data, dict):
        return data
    [(name, content)] = data.items()
    match name:
        case "EXC":
            return EXC
        case "bytes":
            return bytes.fromhex(content)
        case "timedelta":
            return dt.timedelta(*content)
        case "numpy":
            dtype, digits = content
            return np.frombuffer(bytes.fromhex(digits), dtype)[0]
        case "enum":
            return _member(*content)
        case "pandas" if content[0] in _PANDAS_ARGUMENTS:
            kind = getattr(import_module("pandas"), content[0])
            return kind(*map(cell_from_json, content[1:]))
    readers = {kind.__name__: read for kind, read in _FROM_TEXT.items()}
    return readers[name](content)


def _member(module: str, path: str, name: str) -> enum.Enum:
    """Return a member of an enumeration that the program has defined. Nothing is imported."""
    scope: Any = sys.modules.get(module)
    kind = reduce(
        lambda inner, part: getattr(inner, "__dict__", {}).get(part), path.split("."), scope
    )
    if not isinstance(kind, enum.EnumType) or name not in kind.__members__:
        raise ModelFileError(
            f"the model has the label {path}.{name} of the module {module}, which is not defined.",
            fix="Import or define it before loading the model.",
        )
    member: enum.Enum = kind.__members__[name]
    return member
