"""The limit on BLAS's threads is lifted however its holders overlap."""

from threadpoolctl import threadpool_limits

from graphdist.models._threads import _blas_libraries, serial_blas


def blas_threads():
    return {library["num_threads"] for library in _blas_libraries().info()}


def test_overlapping_holders_leave_the_limit_as_it_was():
    with threadpool_limits(2, user_api="blas"):
        before = blas_threads()
        first, second = serial_blas(), serial_blas()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() <= {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before
