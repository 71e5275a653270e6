"""Import an Optuna study: the domain that its trials reveal, and the trials as a table."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from graphdist._runtime.extras import needs_extra
from graphdist.domain import Domain, DomainError, Variable
from graphdist.inference import infer_domain
from graphdist.interop._columns import Table, objective_columns, variable_columns, with_results
from graphdist.interop._distributions import Parameter, with_branches


def from_optuna(study: Any, *, states: Iterable[Any] = ("COMPLETE",)) -> Domain:
    """Return the domain of an Optuna study.

    Types, ranges, steps and log scales come from the trials' distributions. Optuna declares no
    rules, so they are inferred from the trials, and the domain has ``strict=False``: inclusion as
    by `infer_domain`, and a range, a step or a choice that varies, from the parameters drawn
    before it. A range that none of those explains becomes the widest one.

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
    trials = _trials(study, states)
    names = dict.fromkeys(name for trial in trials for name in trial.params)
    if not names:
        raise DomainError(
            "The study has no trial with parameters in the chosen states, and Optuna knows a "
            "search space only from its trials. Run some, or pass other states=."
        )
    parameters = [Parameter(name, trials) for name in names]
    widest = [parameter.widest() for parameter in parameters]
    return with_branches(_with_inclusion_rules(widest, _parameters(trials)), parameters)


def _with_inclusion_rules(variables: list[Variable], table: Table) -> Domain:
    """Return the domain of these variables, each with the rule that explains its empty cells."""
    inferred = infer_domain(table, columns=list(table), overrides=variables, empty="excluded")
    ruled = []
    for variable in variables:
        found = inferred[variable.name]
        ruled.append(variable.replace(when=found.when, optional=found.optional))
    return inferred.replace(variables=ruled)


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
    durations = [trial.duration for trial in trials]
    seconds = [np.nan if duration is None else duration.total_seconds() for duration in durations]
    results["duration"] = np.array(seconds)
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
