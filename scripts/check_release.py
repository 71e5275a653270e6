"""Check that the last commit can be released. It needs Linux, git, a C compiler and uv.

    python scripts/check_release.py                     every check
    python scripts/check_release.py wheel git-3.14      some; `wheel` means each `wheel-*`
    python scripts/check_release.py lowest --pytest="--last-failed"

Everything is built from a fresh clone, and installed and run outside the checkout. Archives are
kept, and reused until the commit changes. uv finds the interpreters: python3.11, python3.14 and
python3.14t, on the PATH or among its own.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import tomllib
import zipfile
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
JOBS = ROOT / "scripts/release_jobs.py"
OLDEST, NEWEST, FREE_THREADED = "3.11", "3.14", "3.14t"
DEVELOPERS_EXTRAS = {"bench", "dev", "docs"}
SDIST_METADATA = ("PKG-INFO", "setup.cfg", "src/graphdist.egg-info/")
# The files with tests of threads, but for those whose imports have no free-threaded build.
THREADING_TESTS = [
    "tests/_engine/native/test_against_reference.py",
    "tests/_engine/native/test_c_interface.py",
    "tests/_engine/native/test_neighbors.py",
    "tests/_engine/test_processes.py",
    "tests/cluster/test_contracts.py",
    "tests/models/test_blas_threads.py",
    "tests/models/test_metric_learning.py",
    "tests/optimize/test_optuna_sampler.py",
    "tests/optimize/test_workers.py",
    "tests/test_threads.py",
]


class CheckError(Exception):
    """A check found a fault."""


def run(*command, folder=None, **variables):
    environment = {**os.environ, **variables}
    # The first could put the checkout in place of what was installed; the second hides a fault.
    for name in ("PYTHONPATH", "PYTHON_GIL"):
        environment.pop(name, None)
    subprocess.run(command, cwd=folder, env=environment, check=True)


def git(*arguments):
    return subprocess.check_output(["git", "-C", ROOT, *arguments], text=True).strip()


def uv(*arguments):
    """Run uv, and show what it printed only if it fails. Its --quiet hides a compiler's errors."""
    done = subprocess.run([sys.executable, "-m", "uv", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise CheckError(done.stdout + done.stderr)


def emptied(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def require_same(archive, found, expected):
    faults = [f"{archive} lacks {name}" for name in sorted(expected - found)]
    faults += [f"{archive} has a stray {name}" for name in sorted(found - expected)]
    if faults:
        raise CheckError("\n".join(faults))


class Release:
    """The archives of one commit, each built on first use, and environments to try them in."""

    def __init__(self, folder, pytest_options):
        self.folder, self.pytest_options = folder, pytest_options
        self.commit = git("rev-parse", "HEAD")
        self.dist = folder / "dist" / self.commit[:12]
        self.settings = tomllib.loads(git("show", f"{self.commit}:pyproject.toml"))
        self.extras = self.settings["project"]["optional-dependencies"]

    def environment(self, name, version, *requirements):
        """Return the interpreter of a new environment, which has just these requirements."""
        folder = emptied(self.folder / "environments" / name)
        # Unless it is told, uv may take a free-threaded build for a plain one.
        request = version if version == FREE_THREADED else f"{version}+gil"
        uv("venv", "--no-project", "--python", request, folder)
        python = folder / "bin/python"
        uv("pip", "install", "--python", python, *requirements)
        return python

    def floors(self, requirements):
        """Return uv's option that holds each of the requirements to its lowest version."""
        pins = set()
        for requirement in requirements:
            name, has_floor, floor = requirement.partition(">=")
            if has_floor:
                pins.add(f"{name.partition('[')[0]}=={floor}\n")
        path = self.folder / "floors.txt"
        path.write_text("".join(sorted(pins)))
        return f"--constraints={path}"

    @cached_property
    def sdist(self):
        if not any(self.dist.glob("*.tar.gz")):
            clone = emptied(self.folder / "clone")
            git("clone", "--quiet", "--no-checkout", ROOT, clone)
            git("-C", clone, "checkout", "--quiet", self.commit)
            uv("build", "--sdist", "--python", OLDEST, "--out-dir", self.dist, clone)
        return next(self.dist.glob("*.tar.gz"))

    def unpacked(self, name):
        """Return a new copy of the sdist's files."""
        folder = emptied(self.folder / name)
        run("tar", "-xf", self.sdist, "--strip-components=1", folder=folder)
        return folder

    def wheel(self, version):
        """Build from the sdist; for the oldest Python, with the oldest build tools."""
        pattern = f"*-cp{version.replace('.', '')}-linux*.whl"
        if not any(self.dist.glob(pattern)):
            tools = self.settings["build-system"]["requires"]
            if version == OLDEST:
                tools = [*tools, self.floors(tools)]
            # The paths are the same each time, unlike an isolated build's, so ccache can help.
            python = self.environment(f"build-{version}", version, *tools)
            options = ["--no-build-isolation", "--python", python, "--out-dir", self.dist]
            uv("build", "--wheel", *options, self.unpacked("source"))
        return next(self.dist.glob(pattern))

    def run_job(self, python, job):
        run(python, "-I", JOBS, job, folder=emptied(self.folder / "job"))

    def run_tests(self, python, *arguments):
        """Run the sdist's tests on the installed package."""
        options = ["-q", "-p", "no:benchmark", "-o", f"cache_dir={self.folder / 'pytest'}"]
        command = [python, "-m", "pytest", *options, *arguments, *self.pytest_options]
        path = f"{python.parent}{os.pathsep}{os.environ['PATH']}"
        run(*command, folder=self.unpacked("tested"), PATH=path)


def check_contents(release):
    """The sdist has what git tracks, and the wheel has the package with its modules compiled."""
    tracked = git("ls-tree", "-r", "--name-only", release.commit).splitlines()
    with tarfile.open(release.sdist) as archive:
        names = [member.name.partition("/")[2] for member in archive if member.isfile()]
    found = {name for name in names if not name.startswith(SDIST_METADATA)}
    require_same("The sdist", found, {name for name in tracked if not name.startswith(".")})

    sources = [name.removeprefix("src/") for name in tracked if name.startswith("src/")]
    expected = {name for name in sources if not name.endswith(".pxi")}
    if os.uname().machine != "x86_64":
        expected = {name for name in expected if "/avx" not in name}
    with zipfile.ZipFile(release.wheel(OLDEST)) as archive:
        names = [name for name in archive.namelist() if ".dist-info/" not in name]
    # A compiled module stands for its source.
    found = {name.partition(".")[0] + ".pyx" if name.endswith(".so") else name for name in names}
    require_same("The wheel", found, expected)


def check_install(route, version, release):
    """pip installs graphdist by this route, with no extra, and the main job runs."""
    if route == "wheel":
        target = release.wheel(version)
    elif route == "sdist":
        target = release.sdist
    else:
        target = f"git+{ROOT.as_uri()}@{release.commit}"
    # Only the installation is in question, and the optimiser would take most of the time.
    compiler = release.folder / "unoptimised-cc"
    compiler.write_text(f'#!/bin/sh\nexec {os.getenv("CC", "cc")} "$@" -O0\n')
    compiler.chmod(0o755)
    python = release.environment("install", version, "pip")
    run(python, "-m", "pip", "install", "--quiet", "--no-compile", target, CC=str(compiler))
    release.run_job(python, "main")


def check_extras(release):
    """Each extra, with nothing else installed, runs the feature that it is for."""
    wheel, failed = release.wheel(OLDEST), []
    for extra in sorted(release.extras.keys() - DEVELOPERS_EXTRAS):
        print(extra, flush=True)
        try:
            release.run_job(release.environment("extra", OLDEST, f"{wheel}[{extra}]"), extra)
        except subprocess.CalledProcessError:
            failed.append(extra)
    if failed:
        raise CheckError(f"These extras are not enough alone: {', '.join(failed)}.")


def check_import_time(version, release):
    """Importing graphdist takes at most 1.5 times as long as importing NumPy."""
    python = release.environment("import", version, "--compile-bytecode", release.wheel(version))
    release.run_job(python, "import-time")


def check_free_threading(release):
    """No compiled module turns the GIL on, and the tests of threads pass without it."""
    wheel = release.wheel(FREE_THREADED)
    tools = ["pytest", "hypothesis", "pandas", "tqdm"]
    python = release.environment("threads", FREE_THREADED, f"{wheel}[optuna]", *tools)
    release.run_job(python, "no-gil")
    gil_is_a_fault = ["-W", "error:The global interpreter lock:RuntimeWarning"]
    release.run_tests(python, *gil_is_a_fault, "-k", "thread", *THREADING_TESTS)


def check_lowest(release):
    """The tests and doctests pass with every dependency at its lowest declared version."""
    wheel = release.wheel(OLDEST)
    declared = chain(release.settings["project"]["dependencies"], *release.extras.values())
    python = release.environment("lowest", OLDEST, f"{wheel}[dev]", release.floors(declared))
    builds_another_wheel = "tests/_engine/test_installed_examples.py"
    release.run_tests(python, "--ignore", builds_another_wheel, "--pyargs", "graphdist", "tests/")


CHECKS = {
    "contents": check_contents,
    **{
        f"{route}-{version}": partial(check_install, route, version)
        for route in ("wheel", "sdist", "git")
        for version in (OLDEST, NEWEST)
    },
    **{f"import-{version}": partial(check_import_time, version) for version in (OLDEST, NEWEST)},
    "extras": check_extras,
    "threads": check_free_threading,
    "lowest": check_lowest,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checks", nargs="*", default=CHECKS, help=", ".join(CHECKS))
    parser.add_argument(
        "--folder",
        type=Path,
        default=Path(tempfile.gettempdir(), f"graphdist-release-{os.getuid()}"),
        help="where to keep the archives and the environments",
    )
    parser.add_argument("--pytest", type=shlex.split, default=[], help="more options for pytest")
    args = parser.parse_args()

    chosen = []
    for asked in args.checks:
        matches = [name for name in CHECKS if asked in (name, name.partition("-")[0])]
        if not matches:
            parser.error(f"there is no check {asked!r}; choose from {', '.join(CHECKS)}")
        chosen += matches
    if git("status", "--porcelain"):
        print("There are uncommitted changes, which the archives will not have.")

    release = Release(args.folder.resolve(), args.pytest)
    verdicts = {}
    for name in chosen:
        print(f"== {name}", flush=True)
        start = time.monotonic()
        try:
            CHECKS[name](release)
            verdicts[name] = "passed"
        except (CheckError, subprocess.CalledProcessError) as error:
            print(error)
            verdicts[name] = "FAILED"
        print(f"== {name} {verdicts[name]} in {time.monotonic() - start:.0f} s", flush=True)

    failed = [name for name, verdict in verdicts.items() if verdict == "FAILED"]
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")
    print(f"All passed. The archives are in {release.dist}")


if __name__ == "__main__":
    main()
