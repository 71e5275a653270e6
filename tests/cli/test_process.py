"""The command as a process: signals, pipes and terminals."""

import os
import signal
import subprocess
import sys
import time

import pytest

import graphdist as gd

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and terminals")
ENDLESS = ["-n", "10000000000"]


@pytest.fixture
def sample(tmp_path):
    gd.Domain([gd.Real("x", 0, 1)]).save(tmp_path / "domain.json")
    started = []

    def start(*options, stderr=subprocess.PIPE, nohup=False):
        def set_signals():
            # A shell makes its background jobs, such as a test run, ignore Ctrl-C.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.signal(signal.SIGHUP, signal.SIG_IGN if nohup else signal.SIG_DFL)

        command = [sys.executable, "-m", "graphdist", "sample", "domain.json", *options]
        process = subprocess.Popen(
            command,
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=stderr,
            preexec_fn=set_signals,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process:
            process.kill()


def test_a_closed_pipe_ends_the_command_quietly(sample):
    process = sample(*ENDLESS)
    assert process.stdout.readline() == b"x\n"
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (141, b"")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_an_interrupted_command_keeps_the_old_output(sample, tmp_path, name):
    number = getattr(signal, name)
    (tmp_path / "out.csv").write_text("old")
    process = sample(*ENDLESS, "-o", "out.csv")
    while process.poll() is None and not any(p.stat().st_size for p in tmp_path.glob(".*")):
        time.sleep(0.01)
    process.send_signal(number)
    assert (process.wait(60), process.stderr.read()) == (128 + number, b"")
    assert sorted(os.listdir(tmp_path)) == ["domain.json", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "old"


def test_a_command_under_nohup_outlives_its_terminal(sample):
    process = sample("-n", "100000", nohup=True)
    assert process.stdout.readline() == b"x\n"
    process.send_signal(signal.SIGHUP)
    assert len(process.stdout.readlines()) == 100_000
    assert process.wait(60) == 0


def test_progress_shows_on_a_terminal_only(sample):
    import termios

    assert sample("-o", "out.csv").communicate(timeout=60) == (b"", b"")
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    os.set_blocking(screen, False)
    try:
        assert sample("-o", "out.csv", stderr=terminal).wait(60) == 0
        assert b"0/10" in os.read(screen, 4096)
    finally:
        os.close(screen)
        os.close(terminal)
