"""The searches and rules on made-up criteria, traced by hand, and the criteria themselves."""

from math import comb, log

import numpy as np
import pytest
from scipy import stats

from graphdist.interactions import Lattice, Visit
from graphdist.interactions.criteria import Criterion, tolerant_deviance
from graphdist.interactions.lattice import SEARCHES, Exploration

VALLEY = np.array([[9, 8, 8.5, 0], [8, 6, 5, 7], [7, 6.5, 1, 1]])


def explore(values, search, rule="criterion", mse=None, n_pairs=None):
    lattice = Lattice(*(tuple(2**h for h in range(size)) for size in values.shape))

    def fit(at):
        return Visit(at, values[at], (mse or {}).get(at, 1), (), (n_pairs or {}).get(at, 0))

    state = Exploration(lattice, fit, rule)
    SEARCHES[search](state)
    return list(state.visits), state.best.heights


def test_greedy_follows_algorithm_1():
    # Rows 0 and 1 end where the criterion rises along l; so does row 2, at 6.5 > 6, along k.
    path = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (1, 3), (2, 0), (2, 1)]
    assert explore(VALLEY, "greedy") == (path, (1, 2))
    assert explore(VALLEY.T, "greedy") == ([(m, k) for k, m in path], (2, 1))


def test_ties_stop_nothing_and_go_to_fewer_candidates():
    assert len(explore(np.zeros((3, 3)), "greedy")[0]) == 9
    assert explore(np.array([[1, 1, 0], [0, 1, 1]]), "exhaustive")[1] == (1, 0)


def test_exhaustive_finds_the_least():
    path, best = explore(VALLEY, "exhaustive")
    assert (len(path), best) == (12, (0, 3))


def test_diagonal_scans_then_descends():
    k, m = np.indices((7, 7))
    path, best = explore((k - 1) ** 2 + (m - 5) ** 2, "diagonal")
    assert path[:7] == [(h, h) for h in range(7)]
    assert best == (1, 5)
    assert len(path) < 30


def test_auto_is_exhaustive_on_small_lattices_only():
    assert len(explore(np.zeros((10, 15)), "auto")[0]) == 150
    assert len(explore(np.zeros((13, 13)), "auto")[0]) == 15


def test_each_rule_minimises_its_own_measure():
    measures = {"mse": {(2, 2): 0.1}, "n_pairs": {(1, 1): 4, (0, 3): 9}}
    best = [
        explore(VALLEY, "exhaustive", r, **measures)[1] for r in ("criterion", "error", "sparsity")
    ]
    assert best == [(0, 3), (2, 2), (1, 1)]


def test_penalties_by_hand():
    assert Criterion("aic", 50, 21, 25).penalty(3) == pytest.approx(6)
    assert Criterion("bic", 50, 21, 25).penalty(3) == pytest.approx(3 * log(50))
    extended = 3 * log(50) + 2 * log(comb(21, 3)) + 2 * log(25)
    assert Criterion("ebic", 50, 21, 25).penalty(3) == pytest.approx(extended)
    assert Criterion("ebic", 50, 21, 25).penalty(0) == 0


@pytest.mark.parametrize(("margin", "passes"), [(1.01, True), (0.99, False)])
def test_a_model_must_pass_the_corrected_f_test(margin, passes):
    f = margin * stats.f.isf(0.05 / (comb(100, 3) * 3 * 4 * 25), 3, 15)
    gain = 20 * log(1 + f * 3 / 15)
    assert Criterion("bic", 20, 100, 25).beats_chance(gain, 3, spent=2) == passes


def test_tolerant_deviance_is_the_better_of_two_likelihoods():
    rng = np.random.default_rng(0)
    light, heavy = rng.normal(size=200), rng.standard_t(2, size=200)
    normal = -2 * stats.norm.logpdf(light, scale=np.sqrt(np.mean(light**2))).sum()
    student = -2 * stats.t.logpdf(heavy, *stats.t.fit(heavy, fdf=3)).sum()
    assert tolerant_deviance(light, 0) == pytest.approx(normal)
    assert tolerant_deviance(heavy, 0) == pytest.approx(student + log(200), abs=0.05)
