"""What the parts of one run share: its settings, its data and its tuned models."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from graphdist._runtime.progress import progress_bar
from graphdist.experiments.approaches import Case, Tuned, tune
from graphdist.experiments.instances import Instance
from graphdist.experiments.paper import APPROACHES, BUDGETS, MODELS

Step = TypeVar("Step")


@dataclass
class Study:
    """One run of the command."""

    instances: list[Instance]
    #: The estimators of --parameters, if it was given.
    given: dict[Case, Any]
    output: Path
    budget_scale: float
    runs: int
    seed: int
    _tuned: dict[Case, Tuned] = field(default_factory=dict)

    def budget(self, papers: int) -> int:
        return max(round(papers * self.budget_scale), 1)

    def cases(self) -> Iterator[tuple[Instance, str, str]]:
        return product(self.instances, MODELS, APPROACHES)

    def tuned(self, instance: Instance, model: str, approach: str) -> Tuned:
        """Return a model tuned on all the training rows, which is done once in a run."""
        case = instance.number, model, approach
        if case not in self._tuned:
            budget = self.budget(BUDGETS[instance.number])
            self._tuned[case] = tune(instance, model, approach, instance.train, budget, self.seed)
        return self._tuned[case]

    def tuned_estimator(self, instance: Instance, model: str, approach: str) -> Any:
        return self.tuned(instance, model, approach).estimator

    def given_estimator(self, instance: Instance, model: str, approach: str) -> Any:
        return self.given[instance.number, model, approach]


def tracked(steps: Iterable[Step], unit: str) -> Iterator[Step]:
    """Yield the steps, under a progress bar if standard error is a terminal."""
    steps = list(steps)
    with progress_bar(len(steps), unit, sys.stderr.isatty()) as advance:
        for step in steps:
            yield step
            advance(1)
