"""The limit on the linear algebra libraries' threads is always lifted."""

from threadpoolctl import threadpool_info, threadpool_limits

from consensus.numerics.threads import one_thread


def threads():
    return {
        one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"
    }


def test_callers_who_overlap_leave_the_threads_as_they_were():
    with threadpool_limits(2, "blas"):
        before, first, second = threads(), one_thread(), one_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == before
