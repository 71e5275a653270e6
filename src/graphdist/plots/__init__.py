"""Pictures of domains, tables and distances. Each takes Matplotlib axes and returns them."""

from graphdist._runtime.extras import needs_extra

with needs_extra("plots"):
    from graphdist.plots._bars import explain, weights
    from graphdist.plots._heatmap import heatmap
    from graphdist.plots._map import map2d
    from graphdist.plots._roles import role_graph

__all__ = ["explain", "heatmap", "map2d", "role_graph", "weights"]
