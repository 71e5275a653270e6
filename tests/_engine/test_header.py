"""graphdist.h: its layout, its languages and its version check."""

import ctypes
import gc
import os
import shlex
import shutil
import subprocess
import weakref
from pathlib import Path

import pytest

import graphdist as gd
from graphdist._engine.embedding import CtypesApi

# ABI version 1 on a 64-bit machine. Members may be appended, and nothing here may change.
OFFSETS = {
    "abi_version": 0,
    "size": 4,
    "plan": 8,
    "n_variables": 16,
    "workspace_size": 24,
    "pair": 32,
    "one_to_many": 40,
    "block": 48,
    "packed_size": 56,
    "pack": 64,
}
DOMAIN = gd.Domain([gd.Real("x", 0, 4)])
CC = shlex.split(os.environ.get("CC", "cc"))


def compile_shared(source, folder, *flags, compiler=CC, include=None):
    (folder / "consumer.c").write_text(f'#include "graphdist.h"\n{source}\n')
    warnings = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
    command = [*compiler, *flags, *warnings, "-shared", "-fPIC", f"-I{include or gd.get_include()}"]
    subprocess.run([*command, "consumer.c", "-o", "consumer.so"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "consumer.so"))


def test_the_layout_is_pinned_in_c99_and_in_ctypes(tmp_path):
    offsets = ", ".join(f"offsetof(graphdist_api, {name})" for name in OFFSETS)
    source = f"const size_t layout[] = {{{offsets}, sizeof(graphdist_api)}};"
    library = compile_shared(source, tmp_path, "-std=c99")
    assert list((ctypes.c_size_t * 11).in_dll(library, "layout")) == [*OFFSETS.values(), 72]
    assert {name: getattr(CtypesApi, name).offset for name, _ in CtypesApi._fields_} == OFFSETS
    api = gd.Distance(DOMAIN).ctypes
    assert (api.abi_version, api.size, ctypes.sizeof(api)) == (1, 72, 72)


@pytest.mark.skipif(not shutil.which("c++"), reason="no C++ compiler")
def test_cpp_can_call_it(tmp_path):
    source = """extern "C" double one_to_four(const graphdist_api *api) {
        const double x = 1, y = 4;
        return api->pair(api->plan, &x, &y);
    }"""
    call = compile_shared(source, tmp_path, "-x", "c++", "-std=c++11", compiler=["c++"]).one_to_four
    call.restype = ctypes.c_double
    assert call(gd.Distance(DOMAIN).ctypes.api) == 0.75


@pytest.mark.parametrize(
    ("old", "new", "refused"),
    [
        ("", "", False),
        ("ABI_VERSION 1", "ABI_VERSION 2", True),
        ("} graphdist_api;", "void *appended; } graphdist_api;", True),
    ],
)
def test_a_consumer_built_for_a_newer_abi_is_told_so(old, new, refused, tmp_path):
    header = Path(gd.get_include(), "graphdist.h").read_text()
    (tmp_path / "graphdist.h").write_text(header.replace(old, new))
    source = "const char *check(const graphdist_api *api) { return graphdist_check(api); }"
    check = compile_shared(source, tmp_path, include=tmp_path).check
    check.restype = ctypes.c_char_p
    assert (b"newer graphdist ABI" in (check(gd.Distance(DOMAIN).ctypes.api) or b"")) == refused


def test_the_capsule_keeps_the_plan_alive_and_then_lets_it_go():
    distance = gd.Distance(DOMAIN)
    capsule, dropped = distance.capsule, weakref.ref(distance)
    del distance
    gc.collect()
    assert dropped() is None
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    get_pointer = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
    api = CtypesApi.from_address(get_pointer(capsule, b"graphdist.api"))
    x, y = ctypes.c_double(1), ctypes.c_double(2)
    assert api.pair(api.plan, ctypes.byref(x), ctypes.byref(y)) == 0.25

    plans = sum(type(thing).__name__ == "Plan" for thing in gc.get_objects())
    del api, capsule
    assert sum(type(thing).__name__ == "Plan" for thing in gc.get_objects()) == plans - 1
