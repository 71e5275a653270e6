"""How every command ends: its exit status, its last message, and the signals that stop it."""

import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from graphdist._runtime.errors import Problem
from graphdist._runtime.wording import Wording

MISTAKE = 2
# A shell gives a process that a signal killed this status plus the signal's number.
_KILLED = 128
INTERRUPTED = _KILLED + 2
PIPE_CLOSED = _KILLED + 13


class _Stopped(BaseException):
    """A signal asked the process to end."""

    def __init__(self, number: int) -> None:
        self.number = number


def exit_status(
    program: str, work: Callable[[], int | None], wording: Wording | None = None
) -> int:
    """Do a command's work, and return its exit status.

    Warnings and the user's mistakes go to standard error under the program's name, in the given
    wording. Any other exception is a fault of the program, and keeps its traceback.
    """

    def report(kind: str, message: object) -> None:
        if isinstance(message, Problem):
            message = message.worded(wording or Wording())
        print(f"{program}: {kind}: {message}", file=sys.stderr)

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _unwinding_on_signals(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: report("warning", message)
            status = work()
            sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except _Stopped as stopped:
        return _KILLED + stopped.number
    except BrokenPipeError:
        # Python flushes standard output again as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except OSError as error:
        report("error", f"{error.filename}: {error.strerror}" if error.filename else error)
        return MISTAKE
    except MemoryError as error:
        report("error", f"out of memory. {error}".strip())
        return MISTAKE
    except (ValueError, ModuleNotFoundError) as error:
        report("error", error)
        return MISTAKE
    return status or 0


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Turn `kill` and a closed terminal into an exception, which removes partial outputs."""
    numbers = []
    if threading.current_thread() is threading.main_thread():
        for name in ("SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)  # Windows has no SIGHUP.
            # A signal that nohup ignores, or that the calling program handles, is not ours.
            if number is not None and signal.getsignal(number) == signal.SIG_DFL:
                numbers.append(number)

    def stop(received: int, frame: object) -> None:
        # A closing terminal may send a second signal, which would cut the cleaning short.
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        raise _Stopped(received)

    try:
        for number in numbers:
            signal.signal(number, stop)
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
