"""Formulas: parsed from text, and run on points or on ranges."""

from graphdist.domain.formulas.parsing import literal, reference

__all__ = ["literal", "reference"]
