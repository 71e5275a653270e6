"""Print the regret and the time of graphdist's search beside TPE's and SMAC's.

Run: PYTHONPATH=tests python bench/compare_optimisers.py [regret] [time] [--seeds N] [--keep DIR]
Regret is 0 at the best known value and 1 at random search's after 100 evaluations. It is the median
over seeds, and then the mean over problems. SMAC takes about 25 minutes; `--keep` names a folder in
which the peers' values are kept for the next run. Times are never kept.
"""

import argparse
import json
import logging
import time
import warnings
from pathlib import Path

import numpy as np
import optuna
import search_peers
import search_problems

import graphdist as gd
from graphdist.optimize import OptunaSampler, minimize

BUDGET = 100
LONG_HISTORY = 1000
TIMED_TRIALS = 30
# The best of a hundred noisy scores is itself noisy.
MORE_SEEDS = dict.fromkeys(search_problems.ROUGH, 3)


def through_minimize(space, objective, budget, seed):
    minimize(objective, gd.from_configspace(space), budget, seed=seed)


def through_sampler(space, objective, budget, seed):
    search_peers.run_study(OptunaSampler(seed=seed), space, objective, budget)


OURS = {"minimize": through_minimize, "OptunaSampler": through_sampler}


def recorded(optimiser, space, objective, seed):
    """Return a run's values, and its seconds for each suggestion."""
    values, waits = [], []

    def watched(point):
        start = time.perf_counter()
        values.append(objective(point))
        waits.append(time.perf_counter() - start)
        return values[-1]

    start = time.perf_counter()
    optimiser(space, watched, BUDGET, seed)
    return values, (time.perf_counter() - start - sum(waits)) / BUDGET


def best_so_far(name, problem, label, seeds, keep):
    """Return the median over seeds of the best value after each evaluation."""
    runs = []
    for seed in range(seeds):
        is_kept = keep and label in search_peers.PEERS
        path = keep / f"{name.replace('/', '-')}.{label}.{seed}.json" if is_kept else None
        if path and path.exists():
            values = json.loads(path.read_text())
        else:
            values, _ = recorded((OURS | search_peers.PEERS)[label], *problem, seed)
        if path:
            path.write_text(json.dumps(values))
        runs.append(np.minimum.accumulate(np.nan_to_num(values, nan=np.inf)))
    return np.median(runs, axis=0)


def print_table(header, rows):
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
    print()


def compare_regret(seeds, keep):
    tuning = {name: make() for name, make in search_problems.tuning_problems().items()}
    others = search_problems.ROUGH | search_problems.FAILING
    others = {name: make() for name, make in others.items()}
    scales = search_problems.scales()
    regrets, other_bests = {}, {}
    for label in [*OURS, *search_peers.PEERS]:
        curves = []
        for name, problem in tuning.items():
            best, random = scales[name]["best"], scales[name]["random"]
            curve = best_so_far(name, problem, label, seeds, keep)
            curves.append(np.minimum((curve - best) / (random - best), 3))
        regrets[label] = np.array(curves)
        other_bests[label] = [
            best_so_far(name, problem, label, seeds * MORE_SEEDS.get(name, 1), keep)[-1]
            for name, problem in others.items()
        ]

    goal = regrets["Grouped TPE"][:, -1].mean()
    rows = []
    for label, curves in regrets.items():
        mean = curves.mean(axis=0)
        reached = str(np.argmax(mean <= goal) + 1) if mean[-1] <= goal else "-"
        numbers = [*curves[:, -1], mean[-1], *other_bests[label]]
        rows.append([label, *(f"{number:.3f}" for number in numbers), reached])
    bests = [f"Best value, {name}" for name in others]
    print_table(["Search", *tuning, "Mean regret", *bests, "To reach grouped TPE"], rows)


def late_trial_times(space, objective):
    """Return the seconds for each suggestion after a long history of random trials."""
    history = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    history.optimize(lambda trial: objective(search_peers.suggest(trial, space)), LONG_HISTORY)
    old_runs = [trial.params for trial in history.trials], [trial.value for trial in history.trials]

    def timed(run):
        stamps = []

        def watched(point):
            stamps.append(time.perf_counter())
            value = objective(point)
            stamps.append(time.perf_counter())
            return value

        run(watched)
        # From the end of one evaluation to the start of the next, so without reading the history.
        return np.mean(np.diff(stamps)[1::2])

    def in_study(sampler, watched):
        study = optuna.create_study(sampler=sampler)
        study.add_trials(history.trials)
        study.optimize(lambda trial: watched(search_peers.suggest(trial, space)), TIMED_TRIALS)

    domain = gd.from_configspace(space)
    return [
        timed(lambda f: minimize(f, domain, TIMED_TRIALS, warm_start=old_runs, seed=0)),
        timed(lambda f: in_study(OptunaSampler(seed=0), f)),
        timed(lambda f: in_study(search_peers.grouped_sampler(0), f)),
    ]


def compare_time(seeds):
    tuning = search_problems.tuning_problems()
    one_of_each = {name.partition("/")[0]: make for name, make in tuning.items()}
    contenders = OURS | {"Grouped TPE": search_peers.grouped_tpe}
    rows = []
    for name, make in (one_of_each | search_problems.ROUGH | search_problems.FAILING).items():
        problem = make()
        early = [
            [recorded(optimiser, *problem, seed)[1] for optimiser in contenders.values()]
            for seed in range(seeds)
        ]
        seconds = [*np.median(early, axis=0)]
        if name in one_of_each:
            seconds += late_trial_times(*problem)
        cells = [f"{1000 * own:.1f}" for own in seconds]
        rows.append([name, *cells, *[""] * (2 * len(contenders) - len(cells))])
    header = [f"{label}, {when}" for when in ("first 100", "at 1,000") for label in contenders]
    print_table(["Milliseconds a suggestion", *header], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help="regret, time, or by default both")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--keep", type=Path)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)
    if "regret" in args.tables or not args.tables:
        compare_regret(args.seeds, args.keep)
    if "time" in args.tables or not args.tables:
        compare_time(args.seeds)


if __name__ == "__main__":
    main()
