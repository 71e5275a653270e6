"""Write the distances between the rows of one table, or from the rows of one to another's."""

import argparse
from pathlib import Path

import numpy as np

from graphdist._runtime.extras import needs_extra
from graphdist.cli import metric, output, reading
from graphdist.cli.arguments import whole_number

_SUFFIXES = (".npy", ".csv")
_MAX_MEBIBYTES = 2**20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help=reading.TABLE_HELP)
    parser.add_argument(
        "other", nargs="?", type=Path, metavar="OTHER", help="the columns' table (default: TABLE)"
    )
    output.add_option(parser, _SUFFIXES, "print CSV")
    parser.add_argument("--dtype", choices=["float64", "float32"], default="float64")
    parser.add_argument(
        "--memory",
        type=whole_number(1, _MAX_MEBIBYTES),
        default=64,
        metavar="MIB",
        help="the size of the block of the matrix that is held at a time (default: 64)",
    )
    metric.add_options(parser)
    reading.add_options(parser)


def run(args: argparse.Namespace) -> int:
    with needs_extra("files"):
        from graphdist.files.writing import write_matrix_rows

    paths = [path for path in (args.table, args.other) if path is not None]
    kind = output.validate(args.output, _SUFFIXES, [*paths, args.domain])
    distance, _, points = metric.prepare(paths, args)
    shape = len(points[0]), len(points[-1])
    dtype = np.dtype(args.dtype)
    memory = args.memory * 2**20
    blocks = distance.blocks(*points, memory=memory, dtype=dtype, threads=args.threads)
    with output.opened(args.output) as file, output.progress(shape[0], args.output) as advance:
        if kind == "npy":
            header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
        for _, block in blocks:
            if kind == "npy":
                file.write(np.ascontiguousarray(block).data)
            else:
                write_matrix_rows(block, file)
            advance(len(block))
    return 0
