"""Where numba's machine code is kept, and what happens if it cannot be."""

import logging

import numba
import pytest
from numba.core.caching import _CacheLocator

from consensus.numerics import caching


def double(x):
    return 2 * x


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CONSENSUS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    caching._folder.cache_clear()
    yield tmp_path / "cache"
    caching._folder.cache_clear()


def test_our_kernels_alone_go_to_our_cache(cache):
    assert caching.cached_njit()(double)(2) == 4
    assert len(list(cache.rglob("*double*.nbi"))) == 1
    assert numba.config.CACHE_DIR == ""


def test_with_nowhere_to_write_kernels_still_run(monkeypatch, caplog):
    def read_only(self):  # permissions would not stop root
        raise PermissionError

    monkeypatch.setattr(_CacheLocator, "ensure_cache_path", read_only)
    with caplog.at_level(logging.WARNING):
        assert [caching.cached_njit()(double)(x) for x in (1, 2)] == [2, 4]
    assert caplog.text.count("Set CONSENSUS_CACHE") == 1


def test_a_change_to_any_kernel_renews_all(tmp_path, monkeypatch):
    monkeypatch.setattr(caching, "PACKAGE", tmp_path)
    folders = []
    for name, text in [("a", "\n@compiled 1"), ("b", "plain"), ("a", "\n@compiled 2")]:
        (tmp_path / f"{name}.py").write_text(text)
        folders.append(caching._folder.__wrapped__(""))
    assert folders[0] == folders[1] != folders[2]
