"""Time graphdist beside its peers, and print the ratios."""

import time
from collections import defaultdict

import pytest

OURS = "graphdist"
best_times = defaultdict(dict)
peak_bytes = defaultdict(dict)


@pytest.fixture
def race(benchmark):
    """Return race(job, contender, call), which times one contender at one job."""

    def run(job, contender, call, *, seconds=0.6):
        benchmark.group = job
        time.sleep(0.15)  # The last contender's BLAS or OpenMP threads spin before they sleep.
        start = time.perf_counter()
        result = call()
        once = time.perf_counter() - start
        if once < 1e-3:  # A cold first call says little about a short one.
            start = time.perf_counter()
            call()
            once = time.perf_counter() - start
        iterations = max(1, int(1e-3 / once))
        rounds = min(200, max(3 if once < 2 else 1, int(seconds / (once * iterations))))
        benchmark.pedantic(call, rounds=rounds, iterations=iterations)
        if benchmark.stats:
            best_times[job][contender] = benchmark.stats.stats.min
        return result

    return run


@pytest.fixture
def note_memory():
    """Return note_memory(job, contender, size), for a table of peak memory below that of times."""

    def note(job, contender, size):
        peak_bytes[job][contender] = size

    return note


def in_units(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    write("| Job | graphdist | Each peer's time over graphdist's |")
    write("|---|---|---|")
    for job, times in best_times.items():
        if OURS in times:
            ours = times[OURS]
            ratios = (
                f"{peer} {spent / ours:.2f}x" for peer, spent in times.items() if peer != OURS
            )
            write(f"| {job} | {in_units(ours)} | {'; '.join(ratios)} |")
    if peak_bytes:
        write("\n| Job | Peak memory |")
        write("|---|---|")
    for job, sizes in peak_bytes.items():
        peaks = (f"{contender} {size / 1e6:.1f} MB" for contender, size in sizes.items())
        write(f"| {job} | {'; '.join(peaks)} |")
