# A max-heap of neighbours, ordered by distance and then by index.

from graphdist._engine.native.layout cimport Neighbor


cdef inline bint sorts_before(Neighbor a, Neighbor b) noexcept nogil:
    return (a.distance < b.distance) | ((a.distance == b.distance) & (a.index < b.index))


cdef inline void sift_down(Neighbor* heap, Py_ssize_t size, Py_ssize_t slot,
                           Neighbor item) noexcept nogil:
    cdef Py_ssize_t child = 2 * slot + 1
    while child < size:
        if child + 1 < size:
            child += sorts_before(heap[child], heap[child + 1])
        if not sorts_before(item, heap[child]):
            break
        heap[slot] = heap[child]
        slot = child
        child = 2 * slot + 1
    heap[slot] = item


cdef inline void heapify(Neighbor* items, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t slot
    for slot in range(size // 2 - 1, -1, -1):
        sift_down(items, size, slot, items[slot])


cdef inline void sort_heap(Neighbor* heap, Py_ssize_t size) noexcept nogil:
    cdef Neighbor last
    while size > 1:
        size -= 1
        last = heap[size]
        heap[size] = heap[0]
        sift_down(heap, size, 0, last)
