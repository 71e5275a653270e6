"""The `graphdist` command.

Each subcommand is a module with `configure(parser)` and `run(args) -> exit status`. The first
line of its docstring is its help.
"""

import argparse
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from graphdist import __version__
from graphdist.cli import check, infer, matrix, neighbors, predict, sample
from graphdist.cli.wording import with_options

COMMANDS = (infer, check, sample, matrix, neighbors, predict)

MISTAKE = 2
# The statuses that a shell gives a process killed by SIGINT and by SIGPIPE.
INTERRUPTED = 130
PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, or the process's, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if argv is None:  # The process is ours: let `kill` unwind it, which removes partial outputs.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        args = _parser().parse_args(argv)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _report("warning", message)
            status: int = args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output again as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except OSError as error:
        _report("error", f"{error.filename}: {error.strerror}" if error.filename else error)
        return MISTAKE
    except MemoryError as error:
        _report("error", f"out of memory. {error}".strip())
        return MISTAKE
    except (ValueError, ModuleNotFoundError) as error:
        _report("error", error)
        return MISTAKE
    return status


def _report(kind: str, message: object) -> None:
    print(f"graphdist: {kind}: {with_options(message)}", file=sys.stderr)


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
