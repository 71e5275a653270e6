"""The domains of the paper: its worked example and its five instances."""

import json

from graphdist.domain import Categorical, Domain, Integer, Real


def paper_domain(activation_distances=None):
    """Return the 15-variable multilayer perceptron of sections 3.6 and 4.2."""
    units = "30 if o == 'ASGD' else 25"
    most_units = max(3 * 30, 4 * 25)
    return Domain(
        [
            Categorical("o", ["ASGD", "ADAM"]),
            Integer("l", 0, "3 if o == 'ASGD' else 4"),
            *(Integer(f"u{i}", 5, units, when=f"l >= {i}") for i in (1, 2, 3, 4)),
            *(Real(f"alpha{i}", 0, 1, closed="neither", when="o == 'ASGD'") for i in (1, 2, 3)),
            *(Real(f"beta{i}", 0, 1, closed="neither", when="o == 'ADAM'") for i in (1, 2, 3)),
            # Equation 1 sums up to l, which makes l a parent as in the paper's role graph.
            Real("rho", 0, f"sum(u1, u2, u3, u4) / {2 * most_units} if l >= 1 else 0"),
            Real("r", 0, 1, closed="neither"),
            Categorical("a", ["ReLU", "Sig", "Tanh"], distances=activation_distances),
        ]
    )


def instance_domain(data, n):
    """Return the domain of instance n, from 1 to 5; `data` is the folder of public data."""
    published = json.loads((data / "mlp" / "published.json").read_text())
    return Domain.from_dict({"variables": published[f"instance{n}"]["variables"]})
