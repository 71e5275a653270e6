"""Select main effects and interactions from two compressed views."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist.interactions.active_set import ProductDesign
from graphdist.interactions.compression import COMPRESSIONS, compress
from graphdist.interactions.criteria import Criterion, tolerant_deviance
from graphdist.interactions.hierarchy import Hierarchy
from graphdist.interactions.lattice import SEARCHES, Exploration, Heights, Lattice, Visit
from graphdist.interactions.solvers import Step, follow_path, least_squares

Node = tuple[int, int, int]  # view, height, group

MAX_TERMS = 40


class CompressedView:
    """One view's feature for every group at every height."""

    def __init__(self, scaled: Floats, tree: Hierarchy, compression: str) -> None:
        self.tree = tree
        self.weights = COMPRESSIONS[compression](scaled, tree)
        self._scaled = np.asfortranarray(scaled)  # The layout that `compress` reads without a copy.
        self.sizes = [np.bincount(codes) for codes in tree.codes]

    def features(self, height: int) -> Floats:
        """Return the features at a height; a deep tree's would not all fit in memory."""
        return compress(self._scaled, self.tree.codes[height], self.weights[height])

    def loadings(self, height: int, groups: list[int]) -> Floats:
        """Return each variable's weight in each of these groups' features."""
        inside = self.tree.codes[height][:, None] == np.array(groups, dtype=np.intp)
        loadings: Floats = inside * self.weights[height][:, None]
        return loadings

    def distinct_groups(self, height: int) -> list[int]:
        """Return the groups at a height that are not just their parent again."""
        if height == 0:
            return [0]
        above, here = self.tree.codes[height - 1 : height + 1]
        split = self.sizes[height][here] < self.sizes[height - 1][above]
        return [int(group) for group in np.unique(here[split])]


@dataclass(frozen=True, eq=False)
class Selection:
    """The data and the settings of one search."""

    views: tuple[CompressedView, CompressedView]
    y: Floats
    lattice: Lattice
    solver: str
    criterion: str
    search: str
    rule: str
    max_terms: int | Mapping[Heights, int] | None
    target_mse: float
    tol: float
    keep: str
    robust: bool

    def run(self, main_effects: bool) -> tuple[list[Node], Exploration]:
        mains = self._main_effects(None) if main_effects else []
        state = self._explore(mains)
        if main_effects and state.best.terms:
            # Until they were fitted, the interactions were noise that hid or faked main effects.
            revised = self._main_effects(state.best)
            if revised != mains:
                return revised, self._explore(revised)
        return mains, state

    def columns(self, mains: list[Node], visit: Visit | None) -> Floats:
        """Return a model's explicit design: the intercept, main effects, then interactions."""
        columns = [np.ones(len(self.y))]
        for (view, height), nodes in groupby(mains, key=lambda node: node[:2]):
            features = self.views[view].features(height)
            # Copies, since a view would keep all of this height's features alive.
            columns += [features[:, group].copy() for _, _, group in nodes]
        if visit is not None:
            left, right = self._features(visit.heights)
            columns += [left[:, g] * right[:, m] for g, m in visit.terms]
        return np.array(columns).T

    def _features(self, heights: Heights) -> tuple[Floats, Floats]:
        return self.views[0].features(heights[0]), self.views[1].features(heights[1])

    @cached_property
    def _n_to_fit(self) -> int:
        _, counts = np.unique(self.y, return_counts=True)
        return len(self.y) - int(counts.max()) + 1

    def _usual_max_terms(self, fixed: Floats) -> int:
        # Nearer saturation, some subset of many candidates fits any noise. The intercept fits all
        # the samples that share the commonest response, so they count as one: otherwise sparse
        # counts would fit a few cases among many controls exactly.
        return min((self._n_to_fit - fixed.shape[1] + 1) // 3, MAX_TERMS)

    def _choose(self, path: list[Step], criterion: Criterion, fixed: Floats) -> Step:
        if self.robust:
            return criterion.best_beyond_chance(path, fixed.shape[1])
        return min(path, key=criterion)

    def _main_effects(self, given: Visit | None) -> list[Node]:
        nodes = [
            (number, height, group)
            for number, view in enumerate(self.views)
            for height in range(view.tree.depth + 1)
            for group in view.distinct_groups(height)
        ]
        columns, fixed = self.columns(nodes, None), self.columns([], given)
        design = ProductDesign(columns[:, 1:], columns[:, :1])
        path = follow_path(design, self.y, fixed, "stepwise", self._usual_max_terms(fixed))
        best = self._choose(path, Criterion("ebic", len(self.y), len(nodes)), fixed)
        return sorted(nodes[term] for term in best.terms)

    def _explore(self, mains: list[Node]) -> Exploration:
        fixed = self.columns(mains, None)
        residual = least_squares(fixed, self.y)[1]
        least_spread = 0.01 * float(residual @ residual) / len(residual)
        fit = partial(self._fit, fixed, tolerant_deviance(residual, least_spread), least_spread)
        state = Exploration(self.lattice, fit, self.rule)
        SEARCHES[self.search](state)
        return state

    def _fit(self, fixed: Floats, baseline: float, least_spread: float, heights: Heights) -> Visit:
        design = ProductDesign(*self._features(heights))
        limit = self.max_terms
        if isinstance(limit, Mapping):
            limit = limit.get(heights)
        if limit is None:
            limit = self._usual_max_terms(fixed)
        path = follow_path(design, self.y, fixed, self.solver, limit, self.target_mse, self.tol)
        criterion = Criterion(self.criterion, len(self.y), design.size, len(self.lattice))
        step = self._choose(path, criterion, fixed) if self.keep == "best" else path[-1]
        if self.robust and self.keep == "best" and step.terms:
            fitted = step.coef @ np.array([design.column(term) for term in step.terms])
            deviance = tolerant_deviance(least_squares(fixed, self.y - fitted)[1], least_spread)
            if deviance + criterion.penalty(len(step.terms)) >= baseline:
                step = path[0]
        sizes_g, sizes_m = self.views[0].sizes[heights[0]], self.views[1].sizes[heights[1]]
        terms = tuple(divmod(term, len(sizes_m)) for term in sorted(step.terms))
        n_pairs = sum(int(sizes_g[g] * sizes_m[m]) for g, m in terms)
        return Visit(heights, criterion(step), step.rss / len(self.y), terms, n_pairs)
