"""Run the paper's simulation and print recovery rates and false alarms as Markdown tables.

`python -m graphdist.interactions study G M SAMPLES -t COLUMN` analyses files instead, as
`graphdist interactions` does.
"""

import argparse
import sys
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from graphdist import cli
from graphdist._runtime.arrays import Floats
from graphdist._runtime.exits import exit_status
from graphdist.interactions.classifier import InteractionClassifier
from graphdist.interactions.estimator import CHOICES, InteractionModel
from graphdist.interactions.families import FAMILIES
from graphdist.interactions.lattice import Heights
from graphdist.interactions.p_values import significance
from graphdist.interactions.regressor import InteractionRegressor
from graphdist.interactions.simulation import OUTCOMES, recovery, simulate

TRUE_HEIGHTS = list(product((1, 2, 3), (1, 2, 3)))
MODEL_OPTIONS = ("compression", "solver", "criterion", "search", "rule")
NO_INTERACTION = {
    "Normal noise": {},
    "Main effects": {"main_effects": True},
    "Student t3 noise": {"heavy_tails": True},
}


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m graphdist.interactions", description=__doc__)
    add = parser.add_argument
    add("--table", choices=("recovery", "false-alarms", "both"), default="both")
    add("--runs", type=int, default=99, help="data sets per cell (default: 99)")
    add("--samples", type=int, nargs="+", default=[50, 100, 300], metavar="N")
    add("--sigmas", type=float, nargs="+", default=[0.25, 0.75, 1.25], metavar="SIGMA")
    add("--seed", type=int, default=0)
    add("--jobs", type=int, default=1, help="processes; the figures do not depend on it")
    add("--add-main-effects", action="store_true", help="to the data of the recovery table")
    add("--heavy-tails", action="store_true", help="Student t3 noise in the recovery table")
    add("--outcome", choices=OUTCOMES, default="numeric", help="binary is fitted by the classifier")
    add("--prevalence", type=float, default=0.5, help="of a binary outcome (default: 0.5)")
    add("--confounder", action="store_true", help="add batches, and pass them as covariates")
    add("--significance", action="store_true", help="count an alarm only if some p is below 0.05")
    add("--family", choices=("auto", *FAMILIES), default="auto", help="the regressor's")
    add("--no-robust", action="store_true", help="fit with robust=False")
    for name in MODEL_OPTIONS:
        add(f"--{name}", choices=CHOICES[name], help=f"default: {CHOICES[name][0]}")
    args = parser.parse_args(argv)
    if args.runs < 1 or min(args.samples) < 3 or args.seed < 0 or args.jobs == 0:
        parser.error("needs --runs >= 1, --samples >= 3, --seed >= 0 and --jobs other than 0")
    if not all(0 <= sigma < np.inf for sigma in args.sigmas):
        parser.error("--sigmas must be finite, and 0 or more")
    return args


def _run(
    args: argparse.Namespace, n: int, sigma: float, run: int, heights: Heights | None, kind: Any
) -> list[float]:
    # Seeded by what the cell is, so that it gets the same data whichever others are asked for.
    flags = [kind.get("main_effects", False), kind.get("heavy_tails", False), heights is None]
    rng = np.random.default_rng([args.seed, n, round(1000 * sigma), run, *map(int, flags)])
    design = {"outcome": args.outcome, "prevalence": args.prevalence, "confounder": args.confounder}
    data = simulate(n, sigma, heights=heights, random_state=rng, **design, **kind)
    options = {name: getattr(args, name) for name in MODEL_OPTIONS if getattr(args, name)}
    options["robust"] = not args.no_robust
    model: InteractionModel
    if len(np.unique(data.y)) == 2:
        model = InteractionClassifier(data.tree_g, data.tree_m, **options)
    else:
        model = InteractionRegressor(data.tree_g, data.tree_m, family=args.family, **options)
    found = recovery(model.fit(data.X, data.y, data.covariates), data)
    is_alarm = bool(model.interactions_)
    if args.significance:
        is_alarm = bool((significance(model, data.X, data.y) < 0.05).any())
    rates = [found.hamming == 0, found.hamming, found.fdp, found.recall]
    return [is_alarm, *rates, len(model.visits_)]


def _cell(
    args: argparse.Namespace, n: int, sigma: float, truths: Sequence[Heights | None], kind: Any
) -> Floats:
    runs = Parallel(args.jobs)(
        delayed(_run)(args, n, sigma, run, truths[run % len(truths)], kind)
        for run in range(args.runs)
    )
    means: Floats = np.mean(runs, axis=0)
    return means


def _print_row(*cells: object) -> None:
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def _print_head(*titles: str) -> None:
    _print_row(*titles)
    print("|---" * len(titles) + "|")


def _print_recovery(args: argparse.Namespace) -> None:
    print(f"Recovery, mean of {args.runs} data sets per cell\n")
    titles = ["Any p < 0.05", "Exact (k, l)", "Hamming", "FDP", "Recall", "Fits"]
    first = 0 if args.significance else 1
    _print_head("N", "sigma", *titles[first:])
    kind = {"main_effects": args.add_main_effects, "heavy_tails": args.heavy_tails}
    cells = []
    for n, sigma in product(args.samples, args.sigmas):
        cell = _cell(args, n, sigma, TRUE_HEIGHTS, kind)[first:]
        cells.append(cell)
        *rates, fits = cell
        _print_row(n, f"{sigma:g}", *rates, f"{fits:.1f}")
    *rates, fits = np.mean(cells, axis=0)
    _print_row("all", "all", *rates, f"{fits:.1f}")
    print()


def _print_false_alarms(args: argparse.Namespace) -> None:
    print(f"False alarms, share of {args.runs} data sets per cell with sigma 0.75\n")
    _print_head("N", *NO_INTERACTION)
    for n in args.samples:
        alarms = [_cell(args, n, 0.75, [None], kind)[0] for kind in NO_INTERACTION.values()]
        _print_row(n, *alarms)


def _print_tables(args: argparse.Namespace) -> None:
    if args.table != "false-alarms":
        _print_recovery(args)
    if args.table != "recovery":
        _print_false_alarms(args)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, or the process's, and return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    if argv and argv[0] == "study":
        return cli.main(["interactions", *argv[1:]])
    return exit_status("graphdist.interactions", lambda: _print_tables(_parse(argv)))


if __name__ == "__main__":
    sys.exit(main())
