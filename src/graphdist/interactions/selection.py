"""Select main effects and interactions from two compressed views, under any likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist.interactions.compression import COMPRESSIONS, compress, summing
from graphdist.interactions.covariates import Adjustment, Shapes
from graphdist.interactions.criteria import Criterion, tolerant_gain
from graphdist.interactions.evidence import weigh
from graphdist.interactions.hierarchy import Hierarchy
from graphdist.interactions.lattice import SEARCHES, Exploration, Heights, Lattice, Visit
from graphdist.interactions.likelihoods import Fit, Likelihood, Normal
from graphdist.interactions.paths import Model, Path, Stepping
from graphdist.interactions.splines import needed_bend

Node = tuple[int, int, int]  # view, height, group

MAX_TERMS = 40
BEND_LEVEL = 0.02  # A needless bend costs a column or two; a missed one can fake a finding.


class CompressedView:
    """One view's feature for every group at every height."""

    def __init__(self, scaled: Floats, tree: Hierarchy, compression: str) -> None:
        self.tree = tree
        self.weights = COMPRESSIONS[compression](scaled, tree)
        self._scaled = np.asfortranarray(scaled)  # The layout that `compress` reads without a copy.
        self._matrices = list(map(summing, tree.codes, self.weights))
        self.sizes = [np.bincount(codes) for codes in tree.codes]

    def features(self, height: int) -> Floats:
        """Return the features at a height; a deep tree's would not all fit in memory."""
        return compress(self._scaled, self._matrices[height])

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


@dataclass(frozen=True)
class Base:
    """What every model holds beside its interactions: the covariates' shapes, and main effects."""

    shapes: Shapes
    mains: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Selected:
    """The end of a search. The fit's columns are those of the base and then the interactions."""

    likelihood: Likelihood
    base: Base
    state: Exploration
    fit: Fit
    #: What the criterion charges for the main effects, and for the interactions.
    main_penalty: float
    term_penalty: float

    @property
    def penalty(self) -> float:
        return self.main_penalty + self.term_penalty

    @property
    def n_terms(self) -> int:
        return len(self.state.best.terms)


@dataclass(frozen=True, eq=False)
class Selection:
    """The data and the settings of one search."""

    views: tuple[CompressedView, CompressedView]
    likelihood: Likelihood
    adjustment: Adjustment
    lattice: Lattice
    criterion: str
    search: str
    rule: str
    main_effects: bool
    max_terms: int | Mapping[Heights, int] | None
    stepping: Stepping

    def run(self) -> Selected:
        base = self.choose_base(np.empty((self._n, 0)))
        state = self._explore(base)
        if state.best.terms:
            # Until they were fitted, the interactions were noise that hid or faked main effects.
            revised = self.choose_base(np.multiply(*self.factors(state.best)))
            if revised != base:
                base, state = revised, self._explore(revised)
        best = state.best
        fit = self.likelihood.fit(np.hstack([self.columns(base), np.multiply(*self.factors(best))]))
        main_penalty = self._main_criterion.penalty(len(base.mains))
        term_penalty = self._criterion(best.heights).penalty(len(best.terms))
        return Selected(self.likelihood, base, state, fit, main_penalty, term_penalty)

    def columns(self, base: Base) -> Floats:
        """Return a base's explicit design: the intercept, the covariates, then main effects."""
        columns = [np.ones(self._n), *self.adjustment.columns(base.shapes).T]
        for (view, height), nodes in groupby(base.mains, key=lambda node: node[:2]):
            features = self.views[view].features(height)
            # Copies, since a view would keep all of this height's features alive.
            columns += [features[:, group].copy() for _, _, group in nodes]
        return np.array(columns).T

    def features(self, heights: Heights) -> tuple[Floats, Floats]:
        return self.views[0].features(heights[0]), self.views[1].features(heights[1])

    def factors(self, visit: Visit) -> tuple[Floats, Floats]:
        """Return the feature of G and the feature of M in each of a model's terms."""
        left, right = self.features(visit.heights)
        return left[:, [g for g, _ in visit.terms]], right[:, [m for _, m in visit.terms]]

    def choose_base(self, given: Floats) -> Base:
        """Return the main effects, and the bends of covariates, that are needed beside columns."""
        straight = self.adjustment.straight
        mains = self._main_effects(straight, given)
        shapes = list(straight)
        for number, bends in self.adjustment.bends():
            columns = np.hstack([self.columns(Base(tuple(shapes), mains)), given])
            fit = self.likelihood.fit(columns)
            shapes[number] = needed_bend(self.likelihood, fit, bends, BEND_LEVEL)
        if tuple(shapes) != straight:
            mains = self._main_effects(tuple(shapes), given)
        return Base(tuple(shapes), mains)

    @property
    def _n(self) -> int:
        return len(self.likelihood.y)

    @cached_property
    def _nodes(self) -> tuple[Node, ...]:
        return tuple(
            (number, height, group)
            for number, view in enumerate(self.views)
            for height in range(view.tree.depth + 1)
            for group in view.distinct_groups(height)
        )

    @property
    def _main_criterion(self) -> Criterion:
        return self._criterion_among("ebic", len(self._nodes), 1)

    def _criterion(self, heights: Heights) -> Criterion:
        n_candidates = self.lattice.n_candidates(heights)
        return self._criterion_among(self.criterion, n_candidates, len(self.lattice))

    def _criterion_among(self, name: str, n_candidates: int, n_models: int) -> Criterion:
        n_informative, n_covariates = self.likelihood.n_informative, self.adjustment.width
        return Criterion(name, self._n, n_candidates, n_models, n_informative, n_covariates)

    def _usual_max_terms(self, fit: Fit) -> int:
        # Nearer saturation, some subset of many candidates fits any noise. Covariates are not
        # picked to fit the samples that need explaining, so they use up only their share of those.
        n_covariates = self.adjustment.width
        n_to_fit = self.likelihood.n_to_fit * (self._n - n_covariates) // self._n
        n_picked = fit.columns.shape[1] - n_covariates - 1
        return min((n_to_fit - n_picked) // 3, MAX_TERMS)

    def _main_effects(self, shapes: Shapes, given: Floats) -> tuple[Node, ...]:
        if not self.main_effects:
            return ()
        fit = self.likelihood.fit(np.hstack([self.columns(Base(shapes, ())), given]))
        columns = self.columns(Base(shapes, self._nodes))
        features, ones = columns[:, -len(self._nodes) :], columns[:, :1]
        stepping = Stepping(robust=self.stepping.robust)
        limit = self._usual_max_terms(fit)
        path = Path(self.likelihood, fit, features, ones, self._main_criterion, limit, stepping)
        return tuple(sorted(self._nodes[term] for term in path.choose().terms))

    @property
    def _is_wary(self) -> bool:
        return self.stepping.robust and self.stepping.keep == "best"

    def _explore(self, base: Base) -> Exploration:
        fit = self.likelihood.fit(self.columns(base))
        state = Exploration(self.lattice, partial(self._visit, fit), self.rule)
        SEARCHES[self.search](state)
        # This check takes several fits, so it is kept for the model that would be reported.
        while self._is_wary and state.best.terms and not self._holds(fit, state.best):
            deviance = fit.deviance / self.likelihood.dispersion(fit)
            state.amend(Visit(state.best.heights, deviance, fit.mse, (), 0))
        return state

    def _visit(self, base: Fit, heights: Heights) -> Visit:
        limit = self.max_terms
        if isinstance(limit, Mapping):
            limit = limit.get(heights)
        if limit is None:
            limit = self._usual_max_terms(base)
        left, right = self.features(heights)
        criterion = self._criterion(heights)
        path = Path(self.likelihood, base, left, right, criterion, limit, self.stepping)
        model = path.choose()
        if self._is_wary and model.terms and _rests_on_outliers(path, model):
            model = path.empty
        sizes_g, sizes_m = self.views[0].sizes[heights[0]], self.views[1].sizes[heights[1]]
        terms = tuple(divmod(term, len(sizes_m)) for term in sorted(model.terms))
        n_pairs = sum(int(sizes_g[g] * sizes_m[m]) for g, m in terms)
        return Visit(heights, path.score(model), model.mse, terms, n_pairs)

    def _holds(self, base: Fit, visit: Visit) -> bool:
        """Say whether a model still beats chance once its lookalikes are allowed for."""
        # On the outcome's own scale the weights are even, and the features are centred.
        with_factors = self.likelihood.name != Normal.name
        left, right = self.factors(visit)
        gain, contest = weigh(self.likelihood, base, left, right, with_factors=with_factors)
        criterion = self._criterion(visit.heights)
        return criterion.beats_chance(gain, len(visit.terms), contest.without.spent)


def _rests_on_outliers(path: Path, model: Model) -> bool:
    """Say whether a least squares model stops paying its penalty if noise may be heavy-tailed."""
    if not isinstance(path.likelihood, Normal):
        return False
    before = path.base.residual
    terms = path.base.outside(path.products(model.terms))
    after = before - terms @ np.linalg.solve(terms.T @ terms, before @ terms)
    return tolerant_gain(before, after) <= path.criterion.penalty(len(model.terms))
