# The structs that the compiled modules share. plan.py and features.py fill the first three.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t

cdef enum:
    LANES = 64  # points in a tile
    FAN = 16  # children of a node of the search tree
    TABLED_LEVELS = 16  # a category matrix up to this size is unfolded into each tile
    RARE_CODE = 32000  # codes from here on (unseen levels, mostly) do not fit a tile's rows

cdef enum Kind:
    NUMBER, MATRIX, LABEL

cdef enum Test:
    INCLUDED, LEVEL, UNKNOWN

# What a tile notes of each number's lanes.
cdef enum NumberFlag:
    HAS_EXCLUDED = 1
    HAS_OUTSIDE = 2

# `Term` in terms.py says how these make a term.
ctypedef struct Variable:
    int64_t column
    int64_t kind
    int64_t levels  # of a matrix, which has two more rows: unseen and NaN
    int64_t matrix_start
    int64_t grows  # outside [low, high], the term against an excluded side passes the penalty
    double scale  # from a gap to a term
    double penalty  # the term when one side is excluded
    double cap  # on the gap; it binds only for values outside [low, high]
    double low  # of the ordinary values, which need no cap, no growth and no guard
    double high
    double least  # a value nearer to 0 than this may have gaps whose powers underflow
    double centre
    double typical  # where an unknown number stands, or else NaN
    double origin  # from which a dense number is measured
    double lift  # above 0 if NaN is unknown, and not excluded

# One thing that two points can share: the inclusion of a group, a level, or an unknown cell.
ctypedef struct Feature:
    int64_t column
    int64_t test
    uint64_t own  # counted for each side that has the feature; for a level, that has any level
    uint64_t shared  # taken off when both have it

ctypedef struct Band:
    int64_t stop  # one past its last feature
    uint64_t constant
    double unit

ctypedef struct Rows:
    const double* data
    Py_ssize_t count
    Py_ssize_t row_step
    Py_ssize_t column_step

ctypedef struct Point:
    const double* data
    Py_ssize_t step

ctypedef struct Plan:
    double p
    bint wide  # counts take 64 bits, not 16
    bint guarded  # sums can leave the safe range whatever the points are
    Py_ssize_t columns
    const Variable* variables  # numbers, then matrices, then labels
    Py_ssize_t numbers, matrices, variable_count
    Py_ssize_t dense  # how many of the numbers, the first ones, are in the dense part
    const Feature* features
    Py_ssize_t feature_count
    const Band* bands
    Py_ssize_t band_count
    Py_ssize_t plain_bands  # the rest hold only lifts
    const double* matrix_terms
    const double* matrix_powers
    # Byte offsets of a tile's sections, and sizes that keep arrays of tiles and programs aligned.
    Py_ssize_t numbers_at, matrices_at, norms_at, owns_at, codes_at, tile_size, program_size
    Py_ssize_t centred_at  # in a program
    Py_ssize_t code_size

# Followed by flags per number, then by rows of LANES entries: one per number, some per matrix,
# one of norms and a centred one per dense number, one per band and one per feature.
# Spare lanes repeat the last point.
ctypedef struct Tile:
    Rows rows
    bint has_rare_code
    bint outside  # some number is not an ordinary one
    bint lifted  # the bands of lifts count something
    bint simple  # neither of those two
    uint8_t number_flags[1]

ctypedef union Operand:
    double real
    uint64_t count

ctypedef struct Step:
    int32_t offset  # of its row in a tile
    int32_t index  # a number's variable; a band's count of features; whether a matrix is tabled
    Operand value
    Operand factor

# Followed by its steps: each band with the features that x has, then numbers, then matrices.
# Its dense numbers come last, and have no steps.
ctypedef struct Program:
    Point x
    double norm  # the sum of the squares of its dense numbers
    bint guarded
    bint has_rare_code
    bint outside
    bint lifted
    bint simple  # one narrow band and ordinary numbers, and nothing else
    Py_ssize_t discrete, numbers, matrices  # how many steps of each kind
    Step steps[1]

ctypedef struct Output:
    void* data
    bint single  # float32
    Py_ssize_t row_step, column_step
    Py_ssize_t condensed  # the number of points for SciPy's condensed order, or else 0

ctypedef struct Neighbor:
    double distance
    int64_t index

# The stored rows, split into parts that a spanning tree has yet to join.
ctypedef struct Parts:
    const int64_t* of_rows  # filled up to whole tiles
    const int64_t* of_tiles  # -1 where the rows are of several parts
    const int64_t* of_children  # node by child, likewise
    const double* floors  # by row: none of its distances counts as less

# What one query has found: a heap of the best `capacity`, or all within a radius if it `grows`.
ctypedef struct Collector:
    Neighbor* found
    Py_ssize_t size, capacity
    bint grows
    int64_t skipped  # a row that does not count, or -1
    Neighbor worst  # only what sorts before this is wanted
    double limit  # no sum of powers above this can be wanted; negative until it is known
    const Program* screened  # the query under the tree's screen, or NULL
    uint16_t screen_limit
    const Parts* parts  # or NULL. With them, it keeps only the ties for nearest in another part.
    int64_t part
    double floor
    Py_ssize_t tiles_visited, nodes_visited
    int status

# The range of one variable in each child of a node.
ctypedef struct Box:
    double low[FAN]
    double high[FAN]
    double ceiling[FAN]  # on the least term, when x includes the variable
    double if_excluded[FAN]  # the least term, when x does not

# Each child of a node is a run of stored rows: another node, or a leaf, which lies within a tile.
ctypedef struct Node:
    int64_t starts[FAN]
    int64_t below[FAN]  # the node that it is, or else 0, which is the root
    uint64_t lanes[FAN]  # a bit for each row of a leaf, or else 0. A spare child has neither.
    int64_t first_rows[FAN]  # the lowest index in it
    int64_t uniform[FAN]  # all its points are copies of one

ctypedef struct Tree:
    const char* tiles
    Py_ssize_t tile_count
    const int64_t* order  # the caller's index of each stored row
    const int64_t* columns  # of the variables that have boxes
    const double* slopes
    Py_ssize_t boxed
    const Box* boxes  # node by variable
    const Node* nodes
    bint outside  # some tile is
    const Plan* screen  # or NULL
    const char* screen_tiles

# What k-medoids knows of a row.
ctypedef struct Assignment:
    double first, second  # the distances to its two nearest medoids
    double weight
    int32_t nearest, runner_up

cdef enum Status:
    OK = 0
    OUT_OF_RANGE = 1  # a finite distance that the output type cannot hold
    NO_MEMORY = 2

# One build's functions for one p. The first argument selects the norm at compile time: pass NULL.
ctypedef struct Kernels:
    Py_ssize_t wide_code_size
    void (*pack)(const Plan*, Rows, char*) noexcept nogil
    void (*compile)(const Plan*, Point, Program*) noexcept nogil
    void (*pack_screen)(const Plan*, Rows, char*) noexcept nogil
    void (*compile_screened)(const Plan*, Point, Program*) noexcept nogil
    double (*term)(const Plan*, const Variable*, Point, Point) noexcept nogil
    double (*pair)(void*, const Plan*, Point, Point) noexcept nogil
    double (*regular_pair)(void*, const Plan*, Point, Point) noexcept nogil
    int (*block)(void*, const Plan*, const char*, Py_ssize_t, Py_ssize_t, const char*, Py_ssize_t,
                 Py_ssize_t, Output) noexcept nogil
    void (*scan)(void*, const Plan*, const Tree*, const Program*, Py_ssize_t, Py_ssize_t,
                 Collector*) noexcept nogil
    void (*descend)(void*, const Plan*, const Tree*, const Program*, Py_ssize_t,
                    Collector*) noexcept nogil
    void (*term_sums)(void*, const Plan*, Rows, Rows, const double*, Py_ssize_t, double*,
                      double*) noexcept nogil
    void (*add_swap_changes)(const double*, const Assignment*, Py_ssize_t, Py_ssize_t, double*,
                             double*) noexcept nogil

ctypedef Kernels (*KernelsForNorm)(double p) noexcept nogil


cdef inline Point point_at(Rows rows, Py_ssize_t row) noexcept nogil:
    return Point(rows.data + row * rows.row_step, rows.column_step)


cdef inline const Program* program_at(const Plan* plan, const void* programs,
                                      Py_ssize_t index) noexcept nogil:
    return <const Program*>(<const char*>programs + index * plan.program_size)


cdef inline Rows row_range(Rows rows, Py_ssize_t start, Py_ssize_t most) noexcept nogil:
    rows.data += start * rows.row_step
    rows.count = min(most, rows.count - start)
    return rows


cdef inline Py_ssize_t pieces(Py_ssize_t total, Py_ssize_t size) noexcept nogil:
    return (total + size - 1) // size


cdef inline char* on_cache_line(void* memory) noexcept nogil:
    """The first aligned address of a buffer that has 64 bytes to spare."""
    return <char*>memory + (-<size_t>memory) % 64


cdef inline Py_ssize_t matrix_rows(const Variable* variable) noexcept nogil:
    """A tile holds a row of powers per level and one for unseen levels, or a row of indices."""
    return variable.levels + 1 if variable.levels <= TABLED_LEVELS else 1
