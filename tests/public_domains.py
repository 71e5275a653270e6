"""The domains of the public search spaces and of the turbofan designs."""

from functools import cache

from graphdist.domain import Categorical, Domain, Integer, Real
from graphdist.interop import from_configspace

SPACES = {
    "nb301": "spaces/yahpo_nb301.json",
    "autosklearn": "spaces/auto-sklearn_2017_11_17.pcs",
    "autoweka": "spaces/autoweka_original.pcs",
    "paramnet": "spaces/paramnet_2017_06_22.pcs",
    "outlier": "runs/outlier_configspace.json",
    "smac2_mlp": "runs/smac2_mlp_configspace.json",
}


@cache
def space_domain(data, name):
    """Return the domain of one of SPACES, from the folder of public data."""
    return from_configspace(data / SPACES[name])


def turbofan_domain():
    """Return the domain of runs/turbofan.csv, whose excluded cells hold filler."""
    return Domain(
        [
            Categorical("fan", [0, 1]),
            Real("bypass_ratio", 2, 12.5, when="fan == 1"),
            Real("fan_pressure_ratio", 1.1, 1.8, when="fan == 1"),
            Integer("extra_shafts", 0, 2),
            Real("overall_pressure_ratio", 1.1, 60),
            Real("pressure_share_2", 0, 0.9, when="extra_shafts >= 1"),
            Real("pressure_share_3", 0, 0.9, when="extra_shafts >= 2"),
            Real("rpm_1", 1000, 20000),
            Real("rpm_2", 1000, 20000, when="extra_shafts >= 1"),
            Real("rpm_3", 1000, 20000, when="extra_shafts >= 2"),
            Categorical("gearbox", [0, 1], when="fan == 1"),
            Real("gear_ratio", 1, 5, when="gearbox == 1"),
            Categorical("mixed_nozzle", [0, 1], when="fan == 1"),
            Integer("offtake_1", 0, "extra_shafts"),
            Integer("offtake_2", 0, "extra_shafts"),
        ],
        imputed=True,
    )
