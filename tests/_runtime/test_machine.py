"""The limits of the process's own control group count, and so do those of its ancestors."""

import pytest

from graphdist._runtime import machine

MIB = 2**20


@pytest.fixture
def limits(tmp_path, monkeypatch):
    """Lay out the files that Linux would show, and return the cores and bytes read from them."""

    def read(groups, mounts, files):
        root = tmp_path / "control groups"
        mountinfo = "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
        for top, folder, kind, options in mounts:
            point = str(root / folder).replace(" ", "\\040")
            mountinfo += f"30 22 0:26 {top} {point} rw,nosuid shared:4 - {kind} none {options}\n"
        (tmp_path / "mountinfo").write_text(mountinfo)
        (tmp_path / "cgroup").write_text(groups)
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(f"{text}\n")
        monkeypatch.setattr(machine, "_PROCESS", tmp_path)
        return machine.cpu_quota.__wrapped__(), machine.memory_limit.__wrapped__()

    return read


def test_a_batch_job_is_held_to_the_tightest_limit_above_it(limits):
    files = {
        "slurm/cpu.max": "250000 100000",
        "slurm/memory.max": 64 * MIB,
        "slurm/job_7/cpu.max": "800000 100000",
        "slurm/job_7/memory.max": 32 * MIB,
        "slurm/job_7/step_0/cpu.max": "max 100000",
        "slurm/job_7/step_0/memory.max": "max",
        "slurm/job_8/memory.max": MIB,
    }
    found = limits("0::/slurm/job_7/step_0\n", [("/", "", "cgroup2", "rw")], files)
    assert found == (3, 32 * MIB)


def test_version_1_has_a_hierarchy_for_each_controller(limits):
    groups = "5:cpuset:/other\n4:cpu,cpuacct:/a\n3:memory:/b/c\n0::/\n"
    mounts = [
        ("/", "cpu,cpuacct", "cgroup", "rw,cpu,cpuacct"),
        ("/", "memory", "cgroup", "rw,memory"),
        ("/", "unified", "cgroup2", "rw"),
    ]
    files = {
        "cpu,cpuacct/cpu.cfs_quota_us": -1,
        "cpu,cpuacct/cpu.cfs_period_us": 100_000,
        "cpu,cpuacct/a/cpu.cfs_quota_us": 200_000,
        "cpu,cpuacct/a/cpu.cfs_period_us": 100_000,
        "memory/a/memory.limit_in_bytes": MIB,
        "memory/b/memory.limit_in_bytes": 16 * MIB,
        "memory/b/c/memory.limit_in_bytes": 2**63 - 4096,
    }
    assert limits(groups, mounts, files) == (2, 16 * MIB)


@pytest.mark.parametrize(("group", "expected"), [("/outer/inner", 8), ("/elsewhere", 16)])
def test_a_container_sees_the_hierarchy_from_its_own_group_down(limits, group, expected):
    files = {"memory.max": 16 * MIB, "inner/memory.max": 8 * MIB, "cpu.max": "50000 100000"}
    found = limits(f"0::{group}\n", [("/outer", "", "cgroup2", "rw")], files)
    assert found == (1, expected * MIB)


def test_without_control_groups_the_limit_is_the_machines(limits):
    cores, memory = limits("", [], {})
    assert cores > 10_000
    assert 64 * MIB < memory < 2**50
