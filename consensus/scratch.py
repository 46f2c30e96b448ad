"""Temporary folders that are cleared however the process ends."""

import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

# Windows has no SIGHUP.
_TERMINATIONS = [s for s in signal.Signals if s.name in ("SIGTERM", "SIGHUP")]
# Made only once the lock beside it is held. So if that lock is free, its owner is dead.
_WORK, _LOCK = "consensus-scratch", "lock"
# The lock is held, or the file system has none.
_NOT_LOCKED = OSError, NotImplementedError


class Terminated(SystemExit):
    """A signal asked the process to end."""


@contextmanager
def exiting_on_termination() -> Iterator[None]:
    """Have SIGTERM and SIGHUP unwind the stack, as Ctrl-C does, and then exit.

    A signal that the program handles or ignores, as under nohup, is left alone.
    """

    def terminate(number: int, _: object) -> None:
        # They often come in pairs, and the second must not cut the clearing up short.
        if not isinstance(sys.exception(), Terminated):
            raise Terminated(128 + number)

    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for number in _TERMINATIONS:
                if signal.getsignal(number) is signal.SIG_DFL:
                    undo.callback(signal.signal, number, signal.SIG_DFL)
                    signal.signal(number, terminate)
        yield


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Yield an empty folder; at the end, remove it and stop the children that use it.

    It is hidden in `parent`, or else is in the system's temporary folder. What killed
    processes left there is removed first.
    """
    from filelock import FileLock  # slow to load

    prefix = ".consensus-" if parent else "consensus-"
    parent = parent or Path(tempfile.gettempdir())
    for work in list(parent.glob(f"{prefix}*/{_WORK}")):
        with suppress(*_NOT_LOCKED):
            with FileLock(work.with_name(_LOCK), blocking=False):
                shutil.rmtree(work)
            shutil.rmtree(work.parent)
    with exiting_on_termination(), ExitStack() as stack:
        made = tempfile.TemporaryDirectory(
            "", prefix, parent, ignore_cleanup_errors=True
        )
        folder = stack.enter_context(made)
        with suppress(*_NOT_LOCKED):  # where locks don't work, nobody clears it either
            stack.enter_context(FileLock(Path(folder, _LOCK), blocking=False))
        (work := Path(folder, _WORK)).mkdir()
        try:
            yield work
        except BaseException:
            stop_children(work)
            raise
        finally:
            shutil.rmtree(work, ignore_errors=True)


def stop_children(scratch: Path) -> None:
    """Kill our descendants that work in a scratch folder; no signal reaches them."""
    import psutil

    name = scratch.parent.name
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if any(name in word for word in child.cmdline()):
                child.kill()
