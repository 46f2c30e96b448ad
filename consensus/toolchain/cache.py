"""Taking turns in the user's cache folder, which several processes may share."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from consensus.errors import ToolchainError
from consensus.resources import cache_folder

log = logging.getLogger(__name__)


@contextmanager
def exclusively(job: str) -> Iterator[None]:
    """Be the only process that does a job, such as "building", in the cache."""
    # Imported here because it is slow to load, and a cache hit takes no lock.
    from filelock import FileLock, Timeout

    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / f"{job}.lock")
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            log.info("Waiting for another process to finish %s.", job)
            held = lock.acquire()
        with held:
            yield
    except OSError as error:
        raise ToolchainError(
            f"Cannot use the cache {folder}: {error}. Set CONSENSUS_CACHE to a "
            "folder that you can write to, with 2 GB free."
        ) from error
