"""Import an Optuna study: the domain that its trials reveal, and the trials as a table."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from graphdist._runtime.extras import needs_extra
from graphdist._tables.levels import level_key
from graphdist.domain import Categorical, Domain, DomainError, Integer, Real, Variable
from graphdist.interop._columns import (
    Table,
    as_level,
    objective_columns,
    variable_columns,
    with_results,
)


def from_optuna(study: Any, *, states: Iterable[Any] = ("COMPLETE",)) -> Domain:
    """Return the domain of an Optuna study.

    Types, ranges and log scales come from the trials' distributions; a range that varies from
    trial to trial becomes the widest one. Optuna declares no conditions, so the inclusion rules
    are inferred from the trials, as by `infer_domain`, and the domain has ``strict=False``.

    Parameters
    ----------
    study : optuna.Study
    states : iterable of str or TrialState
        The trials to use. The default leaves out those that may have stopped between two
        suggestions, whose missing parameters follow no rule.

    Examples
    --------
    >>> import optuna
    >>> def objective(trial):
    ...     if trial.suggest_categorical("kernel", ["linear", "poly"]) == "poly":
    ...         return trial.suggest_int("degree", 2, 5)
    ...     return 1
    >>> study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
    >>> study.optimize(objective, n_trials=30)
    >>> list(from_optuna(study).parents("degree"))
    ['kernel']
    """
    from graphdist.inference import infer_domain

    trials = _trials(study, states)
    suggestions = defaultdict(list)
    for trial in trials:
        for name, value in trial.params.items():
            suggestions[name].append((trial.distributions[name], value))
    if not suggestions:
        raise DomainError(
            "The study has no trial with parameters in the chosen states, and Optuna knows a "
            "search space only from its trials. Run some, or pass other states=."
        )
    variables = [_variable(name, pairs) for name, pairs in suggestions.items()]
    return infer_domain(_parameters(trials), overrides=variables)


def optuna_trials(study: Any, *, states: Iterable[Any] = ("COMPLETE",)) -> Table:
    """Return the trials of an Optuna study as a dict of columns.

    The parameters come first, under their own names. Then come ``value`` (``value_0``,
    ``value_1``, ... for several objectives), ``number``, ``state`` and ``duration`` in seconds.
    Where a parameter has one of these names, it keeps it, and the result's column gets the prefix
    ``trial_``, with a warning.

    Parameters
    ----------
    study : optuna.Study
    states : iterable of str or TrialState
        The trials to return. Give `from_optuna` the same.

    Examples
    --------
    >>> import optuna
    >>> study = optuna.create_study()
    >>> study.enqueue_trial({"x": 3})
    >>> study.optimize(lambda trial: trial.suggest_int("x", 0, 9) ** 2, n_trials=1)
    >>> trials = optuna_trials(study)
    >>> trials["x"].tolist(), trials["value"].tolist()
    ([3], [9.0])
    """
    trials = _trials(study, states)
    results = objective_columns("value", [trial.values for trial in trials], len(study.directions))
    results["number"] = np.array([trial.number for trial in trials], dtype=np.int64)
    results["state"] = np.array([trial.state.name for trial in trials], dtype=object)
    results["duration"] = np.array(
        [np.nan if trial.duration is None else trial.duration.total_seconds() for trial in trials]
    )
    return with_results(_parameters(trials), results, "trial_")


def _trials(study: Any, states: Iterable[Any]) -> list[Any]:
    with needs_extra("optuna"):
        from optuna import Study
        from optuna.trial import TrialState

    if not isinstance(study, Study):
        raise TypeError(f"Expected an optuna.Study, got {type(study).__name__}.")
    chosen = []
    for state in [states] if isinstance(states, str | TrialState) else states:
        name = state.name if isinstance(state, TrialState) else str(state).upper()
        if name not in TrialState.__members__:
            raise ValueError(f"The state {state!r} is none of {list(TrialState.__members__)}.")
        chosen.append(TrialState[name])
    return study.get_trials(deepcopy=False, states=chosen)


def _parameters(trials: list[Any]) -> Table:
    with_none = {
        name
        for trial in trials
        for name, distribution in trial.distributions.items()
        if any(choice is None for choice in getattr(distribution, "choices", ()))
    }
    return variable_columns([trial.params for trial in trials], with_none=with_none)


def _variable(name: str, suggestions: list[tuple[Any, Any]]) -> Variable:
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    distributions: list[Any] = [distribution for distribution, _ in suggestions]
    if all(isinstance(one, CategoricalDistribution) for one in distributions):
        return Categorical(name, _levels(name, distributions))
    if not all(isinstance(one, FloatDistribution | IntDistribution) for one in distributions):
        kinds = " and ".join(sorted({type(one).__name__ for one in distributions}))
        raise DomainError(f"The parameter {name!r} is drawn from {kinds}: no variable is that.")
    # An enqueued trial may hold a value outside its distribution.
    low = min(min(one.low, value) for one, value in suggestions)
    high = max(max(one.high, value) for one, value in suggestions)
    log = all(one.log for one in distributions)
    number = Integer if all(isinstance(one, IntDistribution) for one in distributions) else Real
    return number(name, low, high, log=log)


def _levels(name: str, distributions: list[Any]) -> list[Any]:
    levels: dict[Hashable, Any] = {}
    seen = None
    for distribution in distributions:
        if distribution.choices == seen:
            continue
        seen = distribution.choices
        choices: dict[Hashable, Any] = {}
        for choice in seen:
            level = as_level(choice)
            key = level_key(level)
            # Optuna lets a choice repeat, which is harmless, unlike two choices with one label.
            if (first := choices.setdefault(key, choice)) is not choice and first != choice:
                raise DomainError(f"Two choices of {name!r} would both be the level {level!r}.")
            levels.setdefault(key, level)
    return list(levels.values())
