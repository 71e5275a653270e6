"""Run neighbour queries over packed tiles and their tree of boxes."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, nextafter
from libc.stdint cimport INT64_MAX, int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from graphdist._engine.native.heap cimport heapify, sort_heap
from graphdist._engine.native.layout cimport (
    LANES, NO_MEMORY, OK, Box, Collector, Kernels, Neighbor, Node, Parts, Plan, Program, Rows,
    Tile, Tree, on_cache_line, pieces, point_at,
)
from graphdist._engine.native.packed cimport Packed, tiles_of
from graphdist._engine.native.parallel cimport Scratch, run_tasks, threads_for

from graphdist._kernels cimport Engine, load_plan

cnp.import_array()

TILE_ROWS = LANES

cdef enum:
    MOST_QUERIES = 32  # in a task
    NEIGHBORS_PER_TASK = 100_000  # to select and sort before Ctrl-C is looked for
    SCAN_BYTES = 24 << 10  # stay in cache while each query of a task passes over them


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
        self.tiles = tiles_of(engine, &self.plan, engine.kernels.pack_screen,
                              engine.rows_of(coordinates), threads)


@cython.final
@cython.auto_pickle(False)
cdef class Partition:
    """The arrays of a `Parts` struct, and two that a search for other parts writes to.

    `shortest` has, by part, a distance to another part that some row attains. `least` has, by
    stored row, one below which it has none. A row looks `slack` times as far as the shortest.
    """

    cdef Parts parts
    cdef double[::1] shortest, least
    cdef double slack
    cdef object arrays

    def __cinit__(self, const int64_t[::1] of_rows, const int64_t[::1] of_tiles,
                  const int64_t[:, ::1] of_children, const double[::1] floors,
                  double[::1] shortest, double[::1] least, double slack):
        self.arrays = of_rows, of_tiles, of_children, floors
        self.parts = Parts(&of_rows[0], &of_tiles[0], &of_children[0, 0], &floors[0])
        self.shortest, self.least, self.slack = shortest, least, slack


ctypedef struct QueryJob:
    const Plan* plan
    const Kernels* kernels
    const Tree* tree
    Rows queries
    const int64_t* rows  # the queries, in the order to run them
    const int64_t* slots  # where each one's result goes
    Py_ssize_t count, per_task
    bint skip_self
    Py_ssize_t k
    double radius
    char* scratch  # per thread: programs, then heaps
    Py_ssize_t scratch_size, programs_size  # The second is of one query.
    double* distances  # k-nearest results
    int64_t* indices
    Neighbor** within  # radius results, which the caller frees
    int64_t* counts
    int64_t* tiles_visited  # per task
    int64_t* nodes_visited
    const Parts* parts  # or NULL; then the queries are stored rows, and results go in `within`
    # Threads race to lower these. Whichever wins, the value is attained, and only speed changes.
    volatile double* shortest
    double* least
    double slack


cdef void begin_in_part(const QueryJob* job, Collector* collector, int64_t row) noexcept nogil:
    collector.parts = job.parts
    collector.part, collector.floor = job.parts.of_rows[row], job.parts.floors[row]
    collector.worst.distance = min(job.shortest[collector.part] * job.slack, DBL_MAX)


cdef inline bint may_be_shortest(const QueryJob* job, int64_t row) noexcept nogil:
    return job.least[row] <= job.shortest[job.parts.of_rows[row]]


cdef void deliver_ties(const QueryJob* job, Collector* collector, int64_t row,
                       int64_t slot) noexcept nogil:
    cdef double distance = collector.worst.distance
    job.least[row] = distance if collector.size else nextafter(distance, INFINITY)
    if not (collector.size and may_be_shortest(job, row)):
        return
    job.shortest[collector.part] = distance
    job.within[slot] = <Neighbor*>malloc(collector.size * sizeof(Neighbor))
    if job.within[slot] == NULL:
        collector.status |= NO_MEMORY
        return
    memcpy(job.within[slot], collector.found, collector.size * sizeof(Neighbor))
    job.counts[slot] = collector.size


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


cdef void begin_query(const QueryJob* job, Py_ssize_t query, Program* program, Neighbor* heap,
                      Collector* collector) noexcept nogil:
    cdef Program* screened = <Program*>(<char*>program + job.plan.program_size)
    job.kernels.compile(job.plan, point_at(job.queries, job.rows[query]), program)
    memset(collector, 0, sizeof(Collector))
    collector.found = heap if job.k else NULL
    collector.capacity, collector.grows = job.k, job.k == 0
    collector.skipped = job.slots[query] if job.skip_self else -1
    collector.worst = Neighbor(job.radius, INT64_MAX)
    collector.limit = -1  # Not known yet: only the kernels know the norm.
    if job.parts != NULL:
        begin_in_part(job, collector, job.rows[query])
    if job.tree.screen != NULL:
        job.kernels.compile_screened(job.tree.screen, program.x, screened)
        collector.screened = screened


cdef int end_query(const QueryJob* job, Py_ssize_t query, Py_ssize_t task,
                   Collector* collector) noexcept nogil:
    if job.parts != NULL:
        deliver_ties(job, collector, job.rows[query], job.slots[query])
    else:
        deliver(job, collector, job.slots[query])
    job.tiles_visited[task] += collector.tiles_visited
    job.nodes_visited[task] += collector.nodes_visited
    return collector.status


cdef int descend_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    """Take each query down the tree."""
    cdef QueryJob* job = <QueryJob*>context
    cdef Collector collector
    cdef char* scratch = job.scratch + thread * job.scratch_size
    cdef Program* program = <Program*>scratch
    cdef Py_ssize_t query
    cdef int status = OK
    for query in range(task * job.per_task, min((task + 1) * job.per_task, job.count)):
        if job.parts != NULL and not may_be_shortest(job, job.rows[query]):
            continue
        begin_query(job, query, program, <Neighbor*>(scratch + job.programs_size), &collector)
        job.kernels.descend(NULL, job.plan, job.tree, program, 0, &collector)
        status |= end_query(job, query, task, &collector)
    return status


cdef int scan_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    """Take the queries together over all the tiles."""
    cdef QueryJob* job = <QueryJob*>context
    cdef Collector collectors[MOST_QUERIES]
    cdef Program* programs[MOST_QUERIES]
    cdef Py_ssize_t queries[MOST_QUERIES]
    cdef char* scratch = job.scratch + thread * job.scratch_size
    cdef Neighbor* heaps = <Neighbor*>(scratch + job.per_task * job.programs_size)
    cdef Py_ssize_t tiles = job.tree.tile_count, count = 0, query, q, run
    cdef const Plan* scanned = job.plan if job.tree.screen == NULL else job.tree.screen
    cdef Py_ssize_t run_tiles = max(4, SCAN_BYTES // scanned.tile_size)
    cdef int status = OK
    for query in range(task * job.per_task, min((task + 1) * job.per_task, job.count)):
        if job.parts != NULL and not may_be_shortest(job, job.rows[query]):
            continue
        queries[count], programs[count] = query, <Program*>(scratch + count * job.programs_size)
        begin_query(job, query, programs[count], heaps + count * job.k, &collectors[count])
        count += 1
    # Stored rows are near those beside them, so a start there soon gives them a close limit.
    cdef Py_ssize_t runs = pieces(tiles, run_tiles), step
    cdef Py_ssize_t own_run = job.rows[task * job.per_task] // (LANES * run_tiles)
    for step in range(runs):
        run = (own_run + step) % runs
        for q in range(count):
            job.kernels.scan(NULL, job.plan, job.tree, programs[q], run * run_tiles,
                             min((run + 1) * run_tiles, tiles), &collectors[q])
    for q in range(count):
        status |= end_query(job, queries[q], task, &collectors[q])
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
    cdef Packed packed
    cdef Py_ssize_t size

    def __cinit__(self, Engine engine, tree, threads=None):
        self.engine, self.arrays, self.size = engine, tree, len(tree.coordinates)
        self.packed = Packed(engine, tree.coordinates, threads)
        cdef const char* tiles = self.packed.tiles
        cdef bint outside = False
        cdef Py_ssize_t t
        for t in range(pieces(self.size, LANES)):
            outside |= (<const Tile*>(tiles + t * engine.plan.tile_size)).outside
        self.tree = Tree(
            tiles, pieces(self.size, LANES), integers(tree.order), integers(tree.boxed.columns),
            <double*>cnp.PyArray_DATA(tree.boxed.slopes), len(tree.boxed.columns),
            <Box*>cnp.PyArray_DATA(tree.boxes), <Node*>cnp.PyArray_DATA(tree.nodes), outside, NULL,
            NULL)

    def search(self, queries, const int64_t[::1] rows, const int64_t[::1] slots, Py_ssize_t k,
               double radius, double expected, bint skip_self, bint prune, threads,
               Screen screen=None, Partition partition=None):
        """Search for queries[rows[i]] and put the result at slots[i], a permutation.

        `expected` is about how many neighbours a query will have.

        Return the result, and how many tiles and nodes were visited. It is (distances, indices) for
        the k nearest; for k = 0 it is flat (distances, indices, counts) within the radius.

        With a partition, the queries are the stored rows. The result is flat, and has up to k ties
        for each one's nearest row in another part, wherever that may be the shortest of its part.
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
        job.skip_self, job.parts = skip_self, NULL
        if partition is not None:
            job.parts, job.slack = &partition.parts, partition.slack
            job.shortest, job.least = &partition.shortest[0], &partition.least[0]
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
        cdef bint is_flat = k == 0 or partition is not None  # Each query has a list of its own.
        cdef Py_ssize_t lists = job.count if is_flat else 0
        shape = job.count - lists, k
        distances, indices = np.empty(shape), np.empty(shape, np.int64)
        within, counts = np.zeros(lists, np.uintp), np.zeros(lists, np.int64)
        tiles, nodes = np.zeros((2, tasks), np.int64)
        job.distances, job.indices = <double*>cnp.PyArray_DATA(distances), integers(indices)
        job.within, job.counts = <Neighbor**>cnp.PyArray_DATA(within), integers(counts)
        job.tiles_visited, job.nodes_visited = integers(tiles), integers(nodes)
        try:
            run_tasks(descend_task if prune else scan_task, &job, tasks, team)
            found = join_results(job.within, counts) if is_flat else (distances, indices)
            return found, tiles.sum(), nodes.sum()
        finally:
            for q in range(lists):
                free(job.within[q])
