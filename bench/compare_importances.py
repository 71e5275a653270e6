"""Compare importances with Optuna's fANOVA and PED-ANOVA, on functions whose shares are known.

    python bench/compare_importances.py [--rows 300] [--seeds 5]

Each method gets the same noisy runs. A cell is the share that it gives to the wrong variables (half
the sum of the absolute errors), and in brackets the part of that which goes to variables that do
nothing; both are means over the seeds.
"""

import argparse

import numpy as np
from importance_problems import PEERS, PROBLEMS, as_study

from graphdist.models import GaussianProcessRegressor, IDWRegressor, importances

MODELS = {"Gaussian process": GaussianProcessRegressor, "IDW": IDWRegressor}


def errors(found, truth):
    wrong = sum(abs(found.get(name, 0) - share) for name, share in truth.items()) / 2
    idle = sum(found.get(name, 0) for name, share in truth.items() if share == 0)
    return wrong, idle


def compare(problem, rows, seed):
    points, y = problem.runs(rows, seed)
    found = [importances(model().fit(points, y), points) for model in MODELS.values()]
    study = as_study(points, y)
    found += [peer(study) for peer in PEERS.values()]
    return [errors(shares, problem.shares) for shares in found]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    methods = [*MODELS, *PEERS]
    print(f"| Function | {' | '.join(methods)} |")
    print("|---" * (len(methods) + 1) + "|")
    for name, problem in PROBLEMS.items():
        means = np.mean([compare(problem, args.rows, seed) for seed in range(args.seeds)], axis=0)
        cells = [f"{wrong:.1%} ({idle:.1%})" for wrong, idle in means]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
