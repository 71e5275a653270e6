"""Passes over lists of Python objects, which would otherwise be most of the cost of a table.

The lists are the user's, and without the GIL another thread may resize one during a pass. So each
pass reads the length once, and checks its bounds.
"""

cimport cython
cimport numpy as cnp
from cpython.dict cimport PyDict_GetItemWithError
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_Check
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject
from libc.math cimport NAN, isnan

cnp.import_array()

cdef long long MAX_INTEGER = 1LL << 53


cpdef enum:
    FLOAT = 1
    INTEGER = 2
    BOOLEAN = 4
    TEXT = 8
    NONE = 16
    LARGE_INTEGER = 32  # A float would round it.
    OTHER = 64


cdef inline int type_of(object cell) except -1:
    """Return the flag of a cell's type. NaN has none, since it is null among any cells."""
    cdef int overflow
    cdef long long number
    if type(cell) is str:
        return TEXT
    if PyFloat_Check(cell):
        return 0 if isnan(PyFloat_AS_DOUBLE(cell)) else FLOAT
    if type(cell) is int:
        number = PyLong_AsLongLongAndOverflow(cell, &overflow)
        if overflow or not -MAX_INTEGER <= number <= MAX_INTEGER:
            return LARGE_INTEGER
        return INTEGER
    if cell is None:
        return NONE
    return BOOLEAN if type(cell) is bool else OTHER


cdef inline cnp.ndarray new_array(cnp.npy_intp length, int dtype):
    return cnp.PyArray_EMPTY(1, &length, dtype, 0)


@cython.boundscheck(True)
def scan(list cells):
    """Return the flags of the types that occur, added together, and the numbers, NaN elsewhere.

    It is one pass, since fetching the cells from memory is most of the cost.
    """
    cdef cnp.ndarray numbers = new_array(len(cells), cnp.NPY_DOUBLE)
    cdef double* values = <double*>cnp.PyArray_DATA(numbers)
    cdef int found = 0, flag
    cdef Py_ssize_t row
    for row in range(cnp.PyArray_DIM(numbers, 0)):
        cell = cells[row]
        flag = type_of(cell)
        found |= flag
        if flag == FLOAT:
            values[row] = PyFloat_AS_DOUBLE(cell)
        elif flag == INTEGER or flag == BOOLEAN:
            values[row] = <long long>cell
        else:
            values[row] = NAN
    return found, numbers


@cython.boundscheck(True)
def where_is(list cells, object wanted):
    """Return which cells are this very object."""
    cdef cnp.ndarray result = new_array(len(cells), cnp.NPY_BOOL)
    cdef cnp.npy_bool* found = <cnp.npy_bool*>cnp.PyArray_DATA(result)
    cdef Py_ssize_t row
    for row in range(cnp.PyArray_DIM(result, 0)):
        found[row] = cells[row] is wanted
    return result


@cython.boundscheck(True)
def as_codes(list cells, object key_of):
    """Return each cell's position among the distinct cells, or -1 for a null, and those cells.

    `key_of` gives the dictionary key of a cell that is neither text nor a number.
    """
    cdef cnp.ndarray result = new_array(len(cells), cnp.NPY_INTP)
    cdef cnp.npy_intp* codes = <cnp.npy_intp*>cnp.PyArray_DATA(result)
    cdef dict positions = {}
    cdef list labels = []
    cdef Py_ssize_t row
    cdef PyObject* known
    cdef int flag
    for row in range(cnp.PyArray_DIM(result, 0)):
        if row >= len(cells):
            raise RuntimeError("The column changed while it was read.")
        cell = cells[row]
        flag = type_of(cell)
        if flag == 0 or flag == NONE:
            codes[row] = -1
            continue
        key = key_of(cell) if flag == BOOLEAN or flag == OTHER else cell
        known = PyDict_GetItemWithError(positions, key)
        if known == NULL:
            codes[row] = positions[key] = len(labels)
            labels.append(float(cell) if flag == FLOAT else cell)
        else:
            codes[row] = <Py_ssize_t><object>known
    return result, labels


def gather(records):
    """Return each key's cells, and the rows of those keys that some earlier record lacks.

    Keys count by their text.
    """
    cdef dict cells_by_key = {}, rows_by_key = {}
    cdef list cells
    cdef PyObject* known
    cdef Py_ssize_t row = 0
    for record in records:
        for key, cell in (<dict>(record if type(record) is dict else dict(record))).items():
            if type(key) is not str:
                key = str(key)
            known = PyDict_GetItemWithError(cells_by_key, key)
            cells = cells_by_key.setdefault(key, []) if known == NULL else <list>known
            if len(cells) != row:
                if key not in rows_by_key:
                    rows_by_key[key] = list(range(len(cells)))
                (<list>rows_by_key[key]).append(row)
            cells.append(cell)
        row += 1
    return cells_by_key, rows_by_key
