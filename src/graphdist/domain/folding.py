"""The columns of a domain's tables, and the variables that each unfolds into."""

from collections.abc import Sequence
from typing import Any

from graphdist._runtime.errors import DomainError
from graphdist._runtime.wording import brief
from graphdist._tables.structure import Fold


class Folding:
    """A domain's folds, checked against its variables.

    Attributes
    ----------
    columns : tuple of str
        The columns of a table, each where its first variable stands.
    variables_of : dict
        The variables of each column, of each part of one, and of each variable: itself.
    nested : frozenset of str
        The columns that unfold.
    """

    def __init__(self, names: Sequence[str], folds: Sequence[Fold]) -> None:
        self.folds = folds
        self.variables_of: dict[str, tuple[str, ...]] = {name: (name,) for name in names}
        places = {name: position for position, name in enumerate(names)}
        for fold in reversed(folds):
            where = f"{type(fold).__name__} {brief(fold.name)}"
            if missing := [part for part in fold.parts if part not in places]:
                raise DomainError(
                    f"{where}: its part {brief(missing[0])} is neither a variable nor a later "
                    "fold, or is taken by another fold."
                )
            if len(set(fold.parts)) < len(fold.parts):
                raise DomainError(f"{where}: it has a part twice.")
            if fold.name in self.variables_of and fold.name not in fold.parts:
                raise DomainError(f"{where}: a variable or another fold has this name.")
            members = [name for part in fold.parts for name in self.variables_of[part]]
            self.variables_of[fold.name] = tuple(members)
            places[fold.name] = min([places.pop(part) for part in fold.parts])
        self.columns = tuple(sorted(places, key=places.__getitem__))
        self.nested = frozenset(fold.name for fold in folds).intersection(self.columns)

    def fold_point(self, point: dict[str, Any]) -> dict[str, Any]:
        """Return one point's cells by column, from those by variable. `EXC` is an empty one."""
        for fold in reversed(self.folds):
            point[fold.name] = fold.join([point[part] for part in fold.parts])
        return {name: point[name] for name in self.columns}
