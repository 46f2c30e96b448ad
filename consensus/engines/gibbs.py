"""Gibbs sampling: each chain is a thread that runs the model's compiled sweeps."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np

from consensus.engines.chain import Chain
from consensus.engines.sampler import Length, Sampler
from consensus.models.base.capabilities import Output, Restful, SupportsGibbs
from consensus.models.base.variables import BATCH
from consensus.progress import progress_bar

STRETCH = 100_000_000  # work, about 0.1 s, between looks at Ctrl-C and the progress bar
LARGE = 1_000_000  # work in a sweep: about a millisecond
AT_ONCE = 25_000_000  # estimates and variables, over the chains that run together
BRIEF = 10_000_000  # work, which nobody waits for
PATIENCE = 30_000_000_000  # work, after which a chain is not lengthened


class Gibbs(Sampler):
    """Samples a model that `SupportsGibbs`."""

    method = "gibbs"
    warm_share = 0.2

    @classmethod
    def default_length(cls, model: SupportsGibbs) -> Length:
        """Return the lengths that suit a model; large ones begin short."""
        work = model.sweep_work()
        enough = int(np.clip(PATIENCE // work, 1000, 32_000))
        return Length(120, 500, enough) if work > LARGE else Length(500, 1000, enough)

    @classmethod
    def brief_length(cls, model: SupportsGibbs) -> Length:
        """Return the lengths to begin with if only rough means may be needed."""
        sweeps = BRIEF / model.sweep_work()
        draws = int(np.clip(sweeps, np.clip(50 * sweeps, 20, 100), 1000))
        enough = int(np.clip(100 * sweeps, 2000, 16_000))
        telling = int(np.clip(8 * sweeps, 3 * min(draws, 100), 8000))
        return Length(draws, draws, enough, telling)

    def run(self, draws: int) -> None:
        """Go on until each chain has so many draws."""
        model, stop = self.model, threading.Event()
        warmup, new = 0 if self.draws else self.warmup, draws - self.draws
        size = model.layout.size
        block = min(STRETCH // model.sweep_work(), BATCH // size) + 1
        room = AT_ONCE // (model.blank_estimates().size + size)

        def advance(chain: Chain, sweep: Callable[[Output], None]) -> None:
            chain.reserve(draws)
            vectors, estimates = np.empty((block, size)), model.blank_estimates()
            for length, is_kept in [(warmup, False), (new, True)]:
                estimates.fill(0)
                log_likelihood = np.empty(length)
                for first in range(0, length, block):
                    if stop.is_set():
                        return
                    densities = log_likelihood[first : first + block]
                    made = vectors[: len(densities)]
                    sweep(Output(made, densities, estimates))
                    if is_kept:
                        chain.record(made, densities)
                    bar.update(len(made))
            end = sweep.rest() if isinstance(sweep, Restful) else made[-1].copy()
            chain.rest(end, estimates, {"log_likelihood_total": log_likelihood})

        with (
            progress_bar("Gibbs sampling", len(self.chains) * (warmup + new)) as bar,
            ThreadPoolExecutor(int(np.clip(room, 1, self.cores))) as pool,
        ):
            try:
                list(pool.map(advance, self.chains, self._sweeps))
            finally:
                stop.set()

    @cached_property
    def _sweeps(self) -> list[Callable[[Output], None]]:
        """The model's chains, each with a stream of its own."""
        streams = self.rng.spawn(len(self.chains))
        pairs = zip(self.chains, streams, strict=True)
        return [self.model.gibbs(chain.end, rng) for chain, rng in pairs]
