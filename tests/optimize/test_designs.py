"""Designs cover the architectures fairly, keep their points apart, and never repeat one."""

import itertools
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from public_data import data_folder
from public_domains import space_domain, turbofan_domain
from random_domains import random_domain
from scipy.spatial.distance import pdist

import graphdist as gd
from graphdist import Categorical, Domain, Integer, Ordinal, Real
from graphdist.optimize import SpaceUsedUpError, design
from graphdist.optimize.designs import spread

ENGINES = turbofan_domain()
ENGINE_CHOICES = ["fan", "gearbox", "mixed_nozzle", "extra_shafts"]
LEARNERS = Domain(
    [
        Categorical("scaler", ["none", "z"]),
        Categorical("learner", ["linear", "svm", "forest", "net", "bayes"]),
        Real("penalty", 1e-4, 1, log=True, when="learner in ['linear', 'svm', 'bayes']"),
        Categorical("kernel", ["linear", "rbf", "poly"], when="learner == 'svm'"),
        Integer("trees", 10, 500, when="learner == 'forest'"),
        *(Categorical(f"act{i}", list("abcd"), when="learner == 'net'") for i in range(6)),
    ]
)


def table(points):
    return pd.DataFrame(points.domain.decode(points))


def shares(points, names):
    return Counter(map(tuple, table(points)[names].map(str).to_numpy()))


def closest(points):
    return gd.Distance(points.domain).pdist(points).min()


def cube(width, **options):
    return Domain([Real(f"x{i}", 0, 1) for i in range(width)], **options)


def as_set(points):
    return set(map(tuple, np.nan_to_num(points.coordinates, nan=-99).tolist()))


def assert_valid_and_distinct(points):
    assert points.domain.replace(imputed=False).check(points.domain.decode(points)) == []
    assert len(as_set(points)) == len(points)


def one_by_one(domain, count, seed):
    random = np.random.default_rng(seed)
    points = domain.sample(0)
    for _ in range(count):
        points = gd.Points.concatenate([points, spread(domain, 1, existing=points, random=random)])
    return points


@pytest.mark.parametrize("n", [1, 7, 15, 22, 60])
@pytest.mark.parametrize("seed", range(3))
def test_the_turbofans_architectures_get_equal_shares(n, seed):
    points = design(ENGINES, n, seed=seed)
    counts = shares(points, ENGINE_CHOICES).values()
    assert (len(points), len(counts)) == (n, min(n, 15))
    assert max(counts) - min(counts) <= 1
    assert_valid_and_distinct(points)


def test_a_plan_that_is_cut_short_still_covers():
    assert len(shares(design(ENGINES, 60, seed=0)[:15], ENGINE_CHOICES)) == 15


def test_a_seed_gives_the_same_design_and_another_seed_another():
    first, again, other = (as_set(design(ENGINES, 20, seed=seed)) for seed in (1, 1, 2))
    assert first == again
    assert not first & other


@pytest.mark.parametrize(
    ("domain", "n"),
    [
        (ENGINES, 60),
        (cube(1), 20),
        (cube(2), 30),
        (cube(6), 50),
        (cube(3), 1500),
        (cube(3, forbidden="x0 + x1 > 1"), 100),
        (Domain([Real("x", 0, 1), Real("y", 0, "x")]), 40),
    ],
)
def test_the_closest_two_are_twice_as_far_apart_as_random_ones(domain, n):
    by_chance = np.median([closest(domain.sample(n, seed)) for seed in range(11)])
    assert closest(design(domain, n, seed=0)) >= 2 * by_chance


def test_points_are_apart_within_each_architecture():
    points = design(ENGINES, 300, seed=0)
    for (fan, shafts), rows in table(points).groupby(["fan", "extra_shafts"]).indices.items():
        where = {"fan": fan, "extra_shafts": shafts}
        chance = [closest(ENGINES.sample(len(rows), seed, where=where)) for seed in range(9)]
        assert closest(points[rows]) >= 1.5 * np.median(chance)


def test_each_margin_has_one_point_to_a_stratum_overall_and_in_each_architecture():
    runs = table(design(ENGINES, 60, seed=0))
    for name in ("rpm_1", "rpm_3", "gear_ratio", "bypass_ratio"):
        low, high = ENGINES[name].bounds
        filled = runs.dropna(subset=name)
        for part in [filled, *(part for _, part in filled.groupby(ENGINE_CHOICES, dropna=False))]:
            strata = (part[name] - low) / (high - low) * len(part)
            assert sorted(strata.astype(int)) == list(range(len(part)))


def test_logarithms_integers_steps_and_ranks_are_stratified_too():
    domain = Domain(
        [
            Real("rate", 1e-6, 1, log=True),
            Integer("depth", 1, 6),
            Real("share", 0.1, 0.4, step=0.1),
            Ordinal("size", ["S", "M", "L"]),
        ]
    )
    runs = table(design(domain, 24, seed=0))
    assert Counter(np.floor(np.log10(runs["rate"]))) == dict.fromkeys(range(-6, 0), 4)
    assert Counter(runs["depth"]) == dict.fromkeys(range(1, 7), 4)
    assert Counter(runs["share"]) == dict.fromkeys([0.1, 0.2, 0.3, 0.4], 6)
    assert Counter(runs["size"]) == dict.fromkeys("SML", 8)


@pytest.mark.parametrize("make", [one_by_one, lambda domain, n, seed: design(domain, n, seed=seed)])
def test_points_do_not_pile_on_the_bounds(make):
    cells = make(cube(8), 40, 0).coordinates
    assert 0.15 < np.mean((cells < 0.1) | (cells > 0.9)) < 0.26  # A fifth, by chance.


@pytest.mark.parametrize(
    ("variables", "when"),
    [
        ([Real("x", 0, 1)], "x > 0.999999"),
        ([Real("x", 0, 1)], "0.5 < x < 0.500001"),
        ([Real("x", 0, 1)], "x == 0.25"),
        ([Integer("x", 1, 10**9)], "x == 12345"),
        ([Integer("x", 1, 10**6, log=True)], "x >= 999990"),
        ([Real("x", 0, 1), Real("y", 0, 1)], "x + y > 1.999"),
        ([Real(f"x{i}", 0, 1) for i in range(6)], "x0 + x1 + x2 + x3 + x4 + x5 < 0.1"),
    ],
)
def test_a_branch_behind_a_narrow_condition_gets_its_share(variables, when):
    domain = Domain([*variables, Real("free", 0, 1), Real("rare", 0, 1, when=when)])
    points = design(domain, 12, seed=0)
    assert 4 <= table(points)["rare"].count() <= 6
    assert_valid_and_distinct(points)


def test_an_architecture_that_is_nearly_forbidden_gets_its_share():
    domain = Domain(
        [Categorical("kind", ["a", "b", "c"]), Real("x", 0, 1), Real("y", 0, 1)],
        forbidden=["kind == 'b' and (x < 0.7 or x > 0.70001)", "kind == 'c' and x + y > 0.001"],
    )
    points = design(domain, 15, seed=0)
    assert Counter(table(points)["kind"]) == dict.fromkeys("abc", 5)
    assert_valid_and_distinct(points)


def test_the_end_of_a_long_chain_is_reached():
    chain = [Categorical(f"go{i}", [0, 1], when=f"go{i - 1} == 1") for i in range(1, 30)]
    domain = Domain([Categorical("go0", [0, 1]), *chain, Real("x", 0, 1)])
    assert len(shares(design(domain, 31, seed=0), list(domain.names[:-1]))) == 31


def test_an_optional_variable_is_there_half_of_the_time():
    domain = Domain([Real("x", 0, 1), Real("y", 0, 1, optional=True)])
    assert table(design(domain, 10, seed=0))["y"].count() == 5


@pytest.mark.parametrize("high", [3, "limit"])
def test_a_small_architecture_gives_up_what_it_cannot_use(high):
    domain = Domain(
        [
            Categorical("kind", ["none", "few", "a", "b"]),
            Real("limit", 3, 3, when="kind == 'few'"),
            Integer("k", 1, high, when="kind == 'few'"),
            Real("x", 0, 1, when="kind in ['a', 'b']"),
        ]
    )
    counts = Counter(table(design(domain, 40, seed=0))["kind"])
    assert counts == {"none": 1, "few": 3, "a": 18, "b": 18}


def test_levels_and_their_pairs_are_balanced_where_architectures_are_too_many():
    domain = Domain([Categorical(f"c{i}", ["a", "b", "c"]) for i in range(12)])
    points = design(domain, 36, seed=0)
    assert all(set(shares(points, [name]).values()) == {12} for name in domain.names)
    pairs = [len(shares(points, list(pair))) for pair in itertools.combinations(domain.names, 2)]
    assert min(pairs) == 9


def test_a_branch_with_many_architectures_does_not_take_over_a_small_design():
    assert set(shares(design(LEARNERS, 50, seed=0), ["learner"]).values()) == {10}


@pytest.mark.parametrize("seed", range(5))
def test_points_added_one_at_a_time_visit_each_top_choice_in_turn(seed):
    points = one_by_one(LEARNERS, 10, seed)
    assert len(shares(points[:5], ["learner"])) == 5
    assert len(shares(points, ["learner", "scaler"])) == 10


def test_one_at_a_time_gets_past_a_choice_that_has_a_single_point():
    domain = Domain([Categorical("kind", ["a", "b", "c"]), Real("x", 0, 1, when="kind != 'a'")])
    assert Counter(table(one_by_one(domain, 21, 0))["kind"]) == {"a": 1, "b": 10, "c": 10}


def test_cover_names_the_combinations_and_the_rest_is_still_balanced():
    points = design(ENGINES, 12, cover="fan", seed=0)
    assert set(shares(points, ["fan", "extra_shafts"]).values()) == {2}
    points = design(ENGINES, 9, cover=["offtake_1", "offtake_2"], seed=0)
    assert len(shares(points, ["offtake_1", "offtake_2"])) == 9
    assert_valid_and_distinct(points)


def test_a_design_takes_the_spaces_and_the_old_runs_that_an_optimiser_does():
    variables = [
        Categorical("kind", ["a", "b"]),
        Real("x", 0, 1),
        Real("y", 0, 1, when="kind == 'b'"),
    ]
    old = {"kind": ["a", "a"], "x": [0.5, 1.2]}  # One lies outside, and neither needs a y.
    assert list(table(design(variables, 2, existing=old, seed=0))["kind"]) == ["b", "b"]
    with pytest.raises(TypeError, match="infer_domain"):
        design(old, 2)


def test_cover_takes_a_number_with_a_step():
    domain = Domain([Real("dose", 0, 2, step=0.1), Categorical("drug", ["a", "b"])])
    assert len(shares(design(domain, 42, cover=["dose", "drug"], seed=0), ["dose", "drug"])) == 42


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cover": ["fann"]}, "Did you mean 'fan'"),
        ({"cover": ["rpm_1"]}, "give it a step"),
        ({"cover": 3}, "list of names"),
        ({"n": -1}, "at least 0"),
        ({"n": 10**12}, "at most"),
        ({"where": "fann == 1"}, "not a variable"),
        ({"where": "rpm_1 + rpm_2 == 12345.678"}, "rule out nearly"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        design(ENGINES, **{"n": 5, **options})


def test_an_extension_fills_the_architectures_that_old_runs_miss():
    old = ENGINES.sample(20, seed=0)
    missing = 15 - len(shares(old, ENGINE_CHOICES))
    new = design(ENGINES, missing, existing=table(old).assign(cost=1.0), seed=0)
    assert missing > 0
    assert len(shares(gd.Points.concatenate([old, new]), ENGINE_CHOICES)) == 15


def test_a_design_and_its_extension_are_one_latin_hypercube():
    old = design(ENGINES, 30, seed=0)
    both = gd.Points.concatenate([old, design(ENGINES, 30, existing=old, seed=0)])
    assert set(shares(both, ENGINE_CHOICES).values()) == {4}
    assert len(set(((table(both)["rpm_1"] - 1000) / 19000 * 60).astype(int))) >= 57
    assert closest(both) >= 2 * np.median([closest(ENGINES.sample(60, s)) for s in range(11)])


@pytest.mark.parametrize(("n", "designs"), [(3, 40), (20, 3)])
def test_an_extension_keeps_away_from_old_points(n, designs):
    plane, gaps = cube(2), []
    for seed in range(designs):
        old = design(plane, 40, seed=seed)
        new = design(plane, n, existing=old, seed=designs + seed)
        gaps.append(gd.Distance(plane).cdist(new, old).min())
    assert np.mean(gaps) > 0.044  # By chance, 3 points have about 0.035, and 20 have 0.02.


def test_where_narrows_the_new_points_and_old_ones_may_lie_outside():
    old = ENGINES.sample(50, seed=0, where="rpm_1 < 5000")
    new = design(ENGINES, 12, existing=old, where="gear_ratio > 4 and rpm_1 > 19000", seed=0)
    runs = table(new)
    assert ((runs["gear_ratio"] > 4) & (runs["rpm_1"] > 19000)).all()
    assert list(shares(new, ENGINE_CHOICES).values()) == [2] * 6
    assert sorted(((runs["gear_ratio"] - 4) * 12).astype(int)) == list(range(12))


def test_where_may_hold_values_fixed():
    runs = table(design(ENGINES, 6, where={"rpm_1": 5000, "gearbox": None}, seed=0))
    assert set(runs["rpm_1"]) == {5000}
    assert Counter(runs["extra_shafts"]) == {0: 2, 1: 2, 2: 2}


def test_a_lenient_domain_may_have_old_rows_with_gaps_and_new_levels():
    domain = Domain([Categorical("kind", ["a", "b"]), Real("x", 0.1, 1, log=True)], strict=False)
    old = {"kind": ["a", "a", "a", "z", None], "x": [7.0, math.nan, -1, 0.5, 0.2]}
    assert list(table(design(domain, 2, existing=old, seed=0))["kind"]) == ["b", "b"]


def test_a_mixture_is_spread_over_a_region_that_chance_never_finds():
    total = " + ".join(f"x{i}" for i in range(9))
    cells = design(cube(9, forbidden=f"{total} > 1"), 30, seed=0).coordinates
    assert cells.sum(axis=1).max() <= 1
    assert pdist(cells).min() > 0.05


def test_whole_numbers_with_a_fixed_sum_are_spread():
    domain = Domain([Integer(name, 0, 1000) for name in "abc"])
    cells = design(domain, 30, where="a + b + c == 1000", seed=0).coordinates
    assert set(cells.sum(axis=1)) == {1000}
    assert pdist(cells).min() > 40  # By chance, about 20.


def all_points(domain):
    """Return the points of a small domain, by checking every combination."""
    choices = []
    for variable in domain:
        values = domain.universal_set(variable.name)
        filled = range(values.low, values.high + 1) if variable.is_numeric else variable.levels
        choices.append([*filled, gd.EXC])
    rows = [dict(zip(domain.names, row, strict=True)) for row in itertools.product(*choices)]
    invalid = {violation.row for violation in domain.check(rows)}
    return as_set(domain.encode([row for at, row in enumerate(rows) if at not in invalid]))


@pytest.mark.parametrize("seed", range(10, 24))
def test_a_finite_space_gives_each_point_once_and_is_then_used_up(seed):
    domain = random_domain(seed, n_variables=4, types=(Integer, Ordinal, Categorical))
    everything = all_points(domain)
    half = design(domain, len(everything) // 2, seed=seed)
    rest = spread(domain, len(everything), existing=half, random=np.random.default_rng(seed))
    assert len(half) + len(rest) == len(everything)
    assert as_set(half) | as_set(rest) == everything
    with pytest.raises(SpaceUsedUpError, match=f"only {len(everything):,} point"):
        design(domain, len(everything) + 1, seed=seed)


@pytest.mark.parametrize("seed", range(18))
def test_points_of_any_domain_are_valid_and_show_every_pattern_that_chance_finds(seed):
    domain = random_domain(seed, n_variables=2 + seed % 6)
    domain = domain.replace(variables=[*domain, Real("free", 0, 1)])
    points = design(domain, 300, seed=seed)
    more = design(domain, 2, existing=points, seed=seed)
    assert_valid_and_distinct(gd.Points.concatenate([points, more]))
    patterns = set(map(bytes, points.excluded))
    assert set(map(bytes, domain.sample(300, seed).excluded)) <= patterns


def test_the_last_point_of_a_large_space_is_found():
    domain = Domain([Integer("a", 1, 150, log=True), Integer("b", 1, 150)])
    grid = pd.DataFrame(itertools.product(range(1, 151), repeat=2), columns=["a", "b"])
    last = design(domain, 1, existing=grid.drop(index=22_000), seed=0)
    assert domain.reduce(last) == grid.loc[22_000].to_dict()


def test_a_few_points_among_a_billion_combinations_are_counted():
    names = [f"b{i}" for i in range(30)]
    domain = Domain([Integer(name, 0, 1) for name in names], forbidden=f"{' + '.join(names)} > 2")
    with pytest.raises(SpaceUsedUpError, match="only 466 points"):  # 1 + 30 + 30 * 29 / 2
        design(domain, 500, seed=0)


def test_a_step_that_was_rounded_another_way_is_no_new_point():
    domain = Domain([Real("x", 0, 0.4, step=0.1)])
    old = {"x": [0, 0.1, 0.1 + 0.2, float(np.float32(0.2))]}
    assert domain.reduce(design(domain, 1, existing=old, seed=0)) == {"x": 0.4}
    with pytest.raises(SpaceUsedUpError, match="1 point besides the existing"):
        design(domain, 2, existing=old)


def test_a_where_that_nothing_satisfies_leaves_no_point():
    with pytest.raises(SpaceUsedUpError, match="no point"):
        design(ENGINES, 1, where="fan == 0 and gear_ratio > 2")


@pytest.mark.parametrize(
    ("name", "choice"), [("autosklearn", "classifier:__choice__"), ("autoweka", "targetclass")]
)
def test_wide_public_spaces_share_their_points_between_the_learners(name, choice):
    domain = space_domain(data_folder(), name)
    points = design(domain, 100, seed=0)
    counts = shares(points, [choice]).values()
    assert len(counts) == len(domain[choice].levels)
    assert max(counts) - min(counts) <= 1
    assert_valid_and_distinct(points)
