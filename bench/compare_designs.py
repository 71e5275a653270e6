"""Print how well designs cover and spread, beside random points and optimised Latin hypercubes.

The peers fill a unit cube, which is then cut down to the domain's rules, as SMT's own
mixed-integer sampling does. Run: PYTHONPATH=tests python bench/compare_designs.py
"""

import argparse

import numpy as np
from public_domains import turbofan_domain
from scipy.stats import qmc
from smt.sampling_methods import LHS

import graphdist as gd
from graphdist.optimize import design
from graphdist.optimize._design.rooms import values_at
from graphdist.optimize._design.space import Space

SPACES = {
    "turbofan": turbofan_domain(),
    **{
        f"{width} numbers": gd.Domain([gd.Real(f"x{i}", 0, 1) for i in range(width)])
        for width in (2, 6, 10, 20)
    },
}


def by_scipy(width, n, seed):
    return qmc.LatinHypercube(width, optimization="random-cd", seed=seed).random(n)


def by_smt(width, n, seed):
    return LHS(xlimits=np.tile([0.0, 1.0], (width, 1)), criterion="ese", seed=seed)(n)


PEERS = {"SciPy's LatinHypercube": by_scipy, "SMT's LHS": by_smt}


def as_points(domain, cube):
    """Return the points whose variables are at these quantiles, where the rules include them."""
    space = Space(domain, None, None)
    values = np.full(cube.T.shape, np.nan)
    for column in space.order:
        rows = space.included(column, values, len(cube), {})
        room = space.room(column, values, rows)
        values[column, rows] = values_at(domain.variables[column], room, cube[rows, column])
    return space.points(values)


def scores(points):
    """Return the distance between the closest two points, and the number of architectures."""
    space = Space(points.domain, None, None)
    architectures = len(set(space.architectures(points._values(), space.cover)))
    return gd.Distance(points.domain).pdist(points).min(), architectures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=60)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    print("The closest pair over that of random points, and the architectures covered: medians.\n")
    print("| Space | `design` |", " | ".join(PEERS), "|\n|---|---|---|---|")
    for name, domain in SPACES.items():
        chance = np.median([scores(domain.sample(args.n, seed))[0] for seed in range(101)])
        plans = [[design(domain, args.n, seed=seed) for seed in range(args.seeds)]]
        for peer in PEERS.values():
            cubes = (peer(len(domain), args.n, seed) for seed in range(args.seeds))
            plans.append([as_points(domain, cube) for cube in cubes])
        medians = (np.median(list(map(scores, own)), axis=0) for own in plans)
        cells = (f"{closest / chance:.1f}x, {covered:g}" for closest, covered in medians)
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
