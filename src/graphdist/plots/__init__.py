"""Pictures of domains, tables and distances. Each takes Matplotlib axes and returns them."""

from graphdist._runtime.extras import needs_extra

with needs_extra("plots"):
    from graphdist.plots._convergence import convergence
    from graphdist.plots._explain import explain
    from graphdist.plots._heatmap import heatmap
    from graphdist.plots._map import map2d
    from graphdist.plots._parity import parity
    from graphdist.plots._roles import role_graph
    from graphdist.plots._variables import importances, weights

__all__ = [
    "convergence",
    "explain",
    "heatmap",
    "importances",
    "map2d",
    "parity",
    "role_graph",
    "weights",
]
