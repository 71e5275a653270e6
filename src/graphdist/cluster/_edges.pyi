"""Types of the compiled _edges.pyx."""

from graphdist._runtime.arrays import Floats, Indices

def core_distances(
    distances: Floats, neighbors: Indices, counts: Indices, min_samples: int
) -> Floats: ...
def keep_between(
    parts: Indices, part_count: int, tails: Indices, heads: Indices, lengths: Floats
) -> tuple[int, Floats]: ...
def as_long_as(wanted: Floats, parts: Indices, tails: Indices, lengths: Floats) -> Indices: ...
