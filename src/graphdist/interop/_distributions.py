"""Turn the distributions from which Optuna drew a parameter into one variable."""

import math
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from typing import Any

from graphdist._runtime.wording import brief
from graphdist._tables.levels import Level, as_level, level_key
from graphdist.domain import EXC, Categorical, Domain, DomainError, Integer, Real, Variable
from graphdist.interop._branches import Parent, find_cases, number_formula

_MOST_STEPS = 10**6  # A grid this fine comes from bounds that share no step.


class Parameter:
    """One parameter, over the trials that have it."""

    def __init__(self, name: str, trials: Sequence[Any]) -> None:
        self.name = name
        self.trials = [trial for trial in trials if name in trial.params]
        self.distributions = [trial.distributions[name] for trial in self.trials]

    def widest(self) -> Variable:
        """Return the variable that holds every trial's range."""
        from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

        distributions: list[Any] = self.distributions
        if all(isinstance(one, CategoricalDistribution) for one in distributions):
            return Categorical(self.name, self._levels())
        if not all(isinstance(one, FloatDistribution | IntDistribution) for one in distributions):
            kinds = " and ".join(sorted({type(one).__name__ for one in distributions}))
            raise DomainError(
                f"The parameter {brief(self.name)} is drawn from {kinds}: no variable is that.",
                column=self.name,
            )
        # An enqueued trial may hold a value outside its distribution.
        values = [trial.params[self.name] for trial in self.trials]
        lows = [one.low for one in distributions]
        low = min(*lows, *values)
        high = max(*(one.high for one in distributions), *values)
        step = _shared_step(self._steps(), lows, high - low)
        if step:
            low = min(lows)  # Steps count from it.
        log = all(one.log for one in distributions)
        is_whole = all(isinstance(one, IntDistribution) for one in distributions)
        number = Integer if is_whole else Real
        return number(self.name, low, high, log=log, step=step or None)

    def varies(self) -> bool:
        return any(one != self.distributions[0] for one in self.distributions)

    def earlier_names(self) -> list[str]:
        """Return the parameters that some trial drew before this one."""
        earlier: dict[str, None] = {}
        for trial in self.trials:
            names = list(trial.params)
            earlier.update(dict.fromkeys(names[: names.index(self.name)]))
        return list(earlier)

    def values_of(self, name: str) -> list[Any]:
        """Return another parameter's value, or EXC, in each trial that has this one."""
        return [
            as_level(trial.params[name]) if name in trial.params else EXC for trial in self.trials
        ]

    def narrowed(self, widest: Variable, parents: Sequence[Parent]) -> Variable:
        """Return the variable with a formula for each thing that the parents decide."""
        if not widest.is_numeric:
            return widest.replace(allowed=self._allowed(widest.levels, parents))
        changes: dict[str, float | str | None] = {}
        lows = [one.low for one in self.distributions]
        highs = [one.high for one in self.distributions]
        steps = self._steps()
        low = number_formula(lows, parents, otherwise=min(lows), spacing=int(widest.is_whole))
        high = number_formula(highs, parents, otherwise=max(highs), spacing=steps)
        if isinstance(low, str):
            changes["low"] = low
        if isinstance(high, str):
            changes["high"] = high
        if low is not None:  # Or else the trials' steps have no known origin.
            shared = _shared_step(steps, [0], max(highs) - min(lows))
            changes["step"] = number_formula(steps, parents, otherwise=shared) or shared or None
        return widest.replace(**changes)

    def _steps(self) -> list[float]:
        return [one.step or 0 for one in self.distributions]

    def _levels(self) -> list[Level]:
        levels: dict[Hashable, Level] = {}
        seen = None
        for distribution in self.distributions:
            if distribution.choices == seen:
                continue
            seen = distribution.choices
            choices: dict[Hashable, Any] = {}
            for choice in seen:
                level = as_level(choice)
                key = level_key(level)
                # Optuna lets a choice repeat, which is harmless, unlike two choices with one label.
                first = choices.setdefault(key, choice)
                if first is not choice and first != choice:
                    raise DomainError(
                        f"Two choices of {brief(self.name)} would both be the level "
                        f"{brief(level)}.",
                        column=self.name,
                    )
                levels.setdefault(key, level)
        return list(levels.values())

    def _allowed(
        self, levels: Iterable[Level], parents: Sequence[Parent]
    ) -> list[tuple[Level, str]]:
        """Return the condition of each level that only some branches offer."""
        offers = []
        for distribution in self.distributions:
            offers.append({level_key(as_level(choice)) for choice in distribution.choices})
        allowed = []
        for level in levels:
            is_offered = [level_key(level) in offer for offer in offers]
            cases = None if all(is_offered) else find_cases(is_offered, parents)
            if cases is not None:
                allowed.append((level, cases[True]))
        return allowed


def with_branches(domain: Domain, parameters: Iterable[Parameter]) -> Domain:
    """Return the domain with the ranges, steps and choices that differ by branch."""
    for parameter in parameters:
        if not parameter.varies():
            continue
        parents = [
            Parent(domain[name], parameter.values_of(name))
            for name in parameter.earlier_names()
            if parameter.name not in domain.ancestors(name)
        ]
        variables = {variable.name: variable for variable in domain}
        variables[parameter.name] = parameter.narrowed(domain[parameter.name], parents)
        domain = domain.replace(variables=list(variables.values()))
    return domain


def _shared_step(steps: Iterable[float], origins: Iterable[float], width: float) -> float:
    """Return the largest step whose grid holds all these grids, or 0 if there is none."""
    # As decimals, since in binary 0.3 is no multiple of 0.1.
    exact_steps = {Fraction(str(step)) for step in steps}
    exact_origins = {Fraction(str(origin)) for origin in origins}
    if 0 in exact_steps:
        return 0
    first = min(exact_origins)
    lengths = exact_steps | {origin - first for origin in exact_origins}
    denominator = math.lcm(*(length.denominator for length in lengths))
    shared = Fraction(math.gcd(*(int(length * denominator) for length in lengths)), denominator)
    if shared not in exact_steps and width > _MOST_STEPS * shared:
        return 0
    return int(shared) if shared.denominator == 1 else float(shared)
