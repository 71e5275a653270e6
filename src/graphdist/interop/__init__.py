"""Import search spaces and results from ConfigSpace, Optuna, SMT and SMAC."""

from graphdist.interop.configspace import configspace_table, from_configspace
from graphdist.interop.optuna import from_optuna, optuna_trials
from graphdist.interop.smac import smac_runs
from graphdist.interop.smt import from_smt, smt_table

__all__ = [
    "configspace_table",
    "from_configspace",
    "from_optuna",
    "from_smt",
    "optuna_trials",
    "smac_runs",
    "smt_table",
]
