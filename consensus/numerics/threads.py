"""Keeping the linear algebra libraries to one thread while we work.

Our matrices are too small to gain from more. Their idle threads spin, which doubles the
processor time, and on a busy machine each product waits for them.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import scipy.linalg  # noqa: F401 - which has a library of its own, for us to find
from threadpoolctl import ThreadpoolController

# The limit is the whole process's, so of overlapping callers only the last may lift it.
_lock, _limit, _callers = threading.Lock(), ExitStack(), 0
_libraries = cache(ThreadpoolController)


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit the libraries within a block or a decorated function."""
    global _callers
    with _lock:
        if not _callers:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _callers += 1
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                _limit.close()
