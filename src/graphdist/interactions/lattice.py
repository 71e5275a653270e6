"""The lattice of models (section 2.5 of the paper) and the ways to search it (section 3.1)."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

Heights = tuple[int, int]

TIE = 1e-7  # Scores are logarithms, so this is a relative tolerance.
SMALL_LATTICE = 150  # models


@dataclass(frozen=True)
class Lattice:
    """The models (k, l) of two trees, ordered by nesting.

    Parameters
    ----------
    n_groups_g, n_groups_m : tuple of int
        The number of groups at each height of each tree.

    Examples
    --------
    >>> lattice = Lattice((1, 3, 7), (1, 4))
    >>> len(lattice), lattice.n_candidates((2, 1)), lattice.successors((0, 0))
    (6, 28, [(1, 0), (0, 1)])
    >>> lattice.is_nested((1, 0), (2, 1)), lattice.is_nested((2, 0), (1, 1))
    (True, False)
    """

    n_groups_g: tuple[int, ...]
    n_groups_m: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, int]:
        """The number of heights in each tree."""
        return len(self.n_groups_g), len(self.n_groups_m)

    def __len__(self) -> int:
        return math.prod(self.shape)

    def __iter__(self) -> Iterator[Heights]:
        return product(range(self.shape[0]), range(self.shape[1]))

    def __contains__(self, heights: Heights) -> bool:
        return 0 <= heights[0] < self.shape[0] and 0 <= heights[1] < self.shape[1]

    def n_candidates(self, heights: Heights) -> int:
        """Return the number of pairs of groups, the paper's measure of a model's complexity."""
        return self.n_groups_g[heights[0]] * self.n_groups_m[heights[1]]

    @staticmethod
    def is_nested(coarse: Heights, fine: Heights) -> bool:
        """Say whether the first model is contained in the second: the partial order."""
        return coarse[0] <= fine[0] and coarse[1] <= fine[1]

    def successors(self, heights: Heights) -> list[Heights]:
        """Return the models one step finer: the edges of the order's graph."""
        k, m = heights
        return [finer for finer in ((k + 1, m), (k, m + 1)) if finer in self]


@dataclass(frozen=True)
class Visit:
    """The model that was fitted at one pair of heights.

    Attributes
    ----------
    heights : tuple of int
    criterion : float
    mse : float
        The mean squared residual: of log y for a log-normal outcome, and of the probability for a
        two-valued one.
    terms : tuple of (int, int)
        The selected pairs of groups, by their numbers at these heights.
    n_pairs : int
        The number of pairs of variables that the terms cover.
    """

    heights: Heights
    criterion: float
    mse: float
    terms: tuple[tuple[int, int], ...]
    n_pairs: int


# The paper's R, as a score to minimise. The empty model is always sparsest, so it ranks last.
RULES: dict[str, Callable[[Visit], float]] = {
    "criterion": lambda visit: visit.criterion,
    "error": lambda visit: math.log(visit.mse),
    "sparsity": lambda visit: visit.n_pairs or math.inf,
}


class Exploration:
    """Fits each model once, when asked, and keeps the best so far."""

    def __init__(self, lattice: Lattice, fit: Callable[[Heights], Visit], rule: str) -> None:
        self.lattice, self._fit, self._score = lattice, fit, RULES[rule]
        self.best = fit((0, 0))
        self.visits = {(0, 0): self.best}

    def visit(self, heights: Heights) -> Visit:
        if heights not in self.visits:
            self.visits[heights] = self._fit(heights)
            self._challenge(self.visits[heights])
        return self.visits[heights]

    def amend(self, visit: Visit) -> None:
        """Put another model in the place of one that was fitted, and find the best again."""
        self.visits[visit.heights] = visit
        self.best = self.visits[0, 0]
        for other in self.visits.values():
            self._challenge(other)

    def _challenge(self, new: Visit) -> None:
        ours, theirs = self._score(new), self._score(self.best)
        simpler = self._complexity(new.heights) < self._complexity(self.best.heights)
        if ours < theirs - TIE or (ours <= theirs + TIE and simpler):
            self.best = new

    def _complexity(self, heights: Heights) -> tuple[int, Heights]:
        return self.lattice.n_candidates(heights), heights


def _exhaustive(state: Exploration) -> None:
    for heights in state.lattice:
        state.visit(heights)


def _diagonal(state: Exploration) -> None:
    """Scan from the coarsest model to the finest, then descend over the eight neighbours."""
    depth_g, depth_m = (size - 1 for size in state.lattice.shape)
    steps = max(depth_g, depth_m, 1)
    for step in range(steps + 1):
        state.visit((round(step * depth_g / steps), round(step * depth_m / steps)))
    centre = None
    while centre != state.best.heights:
        centre = state.best.heights
        k, m = centre
        for heights in product((k - 1, k, k + 1), (m - 1, m, m + 1)):
            if heights in state.lattice:
                state.visit(heights)


def _greedy(state: Exploration) -> None:
    """Algorithm 1: go down the deeper tree until the criterion rises, then step down the other."""
    swapped = state.lattice.shape[0] > state.lattice.shape[1]

    def turn(a: int, b: int) -> Heights:
        return (b, a) if swapped else (a, b)

    n_outer, n_inner = turn(*state.lattice.shape)
    for outer in range(n_outer):
        for inner in range(n_inner):
            best_outer = turn(*state.best.heights)[0]
            value = state.visit(turn(outer, inner)).criterion
            # The paper's C_H1 and C_H2. A rival that was never fitted stops nothing.
            rivals = (turn(outer, inner - 1), turn(best_outer, inner))
            fitted = [state.visits[rival] for rival in rivals if rival in state.visits]
            if any(value > rival.criterion + TIE for rival in fitted):
                break


def _auto(state: Exploration) -> None:
    if len(state.lattice) <= SMALL_LATTICE:
        _exhaustive(state)
    else:
        _diagonal(state)


SEARCHES: dict[str, Callable[[Exploration], None]] = {
    "auto": _auto,
    "exhaustive": _exhaustive,
    "diagonal": _diagonal,
    "greedy": _greedy,
}
