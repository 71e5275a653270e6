"""An optional progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from graphdist._runtime.extras import needs_extra


@contextmanager
def progress_bar(total: int, unit: str, enabled: bool) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances a bar on standard error, or does nothing."""
    if not enabled:
        yield lambda count: None
        return
    with needs_extra("progress"):
        from tqdm.auto import tqdm
    with tqdm(total=total, unit=unit, leave=False) as bar:
        yield bar.update
