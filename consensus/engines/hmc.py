"""Hamiltonian Monte Carlo in Stan, with the items' truths summed out."""

from typing import Any

from cmdstanpy import CmdStanModel
from numpy.random import Generator

from consensus import toolchain
from consensus.engines import stan
from consensus.engines.sampler import Length, Sampler
from consensus.errors import InputError
from consensus.models.base.counting import CountingModel
from consensus.models.base.model import BoundModel
from consensus.models.base.variables import Point, count

MOST_VALUES = 100_000_000  # variables' entries times draws, which a chain holds at once
CAREFUL: dict[str, Any] = {"adapt_delta": 0.99}
# Shares of the warm-up, for a model that guesses its metric.
PHASES = {"adapt_init_phase": 0.05, "adapt_metric_window": 0.65, "adapt_step_size": 0.3}
# With this much work in the ratings, HMC takes some 10 CPU seconds, and a native build
# repays its extra minute or two within about a dozen fits.
NATIVE_WORK = 100_000


def program_for(model: Any) -> CmdStanModel:
    """Return a model's program. Only the problem decides which build, not the cache."""
    native = isinstance(model, CountingModel) and model.patterns.work >= NATIVE_WORK
    return toolchain.program(model.program, tuned=model.tuned, native=native)


class Hmc(Sampler):
    """Samples a model that `SupportsStan`. Other options go to CmdStanPy's `sample`."""

    method = "hmc"

    def __init__(
        self,
        model: Any,
        starts: list[Point | None],
        *,
        warmup: int,
        cores: int,
        rng: Generator,
        **options: Any,
    ) -> None:
        super().__init__(model, starts, warmup=warmup, cores=cores, rng=rng)
        self.options = model.stan_options | options
        first = {"iter_warmup": warmup}
        if "inv_metric" in self.options:
            # A good guess needs no short, noisy windows to put it right. What is saved
            # goes to the step size, which Stan's usual 50 iterations leave too small.
            first |= {name: int(share * warmup) for name, share in PHASES.items()}
        self.resumptions: list[dict[str, Any]] = [
            first | {"inits": model.to_stan(start) if start else None}
            for start in starts
        ]

    @classmethod
    def default_length(cls, model: BoundModel) -> Length:
        """Return the lengths that suit a model."""
        # Hyperparameters slow the log density's mixing by about half.
        draws = 2000 if model.hyperparameters else 1000
        return Length(500, draws, 4 * draws)

    @classmethod
    def check_length(cls, model: BoundModel, draws: int) -> None:
        """Raise InputError if Stan would have to write too much."""
        if (size := model.layout.size) * draws > MOST_VALUES:
            raise InputError(
                f"{draws:,} draws of {size:,} values are too many for HMC (the limit "
                f'is {MOST_VALUES:,} values a chain). Use the method "gibbs".'
            )

    @classmethod
    def first_start(cls, model: BoundModel, init: str, rng: Generator) -> Point | None:
        """Draw a start; a random one is left to Stan."""
        return None if init == "random" else model.start(init, rng)

    def run(self, draws: int) -> None:
        """Go on until each chain has so many draws."""
        size = self.model.layout.size
        data = self.model.stan_data()  # which may refuse, so it comes before a build
        program = program_for(self.model)
        for chain in self.chains:
            chain.reserve(draws)
        while self.draws < draws:
            stan.sample(
                program,
                data,
                [self.options | own for own in self.resumptions],
                draws=min(draws - self.draws, MOST_VALUES // size),
                cores=self.cores,
                rng=self.rng,
                digest=self._digest,
            )

    def mended(self) -> "Hmc":
        """After a divergence, begin again from the chains' ends with smaller steps."""
        diverged = any(chain.statistics["diverging"].any() for chain in self.chains)
        if not diverged or CAREFUL.items() <= self.options.items():
            return self
        starts = [chain.end for chain in self.chains]
        shared: dict[str, Any] = {"cores": self.cores, "rng": self.rng}
        return Hmc(self.model, starts, warmup=self.warmup, **shared, **CAREFUL)

    def _digest(self, number: int, stretch: stan.Stretch) -> None:
        model, chain = self.model, self.chains[number]
        draws = model.from_stan(stretch.variables)
        vectors = model.layout.join(draws, count(draws))
        chain.record(vectors, stretch.statistics["lp"])
        estimates = model.score(draws).estimates * len(vectors)
        chain.rest(vectors[-1].copy(), estimates, stretch.statistics)
        self.resumptions[number] = stretch.resumption
