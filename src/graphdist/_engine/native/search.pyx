"""Run neighbour queries over packed tiles and their tree of boxes."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memset

from graphdist._engine.native.heap cimport heapify, sort_heap
from graphdist._engine.native.layout cimport (
    FAN, LANES, OK, Box, Collector, Kernels, Neighbor, Plan, Program, Rows, Tile, Tree,
    on_cache_line, pieces, point_at, row_range,
)
from graphdist._engine.native.parallel cimport Scratch, run_tasks, threads_for

from graphdist._kernels cimport Engine, load_plan

cnp.import_array()

TILE_ROWS = LANES
NODE_CHILDREN = FAN

cdef enum:
    PACK_ROWS = 16 * LANES
    MOST_QUERIES = 32  # in a task
    NEIGHBORS_PER_TASK = 100_000  # to select and sort before Ctrl-C is looked for
    SCAN_BYTES = 24 << 10  # stay in cache while each query of a task passes over them

ctypedef void (*Pack)(const Plan*, Rows, char*) noexcept nogil

ctypedef struct PackJob:
    const Plan* plan
    Pack pack
    Rows rows
    char* tiles


cdef int pack_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef PackJob* job = <PackJob*>context
    job.pack(job.plan, row_range(job.rows, task * PACK_ROWS, PACK_ROWS),
             job.tiles + task * (PACK_ROWS // LANES) * job.plan.tile_size)
    return OK


cdef cnp.ndarray packed(Engine engine, const Plan* plan, Pack pack, coordinates, threads):
    """Return the tiles of some points, which start at the array's first cache line."""
    cdef PackJob job = PackJob(plan, pack, engine.rows_of(coordinates), NULL)
    # From NumPy, which asks for huge pages: queries jump about in this memory.
    cdef cnp.ndarray tiles = np.empty(pieces(job.rows.count, LANES) * plan.tile_size + 64, np.uint8)
    job.tiles = on_cache_line(cnp.PyArray_DATA(tiles))
    run_tasks(pack_task, &job, pieces(job.rows.count, PACK_ROWS),
              threads_for(threads, 8 * job.rows.count * engine.work_per_pair()))
    return tiles


@cython.final
@cython.auto_pickle(False)
cdef class Screen:
    """A screen's plan, and the stored points packed for it."""

    cdef Plan plan
    cdef object arrays
    cdef cnp.ndarray tiles

    def __cinit__(self, Engine engine, arrays, coordinates, threads=None):
        self.arrays = arrays
        load_plan(&self.plan, arrays, &engine.kernels, 2)
        self.tiles = packed(engine, &self.plan, engine.kernels.pack_screen, coordinates, threads)


ctypedef struct QueryJob:
    const Plan* plan
    const Kernels* kernels
    const Tree* tree
    Rows queries
    const int64_t* rows  # the queries, in the order to run them
    const int64_t* slots  # where each one's result goes
    Py_ssize_t count, per_task
    bint skip_self, prune
    Py_ssize_t k
    double radius
    char* scratch  # per thread: programs, then heaps
    Py_ssize_t scratch_size, programs_size  # The second is of one query.
    double* distances  # k-nearest results
    int64_t* indices
    Neighbor** within  # radius results, which the caller frees
    int64_t* counts
    int64_t* tiles_visited  # per task


cdef void deliver(const QueryJob* job, Collector* collector, int64_t slot) noexcept nogil:
    cdef Py_ssize_t i
    if collector.grows:
        heapify(collector.found, collector.size)
        sort_heap(collector.found, collector.size)
        job.within[slot], job.counts[slot] = collector.found, collector.size
        return
    sort_heap(collector.found, collector.size)
    for i in range(collector.size):
        job.distances[slot * job.k + i] = collector.found[i].distance
        job.indices[slot * job.k + i] = collector.found[i].index


cdef int query_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef QueryJob* job = <QueryJob*>context
    cdef Collector collectors[MOST_QUERIES]
    cdef Program* programs[MOST_QUERIES]
    cdef char* scratch = job.scratch + thread * job.scratch_size
    cdef Neighbor* heaps = <Neighbor*>(scratch + job.per_task * job.programs_size)
    cdef Py_ssize_t first = task * job.per_task, count = min(job.per_task, job.count - first)
    cdef Py_ssize_t tiles = job.tree.level_children[0], q, run
    cdef const Plan* scanned = job.plan if job.tree.screen == NULL else job.tree.screen
    cdef Py_ssize_t run_tiles = max(4, SCAN_BYTES // scanned.tile_size)
    cdef Program* screened
    cdef int status = OK
    memset(collectors, 0, count * sizeof(Collector))
    for q in range(count):
        programs[q] = <Program*>(scratch + q * job.programs_size)
        job.kernels.compile(job.plan, point_at(job.queries, job.rows[first + q]), programs[q])
        collectors[q].found = heaps + q * job.k if job.k else NULL
        collectors[q].capacity, collectors[q].grows = job.k, job.k == 0
        collectors[q].skipped = job.slots[first + q] if job.skip_self else -1
        collectors[q].worst = Neighbor(job.radius, INT64_MAX)
        collectors[q].limit = -1  # Not known yet: only the kernels know the norm.
        if job.tree.screen != NULL:
            screened = <Program*>(<char*>programs[q] + job.plan.program_size)
            job.kernels.compile_screened(job.tree.screen, programs[q].x, screened)
            collectors[q].screened = screened
        if job.prune:
            job.kernels.descend(NULL, job.plan, job.tree, programs[q], job.tree.depth - 1, 0,
                                &collectors[q])
    if not job.prune:
        for run in range(pieces(tiles, run_tiles)):
            for q in range(count):
                job.kernels.scan(NULL, job.plan, job.tree, programs[q], run * run_tiles,
                                 min((run + 1) * run_tiles, tiles), &collectors[q])
    for q in range(count):
        deliver(job, &collectors[q], job.slots[first + q])
        job.tiles_visited[task] += collectors[q].tiles_visited
        status |= collectors[q].status
    return status


cdef inline int64_t* integers(cnp.ndarray array) noexcept:
    return <int64_t*>cnp.PyArray_DATA(array)


cdef object join_results(Neighbor** within, cnp.ndarray counts):
    cdef double[::1] distances = np.empty(counts.sum())
    cdef int64_t[::1] indices = np.empty(distances.shape[0], np.int64)
    cdef Py_ssize_t q, i, at = 0
    for q in range(len(counts)):
        for i in range(integers(counts)[q]):
            distances[at], indices[at] = within[q][i].distance, within[q][i].index
            at += 1
    return distances.base, indices.base, counts


@cython.final
@cython.auto_pickle(False)
cdef class Searcher:
    """Points packed for queries, with the arrays of a `SearchTree`. Any thread may call it."""

    cdef Engine engine
    cdef Tree tree
    cdef object arrays
    cdef cnp.ndarray tiles
    cdef Py_ssize_t size

    def __cinit__(self, Engine engine, tree, threads=None):
        self.engine, self.arrays, self.size = engine, tree, len(tree.coordinates)
        self.tiles = packed(engine, &engine.plan, engine.kernels.pack, tree.coordinates, threads)
        cdef const char* tiles = on_cache_line(cnp.PyArray_DATA(self.tiles))
        cdef bint outside = False
        cdef Py_ssize_t t
        for t in range(pieces(self.size, LANES)):
            outside |= (<const Tile*>(tiles + t * engine.plan.tile_size)).outside
        self.tree = Tree(
            tiles, integers(tree.order), integers(tree.boxed.columns),
            <double*>cnp.PyArray_DATA(tree.boxed.slopes), len(tree.boxed.columns),
            <Box*>cnp.PyArray_DATA(tree.boxes), integers(tree.first_rows),
            <uint8_t*>cnp.PyArray_DATA(tree.uniform), integers(tree.level_starts),
            integers(tree.level_children), len(tree.level_starts), outside, NULL, NULL)

    def search(self, queries, const int64_t[::1] rows, const int64_t[::1] slots, Py_ssize_t k,
               double radius, double expected, bint skip_self, bint prune, threads,
               Screen screen=None):
        """Search for queries[rows[i]] and put the result at slots[i], a permutation.

        `expected` is about how many neighbours a query will have.

        Return the result and the number of tiles visited. The result is (distances, indices) for
        the k nearest; for k = 0 it is flat (distances, indices, counts) within the radius.
        """
        cdef QueryJob job
        cdef Tree tree = self.tree
        cdef double scan_work = (self.size + 1) * self.engine.work_per_pair()
        job.plan, job.kernels, job.tree = &self.engine.plan, &self.engine.kernels, &tree
        job.programs_size = job.plan.program_size
        if screen is not None:
            tree.screen = &screen.plan
            tree.screen_tiles = on_cache_line(cnp.PyArray_DATA(screen.tiles))
            job.programs_size += screen.plan.program_size
        job.queries, job.rows, job.slots = self.engine.rows_of(queries), &rows[0], &slots[0]
        job.count, job.k, job.radius = rows.shape[0], k, INFINITY if k else radius
        job.skip_self, job.prune = skip_self, prune
        cdef double query_work = min(scan_work, 50_000.0) if prune else scan_work
        cdef int team = threads_for(threads, job.count * (query_work + 50 * expected))
        job.per_task = max(1, min(<Py_ssize_t>MOST_QUERIES, job.count // team,
                                  self.engine.pairs_per_task() // (self.size + 1),
                                  <Py_ssize_t>(NEIGHBORS_PER_TASK / (expected + 1))))
        job.scratch_size = 64 * pieces(
            job.per_task * (job.programs_size + k * sizeof(Neighbor)), 64)
        cdef Scratch scratch = Scratch(team * job.scratch_size)
        job.scratch = scratch.data

        cdef Py_ssize_t tasks = pieces(job.count, job.per_task), q
        cdef Py_ssize_t lists = 0 if k else job.count  # A radius query grows a list of its own.
        distances, indices = np.empty((job.count, k)), np.empty((job.count, k), np.int64)
        within, counts = np.zeros(lists, np.uintp), np.zeros(lists, np.int64)
        visited = np.zeros(tasks, np.int64)
        job.distances, job.indices = <double*>cnp.PyArray_DATA(distances), integers(indices)
        job.within, job.counts = <Neighbor**>cnp.PyArray_DATA(within), integers(counts)
        job.tiles_visited = integers(visited)
        try:
            run_tasks(query_task, &job, tasks, team)
            found = (distances, indices) if k else join_results(job.within, counts)
            return found, visited.sum()
        finally:
            for q in range(lists):
                free(job.within[q])
