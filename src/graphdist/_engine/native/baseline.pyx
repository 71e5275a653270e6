# The kernels, under the compiler flags that setup.py gives this module.

include "build.pxi"
