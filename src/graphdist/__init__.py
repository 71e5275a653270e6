"""A true distance between points that do not share the same variables."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from graphdist.domain import (
    EXC,
    Categorical,
    Domain,
    DomainError,
    Integer,
    InvalidPointError,
    Ordinal,
    Points,
    Real,
    Role,
    Violation,
)

if TYPE_CHECKING:
    from graphdist import reference
    from graphdist._engine.config import show_config
    from graphdist._engine.embedding import get_include
    from graphdist.distance import Distance
    from graphdist.files import read_table
    from graphdist.gower_distance import gower
    from graphdist.inference import InferenceWarning, infer_domain
    from graphdist.interop import (
        configspace_table,
        from_configspace,
        from_optuna,
        from_smt,
        optuna_trials,
        smac_runs,
        smt_table,
    )
    from graphdist.neighbors import NeighborIndex
    from graphdist.pairwise import cdist, pdist

__version__ = "0.2.0"

__all__ = [
    "EXC",
    "Categorical",
    "Distance",
    "Domain",
    "DomainError",
    "InferenceWarning",
    "Integer",
    "InvalidPointError",
    "NeighborIndex",
    "Ordinal",
    "Points",
    "Real",
    "Role",
    "Violation",
    "cdist",
    "configspace_table",
    "from_configspace",
    "from_optuna",
    "from_smt",
    "get_include",
    "gower",
    "infer_domain",
    "optuna_trials",
    "pdist",
    "read_table",
    "reference",
    "show_config",
    "smac_runs",
    "smt_table",
]

# Loaded on first use, which keeps `import graphdist` close to `import numpy`.
_LAZY_NAMES = {
    "Distance": "distance",
    "InferenceWarning": "inference",
    "NeighborIndex": "neighbors",
    "cdist": "pairwise",
    "configspace_table": "interop",
    "from_configspace": "interop",
    "from_optuna": "interop",
    "from_smt": "interop",
    "get_include": "_engine.embedding",
    "gower": "gower_distance",
    "infer_domain": "inference",
    "optuna_trials": "interop",
    "pdist": "pairwise",
    "read_table": "files",
    "show_config": "_engine.config",
    "smac_runs": "interop",
    "smt_table": "interop",
}
_LAZY_MODULES = (
    "cluster",
    "dask",
    "datasets",
    "distance",
    "interactions",
    "models",
    "optimize",
    "pairwise",
    "plots",
    "reference",
)

if not TYPE_CHECKING:  # A type checker would take any name for valid.

    def __getattr__(name: str) -> object:
        if name in _LAZY_NAMES:
            value = getattr(_import_module(f"graphdist.{_LAZY_NAMES[name]}"), name)
            globals()[name] = value  # Or each later use would pay for this call.
            return value
        if name in _LAZY_MODULES:
            return _import_module(f"graphdist.{name}")
        raise AttributeError(f"module 'graphdist' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted(__all__)
