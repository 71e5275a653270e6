"""An optional progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from graphdist._runtime.extras import needs_extra

_LONG_WORK_SECONDS = 1.0


@contextmanager
def progress_bar(
    total: int | None, unit: str, enabled: bool | None
) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances a bar on standard error, or does nothing.

    With `enabled` None, a terminal shows the bar once the work proves long, if tqdm is there.
    """
    delay = 0.0
    if enabled is None:
        enabled = sys.stderr is not None and sys.stderr.isatty() and find_spec("tqdm") is not None
        delay = _LONG_WORK_SECONDS
    if not enabled:
        yield lambda count: None
        return
    with needs_extra("progress"):
        from tqdm.auto import tqdm
    with tqdm(total=total, unit=unit, leave=False, delay=delay) as bar:
        yield bar.update
