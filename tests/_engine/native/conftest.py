"""Run every kernel test on each instruction set that this CPU has."""

import pytest

from graphdist import _kernels


@pytest.fixture(autouse=True, params=_kernels.INSTRUCTION_SETS)
def instruction_set(request):
    before = _kernels.instruction_set()
    _kernels.use_instruction_set(request.param)
    yield
    _kernels.use_instruction_set(before)
