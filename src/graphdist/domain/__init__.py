"""The modelling framework: variables, the rules between them, and the points that obey them."""

from graphdist._runtime.errors import DomainError, InvalidPointError
from graphdist._tables.cells import EXC
from graphdist._tables.structure import Fields, Items, NumberOrWord
from graphdist.domain.core import Domain
from graphdist.domain.graph import Role
from graphdist.domain.points import Points
from graphdist.domain.reports import Violation
from graphdist.domain.sets import LevelSet, NumericSet
from graphdist.domain.variables import Categorical, Integer, Ordinal, Real, Variable

__all__ = [
    "EXC",
    "Categorical",
    "Domain",
    "DomainError",
    "Fields",
    "Integer",
    "InvalidPointError",
    "Items",
    "LevelSet",
    "NumberOrWord",
    "NumericSet",
    "Ordinal",
    "Points",
    "Real",
    "Role",
    "Variable",
    "Violation",
]
