"""Reproduce the experiments of the paper's section 5, as Markdown tables and plots."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from graphdist._runtime.exits import exit_status
from graphdist._runtime.extras import needs_extra
from graphdist._runtime.storage import atomic_write

# Each part, and the module that has a function of its name. The docstring is its heading.
PARTS = {
    "counts": "comparison",
    "given": "comparison",
    "tuned": "comparison",
    "figure4": "curves",
    "figure5": "curves",
    "defaults": "defaults",
}


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m graphdist.experiments", description=__doc__, allow_abbrev=False
    )
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="holds RMSE_variant1 to RMSE_variant5")
    add("--parameters", type=Path, metavar="JSON", help="fitted parameters, for given and figure4")
    add("--parts", nargs="+", choices=PARTS, metavar="PART", help=f"of {', '.join(PARTS)} (all)")
    add("--instances", nargs="+", type=int, choices=range(1, 6), metavar="N", help="1 to 5 (all)")
    add("-o", "--output", type=Path, default=Path("results"), metavar="DIR", help="(results)")
    add("--budget-scale", type=float, default=1, metavar="X", help="times the paper's budgets (1)")
    add("--runs", type=int, default=10, metavar="N", help="of each learning curve (10)")
    add("--seed", type=int, default=0, metavar="N", help="of tuning, row orders and forests (0)")
    args = parser.parse_args(argv)
    if not 0 < args.budget_scale <= 1000:
        parser.error("--budget-scale must be above 0, and at most 1000")
    if not 1 <= args.runs <= 1000:
        parser.error("--runs must be from 1 to 1000")
    if not 0 <= args.seed < 2**32:
        parser.error("--seed must be from 0 to 2**32 - 1")
    if args.parts is None:
        args.parts = [part for part in PARTS if part != "given" or args.parameters]
    elif "given" in args.parts and not args.parameters:
        parser.error("the part 'given' needs --parameters")
    return args


def _require_extras(args: argparse.Namespace) -> None:
    """Find a missing package now, and not after minutes of work."""
    parts = set(args.parts)
    tuning = {"tuned", "figure5"} if args.parameters else {"tuned", "figure4", "figure5"}
    for extra, module, needed in [
        ("models", "sklearn", True),
        ("nomad", "PyNomad", parts & tuning),
        ("plots", "matplotlib", parts & {"figure4", "figure5"}),
    ]:
        if needed:
            with needs_extra(extra):
                import_module(module)


def _run(args: argparse.Namespace) -> None:
    _require_extras(args)
    from graphdist.experiments.approaches import read_parameters
    from graphdist.experiments.instances import load_instance
    from graphdist.experiments.study import Study

    numbers = sorted(set(args.instances or range(1, 6)))
    instances = [load_instance(args.folder, number) for number in numbers]
    given = read_parameters(args.parameters, instances) if args.parameters else {}
    if args.output.exists() and not args.output.is_dir():
        raise ValueError(f"{args.output} is a file. --output names a folder.")
    args.output.mkdir(parents=True, exist_ok=True)
    study = Study(instances, given, args.output, args.budget_scale, args.runs, args.seed)
    for name, module in PARTS.items():
        if name not in args.parts:
            continue
        part = getattr(import_module(f"graphdist.experiments.{module}"), name)
        heading = f"## {(part.__doc__ or name).removesuffix('.')}\n"
        print(heading, flush=True)
        body = part(study)
        with atomic_write(args.output / f"{name}.md") as file:
            file.write(f"{heading}\n{body}\n")
        print(f"{body}\n", flush=True)
    print(f"The results are in {args.output}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, or the process's, and return its exit status."""
    return exit_status("graphdist.experiments", lambda: _run(_parse(argv)))


if __name__ == "__main__":
    sys.exit(main())
