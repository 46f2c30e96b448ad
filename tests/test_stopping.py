"""A run that is stopped or killed leaves nothing running, and nothing for long."""

import errno
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from consensus import toolchain
from consensus.resources import DATA
from consensus.results.folder import results_folder
from consensus.scratch import Terminated, scratch_folder
from consensus.toolchain.cmdstan import find_or_install

FIT = """
import consensus
consensus.fit(consensus.datasets.anesthesia(), "dawid-skene", warmup=10**8, cores=1)
"""
SAMPLING, COMPILING = "method=sample", "-x c++"
BUILD = "from consensus import toolchain; toolchain.program('dawid_skene')"
COMMAND = [Path(sys.executable).with_name("consensus"), "fit", DATA / "anesthesia.csv"]
COMMAND += ["--model", "dawid-skene", "--warmup", "100000000", "--cores", "1"]


def eventually(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def commands(processes):
    """The command lines of those that are still running."""
    found = []
    for process in processes:
        with suppress(psutil.Error):
            found += process.cmdline()
    return " ".join(found)


@contextmanager
def running(words, until, temporary, **variables):
    """Yield a process once it has such a descendant; check that all then end."""
    toolchain.program("dawid_skene")
    variables = os.environ | variables | {"TMPDIR": str(temporary)}
    with psutil.Popen(words, env=variables) as process:
        try:
            eventually(lambda: until in commands(process.children(recursive=True)))
            children = process.children(recursive=True)
            yield process
            eventually(lambda: not commands(children), 5)
        finally:
            with suppress(psutil.Error):
                process.kill()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_a_programs_chains(tmp_path, number):
    with running([sys.executable, "-c", FIT], SAMPLING, tmp_path) as process:
        process.send_signal(number)
        assert process.wait(10) == 128 + number
    assert list(tmp_path.iterdir()) == []


def test_a_signal_ends_the_command(tmp_path):
    with running([*COMMAND, "--out", tmp_path / "out"], SAMPLING, tmp_path) as process:
        process.terminate()
        assert process.wait(10) == 143
    assert list(tmp_path.iterdir()) == []


def test_a_signal_ends_a_build(tmp_path, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    variables = {"CMDSTAN": str(find_or_install().home), "CONSENSUS_CACHE": str(cache)}
    with running(
        [sys.executable, "-c", BUILD], COMPILING, tmp_path, **variables
    ) as process:
        time.sleep(1)
        process.terminate()
        assert process.wait(10) == 143
    assert str(tmp_path) not in commands(psutil.process_iter())
    assert list(tmp_path.iterdir()) == []


def test_a_rerun_clears_what_a_killed_run_left(tmp_path, monkeypatch):
    out = tmp_path / "out"
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def left_after_rerun():
        with results_folder(out), scratch_folder():
            pass
        return len(list(tmp_path.rglob("consensus-scratch")))

    with running([*COMMAND, "--out", out], SAMPLING, tmp_path) as process:
        assert left_after_rerun() == 2  # which are in use
        process.kill()
        process.wait()
    assert left_after_rerun() == 0
    assert [path.name for path in out.iterdir()] == [".consensus-files.json"]
    assert list(tmp_path.glob("consensus-*")) == []


def test_the_users_folders_and_our_own_live_ones_stay(tmp_path):
    (theirs := tmp_path / ".consensus-notes").mkdir()
    (theirs / "lock").write_text("theirs")
    with scratch_folder(tmp_path) as first, scratch_folder(tmp_path):
        assert first.is_dir()
    assert list(tmp_path.iterdir()) == [theirs]
    assert (theirs / "lock").read_text() == "theirs"


@pytest.mark.filterwarnings("ignore:flock not supported")
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks_can_hold_results(tmp_path, monkeypatch, code):
    def flock(*_):
        raise OSError(code, "no locks here")

    monkeypatch.setattr("fcntl.flock", flock)
    with scratch_folder(tmp_path) as first, scratch_folder(tmp_path):
        assert first.is_dir()
    assert list(tmp_path.iterdir()) == []


def test_a_second_signal_does_not_cut_the_clearing_up_short(tmp_path):
    cleared = False
    with pytest.raises(Terminated), scratch_folder(tmp_path):
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            signal.raise_signal(signal.SIGTERM)
            cleared = True
    assert cleared
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_nohup_and_threads_are_left_alone(tmp_path):
    def handler():
        with scratch_folder(tmp_path):
            return signal.getsignal(signal.SIGHUP)

    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with ThreadPoolExecutor() as pool:
            assert handler() is pool.submit(handler).result() is signal.SIG_IGN
    finally:
        signal.signal(signal.SIGHUP, before)
