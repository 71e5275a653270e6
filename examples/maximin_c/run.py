"""Choose 12 well-spread configurations to train, out of 10,000 candidates. Run `make` first."""

import ctypes
from pathlib import Path

import graphdist as gd

maximin = ctypes.CDLL(str(Path(__file__).resolve().with_name("maximin.so"))).maximin
maximin.argtypes = [ctypes.c_void_p] * 2 + [ctypes.c_int64] * 2 + [ctypes.c_void_p]
maximin.restype = ctypes.c_char_p

domain = gd.datasets.load_mlp_runs().domain
distance = gd.Distance(domain)
candidates = domain.sample(10_000, seed=0)
chosen = (ctypes.c_int64 * 12)()
problem = maximin(
    distance.ctypes.api, candidates.buffer.ctypes.data, len(candidates), len(chosen), chosen
)
if problem:
    raise SystemExit(problem.decode())
print("design:", *chosen)
