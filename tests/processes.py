"""Run a script in a process of its own."""

import subprocess
import sys
import textwrap

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def run_python(script):
    """Run a script in a fresh process, with `distance` defined, and return the words it prints."""
    start = """
        import os, numpy as np, graphdist as gd
        distance = gd.Distance(gd.datasets.load_mlp_runs().domain)
        def peak_bytes():
            return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    code = textwrap.dedent(start) + textwrap.dedent(script)
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()
