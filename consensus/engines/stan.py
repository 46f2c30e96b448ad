"""Running the chains of any Stan program, with progress, until done or stopped."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cmdstanpy import CmdStanModel, write_stan_json
from numpy.random import Generator

from consensus.errors import ToolchainError
from consensus.models.base.variables import Draws
from consensus.progress import progress_bar
from consensus.scratch import scratch_folder, stop_children
from consensus.toolchain.model import quietly, reason_for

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


class Stretch(NamedTuple):
    """Some draws of one chain, and the options with which Stan would go on."""

    variables: Draws
    statistics: Draws
    resumption: dict[str, Any]


def sample(
    program: CmdStanModel,
    data: Mapping[str, Any],
    options: Sequence[Mapping[str, Any]],
    *,
    draws: int,
    cores: int,
    rng: Generator,
    digest: Callable[[int, Stretch], None],
) -> None:
    """Run a chain for each set of CmdStanPy's options, which must have `iter_warmup`.

    Each chain's number and draws go to `digest` as it ends, so that the whole draws of
    all chains need never be held together.
    """
    seed = int(rng.integers(2**31))
    lengths = [own["iter_warmup"] + draws for own in options]

    def run(chain: int) -> None:
        own = dict(options[chain])
        if not (adapts := own["iter_warmup"] > 0):
            own = {name: own[name] for name in own if not name.startswith("adapt_")}
        try:
            fit = program.sample(
                data=folder / "data.json",
                chains=1,
                chain_ids=chain + 1,
                seed=seed,
                iter_sampling=draws,
                adapt_engaged=adapts,
                save_warmup=not bar.disable,  # the bar counts lines of output
                # If we are killed outright, Stan's next report to us ends it too.
                refresh=min(lengths[chain] // 100 + 1, 100),
                output_dir=folder / str(chain),
                **own,
            )
        except RuntimeError as error:
            raise ToolchainError(
                f"Stan stopped: {reason_for(error)} Try another seed or method."
            ) from error
        variables = fit.stan_variables()
        statistics = {
            name: fit.method_variables()[column][-draws:, 0]
            for column, name in STATISTICS.items()
        }
        # Stan takes its parameters from the last draw, and passes over the rest.
        last = {name: values[-1].copy() for name, values in variables.items()}
        own |= {"iter_warmup": 0, "inits": last}
        if adapts:
            own["step_size"] = float(statistics["step_size"][-1])
            own["inv_metric"] = np.asarray(fit.inv_metric)[0]
        digest(chain, Stretch(variables, statistics, own))

    with (
        quietly(),  # or the first chain to end undoes it for the others
        scratch_folder() as folder,
        progress_bar("HMC sampling", sum(lengths)) as bar,
        ThreadPoolExecutor(cores) as pool,
    ):
        write_stan_json(str(folder / "data.json"), data)
        chains: list[Future] = []
        try:
            chains += [pool.submit(run, chain) for chain in range(len(options))]
            read: dict[Path, int] = {}
            while wait(chains, timeout=0.2).not_done:
                if not bar.disable:
                    bar.update(min(_new_lines(folder, read), bar.total - bar.n))
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            while not all(chain.done() for chain in chains):  # one may be starting
                stop_children(folder)
                wait(chains, timeout=0.05)
            raise
        for chain in chains:
            chain.result()


def _new_lines(folder: Path, read: dict[Path, int]) -> int:
    """Count the lines that the chains have written since the offsets in `read`."""
    lines = 0
    for path in folder.glob("*/*.csv"):
        with path.open("rb") as stream:
            stream.seek(read.get(path, 0))
            lines += stream.read().count(b"\n")
            read[path] = stream.tell()
    return lines
