"""Build with: python setup.py build_ext --inplace"""

from Cython.Build import cythonize
from setuptools import Extension, setup

import graphdist as gd

extension = Extension(
    "kmedoids",
    ["kmedoids.pyx"],
    include_dirs=[gd.get_include()],
    extra_compile_args=["-fopenmp"],
    extra_link_args=["-fopenmp"],
)
setup(ext_modules=cythonize(extension, build_dir="build"), py_modules=[])
