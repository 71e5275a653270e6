"""Build the Cython modules: the kernels once per instruction set, with OpenMP if there is one."""

import os
import shlex
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

PACKAGE = Path("src/graphdist")
X86_BUILDS = sysconfig.get_platform().endswith("x86_64") and "arm" not in os.getenv("ARCHFLAGS", "")

# Never -ffast-math: excluded values are NaN. The two -fno flags let selects and roots vectorise.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off", "-fno-wrapv"]
# Three of gcc's loop rewrites would spill the running sums, or unroll short loops before they are
# vectorised. Clang has none of these flags.
GCC_FLAGS = [
    "-fno-tree-loop-distribute-patterns",
    "-fno-loop-unroll-and-jam",
    "--param=max-completely-peel-times=15",
]
OPENMP_FLAGS = [(["-fopenmp"], ["-fopenmp"]), (["-Xpreprocessor", "-fopenmp"], ["-lomp"])]
MSVC_OPENMP_FLAGS = [(["/openmp"], [])]
OPENMP_PROGRAM = "#include <omp.h>\nint main(void) { return !omp_get_max_threads(); }"
GCC_PROGRAM = "#if __GNUC__ >= 8 && !defined(__clang__)\nint main(void) { return 0; }\n#endif"
AVX2 = ["-mavx2", "-mfma"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mprefer-vector-width=512"]
# Each build's flags, and how many running sums its vector registers hold with room to spare: for
# one point against others, and for each of six points.
BUILDS = {"baseline": ([], 16, 4), "avx2": (AVX2, 32, 8), "avx512": (AVX512, 64, 32)}
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
    # No module may count on the GIL to guard a global, or an object that threads share.
    "freethreading_compatible": True,
}


def extension(source):
    flags, strip, dot_lanes = BUILDS.get(source.stem, ([], 0, 0))
    return Extension(
        ".".join(source.relative_to("src").with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[numpy.get_include(), (PACKAGE / "include").as_posix()],
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"),
            ("GRAPHDIST_X86_BUILDS", str(int(X86_BUILDS))),
            ("GRAPHDIST_STRIP", str(strip)),
            ("GRAPHDIST_DOT_LANES", str(dot_lanes)),
        ],
        extra_compile_args=list(flags),
    )


class BuildWithFlags(build_ext):
    def finalize_options(self):
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extensions(self):
        self.translate_to_c()
        flags = self.optimising_flags()
        openmp = self.openmp_flags()
        if openmp is None:
            print("warning: the compiler has no OpenMP, so graphdist is serial", file=sys.stderr)
        for module in self.extensions:
            module.extra_compile_args += flags
            if openmp and module.name.endswith(".parallel"):
                compiling, linking = openmp
                module.extra_compile_args += compiling
                module.extra_link_args += linking
        super().build_extensions()

    def translate_to_c(self):
        """Run Cython here and not on import, since an sdist and the metadata need no C."""
        translated = cythonize(
            self.extensions,
            build_dir="build/cython",
            include_path=["src"],
            compiler_directives=DIRECTIVES,
        )
        by_name = {module.name: module for module in translated}
        for module in self.extensions:
            module.sources = by_name[module.name].sources
            module.depends = by_name[module.name].depends

    def optimising_flags(self):
        if self.compiler.compiler_type == "msvc":
            return ["/O2"]
        is_gcc = self.builds(GCC_PROGRAM, [], [])
        return FLAGS + GCC_FLAGS if is_gcc else FLAGS

    def openmp_flags(self):
        """Return the flags for compiling and for linking with OpenMP, or None if none work."""
        is_msvc = self.compiler.compiler_type == "msvc"
        for compiling, linking in MSVC_OPENMP_FLAGS if is_msvc else OPENMP_FLAGS:
            if self.builds(OPENMP_PROGRAM, compiling, linking):
                return compiling, linking
        return None

    def builds(self, program, compiling, linking):
        linking = [*linking, *shlex.split(os.getenv("LDFLAGS", ""))]  # Or only modules get them.
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.c")
            source.write_text(program + "\n")
            try:
                objects = self.compiler.compile([str(source)], folder, extra_postargs=compiling)
                self.compiler.link_executable(objects, "probe", folder, extra_postargs=linking)
            except (CompileError, LinkError):
                return False
        return True


sources = [
    source
    for source in sorted(PACKAGE.rglob("*.pyx"))
    if X86_BUILDS or not source.stem.startswith("avx")
]
setup(ext_modules=list(map(extension, sources)), cmdclass={"build_ext": BuildWithFlags})
