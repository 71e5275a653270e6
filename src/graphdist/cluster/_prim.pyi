"""Types of the compiled _prim.pyx."""

from graphdist._runtime.arrays import Floats, Indices

def prim_order(
    tails: Indices, heads: Indices, lengths: Floats, cores: Floats, of_rows: Indices
) -> tuple[Indices, Floats]: ...
def linkage_of(rows: Indices, lengths: Floats, merges: Indices) -> Floats: ...
