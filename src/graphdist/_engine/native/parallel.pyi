"""Types of the compiled parallel.pyx."""

HAS_OPENMP: bool

def default_threads() -> int: ...
