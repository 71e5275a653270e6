"""The paper's five instances: their domains, and their rows as the authors' workbooks hold them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphdist._runtime.arrays import Floats, Indices
from graphdist.domain import Categorical, Domain, Integer, Points, Real, Variable
from graphdist.files import read_table

Where = dict[str, Any]

TARGET = "accuracy"

_BY_OPTIMIZER = "2 if o == 'ASGD' else 3"
_MOST_LAYERS: dict[int, int | str] = {1: 3, 2: 3, 3: 2, 4: _BY_OPTIMIZER, 5: _BY_OPTIMIZER}


class Rows(NamedTuple):
    """Points, their targets, and the position of each one's subproblem."""

    X: Points
    y: Floats
    subproblem: Indices

    def take(self, rows: Any) -> "Rows":
        return Rows(self.X[rows], self.y[rows], self.subproblem[rows])

    def rmse(self, predictions: Floats) -> float:
        return float(np.sqrt(np.square(predictions - self.y).mean()))


def joined(*parts: Rows) -> Rows:
    X, y, subproblem = zip(*parts, strict=True)
    return Rows(Points.concatenate(X), np.concatenate(y), np.concatenate(subproblem))


@dataclass(frozen=True)
class Instance:
    """A regression problem, split as in the paper."""

    number: int
    domain: Domain
    #: The values of the meta variables that make each subproblem.
    subproblems: list[Where]
    train: Rows
    validation: Rows
    test: Rows

    def variables(self, subproblem: int) -> list[str]:
        """Return the variables that are free in a subproblem."""
        row = self.train.X.coordinates[self.train.subproblem == subproblem][0]
        included = [self.domain.names[column] for column in np.flatnonzero(~np.isnan(row))]
        return [name for name in included if name not in self.subproblems[subproblem]]


def domain_of(number: int) -> Domain:
    """Return an instance's domain. lr, lambda, t0 and eps are exponents of ten, as in the data."""
    variables: list[Variable] = []
    if number >= 3:
        variables.append(Categorical("o", ["ASGD", "ADAM"]))
    variables.append(Integer("l", 1, _MOST_LAYERS[number]))
    variables.append(Integer("u1", 5, 25))
    variables.append(Integer("u2", 5, 25, when="l >= 2"))
    if number != 3:
        variables.append(Integer("u3", 5, 25, when="l >= 3"))
    variables.append(Real("lr", -5, -1))
    if number >= 2:
        asgd = "o == 'ASGD'" if number >= 3 else None  # Instance 2 has no other optimizer.
        bounds = {"lambda": (-5, 0), "alpha": (0, 1), "t0": (3, 9)}
        variables += [Real(name, *ends, when=asgd) for name, ends in bounds.items()]
    if number >= 3:
        moments = {"beta1": (0.5, 0.9), "beta2": (0.5, 0.9999), "eps": (-10, -7)}
        variables += [Real(name, *ends, when="o == 'ADAM'") for name, ends in moments.items()]
    if number == 5:
        # The data were drawn below this bound, and some rows break that of the paper's equation 1.
        variables += [Real("p", 0, "l * u1 / 150")]
    return Domain(variables)


def sheets_of(number: int) -> dict[str, Where]:
    """Return each subproblem of an instance, by the name of its sheet."""
    if number <= 2:
        return {f"sub{count}": {"l": count} for count in (1, 2, 3)}
    most_layers = {"ASGD": 2, "ADAM": 2 if number == 3 else 3}
    sheets: dict[str, Where] = {}
    for optimizer, most in most_layers.items():
        for layers in range(1, most + 1):
            sheets[f"sub{layers}_{optimizer}"] = {"o": optimizer, "l": layers}
    return sheets


def workbook_path(folder: Path, number: int) -> Path:
    return folder / f"RMSE_variant{number}" / f"data_variant{number}_size3_MLP.xlsx"


def load_instance(folder: Path, number: int) -> Instance:
    """Read an instance. A sheet's first quarter is for testing, and its second for validation."""
    path = workbook_path(folder, number)
    domain = domain_of(number)
    sheets = sheets_of(number)
    if not path.is_file():
        raise ValueError(
            f"there is no {path}. FOLDER must hold the folders RMSE_variant1 to RMSE_variant5 of "
            "github.com/bbopt/graph_distance."
        )
    splits = []
    for position, (sheet, where) in enumerate(sheets.items()):
        table = read_table(path, domain, sheet=sheet)
        try:
            rows = Rows(domain.encode(table), _targets(table), np.full(len(table), position))
            if any((table[name] != value).any() for name, value in where.items()):
                raise ValueError(f"every row must have {where}.")
        except ValueError as error:
            raise ValueError(f"{path}, sheet {sheet!r}: {error}") from None
        quarter = len(table) // 4
        spans = slice(2 * quarter, None), slice(quarter, 2 * quarter), slice(quarter)
        splits.append([rows.take(span) for span in spans])
    train, validation, test = (joined(*parts) for parts in zip(*splits, strict=True))
    return Instance(number, domain, list(sheets.values()), train, validation, test)


def _targets(table: Any) -> Floats:
    if len(table) < 4:
        raise ValueError(f"it has {len(table)} rows, and needs 4 to be split in quarters.")
    if TARGET not in table:
        raise ValueError(f"there is no column {TARGET!r}.")
    targets: Floats = table[TARGET].to_numpy(dtype=np.float64, na_value=np.nan)
    if not np.isfinite(targets).all():
        raise ValueError(f"row {np.isfinite(targets).argmin()} has no finite {TARGET}.")
    return targets
