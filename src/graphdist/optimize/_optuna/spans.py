"""Optuna's distributions as plain ranges, in which every value is a number."""

import math
from collections.abc import Hashable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from optuna.distributions import CategoricalDistribution, IntDistribution

from graphdist._tables.levels import as_level

_GRID_SLACK = 1e-8  # In steps. Optuna allows as much.


class Span(NamedTuple):
    """The values that one call of a `suggest_` method may give."""

    low: float
    high: float
    #: 0 if any number will do.
    step: float
    log: bool = False
    is_whole: bool = False
    #: For a choice, the codes on offer, in rising order.
    codes: tuple[int, ...] = ()

    @property
    def size(self) -> float:
        """The number of values."""
        if self.codes:
            return len(self.codes)
        if self.step:
            return round((self.high - self.low) / self.step) + 1
        return 1 if self.low == self.high else math.inf

    def holds(self, value: float) -> bool:
        """Say whether a value is among the codes, or between the bounds."""
        return value in self.codes if self.codes else self.low <= value <= self.high

    def nth(self, index: int) -> float:
        """Return one of finitely many values."""
        if self.codes:
            return self.codes[index]
        if self.is_whole:
            return self.low + index * self.step
        # As decimals, since in binary 3 * 0.1 is not 0.3.
        return min(float(Decimal(str(self.low)) + index * Decimal(str(self.step))), self.high)

    def place(self, value: float) -> int:
        """Return the place of the nearest of finitely many values."""
        if self.codes:
            return self.codes.index(int(value)) if value in self.codes else 0
        inside = min(max(value, self.low), self.high)
        return round((inside - self.low) / self.step) if self.step else 0

    def nearest(self, value: float) -> float:
        """Return the value that is nearest to a number."""
        return self.nth(self.place(value)) if self.step else min(max(value, self.low), self.high)

    def at(self, position: float) -> float:
        """Return the value at a position from 0 to 1. Uniform positions give uniform values."""
        position = min(max(position, 0.0), 1.0)
        if self.log:
            low, high = self._logarithms()
            return self.nearest(math.exp(low + position * (high - low)))
        if self.step:
            size = int(self.size)
            return self.nth(min(int(position * size), size - 1))
        return self.nearest((1 - position) * self.low + position * self.high)

    def position(self, value: float) -> float:
        """Return the position that `at` turns into the nearest value."""
        if self.size == 1:
            return 0.5
        if self.log:
            low, high = self._logarithms()
            return (math.log(self.nearest(value)) - low) / ((high - low) or 1.0)
        if self.step:
            return (self.place(value) + 0.5) / self.size
        return (self.nearest(value) / 2 - self.low / 2) / (self.high / 2 - self.low / 2)

    def _logarithms(self) -> tuple[float, float]:
        return math.log(self.low - self.step / 2), math.log(self.high + self.step / 2)


class _Offer(NamedTuple):
    choices: Sequence[Any]
    codes: list[int]
    span: Span


class Codebook:
    """Translates between Optuna's values and numbers. A choice, of whatever type, gets a code."""

    def __init__(self) -> None:
        self._codes: dict[str, dict[Hashable, int]] = {}
        self._latest: dict[str, _Offer] = {}

    def span(self, name: str, distribution: Any) -> Span:
        """Return a distribution's span."""
        if isinstance(distribution, CategoricalDistribution):
            return self._offer(name, distribution).span
        is_whole = isinstance(distribution, IntDistribution)
        step = distribution.step or 0
        return Span(distribution.low, distribution.high, step, distribution.log, is_whole)

    def number(self, name: str, distribution: Any, value: Any, meant: float | None) -> float:
        """Return a trial's value as a number.

        Optuna stores the first of equal choices, such as 1 and 1.0. `meant` tells them apart.
        """
        if isinstance(distribution, CategoricalDistribution):
            choices, codes, _ = self._offer(name, distribution)
            index = int(distribution.to_internal_repr(value))
            if meant is None or meant == codes[index] or meant not in codes:
                return codes[index]
            is_twin = choices[codes.index(int(meant))] == choices[index]
            return meant if is_twin else codes[index]
        number = float(value)
        if not distribution.step:
            return number
        nearest = self.span(name, distribution).nearest(number)
        return nearest if abs(nearest - number) <= _GRID_SLACK * distribution.step else number

    def value(self, name: str, distribution: Any, number: float) -> Any:
        """Return a number as the objective takes it."""
        if isinstance(distribution, CategoricalDistribution):
            return distribution.choices[self._offer(name, distribution).codes.index(int(number))]
        if isinstance(distribution, IntDistribution):
            # A float may have rounded a huge integer past its bound.
            return min(max(int(number), distribution.low), distribution.high)
        return float(number)

    def _offer(self, name: str, distribution: CategoricalDistribution) -> _Offer:
        choices = distribution.choices
        offer = self._latest.get(name)
        if offer is None or offer.choices != choices:
            known = self._codes.setdefault(name, {})
            codes = [known.setdefault(key, len(known)) for key in _keys(choices)]
            offered = tuple(sorted(set(codes)))
            span = Span(offered[0], offered[-1], 1, is_whole=True, codes=offered)
            offer = self._latest[name] = _Offer(choices, codes, span)
        return offer


def _keys(choices: Sequence[Any]) -> list[Hashable]:
    """Return keys that are the same in every trial, and differ where the choices do."""
    keys: list[Hashable] = []
    lookalikes: dict[Hashable, list[Any]] = {}
    for choice in choices:
        looks = isinstance(choice, str), repr(as_level(choice))
        others = lookalikes.setdefault(looks, [])
        if choice not in others:
            others.append(choice)
        keys.append((looks, others.index(choice)))
    return keys
