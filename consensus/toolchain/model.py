"""A built program as a CmdStanPy model, without CmdStanPy's side effects."""

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cmdstanpy

from consensus.errors import ToolchainError

# Left to itself, glibc hands Stan's memory back after each gradient and asks for it
# again, which can take a fifth of the time. Other C libraries ignore these.
_KEEP_MEMORY = {
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
}


class _QuietModel(cmdstanpy.CmdStanModel):
    """A model that samples in silence: our diagnostics say what matters."""

    def sample(self, *args: Any, **options: Any) -> cmdstanpy.CmdStanMCMC:
        with quietly():
            return super().sample(*args, **{"show_progress": False, **options})

    @functools.cache  # noqa: B019 (models live as long as the process)
    def exe_info(self) -> dict[str, str]:
        # CmdStanPy would start the executable to ask again before every run.
        try:
            return super().exe_info()
        except RuntimeError as error:
            raise ToolchainError(
                f"Cannot start {self.exe_file}. Delete it to have it rebuilt, or set "
                f"CONSENSUS_CACHE to a folder where programs may run.\n{error}"
            ) from error


@functools.cache
def load(executable: Path) -> cmdstanpy.CmdStanModel:
    """Return the model for an executable, having checked that it starts."""
    with cmdstanpy.disable_logging():
        model = _QuietModel(exe_file=executable)
    model.exe_info()  # the constructor only logs a failure to start
    return model


def reason_for(error: RuntimeError) -> str:
    """Return what Stan said in one of CmdStanPy's errors, less the list of files."""
    return str(error).partition("Command and output files")[0].strip()


@contextmanager
def quietly() -> Iterator[None]:
    """Silence CmdStanPy, and put back the environment, which it hands on to Stan."""
    unset = [name for name in _KEEP_MEMORY if name not in os.environ]
    before = {name: os.environ.get(name) for name in ("STAN_NUM_THREADS", *unset)}
    try:
        os.environ.update({name: _KEEP_MEMORY[name] for name in unset})
        with cmdstanpy.disable_logging():
            yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
