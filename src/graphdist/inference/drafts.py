"""A variable before its empty cells are explained."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._tables.cells import MAX_MAGNITUDE
from graphdist._tables.levels import FIRST_UNSEEN_CODE, Level
from graphdist.domain import Categorical, Integer, Ordinal, Real, Variable
from graphdist.inference.contents import Contents
from graphdist.inference.evidence import Evidence, Kind

_TYPES: dict[Kind, type[Variable]] = {
    "real": Real,
    "integer": Integer,
    "ordinal": Ordinal,
    "categorical": Categorical,
}


@dataclass(eq=False)
class Draft:
    """A column's type and range, and what is known so far of its empty cells.

    Attributes
    ----------
    arguments : dict
        The variable's own arguments, such as its bounds or its levels.
    typical : float, level or True
        Where a row stands whose cell is unknown.
    declared : Variable, optional
        The override that the draft stands for.
    when : str, optional
        The rule that a fold gives this part.
    chooser : str, optional
        The part that says whether this one, a number beside keywords, is there.
    gaps_are_excluded : bool
        Whether the cells say that the variable does not apply where they are empty.
    """

    contents: Contents
    kind: Kind
    arguments: dict[str, Any] = field(default_factory=dict)
    typical: Any = None
    has_gaps: bool = True
    declared: Variable | None = None
    when: str | None = None
    chooser: str | None = None
    gaps_are_excluded: bool = False

    @classmethod
    def of_override(cls, contents: Contents, variable: Variable) -> "Draft":
        kind: Kind
        if variable.is_numeric:
            kind = "integer" if variable.is_whole else "real"
        else:
            kind = "ordinal" if variable.is_ordered else "categorical"
        return cls(contents, kind, variable.arguments(), declared=variable)

    @property
    def name(self) -> str:
        return self.contents.name

    @property
    def levels(self) -> Sequence[Level]:
        levels: Sequence[Level] = self.arguments.get("levels", ())
        return levels

    @property
    def needs_rule(self) -> bool:
        """Whether it is left to the search to say where the variable is included."""
        return not (self.when or self.arguments.get("when") or self.arguments.get("optional"))

    def variable(self, **arguments: Any) -> Variable:
        """Return the variable, with these arguments beside its own."""
        if self.declared is not None:
            return self.declared.replace(**arguments)
        return _TYPES[self.kind](**{"name": self.name, **self.arguments, **arguments})

    def evidence(self, out: Floats) -> Evidence:
        """Write the column to `out` as the domain will read it, so that the rules hold there."""
        if self.levels:
            np.concatenate(self.contents.read_by(self.variable()), out=out)
            limit = FIRST_UNSEEN_CODE - 2**32
        else:
            np.concatenate(self.contents.numbers_by_table, out=out)
            limit = MAX_MAGNITUDE
        if self.declared is not None and (np.abs(out) > limit).any():
            # No formula can name a cell that an override omits, so only the emptiness is kept.
            out[~np.isnan(out)] = 0
            return Evidence(self.name, out, "real")
        return Evidence(self.name, out, self.kind, tuple(self.levels))
