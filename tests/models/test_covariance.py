"""The covariance function is positive semi-definite, and is what the docs say that it is."""

import math
import pickle

import numpy as np
import pytest
from random_domains import random_domain
from sklearn.gaussian_process.kernels import RBF, Matern
from sklearn.svm import SVR

import graphdist as gd
from graphdist.models import Covariance

KERNELS = ["exponential", "matern32", "matern52", "gaussian"]
CASES = [(2, kernel) for kernel in KERNELS] + [(1, "exponential")]
# A star, and the graph K(2, 3): metrics that embed with neither p = 2 nor, the second, p = 1.
STAR = np.array([[0, 1, 1, 1], [1, 0, 2, 2], [1, 2, 0, 2], [1, 2, 2, 0]])
SIDES = np.array([0, 0, 1, 1, 1])
BIPARTITE = np.where(SIDES[:, None] == SIDES, 2, 1) - 2 * np.eye(5)


def least_eigenvalue(matrix):
    return np.linalg.eigvalsh(matrix)[0]


def gaps(distance, table):
    """Return the Euclidean distances that the covariance is a function of."""
    return -np.log(Covariance(distance, kernel="exponential")(table))


def spoil(domain, table, rng):
    """Empty and fill cells against the rules, with unseen levels and values past the bounds."""
    spoilt = {}
    for variable in domain.variables:
        cells = list(table[variable.name])
        for row in rng.choice(len(cells), len(cells) // 3, replace=False):
            if rng.random() < 0.3:
                cells[row] = gd.EXC
            elif isinstance(variable, gd.Real | gd.Integer):
                cells[row] = int(rng.integers(-1, 2)) * int(10 ** rng.uniform(0, 3))
            else:
                cells[row] = f"new {rng.integers(4)}"
        spoilt[variable.name] = cells
    return spoilt


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize("seed", range(40))
def test_random_covariances_are_positive_semi_definite(seed, strict):
    rng = np.random.default_rng(seed)
    # Few variables and small weights are where an invalid kernel shows.
    domain = random_domain(
        seed, n_variables=1 + seed % 6, optional=0.4, strict=strict, imputed=strict or seed % 4 == 0
    )
    points = domain.sample(60, seed=seed)
    if not strict:
        points = domain.encode(spoil(domain, domain.decode(points), rng))
    for p, kernel in CASES:
        size, weights, theta = 10 ** rng.uniform(-2, 0.5), {}, {}
        for variable in domain.variables:
            weights[variable.name] = size * rng.choice([0, 0.3, 1, 1, 3])
            least = 0.71 if p == 2 and isinstance(variable, gd.Categorical) else 0.5
            # An infinite theta would refuse the values that have no logarithm.
            most = 10 if getattr(variable, "log", False) and not strict else math.inf
            theta[variable.name] = rng.choice([least, least, 0.8, 1, 3, most])
        distance = gd.Distance(domain, p=p, weights=weights, theta=theta, normalize=seed % 3 > 0)
        numbers = [v.name for v in domain.variables if not isinstance(v, gd.Categorical)]
        bends = {name: rng.uniform(-12, 12) for name in numbers if rng.random() < 0.3}
        matrix = Covariance(distance, kernel=kernel, bends=bends)(points)
        assert least_eigenvalue(matrix) > -1e-12
        assert np.array_equal(matrix, matrix.T)
        assert np.array_equal(matrix.diagonal(), np.ones(60))


def test_the_plain_distance_gives_no_covariance_where_the_arc_does():
    domain = gd.Domain([gd.Real("x", 0, 1, optional=True)])
    distance, table = gd.Distance(domain, theta=0.5), {"x": [None, *np.linspace(0, 1, 20)]}
    assert least_eigenvalue(np.exp(-(distance.cdist(table) ** 2) / 2)) < -0.01
    assert least_eigenvalue(Covariance(distance, kernel="gaussian")(table)) > -1e-13


@pytest.mark.parametrize("optional", [False, True])
@pytest.mark.parametrize("matrix", [STAR, BIPARTITE])
@pytest.mark.parametrize(("p", "kernel"), CASES)
def test_a_matrix_that_does_not_embed_is_mended(p, kernel, matrix, optional):
    levels = list("abcde"[: len(matrix)])
    domain = gd.Domain([gd.Categorical("c", levels, distances=matrix, optional=optional)])
    covariance = Covariance(gd.Distance(domain, p=p, weights=0.01, theta=0.7), kernel=kernel)
    assert least_eigenvalue(covariance({"c": levels + [None] * optional})) > -1e-14


def test_a_matrix_is_changed_no_more_than_it_must_be():
    def seen(matrix):
        domain = gd.Domain([gd.Categorical("c", list("abcd"), distances=matrix)])
        return gaps(domain, {"c": list("abcd")})

    line = np.abs(np.subtract.outer([0, 1, 3, 4], [0, 1, 3, 4]))
    assert seen(line) == pytest.approx(line / 4)
    # The hub gets as near to the three tips as a plane allows: the centre of their triangle.
    assert seen(STAR)[1] == pytest.approx([1 / math.sqrt(3), 0, 1, 1])


@pytest.mark.parametrize(
    ("theta", "middle"),
    [(0.5, math.sqrt(0.5)), (1, 2 * math.sin(math.pi / 12)), (3, 2 * math.sin(math.pi / 12))],
)
def test_an_arc_keeps_the_diameter_and_theta(theta, middle):
    domain = gd.Domain([gd.Real("x", 10, 30, optional=True)])
    found = gaps(gd.Distance(domain, weights=2, theta=theta), {"x": [10, 20, 30, None]})
    assert found[0] == pytest.approx([0, 2 * middle, 2, 2 * theta])
    assert found[3] == pytest.approx([2 * theta] * 3 + [0])


@pytest.mark.parametrize("optional", [False, True])
def test_a_bend_is_a_logarithmic_scale(optional):
    straight, log = (
        gd.Domain([gd.Real("x", 2, 200, log=log, optional=optional)]) for log in (False, True)
    )
    x = np.array([2, 3, 50, 200])
    expected = Covariance(log)({"x": x})
    assert Covariance(straight, bends={"x": math.log(100)})({"x": x}) == pytest.approx(expected)
    mirrored = Covariance(straight, bends={"x": -math.log(100)})
    assert mirrored({"x": 202 - x}) == pytest.approx(expected)


def test_values_past_the_bounds_keep_moving_away():
    domain = gd.Domain([gd.Real("x", 0, 1, optional=True)], strict=False)
    values = [-1e300, -50, -1, 0, 0.5, 1, 1.5, 3, 6, 12, 1e300]
    assert (np.diff(gaps(domain, {"x": values})[1, 1:]) > 0).all()


def test_an_unforeseen_empty_cell_stands_theta_off_the_middle():
    domain = gd.Domain([gd.Real("x", 0, 1)], strict=False)
    found = gaps(domain, {"x": [None, 0.5, 1, 4]})
    assert found[0] == pytest.approx([0, 1, math.hypot(1, 0.5), math.hypot(1, 3.5)])
    assert found[2, 3] == pytest.approx(3)


def test_an_unbounded_variable_makes_its_two_cases_independent():
    domain = gd.Domain([gd.Real("x", 0, math.inf, optional=True)])
    found = Covariance(domain, kernel="exponential")({"x": [0, 2, 1e300, None]})
    assert found[0] == pytest.approx([1, math.exp(-2), 0, 0], abs=1e-30)


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize(
    ("kernel", "peer"),
    list(zip(KERNELS, [Matern(nu=0.5), Matern(nu=1.5), Matern(nu=2.5), RBF()], strict=True)),
)
def test_flat_domains_give_scikit_learns_kernels(kernel, peer, strict):
    domain = gd.Domain([gd.Real(name, -3, 4) for name in "abc"], strict=strict)
    X, Y = np.split(np.random.default_rng(0).uniform(-3, 4, (600, 3)), 2)
    distance = gd.Distance(domain, weights={"a": 0.2, "b": 2}, normalize=False)
    expected = peer(X * [0.2, 2, 1], Y * [0.2, 2, 1])
    np.testing.assert_allclose(Covariance(distance, kernel=kernel)(X, Y), expected, atol=1e-13)


@pytest.mark.parametrize("seed", range(10))
def test_with_p_1_it_is_the_exponential_of_the_distance(seed):
    domain = random_domain(seed, matrices=0)
    distance, points = gd.Distance(domain, p=1, theta=0.5, weights=0.4), domain.sample(30, seed=0)
    expected = np.exp(-gd.reference.cdist(distance, points))
    np.testing.assert_allclose(Covariance(distance, kernel="exponential")(points), expected)


def test_what_cannot_be_valid_is_refused_by_name():
    domain = gd.Domain([gd.Categorical("colour", list("rgb"), optional=True)])
    with pytest.raises(ValueError, match=r"theta of 'colour' is 0\.5.*0\.578"):
        Covariance(gd.Distance(domain, theta=0.5))
    Covariance(gd.Distance(domain, theta=0.578))
    for p, kernel in [(1, "gaussian"), (3, "exponential"), (math.inf, "matern32")]:
        with pytest.raises(ValueError, match=f"p={p}"):
            Covariance(gd.Distance(domain, p=p), kernel=kernel)
    with pytest.raises(ValueError, match="'matern52'"):
        Covariance(domain, kernel="rbf")
    for bends, message in [({"colour": 1}, "cannot be bent"), ({"color": 1}, "Did you mean")]:
        with pytest.raises(ValueError, match=message):
            Covariance(domain, bends=bends)
    with pytest.raises(TypeError, match="infer_domain"):
        Covariance(None)


def test_it_pickles_and_serves_a_support_vector_machine():
    domain = gd.Domain([gd.Real("x", 0, 1, optional=True)])
    covariance = pickle.loads(pickle.dumps(Covariance(domain, kernel="matern52")))
    assert covariance == Covariance(domain, kernel="matern52") != Covariance(domain)
    train = {"x": [0, 0.25, 0.75, 1, None]}
    model = SVR(kernel="precomputed", C=100, epsilon=0.01).fit(covariance(train), [0, 1, 3, 4, -5])
    assert model.predict(covariance({"x": [0.5, None]}, train)) == pytest.approx([2, -5], abs=0.1)
