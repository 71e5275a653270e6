"""Interactions between two views of the same samples, each with a tree over its variables.

After Ambroise, Chiquet and Szafranski, "A greedy great approach to learn with complementary
structured datasets" (2015).
"""

from .._extras import needs_extra

with needs_extra("interactions"):
    from .compression import hmfa
    from .hierarchy import Hierarchy
    from .lattice import Lattice, Visit
    from .plots import plot_interactions, plot_lattice
    from .regressor import Interaction, InteractionRegressor, MainEffect
    from .simulation import Recovery, Simulated, recovery, simulate
    from .solvers import Step, interaction_path
    from .stability import SelectionFrequencies, selection_frequencies

__all__ = [
    "Hierarchy",
    "Interaction",
    "InteractionRegressor",
    "Lattice",
    "MainEffect",
    "Recovery",
    "SelectionFrequencies",
    "Simulated",
    "Step",
    "Visit",
    "hmfa",
    "interaction_path",
    "plot_interactions",
    "plot_lattice",
    "recovery",
    "selection_frequencies",
    "simulate",
]
