"""Formulas: parsed from text, bound to variables, and run on points or on ranges."""

from graphdist.domain.formulas.parsing import reference

__all__ = ["reference"]
