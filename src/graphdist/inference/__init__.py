"""Read a domain from data: types, ranges, scales, and the rules behind the empty cells."""

from graphdist.inference.core import infer_domain
from graphdist.inference.problems import InferenceWarning

__all__ = ["InferenceWarning", "infer_domain"]
