"""The `graphdist` command.

Each subcommand is a module with `configure(parser)` and `run(args) -> exit status`. The first
line of its docstring is its help.
"""

import argparse
from collections.abc import Sequence

from graphdist import __version__
from graphdist._runtime.exits import exit_status
from graphdist.cli import (
    check,
    cluster,
    design,
    infer,
    interactions,
    matrix,
    neighbors,
    predict,
    sample,
    suggest,
)
from graphdist.cli.wording import CommandWording

COMMANDS = (
    infer,
    check,
    sample,
    matrix,
    neighbors,
    cluster,
    predict,
    design,
    suggest,
    interactions,
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, or the process's, and return its exit status."""
    args = _parser().parse_args(argv)
    return exit_status("graphdist", lambda: args.run(args), CommandWording())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="graphdist", description="Distances between rows that do not share the same variables."
    )
    parser.add_argument("--version", action="version", version=f"graphdist {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in COMMANDS:
        summary = (module.__doc__ or "").partition("\n")[0]
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(run=module.run)
        module.configure(command)
    return parser
