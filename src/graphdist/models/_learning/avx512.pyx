# The weighted means, under the compiler flags that setup.py gives this module.

include "means.pxi"
