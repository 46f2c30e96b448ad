"""Running the chains of any Stan program, with progress, until done or Ctrl-C."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from cmdstanpy import CmdStanModel, write_stan_json
from numpy.random import Generator

from consensus.errors import ToolchainError
from consensus.progress import progress_bar
from consensus.toolchain.model import quietly

# Stan's record of each transition, under ArviZ's names.
STATISTICS = {
    "lp__": "lp",
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "divergent__": "diverging",
    "energy__": "energy",
}
Draws = dict[str, np.ndarray]


def sample(
    program: CmdStanModel,
    data: Mapping[str, Any],
    inits: Sequence[Mapping[str, Any] | None],
    *,
    warmup: int,
    draws: int,
    cores: int,
    rng: Generator,
    digest: Callable[[Draws, Draws], Any] = lambda *both: both,
    **options: Any,
) -> list:
    """Run one chain from each of `inits`; None leaves the start to Stan.

    Each chain's variables and sampler statistics go to `digest`, so that
    the whole draws of all chains need never be held together. Its results are
    returned. Other options go to CmdStanPy's `sample`.
    """
    seed = int(rng.integers(2**31))

    def run(chain: int) -> Any:
        try:
            fit = program.sample(
                data=folder / "data.json",
                inits=inits[chain],
                chains=1,
                chain_ids=chain + 1,
                seed=seed,
                iter_warmup=warmup,
                iter_sampling=draws,
                adapt_engaged=warmup > 0,
                save_warmup=not bar.disable,  # the bar counts lines of output
                refresh=warmup + draws,
                output_dir=folder / str(chain),
                **options,
            )
        except RuntimeError as error:
            reason = str(error).partition("Command and output files")[0].strip()
            raise ToolchainError(
                f"Stan stopped: {reason} Try another seed, or another method."
            ) from error
        statistics = {
            name: fit.method_variables()[column][-draws:, 0]
            for column, name in STATISTICS.items()
        }
        return digest(fit.stan_variables(), statistics)

    with (
        quietly(),  # or the first chain to end undoes it for the others
        tempfile.TemporaryDirectory(prefix="consensus-") as scratch,
        progress_bar("HMC sampling", len(inits) * (warmup + draws)) as bar,
        ThreadPoolExecutor(cores) as pool,
    ):
        folder = Path(scratch)
        write_stan_json(str(folder / "data.json"), data)
        chains: list[Future] = []
        try:
            chains += [pool.submit(run, chain) for chain in range(len(inits))]
            read: dict[Path, int] = {}
            while wait(chains, timeout=0.2).not_done:
                if not bar.disable:
                    bar.update(min(_new_lines(folder, read), bar.total - bar.n))
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            _kill(chains, scratch)
            raise
        return [chain.result() for chain in chains]


def _new_lines(folder: Path, read: dict[Path, int]) -> int:
    """Count the lines that the chains have written since the offsets in `read`."""
    lines = 0
    for path in folder.glob("*/*.csv"):
        with path.open("rb") as stream:
            stream.seek(read.get(path, 0))
            lines += stream.read().count(b"\n")
            read[path] = stream.tell()
    return lines


def _kill(chains: list[Future], scratch: str) -> None:
    """End our Stan processes, which a signal to Python alone does not reach."""
    import psutil

    while not all(chain.done() for chain in chains):
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if any(scratch in word for word in child.cmdline()):
                    child.kill()
        wait(chains, timeout=0.05)
