# The Gaussian process's loops, under the compiler flags that setup.py gives this module.

include "correlations.pxi"
