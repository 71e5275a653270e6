"""A sampler for Optuna, which learns the search space from the trials."""

import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphdist._runtime.arguments import as_count
from graphdist._runtime.extras import needs_extra
from graphdist._runtime.wording import brief

with needs_extra("optuna"):
    from optuna.distributions import BaseDistribution
    from optuna.samplers import BaseSampler
    from optuna.study import Study
    from optuna.trial import FrozenTrial, TrialState

    from graphdist.optimize._optuna.history import CONSTRAINTS_KEY, name_of
    from graphdist.optimize._optuna.planning import Planner

# What is known of a study can be read from its trials again, so only the last few are kept.
_MOST_STUDIES = 8


class OptunaSampler(BaseSampler):
    """An Optuna sampler that models all branches of a conditional search space together.

    It needs no declared domain: it learns from the trials which parameters the objective asks for
    where, and with which ranges. It repeats no trial while the space has points left.

    Parameters
    ----------
    seed : int, optional
        With a seed, trials that run one after another are the same every time. Workers on one
        study may share a seed.
    constraints_func : callable, optional
        As for Optuna's own samplers: it takes a finished trial, and returns numbers that are at
        most 0 if the trial is feasible. Constraints set by ``trial.set_constraint`` need none.

    Examples
    --------
    >>> import optuna
    >>> def objective(trial):
    ...     if trial.suggest_categorical("model", ["linear", "tree"]) == "tree":
    ...         return abs(trial.suggest_int("depth", 1, 12) - 7)
    ...     return 3 + trial.suggest_float("penalty", 1e-4, 1, log=True)
    >>> study = optuna.create_study(sampler=OptunaSampler(seed=0))
    >>> study.optimize(objective, n_trials=20)
    >>> study.best_params
    {'model': 'tree', 'depth': 7}
    """

    def __init__(
        self,
        *,
        seed: int | None = None,
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
    ) -> None:
        if constraints_func is not None and not callable(constraints_func):
            raise TypeError(f"constraints_func must be a function, got {brief(constraints_func)}.")
        self._seed = _fresh_seed() if seed is None else as_count(seed, "seed", least=0)
        self._constraints_func = constraints_func
        self._planners: dict[tuple[str, int], Planner] = {}
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def reseed_rng(self) -> None:
        """Replace the seed by a random one."""
        self._seed = _fresh_seed()

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        """Return no space: a value depends on what the trial was asked before, and on its range."""
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        """Return values for all the parameters of a space."""
        return {
            name: self.sample_independent(study, trial, name, distribution)
            for name, distribution in search_space.items()
        }

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        """Return one parameter's value. All the values of a trial are chosen together."""
        with self._lock:
            key = study.study_name, study._study_id
            planner = self._planners.pop(key) if key in self._planners else Planner()
            self._planners[key] = planner
            if len(self._planners) > _MOST_STUDIES:
                del self._planners[next(iter(self._planners))]
            return planner.answer(study, trial, name_of(param_name), param_distribution, self._seed)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        """Store the results of `constraints_func` where Optuna looks for them."""
        if self._constraints_func is None or state == TrialState.FAIL:
            return
        constraints = [float(value) for value in self._constraints_func(trial)]
        if any(map(math.isnan, constraints)):
            raise ValueError(
                f"constraints_func returned NaN for trial {trial.number}: {brief(constraints)}. "
                "Return a positive number for a trial that is not feasible."
            )
        study._storage.set_trial_system_attr(trial._trial_id, CONSTRAINTS_KEY, constraints)


def _fresh_seed() -> int:
    return int(np.random.default_rng().integers(2**63))
