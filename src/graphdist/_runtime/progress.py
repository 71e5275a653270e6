"""An optional progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from graphdist._runtime.extras import needs_extra

_LONG_WORK_SECONDS = 1.0


@contextmanager
def progress_bar(
    total: int | None, unit: str, enabled: bool | None
) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances a bar on standard error, or does nothing.

    With `enabled` None, a terminal shows the bar once the work proves long, if tqdm is there.
    """
    with _bar(total, 0, unit, enabled) as bar:
        yield (lambda count: None) if bar is None else bar.update


@contextmanager
def annotated_bar(
    total: int, done: int, unit: str, enabled: bool | None, note: Callable[[], str]
) -> Iterator[Callable[[], None]]:
    """Yield a function that advances a bar by one, and shows what `note` says beside it."""
    with _bar(total, done, unit, enabled) as bar:

        def advance() -> None:
            if bar is not None:
                bar.set_postfix_str(note(), refresh=False)
                bar.update()

        yield advance


@contextmanager
def _bar(total: int | None, done: int, unit: str, enabled: bool | None) -> Iterator[Any]:
    delay = 0.0
    if enabled is None:
        enabled = sys.stderr is not None and sys.stderr.isatty() and find_spec("tqdm") is not None
        delay = _LONG_WORK_SECONDS
    if not enabled:
        yield None
        return
    with needs_extra("progress"):
        from tqdm.auto import tqdm
    with tqdm(total=total, initial=done, unit=unit, leave=False, delay=delay) as bar:
        yield bar
