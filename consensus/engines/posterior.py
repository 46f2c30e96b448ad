"""What an engine leaves of the variables: their moments, and some whole draws."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import betaincinv

from consensus.engines.chain import Chain, pooled_moments
from consensus.models.base.model import BoundModel
from consensus.models.base.variables import Draws, Point, count, select, stacked

ENOUGH_DRAWS = 400  # to read an interval's ends from


@dataclass(frozen=True)
class Posterior:
    """A model's variables, each by its name. An optimum has one draw.

    Attributes
    ----------
    mean, sd : dict of ndarray
        Over all draws; an optimum has no `sd`.
    draws : dict of ndarray
        By (chain, draw, ...): one draw in `thin`.
    statistics : dict of ndarray
        The sampler's record, by (chain, draw). For an optimum, ``objective`` is EM's
        at every fifth step.
    starts : dict of ndarray
        By (chain, ...): where the chains began, unless Stan chose.
    """

    mean: Point
    sd: Point | None
    draws: dict[str, np.ndarray]
    thin: int = 1
    statistics: dict[str, np.ndarray] = field(default_factory=dict)
    starts: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of_chains(
        cls, chains: Sequence[Chain], starts: Draws | None = None
    ) -> "Posterior":
        """Pool chains of one length, which then share their kept draws with it."""
        model, thin = chains[0].model, chains[0].thin
        mean, variance = pooled_moments(chains)
        kept = [chain.kept for chain in chains]
        draws = np.stack(kept) if len(kept) > 1 else kept[0][None]
        for chain, rows in zip(chains, draws, strict=True):
            chain.kept = rows
        return cls(
            model.layout.split(mean),
            model.layout.split(np.sqrt(variance, variance)),
            model.layout.split(draws),
            thin,
            {
                name: values[:, ::thin]
                for name, values in stacked([c.statistics for c in chains]).items()
            },
            starts or {},
        )

    @classmethod
    def of_optimum(
        cls, model: BoundModel, point: Point, objective: np.ndarray
    ) -> "Posterior":
        """Hold an optimum. Its one draw has no zeros, so it can score any item."""
        vectors = model.layout.join(point, 1)
        model.complete(model.layout.split(vectors))
        draws = np.where(abs(vectors) < 1e-37, 1e-37, vectors)[None]
        mean, kept = model.layout.split(vectors[0]), model.layout.split(draws)
        return cls(mean, None, kept, statistics={"objective": objective})

    @property
    def extras(self) -> dict[str, np.ndarray]:
        """The draws of every variable beyond prevalence, confusion and accuracy."""
        usual = ("prevalence", "confusion", "accuracy")
        return {name: a for name, a in self.draws.items() if name not in usual}

    def pooled(self, most: int | None = None) -> Draws:
        """Return the kept draws of all chains together, or so many, evenly spread."""
        draws = {n: a.reshape(-1, *a.shape[2:]) for n, a in self.draws.items()}
        return select(draws, slice(0, None, -(-count(draws) // (most or count(draws)))))

    def summary(
        self, name: str, interval: float, part: Any = (), *, is_share: bool = True
    ) -> dict[str, np.ndarray]:
        """Return a variable's mean and any sd and interval, flat; or a `part`'s."""
        part = np.index_exp[part]
        mean = self.mean[name][part].ravel()
        if self.sd is None:
            return {"mean": mean}
        sd, draws = self.sd[name][part].ravel(), self.pooled()[name][:, *part]
        if self.thin == 1 or len(draws) >= ENOUGH_DRAWS or not is_share:
            return {"mean": mean, "sd": sd} | interval_of(draws, interval)
        # Too few draws were kept; a beta with the streamed moments does better.
        size = np.maximum(mean * (1 - mean) / (sd**2 + 1e-300) - 1, 1e-6)
        ends = betaincinv(mean * size, (1 - mean) * size, _tails(interval)[:, None])
        return {"mean": mean, "sd": sd, "lower": ends[0], "upper": ends[1]}


def interval_of(draws: np.ndarray, interval: float) -> dict[str, np.ndarray]:
    """Return the ends of equal-tailed intervals, flat, from draws on the first axis."""
    ordered = np.sort(np.ascontiguousarray(draws.reshape(len(draws), -1).T))
    ranks = (_tails(interval) * (len(draws) - 1)).round().astype(int)
    lower, upper = ordered[:, ranks].T.astype(float)
    return {"lower": lower, "upper": upper}


def _tails(interval: float) -> np.ndarray:
    return np.array([1 - interval, 1 + interval]) / 2
