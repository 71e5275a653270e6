"""Read a domain from data: types, ranges, scales, and the rules behind the empty cells."""

from graphdist.inference.core import InferenceWarning, infer_domain

__all__ = ["InferenceWarning", "infer_domain"]
