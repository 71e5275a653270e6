"""The types of variable: immutable values that check their declaration and know their values."""

from graphdist.domain.variables.discrete import Categorical, Ordinal
from graphdist.domain.variables.numeric import Integer, Real

Variable = Real | Integer | Ordinal | Categorical

__all__ = ["Categorical", "Integer", "Ordinal", "Real", "Variable"]
