"""The forms in which a search space may be declared."""

from typing import Any

from graphdist._runtime.wording import brief
from graphdist.domain import Domain, Variable
from graphdist.interop import from_configspace, from_smt


def as_domain(space: Any) -> Domain:
    """Return the domain of anything that declares a search space."""
    if isinstance(space, Domain):
        return space
    if isinstance(space, list | tuple) and all(isinstance(item, Variable) for item in space):
        return Domain(space)
    if hasattr(space, "to_serialized_dict"):
        return from_configspace(space)
    if hasattr(space, "design_variables"):
        return from_smt(space)
    raise TypeError(
        "The domain must be a Domain, a list of variables, or a space of ConfigSpace or SMT, not "
        f"{type(space).__name__}: {brief(space)}. Domain.load and from_configspace read a file, "
        "and infer_domain makes a domain from a table."
    )
