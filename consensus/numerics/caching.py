"""Keeping numba's machine code in our cache, under a name that holds its sources."""

import functools
import hashlib
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from consensus.resources import PACKAGE, cache_folder

_KERNEL = re.compile(rb"\n@(?:compiled|inlined|pasted|inner|intrinsic)")
_config: Any = numba.config  # whose names are made as it loads


def cached_njit(**options: Any) -> Callable[[Callable], Any]:
    """Return numba's decorator, with a cache if there is anywhere to keep one."""

    def decorate(function: Callable) -> Any:
        # Numba reads this now and not again, so others' kernels stay where they are.
        theirs = _config.CACHE_DIR
        _config.CACHE_DIR = str(_folder(theirs))
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # nor can it write in the package or the home folder
            _warn()
            return numba.njit(**options)(function)
        finally:
            _config.CACHE_DIR = theirs

    return decorate


@functools.cache
def _folder(chosen: str) -> Path:
    """Name it for all kernels: numba misses a change to one that another file calls."""
    texts = (path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))
    digest = hashlib.sha256(b"".join(filter(_KERNEL.search, texts)))
    return Path(chosen or cache_folder()) / "kernels" / digest.hexdigest()[:16]


@functools.cache
def _warn() -> None:
    logging.getLogger(__name__).warning(
        "Cannot write to the cache %s, so every run compiles afresh, which is slow. "
        "Set CONSENSUS_CACHE to a folder that you can write to.",
        cache_folder(),
    )
