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

    def start(*options, stderr=subprocess.PIPE):
        command = [sys.executable, "-m", "graphdist", "sample", "domain.json", *options]
        process = subprocess.Popen(
            command,
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=stderr,
            # A shell makes its background jobs, such as a test run, ignore Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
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


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_keeps_the_old_output(sample, tmp_path, number):
    (tmp_path / "out.csv").write_text("old")
    process = sample(*ENDLESS, "-o", "out.csv")
    while process.poll() is None and not any(p.stat().st_size for p in tmp_path.glob(".*")):
        time.sleep(0.01)
    process.send_signal(number)
    assert (process.wait(60), process.stderr.read()) == (128 + number, b"")
    assert sorted(os.listdir(tmp_path)) == ["domain.json", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "old"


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
