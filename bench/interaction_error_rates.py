"""Print the false alarms and the power of graphdist.interactions, as Markdown tables.

    python bench/interaction_error_rates.py [--runs 200] [--only WORD] [--before CHECKOUT/src]

It takes about twelve minutes on one core. `--before` adds the regressor's recovery and time under
another checkout, on the same data.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, product

import numpy as np
from interaction_designs import by_age, by_batch, correlated, unconfounded, views
from scipy.special import expit

from graphdist import interactions

MIXED = ("small", "flat", "noisy", "skewed", "flat", "noisy", "skewed", "flat", "noisy", "wide")
LAX = {"criterion": "aic", "robust": False, "max_terms": 2}


@dataclass(frozen=True)
class Cell:
    """A design. Its data sets take the sizes and the shapes of views in turn."""

    name: str
    outcome: Callable
    sizes: tuple[int, ...] = (100, 300, 600)
    shapes: tuple[str, ...] = MIXED
    sample: Callable = unconfounded
    adjusts: bool = True
    options: dict = field(default_factory=dict)


def additive(prevalence, strength=1):
    return lambda s: s.cases(strength * s.mains, prevalence)


def interacting(prevalence, mains):
    return lambda s: s.cases(mains * s.mains + 1.5 * s.product, prevalence)


def one_of(kinds, effect=0.0):
    """Return an outcome of one of some kinds, picked at random, with this interaction."""
    return lambda s: kinds[s.rng.integers(len(kinds))](s, s.mains + effect * s.product)


def rescaled(y):
    return (y - y.min()) / np.ptp(y)


def with_skewed_noise(s):
    y = s.a[:, 0] + s.a[:, 1] + s.product + np.exp(s.noise())
    return y - y.min() + 1


#: Each kind makes an outcome from a sample and its sum of effects.
BOUNDED = {
    "Proportions and percentages": [
        lambda s, t: expit(1.2 + 0.8 * t + 0.5 * s.noise()),
        lambda s, t: np.round(100 * expit(-1.5 + t + 0.3 * s.noise()), 1),
        lambda s, t: s.beta(1 + 0.8 * t, 20),
    ],
    "Counts out of 10, 20 or 200": [
        lambda s, t: s.rng.binomial(10, expit(-1 + 0.8 * t)),
        lambda s, t: s.rng.binomial(20, expit(1 + 0.7 * t)),
        lambda s, t: s.rng.binomial(200, s.beta(1 + 0.5 * t, 100)),
    ],
    "Ratings, 1 to 5 or 0 to 10": [
        lambda s, t: 1 + np.digitize(t + 0.8 * s.noise(), [-3, -2, -1, 0.3]),
        lambda s, t: np.clip(np.round(7.5 + 1.5 * t + 1.2 * s.noise()), 0, 10),
    ],
    "Censored or clipped": [
        lambda s, t: np.maximum(0.5 + t + 0.7 * s.noise(), 0),
        lambda s, t: np.minimum(t + 0.5 * s.noise(), 1.8),
        lambda s, t: np.maximum(np.exp(0.6 * t + 0.5 * s.noise()), 0.6),
    ],
    "Zero-inflated": [
        lambda s, t: s.counts(1 + 0.5 * t, zeros=0.3),
        lambda s, t: np.exp(0.5 * (t + s.noise())) * s.cases(t, 0.6),
        lambda s, t: (8 + t + s.noise()) * s.cases(0 * t, 0.7),
    ],
}
UNBOUNDED = [lambda s, t: rescaled(t + s.noise()), lambda s, t: np.round(t + s.noise())]
NORMAL = {"family": "normal"}

at_100 = partial(Cell, sizes=(100,), shapes=("flat",))
at_600 = partial(Cell, sizes=(600,), shapes=("small", "flat"))
many_levels = partial(by_batch, levels=30)
NO_INTERACTION = [
    *(
        Cell(f"Additive odds, {share:.0%} cases", additive(share), (n,))
        for share, n in product((0.1, 0.5), (100, 300, 1000))
    ),
    Cell("Additive odds, three times as strong", additive(0.3, 3)),
    Cell("Many weak odds, 5% cases", lambda s: s.cases(1.5 * s.many_mains, 0.05), (300, 1000)),
    Cell("Sparse counts", lambda s: s.counts(-1.3 + 0.5 * s.mains)),
    Cell(
        "Overdispersed counts, 40% made 0", lambda s: s.counts(2 + s.mains / 2, shape=2, zeros=0.4)
    ),
    Cell("Log-normal", lambda s: np.exp(0.6 * s.mains + 0.7 * s.noise())),
    Cell("Gamma, many weak effects", lambda s: np.exp(0.7 * s.many_mains) * s.gamma(1.5)),
    Cell("Noise that widens with the mean", lambda s: s.mains + np.exp(s.mains / 2) * s.noise()),
    *(
        Cell(name, one_of(kinds), (100, 300, 100, 1000), sample=correlated)
        for name, kinds in BOUNDED.items()
    ),
    Cell("Odds confounded by age, not passed", additive(0.3), (600,), ("flat",), by_age, False),
    Cell("Odds confounded by age, passed", additive(0.3), (600,), sample=by_age),
    Cell("Numeric, 30 batches", lambda s: s.mains + s.noise(), sample=many_levels),
    Cell("Additive odds, lax options", additive(0.2), options=LAX),
    Cell("Numeric, lax options", lambda s: s.mains + s.noise(), options=LAX),
]
INTERACTION = [
    at_600("Log odds 1.5, 50% cases, main effects", interacting(0.5, 1)),
    at_600("Log odds 1.5, 10% cases", interacting(0.1, 0)),
    at_600("Log odds 1.5, 10% cases, main effects", interacting(0.1, 1)),
    Cell(
        "Counts, log ratio 0.4",
        lambda s: s.counts(0.5 * s.mains + 0.4 * s.product, shape=2),
        (600,),
        ("flat",),
    ),
    Cell(
        "The five bounded kinds, 0.8",
        one_of(list(chain(*BOUNDED.values())), 0.8),
        (300,),
        ("flat",),
    ),
    *(
        at_100(name, outcome, options=options, sample=sample)
        for name, outcome, sample in [
            ("Scaled to [0, 1] or rounded, 0.8", one_of(UNBOUNDED, 0.8), correlated),
            ("Log-normal noise that is added, 1", with_skewed_noise, unconfounded),
        ]
        for options in ({}, NORMAL)
    ),
]


def run_cell(cell, runs, seed):
    """Return the shares of data sets with a finding, and with a p-value below 0.05."""
    results = []
    for run in range(runs):
        n = cell.sizes[run // len(cell.shapes) % len(cell.sizes)]
        sample = cell.sample(
            np.random.default_rng([seed, zlib.crc32(cell.name.encode()), n, run]), n
        )
        y = cell.outcome(sample)
        X, trees = views(sample, cell.shapes[run % len(cell.shapes)])
        estimator = interactions.InteractionRegressor
        if len(np.unique(y)) == 2:
            estimator = interactions.InteractionClassifier
        model = estimator(*trees, **cell.options)
        model.fit(X, y, sample.covariates if cell.adjusts else None)
        p_values = interactions.significance(model, X, y)
        results.append([len(p_values) > 0, (p_values < 0.05).any()])
    return np.mean(results, axis=0)


def print_cells(title, cells, args):
    cells = [cell for cell in cells if args.only in f"{title} {cell.name}"]
    if cells:
        print(f"\n| {title} | Rows | Any finding | Any p < 0.05 |\n|---|---|---|---|")
    for cell in cells:
        found, significant = run_cell(cell, args.runs, args.seed)
        sizes = ", ".join(map(str, sorted(set(cell.sizes))))
        name = cell.name + ', `family="normal"`' * (cell.options == NORMAL)
        print(f"| {name} | {sizes} | {found:.3f} | {significant:.3f} |", flush=True)


def recover(runs, seed):
    """Return the exactness, FDP, recall and CPU time of each fit to the paper's simulation."""
    designs = list(product((50, 100, 300), (0.25, 0.75, 1.25), product((1, 2, 3), repeat=2)))
    rows = []
    for run in range(runs):
        # The step is prime to the 81 designs, so any number of runs is spread over them.
        n, sigma, heights = designs[31 * run % len(designs)]
        rng = np.random.default_rng([seed, run])
        data = interactions.simulate(n, sigma, heights=heights, random_state=rng)
        model = interactions.InteractionRegressor(data.tree_g, data.tree_m)
        spent = cpu_time(model, data.X, data.y)
        found = interactions.recovery(model, data)
        rows.append([found.hamming == 0, found.fdp, found.recall, 1000 * spent])
    return rows


def cpu_time(model, X, y):
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start


def print_recovery(args):
    results = {"This checkout": recover(args.runs, args.seed)}
    if args.before:
        code = "import json, interaction_error_rates as b; print(json.dumps(b.recover({}, {})))"
        paths = os.pathsep.join([args.before, os.path.dirname(os.path.abspath(__file__))])
        command = [sys.executable, "-c", code.format(args.runs, args.seed)]
        printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": paths})
        results["Before"] = json.loads(printed)
    print("\n| Regressor | Exact (k, l) | FDP | Recall | CPU ms a fit |\n|---|---|---|---|---|")
    for name, rows in results.items():
        print("| {} | {:.3f} | {:.3f} | {:.3f} | {:.0f} |".format(name, *np.mean(rows, axis=0)))


def print_time(args):
    spent = np.zeros(2)
    for run, heights in enumerate([None, (1, 1), (2, 2), (3, 2)] * 2):
        simulate = partial(interactions.simulate, 600, 0.75, heights=heights, main_effects=True)
        numeric = simulate(random_state=args.seed + run)
        binary = simulate(random_state=args.seed + run, outcome="binary")
        trees = numeric.tree_g, numeric.tree_m
        spent[0] += cpu_time(interactions.InteractionClassifier(*trees), binary.X, binary.y)
        spent[1] += cpu_time(interactions.InteractionRegressor(*trees), numeric.X, numeric.y)
    print(
        f"\nAt 600 rows the classifier takes {spent[0] / spent[1]:.2f} times the regressor's time."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="data sets for each row")
    parser.add_argument("--seed", type=int, default=31415)
    parser.add_argument(
        "--only", default="", help='a word of a row or a title, "Recovery" or "Time"'
    )
    parser.add_argument("--before", help="the src folder of another built checkout")
    args = parser.parse_args()
    print_cells("No interaction", NO_INTERACTION, args)
    print_cells("One interaction", INTERACTION, args)
    if args.only in "Recovery":
        print_recovery(args)
    if args.only in "Time":
        print_time(args)


if __name__ == "__main__":
    main()
