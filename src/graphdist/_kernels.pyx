"""Pick the instruction set, and split matrices into tasks for its kernels."""

import importlib
import os

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from graphdist._engine.native.layout cimport (
    LANES, MATRIX, NUMBER, OK, OUT_OF_RANGE, Band, Feature, KernelsForNorm, Output, Point, Program,
    Step, Tile, Variable, matrix_rows, pieces, point_at, row_range,
)
from graphdist._engine.native.parallel cimport Scratch, raise_for, run_tasks, threads_for

from graphdist._engine.plan import compile_plan

cnp.import_array()

cdef extern from *:
    """
    #if GRAPHDIST_X86_BUILDS
    #define graphdist_has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    #define graphdist_has_avx512() (graphdist_has_avx2() && __builtin_cpu_supports("avx512f") \
        && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") \
        && __builtin_cpu_supports("avx512vl"))
    #else
    #define graphdist_has_avx2() 0
    #define graphdist_has_avx512() 0
    #endif
    """
    bint graphdist_has_avx2()
    bint graphdist_has_avx512()

cdef enum:
    X_BLOCK = 32  # rows of X in a task
    DENSE_X_BLOCK = 96  # Dense numbers take so little work that a tile must serve more rows.
    PACKED_BYTES = 16 << 20  # the most of Y that a thread holds packed
    PAIRED_BLOCK = 1024
    CACHE_LINE = 64


cdef tuple supported_instruction_sets():
    """Best first. A build is imported only if the CPU has it: even its initialiser may use it."""
    names = []
    if graphdist_has_avx512():
        names.append("avx512")
    if graphdist_has_avx2():
        names.append("avx2")
    names.append("baseline")
    return tuple(names)


INSTRUCTION_SETS = supported_instruction_sets()

cdef KernelsForNorm kernels_for_norm
cdef str chosen
cdef object chosen_build


def instruction_set():
    """Return the name of the build that new engines use."""
    return chosen


def loops():
    """Return the chosen build's module, for its loops over matrices of distances."""
    return chosen_build


def use_instruction_set(str name):
    """Choose the build for `loops`, and for engines made from now on."""
    global kernels_for_norm, chosen, chosen_build
    if name not in INSTRUCTION_SETS:
        raise ValueError(
            f"The instruction set {name!r} is not one that this CPU and build have: "
            f"{', '.join(INSTRUCTION_SETS)}."
        )
    chosen_build = importlib.import_module(f"graphdist._engine.native.{name}")
    capsule = chosen_build.capsule
    kernels_for_norm = <KernelsForNorm>PyCapsule_GetPointer(capsule, b"graphdist.kernels_for_norm")
    chosen = name


use_instruction_set(os.environ.get("GRAPHDIST_INSTRUCTION_SET") or INSTRUCTION_SETS[0])


cdef inline Py_ssize_t aligned(Py_ssize_t size) noexcept nogil:
    return pieces(size, CACHE_LINE) * CACHE_LINE


cdef void* records_of(cnp.ndarray array, size_t record_size) except? NULL:
    if <size_t>cnp.PyArray_ITEMSIZE(array) != record_size or not cnp.PyArray_ISCARRAY_RO(array):
        raise TypeError("A plan's arrays must match the kernel's structs.")
    return cnp.PyArray_DATA(array)


cdef void lay_out(Plan* plan, Py_ssize_t number_size) noexcept:
    """Count the kinds of variables, and place the sections of a tile and of a program."""
    cdef Py_ssize_t v, rows = 0
    cdef Py_ssize_t count_row = LANES * (8 if plan.wide else 2)
    plan.numbers = plan.matrices = 0
    for v in range(plan.variable_count):
        if plan.variables[v].kind == NUMBER:
            plan.numbers += 1
        elif plan.variables[v].kind == MATRIX:
            plan.matrices += 1
            rows += matrix_rows(&plan.variables[v])
    plan.numbers_at = aligned(sizeof(Tile) + plan.numbers)
    plan.matrices_at = plan.numbers_at + plan.numbers * LANES * number_size
    plan.norms_at = plan.matrices_at + rows * LANES * 8
    plan.owns_at = plan.norms_at
    if plan.dense and number_size == 8:  # A screen has no products.
        plan.owns_at += (1 + plan.dense) * LANES * 8
    plan.codes_at = plan.owns_at + plan.band_count * count_row
    plan.tile_size = plan.codes_at + plan.feature_count * LANES * plan.code_size
    cdef Py_ssize_t steps = plan.band_count + plan.feature_count + plan.numbers + plan.matrices
    plan.centred_at = sizeof(Program) + steps * sizeof(Step)
    plan.program_size = aligned(plan.centred_at + plan.dense * 8)


cdef int load_plan(Plan* plan, object arrays, const Kernels* kernels,
                   Py_ssize_t number_size) except -1:
    """Point a plan at its arrays, which must outlive it. A screen's numbers take 2 bytes, not 8."""
    plan.p = arrays.p
    plan.wide = arrays.discrete.wide
    plan.guarded = arrays.guarded
    plan.columns = arrays.columns
    plan.dense = arrays.dense
    plan.variables = <Variable*>records_of(arrays.variables, sizeof(Variable))
    plan.variable_count = len(arrays.variables)
    plan.features = <Feature*>records_of(arrays.discrete.features, sizeof(Feature))
    plan.feature_count = len(arrays.discrete.features)
    plan.bands = <Band*>records_of(arrays.discrete.bands, sizeof(Band))
    plan.band_count = len(arrays.discrete.bands)
    plan.plain_bands = arrays.discrete.plain_bands
    plan.matrix_terms = <double*>records_of(arrays.matrix_terms, sizeof(double))
    plan.matrix_powers = <double*>records_of(arrays.matrix_powers, sizeof(double))
    plan.code_size = kernels.wide_code_size if plan.wide else 2
    lay_out(plan, number_size)
    if plan.tile_size != <int32_t>plan.tile_size:
        raise ValueError("The domain has too many variables for the kernel.")
    return 0


ctypedef struct MatrixJob:
    const Plan* plan
    const Kernels* kernels
    Rows x, y
    Output out
    Py_ssize_t x_block, chunk  # rows of X, and of Y, in a task
    Py_ssize_t streams, blocks_per_stream
    char* scratch  # per thread: which chunk is packed, its tiles, and the programs
    Py_ssize_t scratch_size, programs_at


cdef int matrix_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef MatrixJob* job = <MatrixJob*>context
    cdef Py_ssize_t blocks = job.streams * job.blocks_per_stream, i
    cdef Py_ssize_t turn = task % blocks
    cdef Py_ssize_t y_start = task // blocks * job.chunk
    # Tasks that run at the same time lie far apart, so two threads do not fault in one huge page.
    cdef Py_ssize_t stream = turn % job.streams
    cdef Py_ssize_t x_start = job.x_block * (stream * job.blocks_per_stream + turn // job.streams)
    cdef Rows x = row_range(job.x, x_start, job.x_block)
    cdef Rows y = row_range(job.y, y_start, job.chunk)
    cdef bint below_diagonal = y_start + y.count <= x_start + 1
    if x.count <= 0 or (job.out.condensed and below_diagonal):
        return OK
    cdef char* scratch = job.scratch + thread * job.scratch_size
    cdef Py_ssize_t* packed_start = <Py_ssize_t*>scratch
    cdef char* tiles = scratch + CACHE_LINE
    cdef char* programs = scratch + job.programs_at
    if packed_start[0] != y_start:
        job.kernels.pack(job.plan, y, tiles)
        packed_start[0] = y_start
    for i in range(x.count):
        job.kernels.compile(job.plan, point_at(x, i),
                            <Program*>(programs + i * job.plan.program_size))
    return job.kernels.block(NULL, job.plan, programs, x_start, x_start + x.count, tiles,
                             y_start, y_start + y.count, job.out)


cdef void split_matrix(MatrixJob* job, int team, Py_ssize_t pairs_per_task) noexcept:
    """Choose the tasks, each a block of X by a chunk of Y, and lay out a thread's scratch."""
    cdef Py_ssize_t all_tiles = pieces(job.y.count, LANES)
    job.x_block = X_BLOCK
    if job.plan.dense and job.x.count >= 4 * team * DENSE_X_BLOCK:
        job.x_block = DENSE_X_BLOCK
    # With few x, a short chunk is still in cache when it is used.
    cdef Py_ssize_t tiles = min(all_tiles, 32 + job.x.count // 4)
    tiles = min(tiles, PACKED_BYTES // job.plan.tile_size)
    tiles = min(tiles, pairs_per_task // (job.x_block * LANES))
    cdef Py_ssize_t chunks = pieces(all_tiles, max(tiles, 1))
    tiles = pieces(all_tiles, chunks)  # As many chunks, but of even size.
    job.chunk = tiles * LANES

    cdef Py_ssize_t blocks = pieces(job.x.count, job.x_block)
    job.streams = min(team, blocks)
    job.blocks_per_stream = pieces(blocks, job.streams)

    cdef Py_ssize_t programs = min(job.x.count, job.x_block)
    job.programs_at = CACHE_LINE + tiles * job.plan.tile_size
    job.scratch_size = job.programs_at + programs * job.plan.program_size


ctypedef struct PairedJob:
    const Plan* plan
    const Kernels* kernels
    Rows x, y
    double* out


cdef int paired_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef PairedJob* job = <PairedJob*>context
    cdef Py_ssize_t i
    for i in range(task * PAIRED_BLOCK, min((task + 1) * PAIRED_BLOCK, job.x.count)):
        job.out[i] = job.kernels.pair(NULL, job.plan, point_at(job.x, i), point_at(job.y, i))
        if job.out[i] != job.out[i]:
            return OUT_OF_RANGE
    return OK


ctypedef struct TermJob:
    const Plan* plan
    const Kernels* kernels
    Rows x, y
    const double* weights
    double* sums  # task by (powers, penalised) by column


cdef int term_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef TermJob* job = <TermJob*>context
    cdef Py_ssize_t columns = job.plan.columns, start = task * X_BLOCK
    cdef Rows x = row_range(job.x, start, X_BLOCK)
    cdef const double* weights = job.weights + start * job.y.count
    cdef double* sums = job.sums + 2 * task * columns
    job.kernels.term_sums(NULL, job.plan, x, job.y, weights, job.y.count, sums, sums + columns)
    return OK


@cython.final
@cython.auto_pickle(False)
cdef class Engine:
    """The p-norm of some terms, over points of `columns` coordinates.

    It is the one entry to the kernels. It is immutable, so any thread may call it.
    """

    def __cinit__(self, terms, Py_ssize_t columns, double p):
        plan = compile_plan(terms, columns, p)
        self.arrays = plan
        self.kernels = kernels_for_norm(plan.p)
        load_plan(&self.plan, plan, &self.kernels, 8)
        if plan.regular:
            self.kernels.pair = self.kernels.regular_pair

    cdef Rows rows_of(self, object coordinates) except *:
        cdef cnp.ndarray array = coordinates
        if not (cnp.PyArray_NDIM(array) == 2 and cnp.PyArray_TYPE(array) == cnp.NPY_DOUBLE
                and cnp.PyArray_ISBEHAVED_RO(array)
                and cnp.PyArray_DIM(array, 1) == self.plan.columns):
            raise TypeError(f"Coordinates must be native float64, {self.plan.columns} to a row.")
        return Rows(<double*>cnp.PyArray_DATA(array), cnp.PyArray_DIM(array, 0),
                    cnp.PyArray_STRIDE(array, 0) // 8, cnp.PyArray_STRIDE(array, 1) // 8)

    cdef double work_per_pair(self) noexcept:
        return 4 + self.plan.numbers + self.plan.matrices + self.plan.feature_count / 4.0

    cdef Py_ssize_t pairs_per_task(self) noexcept:
        """How many pairs take at worst a tenth of a second, after which Ctrl-C is looked for."""
        cdef double work = self.work_per_pair()
        if self.plan.guarded or 8 < self.plan.p < INFINITY:
            work += 100 * self.plan.variable_count  # Any pair may need the careful path.
        elif self.plan.p not in (1, 2, INFINITY):
            work += 12 * self.plan.numbers
        return <Py_ssize_t>(2.0**28 / work)

    def fill(self, x, y, cnp.ndarray out, threads=None):
        """Write the distances from x to y into out, or x's own, condensed, if y is None."""
        cdef MatrixJob job
        job.plan, job.kernels = &self.plan, &self.kernels
        job.x = self.rows_of(x)
        job.y = job.x if y is None else self.rows_of(y)
        cdef Py_ssize_t n = job.x.count, m = job.y.count
        cdef Py_ssize_t pairs = n * (n - 1) // 2 if y is None else n * m
        job.out.data = cnp.PyArray_DATA(out)
        job.out.single = cnp.PyArray_TYPE(out) == cnp.NPY_FLOAT
        job.out.row_step, job.out.column_step = m, 1
        job.out.condensed = n if y is None else 0
        if not (cnp.PyArray_ISCARRAY(out) and cnp.PyArray_SIZE(out) == pairs
                and (job.out.single or cnp.PyArray_TYPE(out) == cnp.NPY_DOUBLE)):
            raise TypeError(f"out must be {pairs} contiguous, writable float64 or float32.")
        cdef int team = threads_for(threads, (pairs + 4.0 * (n + m)) * self.work_per_pair())
        if pairs == 0:
            return
        if m < LANES and m < n:
            # The distance is symmetric to the bit, so the longer side may fill the lanes.
            job.x, job.y = job.y, job.x
            job.out.row_step, job.out.column_step = 1, m
        split_matrix(&job, team, self.pairs_per_task())
        cdef Scratch scratch = Scratch.__new__(Scratch, team * job.scratch_size)
        job.scratch = scratch.data
        cdef Py_ssize_t thread
        for thread in range(team):
            (<Py_ssize_t*>(job.scratch + thread * job.scratch_size))[0] = -1  # Nothing is packed.
        cdef Py_ssize_t chunks = pieces(job.y.count, job.chunk)
        run_tasks(matrix_task, &job, chunks * job.streams * job.blocks_per_stream, team)

    def paired(self, x, y, threads=None):
        """Return the distance from each row of x to the same row of y."""
        cdef PairedJob job = PairedJob(&self.plan, &self.kernels, self.rows_of(x), self.rows_of(y),
                                       NULL)
        if job.x.count != job.y.count:
            raise ValueError(
                f"X has {job.x.count} rows and Y has {job.y.count}, so they cannot be paired.")
        cdef cnp.npy_intp count = job.x.count
        cdef cnp.ndarray out = cnp.PyArray_EMPTY(1, &count, cnp.NPY_DOUBLE, 0)
        job.out = <double*>cnp.PyArray_DATA(out)
        run_tasks(paired_task, &job, pieces(count, PAIRED_BLOCK),
                  threads_for(threads, 10 * count * self.work_per_pair()))
        return out

    def terms(self, x, y):
        """Return each column's term between the first rows of x and y."""
        cdef Point u = point_at(self.rows_of(x), 0), v = point_at(self.rows_of(y), 0)
        cdef double[::1] terms = np.zeros(self.plan.columns)
        cdef const Variable* variable
        for i in range(self.plan.variable_count):
            variable = &self.plan.variables[i]
            terms[variable.column] = self.kernels.term(&self.plan, variable, u, v)
            if terms[variable.column] != terms[variable.column]:
                raise_for(OUT_OF_RANGE)
        return terms.base

    def term_sums(self, x, y, const double[:, ::1] weights, threads=None):
        """Return two sums per column, over all pairs (i, j).

        The second is of weights[i, j] over the pairs whose term is the penalty, and so depends on
        theta. The first is of weights[i, j] * term ** p over all others: those with two values,
        with an unknown one, or with a term that has grown past the penalty. p must be finite.
        A column without a term gets 0.
        """
        cdef TermJob job
        job.plan, job.kernels = &self.plan, &self.kernels
        job.x, job.y = self.rows_of(x), self.rows_of(y)
        if weights.shape[0] != job.x.count or weights.shape[1] != job.y.count:
            raise ValueError("There must be one weight per pair.")
        cdef Py_ssize_t tasks = pieces(job.x.count, X_BLOCK)
        # Summed per task and then in order, so that threads change nothing.
        cdef cnp.ndarray sums = np.zeros((tasks, 2, self.plan.columns))
        job.weights, job.sums = &weights[0, 0], <double*>cnp.PyArray_DATA(sums)
        run_tasks(term_task, &job, tasks,
                  threads_for(threads, 2.0 * job.x.count * job.y.count * self.plan.variable_count))
        return sums.sum(axis=0)
