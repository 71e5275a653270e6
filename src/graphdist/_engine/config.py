"""Report how the kernel was built and how it will run."""

from graphdist import _kernels
from graphdist._engine.native import parallel


def show_config() -> None:
    """Print the instruction set, whether OpenMP is built in, and the default number of threads."""
    available = ", ".join(_kernels.INSTRUCTION_SETS)
    openmp = "yes" if parallel.HAS_OPENMP else "no (the compiler had none, so the kernel is serial)"
    print(f"instruction set: {_kernels.instruction_set()} (available: {available})")
    print(f"OpenMP: {openmp}")
    print(f"threads: {parallel.default_threads()}")
