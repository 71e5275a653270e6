"""Hand the C interface to compilers, and to ctypes and numba."""

import ctypes
from ctypes import CFUNCTYPE, c_double, c_int, c_int64, c_size_t, c_uint32, c_void_p
from pathlib import Path

from graphdist._engine.native.export import Export

_OneToMany = CFUNCTYPE(
    c_int,
    c_void_p,  # plan
    c_void_p,  # x
    c_void_p,  # Y
    c_int64,  # ny
    c_void_p,  # packed
    c_void_p,  # out
    c_void_p,  # workspace
)
_Block = CFUNCTYPE(
    c_int,
    c_void_p,  # plan
    c_void_p,  # X
    c_int64,  # nx
    c_void_p,  # Y
    c_int64,  # ny
    c_void_p,  # packed
    c_void_p,  # out
    c_int64,  # out_stride
    c_void_p,  # workspace
)


def get_include() -> str:
    """Return the folder of ``graphdist.h``, for a compiler's include path.

    Examples
    --------
    >>> import os, graphdist as gd
    >>> os.listdir(gd.get_include())
    ['graphdist.h']
    """
    return str(Path(__file__).parents[1] / "include")


class CtypesApi(ctypes.Structure):
    """The ``graphdist_api`` struct of ``graphdist.h``. Its functions take pointers as addresses."""

    _owner: Export
    _fields_ = (
        ("abi_version", c_uint32),
        ("size", c_uint32),
        ("plan", c_void_p),
        ("n_variables", c_int64),
        ("workspace_size", c_size_t),
        ("pair", CFUNCTYPE(c_double, c_void_p, c_void_p, c_void_p)),
        ("one_to_many", _OneToMany),
        ("block", _Block),
        ("packed_size", CFUNCTYPE(c_size_t, c_void_p, c_int64)),
        ("pack", CFUNCTYPE(None, c_void_p, c_void_p, c_int64, c_void_p)),
    )

    @property
    def api(self) -> "ctypes._Pointer[CtypesApi]":
        """A pointer to the struct, to pass to a C function. It keeps the plan alive."""
        return ctypes.pointer(self)


def as_ctypes(export: Export) -> CtypesApi:
    api = CtypesApi.from_address(export.address)
    api._owner = export
    return api
