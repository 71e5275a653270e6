"""Interactions between two views of the same samples, each with a tree over its variables.

After Ambroise, Chiquet and Szafranski, "A greedy great approach to learn with complementary
structured datasets" (2015).
"""

from graphdist._runtime.extras import needs_extra

with needs_extra("interactions"):
    from graphdist.interactions.classifier import InteractionClassifier
    from graphdist.interactions.compression import hmfa
    from graphdist.interactions.estimator import Interaction, MainEffect
    from graphdist.interactions.hierarchy import Hierarchy
    from graphdist.interactions.lattice import Lattice, Visit
    from graphdist.interactions.p_values import significance
    from graphdist.interactions.plots import plot_interactions, plot_lattice
    from graphdist.interactions.regressor import InteractionRegressor
    from graphdist.interactions.simulation import Recovery, Simulated, recovery, simulate
    from graphdist.interactions.solvers import Step, interaction_path
    from graphdist.interactions.stability import SelectionFrequencies, selection_frequencies

__all__ = [
    "Hierarchy",
    "Interaction",
    "InteractionClassifier",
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
    "significance",
    "simulate",
]
