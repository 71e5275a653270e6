# Neighbour selection fused into the tile loop, and the descent through the tree of boxes.

from libc.stdint cimport INT64_MAX
from libc.stdlib cimport realloc

from graphdist._engine.native.heap cimport heapify, sift_down, sorts_before
from graphdist._engine.native.layout cimport (
    FAN, NO_MEMORY, Box, Collector, Neighbor, Node, Parts, Tree,
)

cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    #define graphdist_count_bits(bits) __popcnt64(bits)
    #define graphdist_lowest_bit(bits) __popcnt64(~(bits) & ((bits) - 1))
    #else
    #define graphdist_count_bits(bits) __builtin_popcountll(bits)
    #define graphdist_lowest_bit(bits) __builtin_ctzll(bits)
    #endif

    /* A table, since not every instruction set can shift each lane by its own amount. */
    #define GRAPHDIST_4_BITS(n) 1ULL << (n), 2ULL << (n), 4ULL << (n), 8ULL << (n)
    #define GRAPHDIST_16_BITS(n) GRAPHDIST_4_BITS(n), GRAPHDIST_4_BITS(n + 4), \
        GRAPHDIST_4_BITS(n + 8), GRAPHDIST_4_BITS(n + 12)
    static const uint64_t graphdist_lane_bits[64] = {
        GRAPHDIST_16_BITS(0), GRAPHDIST_16_BITS(16), GRAPHDIST_16_BITS(32), GRAPHDIST_16_BITS(48)};
    """
    int count_bits "graphdist_count_bits"(uint64_t) noexcept nogil
    int lowest_bit "graphdist_lowest_bit"(uint64_t) noexcept nogil
    const uint64_t* LANE_BITS "graphdist_lane_bits"
    const uint64_t ALL_LANES "UINT64_MAX"

cdef enum:
    # If a screen leaves more of a tile's points than this, the whole tile is quicker.
    MOST_PAIRS = 6
    # From this p on, a box's largest term bounds about as well as its powers, which underflow.
    LARGE_P = 16
    # Steps of the search for a limit within a query's first tile.
    HALVINGS = 4


cdef inline double limit_of(norm_t* norm, const Plan* plan, double distance) noexcept nogil:
    """A sum of powers that no point within a distance is above."""
    # The slack covers rounding in sums and bounds. Unsafe sums say little, so they always pass.
    cdef double limit = add_term(norm, plan.p, 0, distance, 1 + 1e-9)
    return max(limit, SAFE_LOW) if limit < SAFE_HIGH else INFINITY


cdef inline void set_limit(norm_t* norm, const Plan* plan, const Tree* tree,
                           Collector* collector) noexcept nogil:
    collector.limit = limit_of(norm, plan, collector.worst.distance)
    collector.screen_limit = NO_LIMIT
    if (norm_t is One or norm_t is Two) and collector.screened != NULL:
        collector.screen_limit = screen_limit(norm, tree.screen, collector.limit)


cdef inline bint make_room(Collector* collector) noexcept nogil:
    cdef Py_ssize_t capacity = 2 * collector.capacity + 16
    cdef void* found = realloc(collector.found, capacity * sizeof(Neighbor))
    if found == NULL:
        collector.status |= NO_MEMORY
        return False
    collector.found, collector.capacity = <Neighbor*>found, capacity
    return True


cdef inline void offer(norm_t* norm, const Plan* plan, const Tree* tree, Collector* collector,
                       double distance, Py_ssize_t row) noexcept nogil:
    """Keep a stored row, if it is wanted."""
    if distance != distance:
        collector.status |= OUT_OF_RANGE
    elif collector.parts != NULL:
        distance = max(distance, collector.floor, collector.parts.floors[row])
        if distance < collector.worst.distance:
            collector.size, collector.worst = 0, Neighbor(distance, INT64_MAX)
            set_limit(norm, plan, tree, collector)
    cdef Neighbor candidate = Neighbor(distance, tree.order[row])
    if candidate.index == collector.skipped or not sorts_before(candidate, collector.worst):
        return
    if collector.size == collector.capacity and not collector.grows:
        sift_down(collector.found, collector.size, 0, candidate)
    elif collector.size < collector.capacity or make_room(collector):
        collector.found[collector.size] = candidate
        collector.size += 1
        if collector.grows or collector.size < collector.capacity:
            return
        heapify(collector.found, collector.size)
    else:
        return
    collector.worst = collector.found[0]
    set_limit(norm, plan, tree, collector)


cdef inline uint64_t lanes_of_other_parts(const Collector* collector, Py_ssize_t t) noexcept nogil:
    cdef const int64_t* parts = collector.parts.of_rows + t * LANES
    cdef int64_t own = collector.part
    cdef uint64_t lanes = 0
    cdef Py_ssize_t lane
    for lane in range(LANES):
        lanes |= LANE_BITS[lane] & -<uint64_t>(parts[lane] != own)
    return lanes


cdef inline uint64_t wanted_lanes(const Collector* collector, const Tile* tile, Py_ssize_t t,
                                  uint64_t lanes) noexcept nogil:
    """Those of some lanes that hold a row, and not one of the query's own part."""
    if lanes and collector.parts != NULL:
        lanes &= lanes_of_other_parts(collector, t)
    return lanes & (ALL_LANES >> (LANES - tile.rows.count))


cdef inline uint64_t lanes_within(const double* sums, double limit) noexcept nogil:
    """A bit for each lane whose sum is within a limit."""
    cdef uint64_t lanes = 0
    cdef Py_ssize_t lane
    for lane in range(LANES):
        lanes |= LANE_BITS[lane] & -<uint64_t>(sums[lane] <= limit)
    return lanes


cdef inline double first_limit(norm_t* norm, const Plan* plan, const double* sums,
                               Py_ssize_t wanted) noexcept nogil:
    """A limit that a few more than `wanted` lanes of a full tile are within.

    Without one, a heap that starts empty takes in three times as many points as it keeps.
    """
    cdef double low = 0, high = 0, middle
    cdef bint is_enough
    cdef Py_ssize_t lane
    for lane in range(wanted):
        high = sums[lane] if sums[lane] > high else high
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        is_enough = count_bits(lanes_within(sums, middle)) >= wanted
        low, high = either(is_enough, low, middle), either(is_enough, middle, high)
    return limit_of(norm, plan, root(norm, 1 / plan.p, high))


cdef void scan_tile(norm_t* norm, const Plan* plan, const Tree* tree, const Program* program,
                    Py_ssize_t t, uint64_t lanes, Collector* collector) noexcept nogil:
    """Offer the points in some lanes of a tile."""
    cdef double sums[LANES]
    cdef double dots[LANES]
    cdef const Tile* tile = <const Tile*>(tree.tiles + t * plan.tile_size)
    cdef Py_ssize_t lane
    cdef uint64_t near
    cdef double limit = collector.limit, distance
    cdef bint is_infinite
    tile_sums(norm, plan, program, tile, sums, NULL)
    if norm_t is Two and plan.dense:
        dot_one(plan, program, tile, dots)
        add_dense(plan, program, tile, dots, sums)
    if collector.size == 0 and collector.parts == NULL and not collector.grows:
        if collector.capacity < LANES // 2 and tile.rows.count == LANES:
            if not (program.guarded | tile.outside):
                # One more, which may be the row that is skipped.
                limit = first_limit(norm, plan, sums, collector.capacity + 1)
    near = wanted_lanes(collector, tile, t, lanes & lanes_within(sums, limit))
    while near:
        lane = lowest_bit(near)
        near &= near - 1
        if sums[lane] > collector.limit:
            continue
        is_infinite = sums[lane] == INFINITY and not may_overflow(plan, program, tile)
        if is_infinite or not (program.guarded | tile.outside):
            distance = root(norm, 1 / plan.p, sums[lane])
        else:
            distance = distance_from(norm, plan, sums[lane], program.x, point_at(tile.rows, lane))
        offer(norm, plan, tree, collector, distance, t * LANES + lane)


cdef void offer_survivors(norm_t* norm, const Plan* plan, const Tree* tree, const Program* program,
                          Py_ssize_t t, uint64_t lanes, const uint16_t* counts,
                          Collector* collector) noexcept nogil:
    """Offer the points in some lanes of a tile that its screen has not ruled out."""
    cdef const Tile* tile = <const Tile*>(tree.screen_tiles + t * tree.screen.tile_size)
    cdef uint64_t near = 0
    cdef Py_ssize_t lane
    cdef double distance
    for lane in range(LANES):
        near |= LANE_BITS[lane] & -<uint64_t>(counts[lane] <= collector.screen_limit)
    near = wanted_lanes(collector, tile, t, lanes & near)
    if count_bits(near) > MOST_PAIRS:
        scan_tile(norm, plan, tree, program, t, near, collector)
        return
    while near:
        lane = lowest_bit(near)
        near &= near - 1
        distance = pair(norm, plan, program.x, point_at(tile.rows, lane))
        offer(norm, plan, tree, collector, distance, t * LANES + lane)


cdef inline void visit(norm_t* norm, const Plan* plan, const Tree* tree, const Program* program,
                       Py_ssize_t t, uint64_t lanes, Collector* collector) noexcept nogil:
    """Offer the points in some lanes of a tile, through the screen if there is one."""
    cdef uint16_t counts[LANES]
    if collector.screen_limit == NO_LIMIT:
        scan_tile(norm, plan, tree, program, t, lanes, collector)
        return
    cdef const Tile* tile = <const Tile*>(tree.screen_tiles + t * tree.screen.tile_size)
    if screen_tile(norm, tree.screen, collector.screened, tile, collector.screen_limit, counts):
        offer_survivors(norm, plan, tree, program, t, lanes, counts, collector)


cdef void scan(norm_t* norm, const Plan* plan, const Tree* tree, const Program* program,
               Py_ssize_t first_tile, Py_ssize_t stop_tile, Collector* collector) noexcept nogil:
    """Offer the points of some tiles that may be wanted."""
    cdef Py_ssize_t t
    if collector.limit < 0:
        set_limit(norm, plan, tree, collector)
    collector.tiles_visited += stop_tile - first_tile
    for t in range(first_tile, stop_tile):
        if collector.parts == NULL or collector.parts.of_tiles[t] != collector.part:
            visit(norm, plan, tree, program, t, ALL_LANES, collector)


cdef inline void lower_bounds(norm_t* norm, const Plan* plan, const Tree* tree, Point x,
                              const Box* box, double* bounds) noexcept nogil:
    """For each child of a node, a sum of powers that none of its points is below."""
    cdef double totals[FAN]
    cdef double p = plan.p, value, slope, gap, other
    cdef Py_ssize_t v, child
    for child in range(FAN):
        totals[child] = 0
    for v in range(tree.boxed):
        value, slope = x.data[tree.columns[v] * x.step], tree.slopes[v]
        if value != value:
            for child in range(FAN):
                totals[child] = add_term(norm, p, totals[child], box.if_excluded[child], 1.0)
        else:
            for child in range(FAN):
                gap, other = box.low[child] - value, value - box.high[child]
                gap = gap if gap > other else other
                gap = (gap if gap > 0 else 0.0) * slope
                gap = gap if gap < box.ceiling[child] else box.ceiling[child]
                totals[child] = add_term(norm, p, totals[child], gap, 1.0)
        box += 1
    for child in range(FAN):
        bounds[child] = totals[child]


cdef inline bint bounds_by_largest(norm_t* norm, const Plan* plan) noexcept nogil:
    return norm_t is AnyPower and plan.p >= LARGE_P


cdef inline double box_limit(norm_t* norm, const Plan* plan,
                             const Collector* collector) noexcept nogil:
    """No box with a bound above this can hold a wanted point."""
    if bounds_by_largest(norm, plan):
        return max(collector.worst.distance * (1 + 1e-9), SAFE_LOW)
    return collector.limit


cdef inline Point stored_point(const Plan* plan, const Tree* tree, Py_ssize_t row) noexcept nogil:
    cdef const Tile* tile = <const Tile*>(tree.tiles + row // LANES * plan.tile_size)
    return point_at(tile.rows, row % LANES)


cdef inline uint64_t least_from(const uint64_t* keys, uint64_t start) noexcept nogil:
    """The least key from `start` on, or else one below it.

    Those below wrap round to large differences, so this is a plain minimum, which vectorises.
    """
    cdef uint64_t least = <uint64_t>-1, difference
    cdef Py_ssize_t child
    for child in range(FAN):
        difference = keys[child] - start
        least = difference if difference < least else least
    return least + start


cdef inline uint64_t take_leaves(const Node* node, Py_ssize_t leaf, uint64_t* keys) noexcept nogil:
    """Strike off all leaves in the tile of one, which cost no more, and return their lanes."""
    cdef int64_t tile_start = node.starts[leaf] & -LANES
    cdef uint64_t lanes = 0, taken
    cdef Py_ssize_t child
    if node.lanes[leaf] == ALL_LANES:
        return ALL_LANES
    for child in range(FAN):
        taken = node.lanes[child] & -<uint64_t>(node.starts[child] & -LANES == tile_start)
        keys[child] = INT64_MAX if taken else keys[child]
        lanes |= taken
    return lanes


cdef inline bint is_outranked(norm_t* norm, const Plan* plan, const Tree* tree,
                              const Program* program, const Node* node, Py_ssize_t child,
                              double bound, Neighbor worst) noexcept nogil:
    """Say whether a child's points would lose even a tie, by their indices.

    Among many copies of one point only the first few can win, or else time is quadratic. A bound
    is too rough to tell a tie, but the copies' own distance is not.
    """
    cdef Neighbor at_best = Neighbor(0, node.first_rows[child])
    if node.uniform[child]:
        at_best.distance = pair(norm, plan, program.x, stored_point(plan, tree, node.starts[child]))
    elif bound == INFINITY and not (plan.guarded | program.outside | tree.outside):
        at_best.distance = INFINITY
    return sorts_before(worst, at_best)


cdef void descend(norm_t* norm, const Plan* plan, const Tree* tree, const Program* program,
                  Py_ssize_t number, Collector* collector) noexcept nogil:
    """Offer the points below a node, nearest child first, but for those that cannot be wanted."""
    cdef double bounds[FAN]
    cdef uint64_t keys[FAN]
    cdef const Node* node = tree.nodes + number
    cdef const Box* boxes = tree.boxes + number * tree.boxed
    cdef const int64_t* parts
    cdef Py_ssize_t child
    cdef uint64_t key, lanes, start = 0
    collector.nodes_visited += 1
    if bounds_by_largest(norm, plan):
        lower_bounds(<Maximum*>NULL, plan, tree, program.x, boxes, bounds)
    else:
        lower_bounds(norm, plan, tree, program.x, boxes, bounds)
    if collector.limit < 0:
        set_limit(norm, plan, tree, collector)
    # Bounds are not negative, so their bits are in the same order. The last few hold the child.
    for child in range(FAN):
        keys[child] = bits_of(fabs(bounds[child])) & -<uint64_t>FAN | child
        keys[child] = keys[child] if node.lanes[child] | node.below[child] else INT64_MAX
    if collector.parts != NULL:
        parts = collector.parts.of_children + number * FAN
        for child in range(FAN):
            keys[child] = INT64_MAX if parts[child] == collector.part else keys[child]
    key = least_from(keys, start)
    while True:
        child = key & (FAN - 1)
        # INT64_MAX has the bits of a NaN, which ends the loop too.
        if key < start or not from_bits(key - child) <= box_limit(norm, plan, collector):
            return
        lanes = take_leaves(node, child, keys) if node.lanes[child] else 0
        # The next child is found first, so that the processor need not wait for it afterwards.
        start = key + 1
        key = least_from(keys, start)
        if lanes == node.lanes[child] and is_outranked(norm, plan, tree, program, node, child,
                                                       bounds[child], collector.worst):
            continue
        if lanes:
            collector.tiles_visited += 1
            visit(norm, plan, tree, program, node.starts[child] // LANES, lanes, collector)
        else:
            descend(norm, plan, tree, program, node.below[child], collector)
