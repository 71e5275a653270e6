"""Import an optional dependency, or name the extra that provides it."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports that the extra provides, so that a missing one says how to get it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This feature needs the package {error.name!r}. Install graphdist with its "
            f'{extra!r} extra: pip install ".[{extra}]" in a clone of graphdist.',
            name=error.name,
        ) from error
