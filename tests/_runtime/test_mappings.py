"""A memory-mapped `out` gets its disk space first, since a failed write would kill the process."""

import errno
import mmap
import os
import sys
import tempfile

import numpy as np
import pytest

import graphdist as gd

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="space is reserved on Linux")

DISTANCE = gd.Distance(gd.Domain([gd.Real("x", 0, 1)]))
POINTS = DISTANCE.domain.sample(40, seed=0)
SHAPE = (40, 40)
SIZE = 40 * 40 * 8


def plain(path):
    return np.memmap(path, np.float64, "w+", shape=SHAPE), 0


def with_a_header(path):
    out = np.lib.format.open_memmap(path, "w+", np.float64, SHAPE)
    return out, path.stat().st_size - SIZE


def view_past_an_offset(path):
    whole = np.memmap(path, np.float64, "w+", offset=10_000, shape=(3, *SHAPE))
    return np.asarray(whole)[2], 10_000 + 2 * SIZE


def without_a_name(path):
    with tempfile.TemporaryFile(dir=path.parent) as file:
        return np.memmap(file, np.float64, "w+", shape=SHAPE), 0


def from_the_mmap_module(path):
    with path.open("w+b") as file:
        file.truncate(SIZE)
        return np.frombuffer(mmap.mmap(file.fileno(), SIZE)).reshape(SHAPE), 0


def fail_with(monkeypatch, code):
    asked = []

    def fallocate(descriptor, start, size):
        asked.append((start, size))
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "posix_fallocate", fallocate)
    return asked


@pytest.mark.parametrize(
    "make", [plain, with_a_header, view_past_an_offset, without_a_name, from_the_mmap_module]
)
def test_a_full_disk_is_an_error_before_anything_is_written(make, tmp_path, monkeypatch):
    out, start = make(tmp_path / "a matrix")
    asked = fail_with(monkeypatch, errno.ENOSPC)
    with pytest.raises(OSError, match="12,800 bytes of out") as caught:
        DISTANCE.cdist(POINTS, out=out)
    assert caught.value.errno == errno.ENOSPC
    assert asked == [(start, SIZE)]
    assert not out.any()


def test_reserving_keeps_the_rest_of_the_file_and_its_size(tmp_path):
    whole = np.memmap(tmp_path / "rows", np.float64, "w+", shape=(2, 780))
    whole[0] = 7
    DISTANCE.pdist(POINTS, out=whole[1])
    whole.flush()
    assert np.fromfile(tmp_path / "rows").tolist() == [7] * 780 + DISTANCE.pdist(POINTS).tolist()


def test_a_file_system_that_cannot_reserve_space_is_still_written(tmp_path, monkeypatch):
    out, _ = plain(tmp_path / "matrix")
    fail_with(monkeypatch, errno.EOPNOTSUPP)
    assert (DISTANCE.cdist(POINTS, out=out) == DISTANCE.cdist(POINTS)).all()


def test_maps_that_write_to_no_file_need_no_space(tmp_path, monkeypatch):
    plain(tmp_path / "matrix")
    copy_on_write = np.memmap(tmp_path / "matrix", np.float64, "c", shape=SHAPE)
    anonymous = np.frombuffer(mmap.mmap(-1, SIZE)).reshape(SHAPE)
    fail_with(monkeypatch, errno.ENOSPC)
    for out in (copy_on_write, anonymous):
        assert DISTANCE.cdist(POINTS, out=out).any()
