"""A model's state, a tree of containers, arrays and graphdist's objects, as JSON and back."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import graphdist
from graphdist.distance import Distance
from graphdist.domain import Domain, Points
from graphdist.models._files.cells import ModelFileError, cell_from_json, cell_to_json

#: What an object keeps in a file, by name. A value is a scalar, an array, a `Domain`, a
#: `Distance`, `Points` or a `Storable`, or a list, tuple, set or dict of those.
State = dict[str, Any]

_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_STORABLE: dict[str, type["Storable"]] = {}


class Storable:
    """One of graphdist's own classes that a model file may name. Files know it by its name."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("graphdist."):
            _STORABLE[_file_name(cls)] = cls

    def _to_file(self) -> State:
        """Return what to keep. By default, every attribute."""
        return dict(vars(self))

    @classmethod
    def _from_file(cls, state: State) -> Self:
        """Return the object whose `_to_file` gave this."""
        restored = cls.__new__(cls)
        vars(restored).update(state)
        return restored


class Writer:
    """Turns values into JSON, and collects their arrays and domains so that each is kept once."""

    def __init__(self) -> None:
        self.arrays: list[NDArray[Any]] = []
        self.domains: dict[Domain, int] = {}
        self._positions: dict[int, int] = {}

    def write(self, value: Any) -> Any:
        """Return a value as data that is valid JSON."""
        match value:
            case list():
                return [self.write(item) for item in value]
            case Mapping():
                return {"dict": [self.write(list(pair)) for pair in value.items()]}
            case np.ndarray():
                return self._array(value)
            case Domain():
                return {"Domain": self.domains.setdefault(value, len(self.domains))}
            case Distance():
                return {"Distance": self._fields(value.__getstate__())}
            case Points():
                _, arguments = value.__reduce__()
                return {"Points": self.write(list(arguments))}
            case Storable():
                return {"object": [_name_of(type(value)), self._fields(value._to_file())]}
        for name, kind in _COLLECTIONS.items():
            if isinstance(value, kind):
                return {name: self.write(list(value))}
        return cell_to_json(value)

    def _fields(self, state: State) -> dict[str, Any]:
        return {name: self.write(value) for name, value in state.items()}

    def _array(self, array: NDArray[Any]) -> Any:
        if array.dtype.kind == "T":  # NumPy's text of any length.
            return {"texts": array.tolist()}
        if array.dtype.hasobject or array.dtype.names:
            return {"objects": [array.shape, self.write(array.ravel().tolist())]}
        if id(array) not in self._positions:
            self._positions[id(array)] = len(self.arrays)
            self.arrays.append(array)
        layout = [array.dtype.str, array.shape, order_of(array)]
        return {"array": [self._positions[id(array)], *layout]}


class Reader:
    """Turns what a `Writer` made into values. `bytes_of` gives the content of an array."""

    def __init__(self, domains: list[Domain], bytes_of: Callable[[int], bytes]) -> None:
        self._domains = domains
        self._bytes_of = bytes_of
        self._arrays: dict[int, NDArray[Any]] = {}

    def read(self, data: Any) -> Any:
        """Return the value that `Writer.write` got."""
        match data:
            case list():
                return [self.read(item) for item in data]
            case {"dict": pairs}:
                return dict(self.read(pairs))
            case {"array": layout}:
                return self._array(*layout)
            case {"objects": [shape, cells]}:
                return np.fromiter(self.read(cells), dtype=object).reshape(shape)
            case {"texts": texts}:
                return np.array(texts, dtype="T")
            case {"Domain": position}:
                return self._domains[position]
            case {"Distance": options}:
                return Distance(**self._fields(options))
            case {"Points": arguments}:
                return _points(*self.read(arguments))
            case {"object": [name, state]}:
                return _class_named(name)._from_file(self._fields(state))
            case dict() if data.keys() <= _COLLECTIONS.keys():
                [(name, items)] = data.items()
                return _COLLECTIONS[name](self.read(items))
        return cell_from_json(data)

    def _fields(self, fields: dict[str, Any]) -> State:
        return {name: self.read(data) for name, data in fields.items()}

    def _array(self, position: int, dtype: str, shape: list[int], order: Any) -> NDArray[Any]:
        if position not in self._arrays:
            stored = np.frombuffer(self._bytes_of(position), dtype).reshape(shape, order=order)
            # A copy is writable and aligned, and has this machine's byte order.
            self._arrays[position] = stored.astype(stored.dtype.newbyteorder("="), order=order)
        return self._arrays[position]


def order_of(array: NDArray[Any]) -> Any:
    """Return the order in which an array's cells are kept, which is the one it has in memory."""
    return "F" if array.flags.f_contiguous else "C"


def _file_name(kind: type) -> str:
    """A class from outside `models` says where it is from, as in "cluster.KMedoids"."""
    package = kind.__module__.removeprefix("graphdist.").partition(".")[0]
    return kind.__name__ if package == "models" else f"{package}.{kind.__name__}"


def _name_of(kind: type) -> str:
    name = _file_name(kind)
    if _STORABLE.get(name) is not kind:
        raise ModelFileError(
            f"A model file holds no code, so it cannot hold your own class {kind.__name__}.",
            fix="Use pickle for it.",
        )
    return name


def _class_named(name: str) -> type[Storable]:
    package = name.rpartition(".")[0]
    if name not in _STORABLE and package in _own_packages():
        importlib.import_module(f"graphdist.{package}")  # Its classes enter themselves.
    if name not in _STORABLE:
        raise ModelFileError(
            f"the file holds a {name!r:.80}, which this graphdist does not have.",
            fix="Upgrade graphdist.",
        )
    return _STORABLE[name]


def _own_packages() -> set[str]:
    """Plain modules are left out: importing `__main__` would run a command."""
    return {each.name for each in pkgutil.iter_modules(graphdist.__path__) if each.ispkg}


def _points(domain: Domain, coordinates: Any, raw_logs: Any, unseen: Any) -> Points:
    # The kernel trusts the width of its input.
    if coordinates.dtype != np.float64 or coordinates.shape != (len(raw_logs), len(domain)):
        raise ValueError("its points do not fit their domain")
    return Points(domain, coordinates, raw_logs, unseen)
